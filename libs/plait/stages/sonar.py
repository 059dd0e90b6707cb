"""Candidates by SONAR, between sources and within each."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from plait.domain.decision import Decision
from plait.domain.encoding import Encode, Vectors
from plait.domain.link_options import LinkOptions
from plait.domain.progress import Progress
from plait.domain.variable import Variable
from plait.matching.retrieval import nearest_pairs, union
from plait.matching.sonar import vectors as sonar
from plait.matching.vector_index import build_index
from plait.matching.views import Rows, View, distinct
from plait.matching.wording import plain
from plait.stages.artifacts import Artifacts
from plait.stages.subgroups import members_of, subgroup_quartiles
from plait.stages.verdicts import Verdicts

_ALIKE, _ALIKE_WITHIN = 0.6, 0.9  # the cosines from which a variable's best partner is put to a person


def sonar_candidates(
    variables: Sequence[Variable],
    decisions: Sequence[Decision],
    options: LinkOptions,
    encode: Encode,
    artifacts: Artifacts,
    depth: int,
    progress: Progress,
    also: Sequence[tuple[Rows, Rows]] = (),
) -> pl.DataFrame:
    assert options.subgroups is not None
    source, described = distinct(variable.source for variable in variables)[1], sonar.descriptions(variables)
    pool = sonar.pools(variables, described)
    quartiles = subgroup_quartiles(members_of(variables, decisions), options.subgroups, artifacts, progress)[1]
    vectors = sonar.joined(sonar.semantic(described, encode), sonar.distribution(sonar.pooled(quartiles, pool)))
    vectors = _taught(vectors, variables, source, pool, decisions, options.graph.seed, progress)
    between = [nearest_pairs(vectors, source, depth, progress)] if source[-1] else []
    a, b = union(len(variables), *between, *_within(vectors, source, pool, depth), *also)
    links = pl.DataFrame({"a": a, "b": b, "score": View(pool, vectors).dot(a, b)})
    name = distinct(variable.name.casefold() for variable in variables)[1]
    label = distinct(plain(variable.label) for variable in variables)[1]
    # Nothing in the method says when a link is certain. Plait accepts one only if name and label agree with it.
    agreed = (name[a] == name[b]) & (label[a] == label[b]) & np.array([bool(text) for text in described])[a]
    return _judged(links, source, pool, agreed)


def _taught(
    vectors: Vectors,
    variables: Sequence[Variable],
    source: Rows,
    pool: Rows,
    decisions: Sequence[Decision],
    seed: int,
    progress: Progress,
) -> Vectors:
    verdicts = Verdicts(variables, decisions, {variable.key: row for row, variable in enumerate(variables)})
    if not verdicts.same and not verdicts.different:
        return vectors
    from plait.matching.sonar.supervision import supervised

    concepts = [sorted(set(pool[rows].tolist())) for rows in verdicts.groups(source.tolist()).listed() if len(rows) > 1]
    apart = [(int(pool[a]), int(pool[b])) for a, b in verdicts.different]
    return supervised(vectors, concepts, apart, seed, progress)


def _within(vectors: Vectors, source: Rows, pool: Rows, depth: int) -> list[tuple[Rows, Rows]]:
    """Each variable with the nearest pools of its own source, its own among them."""
    pairs = []
    for start, stop in pairwise(np.flatnonzero(np.diff(source, prepend=-1, append=-1))):
        heads, place = np.unique(pool[start:stop], return_inverse=True)
        index = build_index(vectors[heads], probes=12, exact_up_to=20_000)
        found = index.search(vectors[heads], min(depth + 1, len(heads)))[1][place]
        askers = np.broadcast_to(np.arange(start, stop, dtype=np.int32)[:, None], found.shape)
        kept = (found >= 0) & (askers != heads[found])
        pairs.append((askers[kept], heads[found][kept]))
    return pairs


def _judged(links: pl.DataFrame, source: Rows, pool: Rows, agreed: np.ndarray) -> pl.DataFrame:
    """The method has no probabilities. These only order the queue, and let mutual best partners join unasked."""
    a, b, cosine = (links[name].to_numpy() for name in ("a", "b", "score"))
    within, pooled = source[a] == source[b], pool[a] == pool[b]
    best = np.full((len(source), source[-1] + 1), -1, np.float32)
    for x, y in ((a, b), (b, a)):
        np.maximum.at(best, (pool[x][~pooled], source[y][~pooled]), cosine[~pooled])
    firsts = sum(cosine >= best[pool[x], source[y]] - 1e-5 for x, y in ((a, b), (b, a)))
    heads = (pool[a] == a) & (pooled | (pool[b] == b))  # one question for two pools
    asked = (firsts > 0) & np.where(within, heads & (cosine >= _ALIKE_WITHIN), cosine >= _ALIKE)
    mutual = asked & ~within & (firsts == 2)
    chance = np.select([mutual & agreed, mutual, asked], [1, 0.9 * cosine, 0.3 * cosine])
    return links.with_columns(probability=chance, sure=mutual & agreed)
