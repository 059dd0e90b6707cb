"""Two text fields side by side: their top terms, a dendrogram of their texts, and for some roles the texts."""

from typing import Any

import polars as pl

from plait.domain.decision import Key
from plait.domain.disclosure import suppress
from plait.stages.review.snapshot import Review, View
from plait.stages.texts import Texts, uses

_TERMS, _CLUSTER_TERMS = 12, 5
_CLUSTERS, _CLUSTERED = 6, 250  # the second counts texts of each field
_SAMPLES, _SAMPLE_LENGTH = 3, 400


def compared(review: Review, a: Key, b: Key) -> View:
    texts = Texts(review.state, review.rows, review.settings)
    cells = {end: texts.sample(row) for end, row in _fields(review, texts, a, b).items()}
    top = {end: texts.top_terms([uses(own)], _TERMS) for end, own in cells.items()}
    return {"terms": top, "dendrogram": _dendrogram(texts, cells, review.settings.small_count) if cells else None}


def samples(review: Review, a: Key, b: Key) -> View:
    """Rows of data: only for those who may export."""
    texts = Texts(review.state, review.rows, review.settings)
    cells = {end: texts.sample(row)["text"].head(_SAMPLES) for end, row in _fields(review, texts, a, b).items()}
    cut = "\N{HORIZONTAL ELLIPSIS}"
    return {end: [t[:_SAMPLE_LENGTH] + cut * (len(t) > _SAMPLE_LENGTH) for t in own] for end, own in cells.items()}


def _fields(review: Review, texts: Texts, a: Key, b: Key) -> dict[str, int]:
    return {end: row for end, row in zip("ab", map(review.row, (a, b)), strict=True) if row in texts.fields}


def _dendrogram(texts: Texts, cells: dict[str, pl.DataFrame], small_count: int) -> View | None:
    """The top of one Ward tree over both fields' texts. A branch has a `height`; a leaf has `terms` and `counts`."""
    from scipy.cluster.hierarchy import to_tree

    from plait.matching.content.clusters import tfidf, ward

    both = pl.concat(own.head(_CLUSTERED).with_columns(end=pl.lit(end)) for end, own in cells.items())
    if len(both) <= max(2 * small_count, _CLUSTERS) or (used := uses(both)).is_empty():
        return None
    leaves = [root := to_tree(ward(tfidf([used], [len(both)])[0]))]
    while len(leaves) < _CLUSTERS and (widest := max(leaves, key=lambda node: node.dist)).dist > 1e-2:
        leaves = [node for node in leaves if node is not widest] + [widest.left, widest.right]
    members = {node.id: node.pre_order() for node in leaves}
    sizes = {end: [int((both["end"].gather(own) == end).sum()) for own in members.values()] for end in cells}
    shown = {end: dict(zip(members, suppress(own, small_count), strict=True)) for end, own in sizes.items()}

    def drawn(node: Any) -> View:
        if node.id not in members:
            return {"height": round(float(node.dist / root.dist), 2), "parts": [drawn(node.left), drawn(node.right)]}
        own = used.filter(pl.col("text").is_in(members[node.id]))
        return {"terms": texts.top_terms([own], _CLUSTER_TERMS), "counts": {end: shown[end][node.id] for end in cells}}

    return drawn(root)
