"""The open candidates: one question per two chains, and none that other questions would answer."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from plait.matching.grouping import Groups, Pair


def open_candidates(links: pl.DataFrame, accepted: Groups, concepts: Groups, reopened: Sequence[Pair]) -> pl.DataFrame:
    """The rows of `links` to put to a person, most useful first."""
    again = pl.DataFrame([sorted(pair) for pair in reopened], {"a": pl.Int32, "b": pl.Int32}, orient="row")
    links = pl.concat([links, again.with_columns(probability=pl.lit(0.5, pl.Float32))], how="diagonal")
    chain, concept = np.array(accepted.of, np.int32), np.array(concepts.of, np.int32)
    x, y = chain[links["a"].to_numpy()], chain[links["b"].to_numpy()]
    links = links.with_columns(x=np.minimum(x, y), y=np.maximum(x, y)).filter(x != y)
    links = links.sort("probability", "score", "a", "b", descending=[True, True, False, False], nulls_last=True)
    links = links.unique(["x", "y"], keep="first", maintain_order=True)
    spanned, met, asked = Groups([0] * len(chain)), set(), []
    for first, second in links.select("x", "y").iter_rows():
        if concepts.of[first] == concepts.of[second]:
            asked.append(spanned.of[first] != spanned.of[second])
            spanned.join(first, second)
        else:
            between = frozenset((concepts.of[first], concepts.of[second]))
            asked.append(between not in met and not concepts.ruled_apart(first, second))
            met.add(between)
    links = links.filter(pl.Series(asked, dtype=pl.Boolean))
    x, y = links["x"].to_numpy(), links["y"].to_numpy()
    chain_size, concept_size = np.bincount(chain), np.bincount(concept)
    inside = concept[x] == concept[y]
    pairs = np.where(inside, chain_size[x] * chain_size[y], concept_size[concept[x]] * concept_size[concept[y]])
    usefulness = _usefulness(links["probability"].to_numpy(), pairs, inside)
    return links.drop("x", "y")[np.argsort(-usefulness, kind="stable")]


def _usefulness(probability: np.ndarray, pairs: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return np.asarray(probability)
