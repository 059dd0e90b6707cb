"""A FAISS index of unit vectors: exact when small, an inverted file when large."""

from contextlib import nullcontext
from pathlib import Path
from threading import Lock
from typing import Any, Self

import faiss
import numpy as np

from plait.domain.encoding import Vectors

EXACT_UP_TO = 50_000  # vectors; searching all of them for each takes quadratic time

_RECALL = 0.98  # among the ten nearest
_TRIAL_QUERIES = 300


def build_index(vectors: Vectors, probes: int, exact_up_to: int = EXACT_UP_TO) -> Any:
    count, width = vectors.shape
    index = faiss.IndexFlatIP(width)
    if count > exact_up_to:
        index = faiss.IndexIVFFlat(index, width, int(count**0.5), faiss.METRIC_INNER_PRODUCT)
        index.nprobe = probes
        index.train(vectors)
    index.add(vectors)
    return index


class SearchIndex:
    """Answers single queries. It searches on the GPUs if FAISS was built for them and finds any."""

    def __init__(self, index: Any) -> None:
        self._stored, self.width, self.exact = index, int(index.d), not isinstance(index, faiss.IndexIVF)
        gpus = faiss.get_num_gpus()
        self._searched = faiss.index_cpu_to_all_gpus(index) if gpus else index
        self._turn = Lock() if gpus else nullcontext()  # an index on a GPU takes one thread at a time

    @classmethod
    def of(cls, vectors: Vectors, exact_up_to: int = EXACT_UP_TO) -> Self:
        index = build_index(vectors, 1, exact_up_to)
        if len(vectors) > exact_up_to:
            index.nprobe = _probes_needed(index, vectors)
            index.make_direct_map()
        return cls(index)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(faiss.read_index(str(path)))

    def write(self, path: Path) -> None:
        faiss.write_index(self._stored, str(path))

    def vector(self, row: int) -> Vectors:
        return np.asarray(self._stored.reconstruct(row))

    def nearest(self, vector: Vectors, top: int) -> list[tuple[int, float]]:
        with self._turn:
            (scores,), (rows,) = self._searched.search(vector[None], top)
        return [(row, score) for row, score in zip(rows.tolist(), scores.tolist(), strict=True) if row >= 0]


def _probes_needed(index: Any, vectors: Vectors) -> int:
    """How many lists a search must visit depends on how clustered the vectors are, so it is measured on some."""
    queries = vectors[np.random.default_rng(0).integers(len(vectors), size=_TRIAL_QUERIES)]
    true = faiss.knn(queries, vectors, 11, faiss.METRIC_INNER_PRODUCT)[1][:, 1:]  # the first is the query itself
    homes = index.quantizer.search(vectors[true.ravel()], 1)[1].reshape(true.shape)
    turn_of_list = index.quantizer.search(queries, index.nlist)[1].argsort(axis=1)
    return int(np.quantile(np.take_along_axis(turn_of_list, homes, axis=1), _RECALL, method="higher")) + 1
