"""A FAISS index of unit vectors: exact when small, an inverted file when large."""

from typing import Any

import faiss

from plait.domain.encoding import Vectors

EXACT_UP_TO = 50_000  # vectors; searching all of them for each takes quadratic time


def build_index(vectors: Vectors, probes: int, exact_up_to: int = EXACT_UP_TO) -> Any:
    count, width = vectors.shape
    index = faiss.IndexFlatIP(width)
    if count > exact_up_to:
        index = faiss.IndexIVFFlat(index, width, int(count**0.5), faiss.METRIC_INNER_PRODUCT)
        index.nprobe = probes
        index.train(vectors)
    index.add(vectors)
    return index
