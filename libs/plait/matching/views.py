"""One aspect of every variable as rows of a matrix, stored once per distinct value."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from plait.domain.encoding import Vectors

Rows = NDArray[np.int32]
Scores = NDArray[np.float32]
Feature = tuple[str, NDArray[Any]]  # its name, and its value for each pair
_Item = TypeVar("_Item", bound=Hashable)

_CHUNK = 1 << 12  # pairs at a time: their rows then stay in the processor's cache
# Rarity is judged as if this many other texts had been seen, or in a project of five variables
# the words that a true pair shares would count as the common ones.
_PRIOR_TEXTS = 200


@dataclass(frozen=True)
class View:
    row: Rows  # for each variable, its row of the matrix
    matrix: Any  # dense or CSR

    @property
    def present(self) -> NDArray[np.bool_]:
        return np.asarray(abs(self.matrix).sum(axis=1) > 0).ravel()[self.row]

    def dense(self) -> Vectors:
        """A row per variable."""
        return np.asarray(self.matrix[self.row])

    def dot(self, a: Rows, b: Rows, other: "View | None" = None) -> Scores:
        """The product of the rows of each pair, with b's row taken from `other` if given."""
        right = other or self
        first, second, back = distinct_pairs(self.row[a], right.row[b])
        result = np.empty(len(first), np.float32)
        dense = isinstance(self.matrix, np.ndarray)
        step = _CHUNK // 8 if dense else _CHUNK * 4
        for start in range(0, len(first), step):
            x, y = self.matrix[first[start : start + step]], right.matrix[second[start : start + step]]
            result[start : start + step] = np.vecdot(x, y) if dense else x.multiply(y).sum(axis=1)
        return result[back]


def distinct(items: Iterable[_Item]) -> tuple[list[_Item], Rows]:
    """The distinct items in order of appearance, and each item's place among them."""
    places: dict[_Item, int] = {}
    rows = np.array([places.setdefault(item, len(places)) for item in items], np.int32)
    return list(places), rows


def distinct_pairs(a: Rows, b: Rows) -> tuple[Rows, Rows, Rows]:
    """The distinct pairs as two arrays, and each pair's place among them."""
    width = int(b.max(initial=0)) + 1
    cells = (int(a.max(initial=0)) + 1) * width
    keys = a.astype(np.int64) * width + b
    if cells <= 4 * len(keys):  # few enough to tick off, which beats sorting
        seen = np.zeros(cells, bool)
        seen[keys] = True
        kept, back = np.flatnonzero(seen), (seen.cumsum(dtype=np.int32) - 1)[keys]
    else:
        kept, back = np.unique(keys, return_inverse=True)
    return (kept // width).astype(np.int32), (kept % width).astype(np.int32), back.astype(np.int32)


def term_matrix(documents: Sequence[Mapping[str, float]]) -> tuple[Any, list[str]]:
    from scipy import sparse  # commands that only list need `distinct`, and not this

    terms, columns = distinct(term for document in documents for term in document)
    weights = np.array([weight for document in documents for weight in document.values()], np.float32)
    starts = np.cumsum([0, *map(len, documents)], dtype=np.int32)
    matrix = sparse.csr_array((weights, columns, starts), shape=(len(documents), max(len(terms), 1)))
    matrix.sort_indices()
    return matrix, terms


def weigh_by_rarity(matrix: Any) -> Any:
    used = np.bincount(matrix.indices, minlength=matrix.shape[1])
    weighted = matrix.copy()
    weighted.data *= np.log1p((matrix.shape[0] + _PRIOR_TEXTS) / (used + 1))[matrix.indices]
    return weighted


def scale_rows(matrix: Any, power: int) -> Any:
    """Rows of unit length (power 2) or unit sum (power 1)."""
    size = np.asarray(matrix.power(power).sum(axis=1)) ** (1 / power)
    scaled = matrix.copy()
    scaled.data /= np.repeat(np.maximum(size, 1e-9), np.diff(matrix.indptr))
    return scaled


@dataclass(frozen=True)
class TermView(View):
    terms: list[str]

    def sketch(self, width: int) -> Vectors:
        """A dense stand-in for each variable's row that FAISS can search: the hashing trick."""
        from scipy import sparse

        hashes = np.array([zlib.crc32(term.encode()) for term in self.terms or [""]])
        signs = np.where(hashes & 1, 1, -1).astype(np.float32)
        fold = sparse.csr_array((signs, (np.arange(len(hashes)), (hashes >> 1) % width)), shape=(len(hashes), width))
        return unit((self.matrix @ fold).toarray())[self.row]


class Coverage:
    """How much of one variable's terms, weighed by rarity, the other has too, or has a stand-in for."""

    def __init__(self, row: Rows, terms: Any, related: Any = None, weights: Any = None) -> None:
        self._shares = View(row, scale_rows(weigh_by_rarity(terms) if weights is None else weights, 1))
        self._implied = View(row, terms if related is None else (terms @ related).minimum(1).sorted_indices())

    def both_ways(self, a: Rows, b: Rows) -> tuple[Scores, Scores]:
        """The lesser and the greater of the two coverages."""
        covered = self._shares.dot(a, b, self._implied), self._shares.dot(b, a, self._implied)
        return np.minimum(*covered), np.maximum(*covered)


def tfidf(items: Iterable[_Item], terms_of: Callable[[_Item], Iterable[str]]) -> TermView:
    kept, rows = distinct(items)
    matrix, terms = term_matrix([dict.fromkeys(terms_of(item), 1.0) for item in kept])
    return TermView(rows, scale_rows(weigh_by_rarity(matrix), 2), terms)


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9), np.float32)
