import csv
import subprocess
import sys
import zlib
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from plait.domain.errors import InputError
from plait.domain.graph_settings import GraphSettings
from plait.domain.variable import Variable
from plait.formats import read_codebook
from plait.matching.hgnn import banned, candidates, embed, graph_evidence, propose
from plait.matching.hgnn.geometric import GCNConv, GeometricConvolution
from plait.matching.hgnn.graph import build_graph
from plait.matching.hgnn.network import Convolution, Network
from plait.matching.hgnn.products import pair_products
from plait.matching.hgnn.training import Adam, slack_loss
from plait.matching.hgnn.walks import Sampler

CPU = torch.device("cpu")
QUICK = GraphSettings(epochs=20, dimension=32, learning_rate=0.01)
YES_NO = {"1": "Yes", "2": "No"}
LABELS = [
    "Age of mother",
    "Age of father",
    "Birth weight in grams",
    "Tobacco use",
    "Down syndrome",
    "County of residence",
]
# Six concepts over four years, all renamed after the second.
WAVES = [
    Variable(f"y{year}", f"{'old' if year < 2002 else 'new'}{number}", label, YES_NO if number in (3, 4) else {})
    for year in range(2000, 2004)
    for number, label in enumerate(LABELS)
]
RENAMES = {frozenset((f"old{number}", f"new{number}")) for number in range(len(LABELS))}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine torch's threads spend far longer waiting for each other than these graphs take."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def encode(texts):
    """The sum of a fixed random vector for each word."""
    vectors = np.zeros((len(texts), 48), dtype=np.float32)
    for row, text in enumerate(texts):
        for word in text.casefold().split():
            vectors[row] += np.random.default_rng(zlib.crc32(word.encode())).standard_normal(48)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def names(variables, pairs):
    return [frozenset((variables[a].name, variables[b].name)) for a, b, _ in pairs.iter_rows()]


def all_bans(variables):
    rows = np.arange(len(variables))
    return banned(variables, rows[:, None], rows[None, :])


def test_the_graph_has_the_papers_nodes_and_edges():
    asked = []
    variables = [
        Variable("natl1990", "RES", "Mother's births in [a] year", {"0": "Foreign Residents", "1": "YES"}),
        Variable("natl1991", "birthWeight"),
        Variable("natl1992", "res", "Birth"),
    ]
    graph = build_graph(variables, lambda texts: asked.extend(texts) or encode(texts))
    texts = [asked[row] for row in graph.feature_rows]
    neighbours = {
        text: {texts[n] for n in np.flatnonzero(row)}
        for text, row in zip(texts, graph.adjacency.toarray(), strict=True)
    }
    words, levels = {"mother", "birth", "year"}, {"foreign residents", "foreign", "resident", "yes"}
    assert neighbours[variables[0].label] == words | levels | {"1990 year", "Birth"}
    assert neighbours["birth weight"] == {"birth", "weight", "1991 year"}
    assert neighbours["1991 year"] == {"1990 year", "1992 year", "birth weight"}
    assert (graph.adjacency != graph.adjacency.T).nnz == 0
    assert set(graph.adjacency.data) == {1}


@given(st.lists(st.tuples(st.integers(0, 140), st.sampled_from("abcdAB")), max_size=25))
def test_names_are_banned_when_any_source_has_both(columns):
    padding = [Variable(str(source), "id") for source in range(0, 140, 2)]  # more sources than a word has bits
    variables = padding + [Variable(str(source), name) for source, name in columns]
    sources = {v.name.lower(): {w.source for w in variables if w.name.lower() == v.name.lower()} for v in variables}
    lowered = [v.name.lower() for v in variables]
    assert all_bans(variables).tolist() == [
        [a != b and bool(sources[a] & sources[b]) for b in lowered] for a in lowered
    ]


@pytest.mark.parametrize("banlist", [True, False])
def test_walks_follow_edges_and_land_on_banned_variables_only_without_the_banlist(banlist):
    variables = WAVES + [Variable("y2003", f"crowd{n}", "Age") for n in range(200)]
    graph = build_graph(variables, encode)
    anchors = torch.arange(graph.nodes).repeat(20)
    walks = Sampler(graph, GraphSettings(banlist=banlist, walk_steps=4), CPU).walks(anchors).numpy()
    path = np.c_[anchors.numpy(), walks]
    assert graph.adjacency.toarray()[path[:, :-1], path[:, 1:]].all()
    bans = np.pad(all_bans(variables), (0, graph.nodes - len(variables)))
    assert bans[path[:, :1], walks].any() != banlist


@pytest.mark.parametrize("crowd", [0, 300])
def test_a_step_is_uniform_over_the_allowed_neighbours(crowd):
    variables = [Variable("1", "a", "x"), *(Variable("1", f"c{n}", "x") for n in range(crowd)), Variable("2", "b", "x")]
    graph = build_graph(variables, encode)
    walks = Sampler(graph, GraphSettings(walk_steps=2), CPU).walks(torch.zeros(4000, dtype=torch.int64))
    visits = Counter(walks[:, 1].tolist())  # from its source: back, or on to the next source
    assert visits.keys() == {0, graph.nodes - 1}
    assert visits[0] == pytest.approx(2000, abs=150)


@pytest.mark.parametrize("batch_size", [0, 7])
def test_an_epoch_anchors_every_node_once_and_no_negative_is_its_anchor(batch_size):
    graph = build_graph(WAVES, encode)
    sampler = Sampler(graph, GraphSettings(epochs=30, batch_size=batch_size), CPU)
    steps = list(sampler)
    anchors, partners = (torch.cat(parts) for parts in zip(*steps, strict=True))
    assert len(steps) == len(sampler)
    assert anchors.bincount().tolist() == [30] * graph.nodes
    assert (partners[:, 3:] != anchors[:, None]).all()
    assert len(partners[:, 3:].unique()) == graph.nodes


@pytest.mark.parametrize("layer", [Convolution, GeometricConvolution])
def test_the_network_and_its_gradients_equal_plain_gcnconv(layer):
    graph = build_graph(WAVES, encode)
    network = Network(graph, QUICK, layer, CPU)
    first, second = GCNConv(48, 32, bias=False), GCNConv(32, 32, bias=False)
    first.lin.weight, second.lin.weight = weights = list(network.parameters())
    edges = torch.from_numpy(np.array(graph.adjacency.nonzero())).long()
    plain = torch.nn.functional.normalize(
        second(first(torch.from_numpy(graph.features[graph.feature_rows]), edges).relu(), edges)
    )
    torch.testing.assert_close(network(), plain)

    anchors, partners = next(iter(Sampler(graph, replace(QUICK, batch_size=16), CPU)))
    losses = [
        slack_loss(each, QUICK)
        for each in (pair_products(network(), anchors, partners), (plain[anchors, None] * plain[partners]).sum(2))
    ]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in losses))


@pytest.mark.parametrize(("positive", "negative"), [(0.7, 0), (1, -1)])
def test_the_loss_is_the_papers_formula(positive, negative):
    similarities = np.random.default_rng(0).uniform(-1, 1, (40, 6))

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    expected = -np.mean(
        [
            (
                sum(np.log(sigmoid(min(s, positive))) for s in row[:3])
                + sum(np.log(1 - sigmoid(max(s, negative))) for s in row[3:])
            )
            / 3
            for row in similarities
        ]
    )
    settings = GraphSettings(positive_margin=positive, negative_margin=negative)
    assert slack_loss(torch.from_numpy(similarities), settings).item() == pytest.approx(expected)


def test_adam_equals_torchs():
    ours, theirs = (torch.linspace(-2, 3, 8).requires_grad_() for _ in range(2))
    adam, oracle = Adam([ours], 0.05), torch.optim.Adam([theirs], lr=0.05)
    for _ in range(25):
        adam.step(ours.sin().sum())
        oracle.zero_grad()
        theirs.sin().sum().backward()
        oracle.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("top", "banlist"), list(product([1, 5, 500], [True, False])))
def test_candidates_equal_an_exhaustive_search(top, banlist):
    random = np.random.default_rng(1)
    variables = [Variable(f"s{s}", f"v{n}") for s in range(3) for n in random.choice(60, 20, replace=False)]
    vectors = encode([str(row) for row in range(len(variables))])
    scores, bans, best = vectors @ vectors.T, all_bans(variables) & banlist, {}
    for a, variable in enumerate(variables):
        for b in [b for b in np.argsort(-scores[a]) if b != a and not bans[a, b]][:top]:
            if len(pair := frozenset((variable.name, variables[b].name))) == 2:
                best[pair] = max(best.get(pair, -1), scores[a, b])
    pairs = candidates.name_pairs(variables, vectors, GraphSettings(top=top, banlist=banlist))
    assert dict(zip(names(variables, pairs), pairs["score"], strict=True)) == pytest.approx(best, abs=1e-5)
    assert len(pairs) == len(best)
    assert pairs["score"].is_sorted(descending=True)


def test_the_approximate_index_finds_twins_quietly(monkeypatch, capfd):
    monkeypatch.setattr(candidates, "_EXACT_UP_TO", 0)
    variables = [Variable(source, f"{source}{n}") for source in "ab" for n in range(1000)]
    pairs = candidates.name_pairs(variables, encode([v.name[1:] for v in variables]), GraphSettings(top=1))
    assert (pairs["b"] - pairs["a"]).to_list() == [1000] * 1000
    assert capfd.readouterr() == ("", "")


def test_the_first_round_ranks_renames_first():
    steps = []
    _, pairs = propose(WAVES, encode, QUICK, set(), set(), lambda _, done, total: steps.append((done, total)))
    assert set(names(WAVES, pairs)[: len(RENAMES)]) == RENAMES
    assert steps[-1] == (20, 20)


def test_a_later_round_drops_confirmed_names_and_checked_pairs():
    vectors, pairs = propose(WAVES, encode, QUICK, {frozenset(("OLD0", "new0"))}, {frozenset(("old1", "NEW1"))})
    assert (~vectors.any(axis=1)).tolist() == [v.name.endswith("0") for v in WAVES]
    proposed = set(names(WAVES, pairs))
    assert RENAMES - proposed == {frozenset(("old0", "new0")), frozenset(("old1", "new1"))}
    assert not any(name.endswith("0") for pair in proposed for name in pair)
    assert pairs["score"].to_numpy() == pytest.approx((vectors[pairs["a"]] * vectors[pairs["b"]]).sum(axis=1), abs=1e-5)

    vectors, pairs = propose(WAVES, encode, QUICK, RENAMES, RENAMES)
    assert not vectors.any()
    assert pairs.is_empty()


def test_graph_evidence_puts_a_rename_nearest():
    vectors = graph_evidence(WAVES, encode, 0)
    assert (vectors[:6] @ vectors[-6:].T).argmax(axis=1).tolist() == list(range(6))


@pytest.mark.parametrize(
    "method",
    [lambda seed: embed(WAVES, encode, replace(QUICK, seed=seed)), lambda seed: graph_evidence(WAVES, encode, seed)],
    ids=["embed", "evidence"],
)
def test_the_seed_alone_decides_the_result(method):
    assert np.array_equal(method(1), method(1))
    assert not np.allclose(method(1), method(2))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keys", [[], ["a x"], ["a _"], ["a x", "a y"], ["a x", "b X"], ["a 体重", "b ?"]], ids=str)
def test_bare_names_give_unit_vectors(keys):
    variables = [Variable(*key.split()) for key in keys]
    for vectors in (propose(variables, encode, QUICK, set(), set())[0], graph_evidence(variables, encode, 0)):
        assert vectors.dtype == np.float32
        assert np.linalg.norm(vectors, axis=1) == pytest.approx(np.ones(len(variables)), abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"walk_steps": 0},
        {"top": 2.5},
        {"seed": -1},
        {"positive_margin": 1.1},
        {"negative_margin": 0.8},
        {"learning_rate": float("nan")},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        GraphSettings(**change)


def test_heavy_libraries_load_only_where_needed():
    script = """
import sys
import numpy as np
from plait.domain.variable import Variable
from plait.matching.hgnn import banned, graph_evidence
variables = [Variable("a", "age"), Variable("b", "years")]
banned(variables, np.array([0]), np.array([1]))
assert "torch" not in sys.modules
graph_evidence(variables, lambda texts: np.eye(len(texts), 8, dtype=np.float32), 0)
assert not {"torch_geometric", "torch._dynamo"} & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_most_natality_renames_are_proposed_from_words_alone(shared):
    folder = shared / "bench" / "natality"
    variables = sorted(read_codebook(folder / "variables.csv"), key=lambda v: v.source)
    with (folder / "gold_stem_pairs.csv").open(newline="") as file:
        renames = {frozenset((r["stem_a"], r["stem_b"])) for r in csv.DictReader(file) if r["kind"] == "rename"}
    _, pairs = propose(variables, encode, GraphSettings(epochs=30, learning_rate=0.003), set(), set())
    assert len(pairs) < 1200
    assert len(renames.intersection(names(variables, pairs))) / len(renames) > 0.75
