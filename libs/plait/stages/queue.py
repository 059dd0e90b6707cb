"""The open candidates: one question per two chains, none that other questions would answer, the most useful first.

A question's use is the number of pairs of variables that its answer is expected to put right in the best grouping.
"""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from plait.matching.feedback import corrections
from plait.matching.grouping import Groups
from plait.stages.candidates import WORTH_ASKING, evidence_of
from plait.stages.verdicts import Verdicts

_TWO_FORMS = 0.15  # the chance that look-alikes which share a source are two forms of one item
_SIDE_BY_SIDE = 0.25
_FEW_PAIRS = 3  # an unlikely candidate is still asked about if it is expected to join this many
_CHANCE = pl.col("probability") ** 1.4  # what is left in doubt turns out true less often than stated


def open_candidates(
    links: pl.DataFrame, accepted: Groups, concepts: Groups, verdicts: Verdicts, filled: np.ndarray
) -> pl.DataFrame:
    """The rows of `links` to put to a person. `probability` becomes that of the two chains or concepts as wholes.

    `filled` is the share of rows in which each variable has a value.
    """
    again = pl.DataFrame([sorted(pair) for pair in verdicts.reopened], {"a": pl.Int32, "b": pl.Int32}, orient="row")
    links = pl.concat(
        [_reweighed(links, verdicts), again.with_columns(probability=pl.lit(0.5, pl.Float32))], how="diagonal"
    )
    concept = np.array(concepts.of, np.int32)
    inside = concept[links["a"].to_numpy()] == concept[links["b"].to_numpy()]
    joins = _between(links.filter(~inside), concepts)
    # Two forms of an item are put to different people, or else one outlasts the other.
    side_by_side = pl.col("together") & pl.Series(filled[joins["a"]] + filled[joins["b"]] > 1.05)
    joins = joins.with_columns(pl.col("probability") * pl.when(side_by_side).then(_SIDE_BY_SIDE).otherwise(1))
    joins = joins.with_columns(use=_CHANCE * pl.col("pairs"))
    joins = joins.filter(pl.col("probability") >= pl.min_horizontal(WORTH_ASKING, _FEW_PAIRS / pl.col("pairs")))
    joins = joins.filter(
        pl.Series([not concepts.ruled_apart(*ends) for ends in joins["x", "y"].rows()], dtype=pl.Boolean)
    )
    splits = _spanning(_between(links.filter(inside), accepted), accepted)
    # A sure link is asked about only for its codes; any other has a rival or a word against it.
    doubt = pl.when("sure").then(0.5 * (1 - pl.col("probability"))).otherwise(1.1 - _CHANCE)
    splits = splits.with_columns(use=doubt * pl.col("pairs"))
    asked = pl.concat([joins, splits]).sort("use", "a", "b", descending=[True, False, False])
    return asked.select(links.columns).cast({"probability": pl.Float32})


def _reweighed(links: pl.DataFrame, verdicts: Verdicts) -> pl.DataFrame:
    """With each evidence weighed as this project's verdicts suggest."""
    said = [(*sorted(pair), pair in verdicts.same) for pair in (*verdicts.same, *verdicts.different)]
    if not said or not (evidence := evidence_of(links)):
        return links
    judged = pl.DataFrame(said, {"a": pl.Int32, "b": pl.Int32, "same": pl.Boolean}, orient="row")
    judged = judged.join(links, on=["a", "b"], maintain_order="left")
    # A question shows the best link of two chains, so its score is too high: the offset learnt for that is dropped.
    *weights, _ = corrections(*(judged[of].to_numpy() for of in ("score", evidence, "same"))).tolist()
    change = pl.sum_horizontal(pl.col(name).cast(pl.Float32) * w for name, w in zip(evidence, weights, strict=True))
    return links.with_columns(probability=1 / (1 + (-pl.col("score") - change).exp()))


def _between(links: pl.DataFrame, groups: Groups) -> pl.DataFrame:
    """The best link between each two groups `x` and `y`, and the number of `pairs` that they span."""
    of = np.array(groups.of, np.int32)
    x, y = of[links["a"].to_numpy()], of[links["b"].to_numpy()]
    links = links.with_columns(x=np.minimum(x, y), y=np.maximum(x, y)).filter(x != y)
    best = pl.all().get(pl.col("probability").arg_max())
    totals = pl.col("probability", "alone").cast(pl.Float64).sum().name.suffix("_total")
    found = links.group_by("x", "y").agg(best, totals)
    size = np.bincount(of)
    shared = pl.Series([groups.shared_sources(*ends) for ends in found["x", "y"].rows()], dtype=pl.Int64)
    found = found.with_columns(pairs=np.maximum(size[found["x"]] * size[found["y"]] - shared.to_numpy(), 1))
    together = [groups.sources[x] == groups.sources[y] for x, y in found["x", "y"].rows()]
    found = found.with_columns(together=pl.Series(together, dtype=pl.Boolean))
    # Mostly the mean, since the best of many links flatters.
    whole = pl.col("probability") ** 0.1 * (pl.col("probability_total") / pl.col("pairs")) ** 0.9
    two_forms = pl.when(shared > 0).then(_TWO_FORMS * pl.col("alone_total") / pl.col("pairs"))
    return found.with_columns(probability=pl.max_horizontal(whole, two_forms).clip(0, 1).round(5)).drop("^.*_total$")


def _spanning(links: pl.DataFrame, chains: Groups) -> pl.DataFrame:
    """The likeliest links that tie each concept's chains together; `pairs` is how many a `different` would part."""
    links = links.sort("probability", "a", "b", descending=[True, False, False])
    trees, kept, near = Groups([0] * len(chains.of)), [], defaultdict(list)
    for place, (x, y) in enumerate(links["x", "y"].iter_rows()):
        if trees.of[x] != trees.of[y]:
            trees.join(x, y)
            kept.append(place)
            near[x].append((y, place))
            near[y].append((x, place))
    below, parted = Counter({chain: len(chains.members[chain]) for chain in near}), dict[int, int]()
    for root in {trees.of[chain] for chain in near}:
        walk = [(root, root, -1)]
        for chain, parent, _ in walk:  # grows as it goes
            walk += [(other, chain, place) for other, place in near[chain] if other != parent]
        for chain, parent, _ in reversed(walk[1:]):
            below[parent] += below[chain]
        parted |= {place: below[chain] * (below[root] - below[chain]) for chain, _, place in walk[1:]}
    return links[kept].with_columns(pairs=pl.Series([parted[place] for place in kept], dtype=pl.Int64))
