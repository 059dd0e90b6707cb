"""Fits the combiner that Plait ships, or with --hold-out scores each benchmark under weights that never saw it.

Five projects are too few to learn from, so each is also cut down: to a few sources, to a handful of variables, and
with names, labels or values hidden. That teaches the combiner what absent evidence means.
"""

import argparse
import csv
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import torch

from plait.adapters.encoder import Encoder
from plait.adapters.folder import FolderArtifacts
from plait.domain.lexicon import ROLES
from plait.domain.settings import Settings
from plait.domain.variable import Variable
from plait.matching import combiner
from plait.matching.combiner import Pass, Term
from plait.matching.hgnn import graph_evidence
from plait.matching.neighbours import neighbours
from plait.matching.pairs import MARKS_IN_WAVES, Pairs, search_depth
from plait.matching.views import distinct
from plait.stages.ingest import ingest, variables_of
from plait.stages.inputs import find_sources
from sets import BENCH, SETS, inputs, require_data, score

# A feature marked + can only raise the score, - only lower it, and ? does either: it says which case this is.
ALONE = {
    "text": "?labelled ?mute +label_meaning +title_meaning +label_letters +title_letters +full_label +same_label "
    "+same_full_label +name_letters +same_name +words_covered_least +words_covered_most +question_meaning "
    "+numbers_agree -numbers_differ -one_numbered -contrast +key_words +topic +all_covered_least +all_covered_most "
    "-one_negated -one_sided +subject_covered_least +subject_covered_most "
    + " ".join(f"-one_is_{role}" for role in ROLES),
    "levels": "?labelled ?have_levels +level_words +levels_contained +levels_shared -kinds_differ +variety "
    "+level_letters_least +level_letters_most +level_meaning -one_has_levels -blank -bare +binary",
    "distribution": "?mute +quantiles ?have_codes ?have_moments +codes +code_shares +filled +location +spread "
    "+magnitude +relative_spread +extremes +unit",
    "graph": "+graph",
}
IN_CONTEXT = {evidence: f"{features} ?one_to_one" for evidence, features in ALONE.items()} | {
    "text": f"{ALONE['text']} ?one_to_one " + " ".join(f"-{mark}_in_waves" for mark in MARKS_IN_WAVES),
    "position": "?one_to_one +neighbours_least +neighbours_most",
    "rivals": "?one_to_one +margin_least +margin_most -rival_strongest -rival_weakest -names_share_a_source "
    "-names_ever_share_a_source",
    "agreement": "?one_to_one +others_agree -others_disagree +partners_alike +names_elsewhere",
}
_PLAIN_LIKENESS = ("same_name", "same_full_label", "key_words", "topic", "title_meaning", "level_words")
HIDDEN = 8
STEPS = 3000
ROWS = 12_000  # pairs drawn from one project
CONTESTS = 600
RIVALS = 16
RANKING = 0.4  # the weight of winning contests, beside that of calibrated probabilities


@dataclass
class Contests:
    """For a variable and another source that has its concept: the rival pairs, of which a true one should win."""

    rows: np.ndarray  # a line per contest, padded with -1
    truth: np.ndarray
    weights: np.ndarray


@dataclass
class Case:
    benchmark: str
    weight: float
    variables: list[Variable]
    pairs: Pairs
    rows: np.ndarray  # the pairs that the gold can judge
    truth: np.ndarray
    weights: np.ndarray
    contests: Contests


def read(name: str) -> tuple[list[Variable], list[set[str]]]:
    data, codebooks = inputs(name)
    with tempfile.TemporaryDirectory() as folder:
        artifacts = FolderArtifacts(Path(folder))
        sources = ingest([], find_sources(data), {path.name: path for path in codebooks}, Settings(), artifacts)
        variables = variables_of(sources, artifacts)
    gold = defaultdict(set)
    with (BENCH / name / "gold.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            gold[row["source"], row["variable"]].add(row["concept"])
    return variables, [gold[variable.key] for variable in variables]


def cuts(
    variables: list[Variable], gold: list[set[str]], rng: random.Random
) -> Iterator[tuple[float, list[int], list]]:
    """Weight, rows and variables of the whole project, then of each smaller one."""
    yield 4, list(range(len(variables))), variables
    sources = sorted({variable.source for variable, concepts in zip(variables, gold, strict=True) if concepts})
    for turn in range(36):
        chosen = rng.sample(sources, rng.choice((2, 2, 3, 4)))
        rows = [row for row, variable in enumerate(variables) if variable.source in chosen]
        if turn < 6:
            share = min(1, 2500 / len(rows))
            rows = [row for row in rows if rng.random() < (0.8 if gold[row] else share)]
        else:  # small files: a few concepts, each in most sources, once
            spread = Counter(c for c, _ in {(min(gold[row]), variables[row].source) for row in rows if gold[row]})
            concepts = sorted(spread, key=lambda concept: (rng.random() / spread[concept], concept))
            concepts = set(concepts[: rng.choice((5, 10, 20, 40))])
            rng.shuffle(rows)
            once = {(min(gold[r]), variables[r].source): r for r in rows if gold[r] & concepts and rng.random() < 0.85}
            rows = sorted(once.values())
        cut = [variables[row] for row in rows]
        if turn % 3 == 1 and all(variable.label for variable in cut[:20]):
            cut = [replace(variable, name=f"{variable.source[-2:]}v{rng.randrange(10**4)}") for variable in cut]
        if turn % 6 in (2, 4):
            cut = [replace(variable, profile=None, statistics=None, question="") for variable in cut]
        if turn % 6 == 5 and any(variable.profile for variable in cut):
            cut = [replace(variable, label="", question="", levels={}) for variable in cut]
            if turn % 12 == 5:
                cut = [replace(variable, name=f"v{rng.randrange(10**6)}") for variable in cut]
        if len({variable.source for variable in cut}) > 1:
            yield (0.5 if turn < 6 else 0.08), rows, cut


def judged(
    pairs: Pairs, variables: list[Variable], gold: list[set[str]], name: str, listed: set[tuple[str, str]]
) -> tuple[np.ndarray, ...]:
    """As the scorer does: partial gold speaks of a pair only if it lists one side's concept in the other's source."""
    kinds, kind = distinct(frozenset(concepts) for concepts in gold)
    sources, source = distinct(variable.source for variable in variables)
    same = np.array([[bool(x & y) for y in kinds] for x in kinds])
    unsure = np.zeros_like(same)
    if (file := BENCH / name / "ambiguous.csv").exists():
        doubtful = {frozenset(line.split(",")) for line in file.read_text().splitlines()}
        unsure = np.array([[x | y in doubtful for y in kinds] for x in kinds])
    reaches = np.array([[any((concept, each) in listed for concept in x) for each in sources] for x in kinds])
    known = same.diagonal()
    x, y = kind[pairs.a], kind[pairs.b]
    speaks = (known[x] & known[y]) | reaches[x, source[pairs.b]] | reaches[y, source[pairs.a]]
    rows = np.flatnonzero(speaks & ~unsure[x, y])
    return rows, same[x[rows], y[rows]]


def contests(pairs: Pairs, variables: list[Variable], gold: list[set[str]], weight: float) -> Contests:
    """Only those that an equal name or label does not settle. Each concept has the same say."""
    ends, others = np.r_[pairs.a, pairs.b], np.r_[pairs.b, pairs.a]
    found = {name: np.tile(values, 2) for name, values in pairs.features.items() if name in _PLAIN_LIKENESS}
    kept = np.flatnonzero(np.array([bool(concepts) for concepts in gold])[ends])
    kinds, kind = distinct(frozenset(concepts) for concepts in gold)
    true = np.array([[bool(x & y) for y in kinds] for x in kinds])[kind[ends[kept]], kind[others[kept]]]
    source = distinct(variable.source for variable in variables)[1]
    listed = pl.DataFrame(
        {
            "row": kept % len(pairs.a),
            "variable": ends[kept],
            "source": source[others[kept]],
            "kind": kind[ends[kept]],
            "true": true,
            "free": true & ((found["same_name"] + found["same_full_label"])[kept] > 0),
            "likeness": sum(values[kept].astype(np.float32) for values in found.values()),
        }
    )
    slots = (
        listed.sort("likeness", descending=True, maintain_order=True)
        .group_by("variable", "source", maintain_order=True)
        .agg(pl.col("row", "true").head(RIVALS), pl.col("kind").first(), pl.col("free").any())
        .filter(~pl.col("free"), pl.col("true").list.any(), ~pl.col("true").list.all())
    )
    share = 1 / np.bincount(slots["kind"], minlength=1)[slots["kind"]]
    chance = np.minimum(1, share * CONTESTS * weight / max(share.sum(), 1e-9))
    drawn = np.random.default_rng(0).random(len(slots)) < chance
    rows, truth = np.full((drawn.sum(), RIVALS), -1), np.zeros((drawn.sum(), RIVALS), bool)
    for place, (own, right) in enumerate(slots.filter(drawn)["row", "true"].iter_rows()):
        rows[place, : len(own)], truth[place, : len(own)] = own, right
    weights = (share / chance)[drawn]
    return Contests(rows, truth, weights * weight / (weights.sum() + 3))


def case(
    name: str,
    weight: float,
    variables: list[Variable],
    gold: list[set[str]],
    listed: set[tuple[str, str]],
    encode: Encoder,
) -> Case:
    pairs = Pairs(variables, graph_evidence(variables, encode, 0), encode, search_depth(variables))
    rows, truth = judged(pairs, variables, gold, name, listed)
    # A pair of names met in forty years is one lesson, not 1,600; and a concept of 300 variables is not 300.
    names = distinct(variable.name for variable in variables)[1].astype(np.int64)
    _, place, times = np.unique(
        names[pairs.a[rows]] << 32 | names[pairs.b[rows]], return_inverse=True, return_counts=True
    )
    sizes = Counter((min(concepts), v.source) for v, concepts in zip(variables, gold, strict=True) if concepts)
    size = np.array([sizes[min(c), v.source] if c else np.inf for v, c in zip(variables, gold, strict=True)])
    weights = times[place] ** -0.7 * np.minimum(size[pairs.a[rows]], size[pairs.b[rows]]) ** -0.7
    # True pairs and look-alikes are few, so they are drawn more often and weighed down to match.
    wanted = weights * np.where(truth | (pairs.features["label_meaning"][rows] > 0.7), 4, 1)
    chance = np.minimum(1, wanted * ROWS * weight / max(wanted.sum(), 1e-9))
    drawn = np.random.default_rng(0).random(len(rows)) < chance
    weights = (weights / chance)[drawn]
    weights *= weight / (weights @ truth[drawn] + 3)
    return Case(
        name, weight, variables, pairs, rows[drawn], truth[drawn], weights, contests(pairs, variables, gold, weight)
    )


def fit_pass(cases: list[Case], design: dict[str, str]) -> Pass:
    torch.manual_seed(0)
    marked = [(term, word) for term, words in enumerate(design.values()) for word in words.split()]
    columns = [np.concatenate([c.pairs.features[word[1:]][c.rows] for c in cases]) for _, word in marked]
    x = torch.tensor(np.array(columns, np.float32).T.copy())
    y = torch.tensor(np.concatenate([c.truth for c in cases]), dtype=torch.float32)
    w = torch.tensor(np.concatenate([c.weights for c in cases]), dtype=torch.float32)
    w = w / w.mean()
    rivals = [np.concatenate([c.pairs.features[word[1:]][c.contests.rows] for c in cases]) for _, word in marked]
    rival_x = torch.tensor(np.stack(rivals, axis=-1), dtype=torch.float32)
    padding = torch.tensor(np.concatenate([c.contests.rows < 0 for c in cases]))
    wrong = torch.tensor(np.concatenate([~c.contests.truth for c in cases]))
    say = torch.tensor(np.concatenate([c.contests.weights for c in cases]), dtype=torch.float32)
    sign = torch.tensor([{"+": 1.0, "-": -1.0, "?": 0.0}[word[0]] for _, word in marked])
    owner, unit_owner = torch.tensor([term for term, _ in marked]), torch.arange(len(design)).repeat_interleave(HIDDEN)
    mask = owner[:, None] == unit_owner
    hidden = (torch.randn(mask.shape) * 0.3 + sign[:, None] * 0.2) * mask
    centre = x.mean(0)
    offsets, output = torch.randn(len(unit_owner)) * 0.5, torch.full([len(unit_owner)], 0.1)
    linear, prior = sign * 0.1, torch.tensor(-3.0)
    parameters = [each.requires_grad_() for each in (hidden, offsets, output, linear, prior)]
    optimizer = torch.optim.Adam(parameters, 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)

    def logit(features: torch.Tensor) -> torch.Tensor:
        z = features - centre
        return torch.tanh(z @ (hidden * mask) + offsets) @ output + z @ linear + prior

    for batch, slots in zip(
        torch.randint(len(y), (STEPS, 3072)), torch.multinomial(say, STEPS * 128, True).view(STEPS, -1), strict=True
    ):
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logit(x[batch]), y[batch], w[batch])
        field = logit(rival_x[slots]).masked_fill(padding[slots], -1e4)
        loss = loss + RANKING * (field.logsumexp(1) - field.masked_fill(wrong[slots], -1e4).logsumexp(1)).mean()
        optimizer.zero_grad()
        (loss + 1e-4 * (hidden.square().sum() + output.square().sum() + linear.square().sum())).backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():
            hidden.mul_(hidden * sign[:, None] >= 0)
            linear.mul_(linear * sign >= 0)
            output.clamp_(min=0)

    def listed(weights: torch.Tensor) -> list:
        return (weights.detach().double().round(decimals=4) + 0).tolist()

    terms, total = {}, prior.item()
    for place, (evidence, words) in enumerate(design.items()):
        own, units = owner == place, unit_owner == place
        block = hidden[own][:, units]
        parts = block, offsets[units] - centre[own] @ block, output[units], linear[own]
        term = Term([word[1:] for word in words.split()], *map(listed, parts), 0.0)
        # Each term is zero for an average candidate, so that its value reads as "for" or "against".
        mean = float(np.average(term({word[1:]: c for (_, word), c in zip(marked, columns, strict=True)}), weights=w))
        terms[evidence] = replace(term, bias=round(-mean, 4))
        total += mean - (centre[own] @ linear[own]).item()
    return Pass(round(total, 4), terms)


def fit(cases: list[Case], without: tuple[str, ...] = ()) -> list[Pass]:
    passes: list[Pass] = []
    for design in (ALONE, IN_CONTEXT, IN_CONTEXT):
        for each in cases if passes else ():
            each.pairs.look_around(passes[-1](each.pairs.features))
        passes.append(fit_pass(cases, {name: words for name, words in design.items() if name not in without}))
    return passes


def figure(whole: Case, passes: list[Pass]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        ranked = neighbours(
            whole.variables, whole.pairs.a, whole.pairs.b, whole.pairs.held_back(whole.pairs.score(passes)), 1
        )
        ranked.write_csv(file := Path(folder) / "ranked.csv")
        found = score(whole.benchmark, "ranked", file)
    return ", ".join(
        f"{k} {found[k]}" for k in ("reviews_for_paper_recall", "recall_at_305", "hard_top1") if k in found
    )


def all_cases() -> list[Case]:
    encode, cases = Encoder(), []
    for name in SETS:
        variables, gold = read(name)
        listed = {(concept, v.source) for v, concepts in zip(variables, gold, strict=True) for concept in concepts}
        for weight, rows, cut in cuts(variables, gold, random.Random(name)):
            cases.append(case(name, weight, cut, [gold[row] for row in rows], listed, encode))
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hold-out", action="store_true", help="score each set under weights fitted to the others")
    parser.add_argument("--ablate", action="store_true", help="refit without each evidence in turn")
    arguments = parser.parse_args()
    require_data()
    cases = all_cases()
    wholes = {name: next(each for each in cases if each.benchmark == name) for name in SETS}
    for name in SETS if arguments.hold_out else ():
        print(f"{name}, held out:", figure(wholes[name], fit([c for c in cases if c.benchmark != name])), flush=True)
    for evidence in IN_CONTEXT if arguments.ablate else ():
        passes = fit(cases, (evidence,))
        print(f"without {evidence}:", "; ".join(f"{n} {figure(c, passes)}" for n, c in wholes.items()), flush=True)
    if not arguments.hold_out and not arguments.ablate:
        passes = fit(cases)
        Path(combiner.__file__).with_suffix(".json").write_bytes(msgspec.json.encode(passes) + b"\n")
        for name, whole in wholes.items():
            print(f"{name}:", figure(whole, passes), flush=True)


if __name__ == "__main__":
    main()
