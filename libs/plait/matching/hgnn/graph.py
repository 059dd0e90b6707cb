"""The paper's graph: variables joined to the words of their labels, to their levels and to their sources."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from plait.domain.encoding import Encode, Vectors
from plait.domain.variable import Variable
from plait.matching.hgnn.banlist import Banlist, Rows, build_banlist, numbered
from plait.matching.wording import preferred

_WORD = re.compile(r"[^\W_]+")
_NAME_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_COMMON = frozenset(_WORD.findall("an and are as at by for from in is of on or the to was with"))

# What a variable is joined to: the kind of node and its text.
Item = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Graph:
    """An undirected graph without loops. Its first nodes are the variables."""

    variables: int
    adjacency: sparse.csr_array
    features: Vectors  # each distinct feature once
    feature_rows: Rows  # of each node
    banlist: Banlist[Rows]

    @property
    def nodes(self) -> int:
        return len(self.feature_rows)


def build_graph(variables: Sequence[Variable], encode: Encode) -> Graph:
    items, edges = join_items([*word_items(description(v)), *level_items(v), ("source", v.source)] for v in variables)
    sources = [node for (kind, _), node in items.items() if kind == "source"]
    edges += pairwise(sources)
    edges += same_name_edges(variables)
    texts = [description(v) for v in variables] + [_year(text) if kind == "source" else text for kind, text in items]
    return assemble(build_banlist(variables), edges, encode(list(dict.fromkeys(texts))), numbered(texts))


def assemble(banlist: Banlist[Rows], edges: Sequence[tuple[int, int]], features: Vectors, feature_rows: Rows) -> Graph:
    """The graph whose variables are the rows of the banlist."""
    nodes = len(feature_rows)
    ends = np.array(edges, dtype=np.int64).reshape(-1, 2)
    a, b = ends[ends[:, 0] != ends[:, 1]].T
    adjacency = sparse.csr_array((np.ones(2 * len(a), np.float32), (np.r_[a, b], np.r_[b, a])), shape=(nodes, nodes))
    adjacency.data[:] = 1  # repeated edges were summed
    variables = len(banlist.names)
    others = (0, nodes - variables)
    padded = Banlist(np.pad(banlist.names, others), np.pad(banlist.sources, (others, (0, 0))))
    return Graph(variables, adjacency, features, feature_rows, padded)


def join_items(items_by_variable: Iterable[list[Item]]) -> tuple[dict[Item, int], list[tuple[int, int]]]:
    """A node for each distinct item, numbered after the variables, and the edges from variables to them."""
    listed = list(items_by_variable)
    nodes: dict[Item, int] = {}
    edges = [
        (row, nodes.setdefault(item, len(listed) + len(nodes))) for row, items in enumerate(listed) for item in items
    ]
    return nodes, edges


def same_name_edges(variables: Sequence[Variable]) -> Iterator[tuple[int, int]]:
    latest: dict[str, int] = {}
    for row, variable in enumerate(variables):
        name = variable.name.casefold()
        if name in latest:
            yield latest[name], row
        latest[name] = row


def description(variable: Variable) -> str:
    return preferred(variable.label or name_words(variable) or variable.name, variable.synonyms)


def name_words(variable: Variable) -> str:
    return " ".join(_WORD.findall(_NAME_BREAK.sub(" ", variable.name))).casefold()


def word_items(text: str) -> list[Item]:
    return [("word", word) for word in _stems(text) if len(word) > 1 and word not in _COMMON]


def level_items(variable: Variable) -> list[Item]:
    """Each level's name, and each word of it. Common words stay: "no" is what a level says."""
    names = (" ".join(label.casefold().split()) for label in variable.levels.values())
    return [("level", text) for name in names if name for text in (name, *_stems(name))]


def _stems(text: str) -> list[str]:
    """The words of a text without a final "s". "Yes" keeps its own, and the "s" of "mother's" goes."""
    words = _WORD.findall(text.casefold())
    return [word if word == "yes" or word in _COMMON else word.removesuffix("s") for word in words if word != "s"]


def _year(source: str) -> str:
    year = re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)", source)
    return f"{year[0]} year" if year else f"{source} source"
