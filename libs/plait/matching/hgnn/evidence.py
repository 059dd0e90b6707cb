"""The graph embedding that the default linker weighs among its other evidence: a smaller graph, briefly trained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from plait.domain.encoding import Encode, Vectors
from plait.domain.graph_settings import GraphSettings
from plait.domain.progress import Progress, silent
from plait.domain.variable import Variable
from plait.matching.hgnn.banlist import Banlist, Rows, build_banlist, numbered
from plait.matching.hgnn.graph import (
    Graph,
    Item,
    assemble,
    join_items,
    name_words,
    same_name_edges,
    word_items,
)
from plait.matching.hgnn.task import Task, train_here
from plait.matching.wording import wordings

_SETTINGS = GraphSettings(walk_steps=2, dimension=128, epochs=30)
# The mean of a few labels is mostly the labels themselves, so it is shrunk as if there were this many more at zero.
_CENTRING_PRIOR = 20


def graph_evidence(variables: Sequence[Variable], encode: Encode, seed: int, progress: Progress = silent) -> Vectors:
    """A unit vector for each variable. Only descriptions are encoded, and torch-geometric is not imported."""
    if not variables:
        return np.zeros((0, _SETTINGS.dimension), dtype=np.float32)
    return train_here(evidence_task(variables, encode, seed), progress)


def evidence_task(variables: Sequence[Variable], encode: Encode, seed: int) -> Task:
    nodes = numbered((v.name.casefold(), v.label, _level_set(v)) for v in variables)
    return Task(_definition_graph(variables, nodes, encode), replace(_SETTINGS, seed=seed), nodes, geometric=False)


def _definition_graph(variables: Sequence[Variable], nodes: Rows, encode: Encode) -> Graph:
    """One node for all variables of one definition. No sources: as hubs they draw unlike variables together."""
    firsts = np.unique(nodes, return_index=True)[1]
    definitions = [variables[row] for row in firsts]
    items, edges = join_items(map(_items, definitions))

    # The labels as the text evidence words them, so that they are encoded once for both.
    said = wordings(variables)
    descriptions = [said[row].label for row in firsts]
    text_rows = numbered(descriptions)
    texts = encode(list(dict.fromkeys(descriptions)))
    texts = _unit(texts - texts.sum(axis=0) / (len(texts) + _CENTRING_PRIOR))
    # An item means what its variables mean, which also spares encoding the vocabulary.
    definition, item = np.array(edges, dtype=np.int64).reshape(-1, 2).T
    uses = sparse.csr_array(
        (np.ones(len(edges), np.float32), (item - len(firsts), text_rows[definition])), (len(items), len(texts))
    )
    features = np.concatenate([texts, _unit(uses @ texts)])

    edges += [(nodes[a], nodes[b]) for a, b in same_name_edges(variables)]
    banlist = build_banlist(variables)
    feature_rows = np.r_[text_rows, len(texts) : len(features)]
    return assemble(Banlist(banlist.names[firsts], banlist.sources[firsts]), edges, features, feature_rows)


def _items(variable: Variable) -> list[Item]:
    # One node for the whole set of levels, or a long list of levels would drown the label.
    levels = [("levels", _level_set(variable))] if variable.levels else []
    return [*word_items(f"{variable.label} {name_words(variable)}"), *levels]


def _level_set(variable: Variable) -> str:
    return "\n".join(sorted(label.casefold() for label in variable.levels.values()))


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    return unit
