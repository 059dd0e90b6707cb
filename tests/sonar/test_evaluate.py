from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from plait import GraphSettings, InputError
from plait.adapters.folder import FolderArtifacts
from plait.domain.decision import Decision
from plait.domain.link_options import LinkOptions, Subgroups
from plait.domain.settings import Anchors
from plait.domain.variable import Variable
from plait.stages.evaluate import evaluate

VARIABLES = [Variable(source, f"v{n}", f"thing {n}") for source in "abc" for n in range(12)]
GOLD = {"p": [0, 1, 12, 24], "q": [2, 14], "r": [3, 15, 16, 27], "s": [5, 6]}
CONCEPT = {row: name for name, rows in GOLD.items() for row in rows}


@pytest.fixture
def made_up(tmp_path):
    """Evaluates a method whose scores are random, with a lead for true pairs, and notes what it was told."""
    random, artifacts, told = np.random.default_rng(3), FolderArtifacts(tmp_path), []
    score = {(a, b): random.normal() + (CONCEPT.get(a, 0) == CONCEPT.get(b)) for a, b in combinations(range(36), 2)}

    def relink(decisions, pairs):
        told.append((decisions, pairs))
        links = pl.DataFrame([(*pair, each) for pair, each in score.items()], ["a", "b", "score"], orient="row")
        links.cast({pl.Int64: pl.Int32}).write_parquet(file := artifacts.scratch())
        return artifacts.put(file)

    def baseline(texts):  # knows only equal labels
        return np.eye(len(texts), dtype=np.float32)

    def run(decisions=(), supervised=False):
        options = LinkOptions("sonar", subgroups=Subgroups(Anchors(), 10))
        return evaluate(
            GOLD, VARIABLES, decisions, options, relink, baseline, artifacts, supervised=supervised, top=5, seed=0
        )

    return run, lambda a, b: score[min(a, b), max(a, b)], told


def test_figures_are_those_of_the_papers_definitions(made_up):
    run, score, _ = made_up
    found = run()
    by_concept = found.drop_nulls("concept")
    assert by_concept.select("scope", "concept").rows() == [("between", c) for c in "pqr"] + [
        ("within", c) for c in "prs"
    ]
    for row in by_concept.iter_rows(named=True):
        own, within, shares = GOLD[row["concept"]], row["scope"] == "within", {1: [], 3: [], 5: []}
        for here, there in np.ndindex(3, 3):
            ranks = []
            for a in (a for a in own if a // 12 == here and (here == there) == within):
                order = sorted(set(range(12 * there, 12 * there + 12)) - {a}, key=lambda b, a=a: -score(a, b))
                ranks += [rank for rank, b in enumerate(order, 1) if b in own][:1]
            for k in shares if ranks else ():
                shares[k].append(np.mean(np.array(ranks) <= k))
        assert [row[f"acc@{k}"] for k in shares] == pytest.approx([np.mean(each) for each in shares.values()])

        true = [(a, b) for a, b in combinations(own, 2) if (a // 12 == b // 12) == within]
        false = [
            (x, y)
            for a, b in true
            for x, y in combinations(range(36), 2)
            if (x // 12, y // 12) == (a // 12, b // 12) and CONCEPT.get(x, 0) != CONCEPT.get(y)
        ]
        exact = roc_auc_score([1] * len(true) + [0] * len(false), [score(*pair) for pair in true + false])
        assert row["auc"] == pytest.approx(exact, abs=0.06)

    between, means = by_concept.filter(scope="between"), found.row(0, named=True)
    assert between["hard_concepts"].to_list() == [1, 0, 1]
    assert (means["concepts"], means["hard_concepts"]) == (3, 2)
    assert means["auc"] == pytest.approx(between["auc"].mean())
    assert means["hard_auc"] == pytest.approx(between.filter(hard_concepts=1)["auc"].mean())


@pytest.mark.parametrize("supervised", [False, True])
def test_no_concept_is_tested_by_a_run_that_was_told_of_it(made_up, supervised):
    run, _, told = made_up
    keys = [variable.key for variable in VARIABLES]
    run([] if supervised else [Decision("same", keys[rows[0]], keys[rows[1]]) for rows in GOLD.values()], supervised)
    assert len(told) == 2
    for decisions, pairs in told:
        tested = {CONCEPT[a] for a, b in zip(*pairs, strict=True) if CONCEPT.get(a, 0) == CONCEPT.get(b)}
        taught = {CONCEPT[keys.index(key)] for decision in decisions for key in (decision.a, decision.b)}
        assert len(tested) == 2
        assert taught == GOLD.keys() - tested


@pytest.mark.parametrize("method", ["default", "hgnn", "sonar"])
def test_every_method_can_be_evaluated(project, method):
    things = ["body weight", "standing height", "blood glucose", "cigarettes smoked", "household income"]
    rows = [(thing, s, f"{s}{n}", f"{thing} {s}") for s in ("measured", "reported") for n, thing in enumerate(things)]
    gold = pl.DataFrame(rows, ["concept", "source", "variable", "label"], orient="row")
    project.link(
        codebooks=gold.drop("concept"), method=method, graph=GraphSettings(epochs=2) if method == "hgnn" else None
    )
    assert project.evaluate(gold)["auc"][0] > 0.9
    assert project.evaluate(gold.with_columns(concept=pl.Series(things + things[2:] + things[:2])))["acc@1"][0] < 0.3


def test_the_command_prints_means_and_writes_concepts(project, dialects, tiny, run, tmp_path):
    gold = dialects(project, tiny).gold
    sheet = gold.with_columns(pl.col("variable").str.to_uppercase()).rename(str.title)
    sheet.write_csv(tmp_path / "gold.csv", separator=";")
    assert "acc@20" in run("evaluate", tmp_path / "gold.csv", "--supervised", "-o", tmp_path / "figures.csv")
    figures = pl.read_csv(tmp_path / "figures.csv")
    assert len(figures) == 61
    assert figures["acc@1"][0] > project.evaluate(gold)["acc@1"][0] + 0.3

    with pytest.raises(InputError, match="the project has no variable 'nothing' in 'first'"):
        project.evaluate(gold.with_columns(variable=pl.lit("nothing")))
    with pytest.raises(InputError, match="two or more variables"):
        project.evaluate(gold.filter(source="first"))
    gold.drop("concept").write_csv(tmp_path / "gold.csv")
    assert "has no column 'concept'" in run("evaluate", tmp_path / "gold.csv", status=2)
