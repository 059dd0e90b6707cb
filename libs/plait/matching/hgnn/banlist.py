"""Which variables cannot be one concept, if a source holds a concept once and a name keeps its meaning."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from plait.domain.variable import Variable

if TYPE_CHECKING:
    from torch import Tensor

Rows = NDArray[np.int64]
_Array = TypeVar("_Array", Rows, "Tensor")
_BITS = 63  # torch has no unsigned 64-bit arithmetic


@dataclass(frozen=True, slots=True)
class Banlist(Generic[_Array]):
    """Bitsets of sources, a row for each node, in place of a list of pairs. A row of zeros bans nothing."""

    names: _Array
    sources: _Array  # the sources that use the node's name

    def bans(self, a: _Array, b: _Array) -> Any:
        """Whether the two names differ and some source uses both, as booleans in the same kind of array."""
        together = (self.sources[a] & self.sources[b]).any(-1)
        return together & (self.names[a] != self.names[b])


def build_banlist(variables: Sequence[Variable]) -> Banlist[Rows]:
    names = numbered(v.name.casefold() for v in variables)
    word, bit = np.divmod(numbered(v.source for v in variables), _BITS)
    sources = np.zeros((len(variables), word.max(initial=0) + 1), dtype=np.int64)
    np.bitwise_or.at(sources, (names, word), 1 << bit)
    return Banlist(names, sources[names])


def banned(variables: Sequence[Variable], a: NDArray[np.integer], b: NDArray[np.integer]) -> NDArray[np.bool_]:
    """For each pair of row numbers, whether the banlist keeps the two variables apart. Symmetric."""
    return np.asarray(build_banlist(variables).bans(np.asarray(a, np.int64), np.asarray(b, np.int64)), dtype=np.bool_)


def numbered(keys: Iterable[Hashable]) -> Rows:
    """A number for each key, counting distinct keys in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), dtype=np.int64)
