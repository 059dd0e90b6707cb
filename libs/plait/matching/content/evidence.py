"""Log-odds for pairs of fields from their content, style and names. docs/free-text.md explains the numbers."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from plait.domain.encoding import Encode
from plait.domain.variable import Variable
from plait.matching.content import likeness
from plait.matching.content.likeness import Matrix
from plait.matching.content.sketch import TEXT, Sketch
from plait.matching.context import probability
from plait.matching.views import Rows, Scores, distinct
from plait.matching.wording import wordings

_MAX_FIELDS = 3000  # of one form; every two are compared

# The usual value and the standard deviation of each likeness, over all pairs of fields and with no regard to gold.
_SCALES = {
    "meaning": (0, 0.15),
    "terms": (0, 0.05),
    "style": (0.3, 0.13),
    "names": (0, 0.15),
    "name_to_content": (0, 0.08),
    "other_evidence": (0.05, 0.09),
}
_HINT = 0.5  # the weight of all but meaning and terms
_NAMED, _UNNAMED = 4, 3  # divisors that give the sum about the same spread with names as without
_EVEN, _PARTNER, _CEILING = 1.0, 2.0, 3.0  # mean deviations: at even odds, for a partner, and past which no more count
_SLOPE = 4.0  # log-odds for each deviation
_UNLIKE = -2.0  # still put to a person, but never joined unasked
_NOTHING = -20.0


class ContentEvidence:
    def __init__(self, variables: Sequence[Variable], sketches: Mapping[int, Sketch], encode: Encode) -> None:
        """`sketches` is by row of `variables`."""
        self._named = ~likeness.are_nameless(variables)
        self._source = distinct(variable.source for variable in variables)[1]
        self._name = distinct(variable.name.casefold() for variable in variables)[1]
        self._holds = distinct((v.profile and v.profile.kind, v.form) for v in variables)[1]
        self._is_prose = np.array([variable.form == "prose" for variable in variables])
        self._is_other = np.array([bool(v.profile and v.profile.valid and v.form not in TEXT) for v in variables])
        self._kinds: list[_Fields] = []
        for forms in (TEXT, ("id",), ("date",), ("url",)):
            rows = [row for row in sketches if variables[row].form in forms]
            rows = sorted(sorted(rows, key=lambda row: -len(sketches[row].terms))[:_MAX_FIELDS])
            if len(set(self._source[rows])) < 2:
                continue
            given = np.array(rows, np.int32), self._source[rows], [sketches[row] for row in rows], self._named[rows]
            if forms == TEXT:
                said = wordings(variables)
                self._kinds.append(_Texts(*given, [said[r].label if self._named[r] else "" for r in rows], encode))
            else:
                self._kinds.append(_Fields(*given))

    def candidates(self, depth: int) -> list[tuple[Rows, Rows]]:
        return [kind.nearest(depth) for kind in self._kinds]

    def rescored(self, a: Rows, b: Rows, logit: Scores, opposed: NDArray[np.bool_]) -> Scores:
        """`logit` is from all other evidence. Content lifts no pair whose labels are `opposed`: mother and father."""
        named, prose = self._named[a] & self._named[b], self._is_prose[a] | self._is_prose[b]
        found = logit + np.float32(_UNLIKE) * (prose & (self._is_other[a] | self._is_other[b]))
        found = np.where(prose & ~named, np.minimum(found, _UNLIKE), found)
        for kind, inside, x, y in self._compared(a, b):
            other = np.full(kind.alike.shape, _NOTHING, np.float32)
            other[x, y] = other[y, x] = np.where(named[inside], logit[inside], _NOTHING)
            # Where both have a likely partner by name, as between waves, look-alikes stay apart.
            best = kind.best(other)
            settled = ((best > 0) & (best.T > 0) & (other < 0))[x, y] | opposed[inside]
            scored = kind.log_odds(other)[x, y]
            found[inside] = np.where(settled, np.minimum(scored, logit[inside]), scored)
        numbered = np.flatnonzero(~named & (self._name[a] == self._name[b]))
        numbered = numbered[self._by_chance(a[numbered], b[numbered], found[numbered]) & (found == logit)[numbered]]
        found[numbered] = np.minimum(found[numbered], _UNLIKE)
        return np.asarray(found, np.float32)

    def confirms(self, a: Rows, b: Rows, logit: Scores) -> NDArray[np.bool_]:
        """Whether names and content would each link two texts alone. An id's shape confirms only a namesake."""
        found = (self._name[a] == self._name[b]) & ~self._is_prose[a] & ~self._is_prose[b]
        for kind, inside, x, y in self._compared(a, b):
            if isinstance(kind, _Texts):
                found[inside] = kind.alike[x, y] / _UNNAMED > _EVEN
        return np.asarray(found & self._named[a] & self._named[b] & (logit > 0))

    def _compared(self, a: Rows, b: Rows) -> Iterator[tuple["_Fields", NDArray[np.intp], Rows, Rows]]:
        """For each kind, which pairs lie within it, and their ends' places in it."""
        for kind in self._kinds:
            place = np.full(len(self._named), -1, np.int32)
            place[kind.rows] = np.arange(len(kind.rows))
            inside = np.flatnonzero((place[a] >= 0) & (place[b] >= 0) & (self._source[a] != self._source[b]))
            yield kind, inside, place[a[inside]], place[b[inside]]

    def _by_chance(self, a: Rows, b: Rows, logit: Scores) -> NDArray[np.bool_]:
        """For columns with one number, whether their sources number apart: most such columns hold unlike things."""
        sources = self._source[a] * len(self._source) + self._source[b]
        unlike, between = (self._holds[a] != self._holds[b]) | (logit < 0), np.unique(sources, return_inverse=True)[1]
        return np.asarray((np.bincount(between, unlike) > np.bincount(between) / 2)[between])


class _Fields:
    """Ids, dates or URLs. Any two of a kind look much alike, so names decide wherever both have one."""

    def __init__(self, rows: Rows, source: Rows, sketches: Sequence[Sketch], named: NDArray[np.bool_]) -> None:
        self.rows, self.source = rows, distinct(source.tolist())[1]
        self._starts = np.flatnonzero(np.diff(self.source, prepend=-1))
        self.named = named[:, None] & named
        self.alike = self._likeness(sketches)

    def _likeness(self, sketches: Sequence[Sketch]) -> Matrix:
        vectors = likeness.term_vectors(sketches, by_rarity=False)
        return np.asarray((vectors @ vectors.T).toarray(), np.float32)

    def nearest(self, depth: int) -> tuple[Rows, Rows]:
        found = [
            start + np.argsort(-block, axis=1, kind="stable")[:, :depth]
            for start, block in zip(self._starts, np.split(self.alike, self._starts[1:], axis=1), strict=True)
        ]
        y = np.hstack(found)
        x = np.broadcast_to(np.arange(len(y))[:, None], y.shape)
        apart = self.source[x] != self.source[y]
        return self.rows[x[apart]], self.rows[y[apart]]

    def best(self, scores: Matrix) -> Matrix:
        """For each pair, the first's best score in the second's source."""
        return np.asarray(np.maximum.reduceat(scores, self._starts, axis=1)[:, self.source])

    def _behind(self, scores: Matrix) -> Matrix:
        best = self.best(scores)
        return np.asarray((best + best.T) / 2 - scores)

    def log_odds(self, other: Matrix) -> Matrix:
        own = _SLOPE * (self.alike - 0.25 - 2 * self._behind(self.alike))
        return np.asarray(np.where(self.named, other + np.maximum(own, 0), own))


class _Texts(_Fields):
    def __init__(
        self,
        rows: Rows,
        source: Rows,
        sketches: Sequence[Sketch],
        named: NDArray[np.bool_],
        names: Sequence[str],
        encode: Encode,
    ) -> None:
        self._meaning = likeness.meanings(sketches, source, encode)
        super().__init__(rows, source, sketches, named)
        vectors = likeness.name_vectors(names, encode)
        fit = vectors @ self._meaning.T
        self._names = _deviations("names", vectors @ vectors.T) + _deviations("name_to_content", (fit + fit.T) / 2)

    def _likeness(self, sketches: Sequence[Sketch]) -> Matrix:
        found = _deviations("meaning", self._meaning @ self._meaning.T)
        found += _deviations("terms", likeness.by_terms(sketches, self.source))
        return found + _HINT * _deviations("style", likeness.by_style(sketches))

    def log_odds(self, other: Matrix) -> Matrix:
        names = self._names + _deviations("other_evidence", probability(other / np.float32(2)))
        mean = np.where(self.named, (self.alike + _HINT * names) / _NAMED, self.alike / _UNNAMED)
        # A field borrows from its clear partners in other sources, whose specialties differ from its own.
        partners = probability(_SLOPE * (mean - self._behind(mean) - _PARTNER)) * (self.source[:, None] != self.source)
        partners += np.eye(len(partners), dtype=np.float32)
        partners /= partners.sum(axis=1, keepdims=True)
        pooled = partners @ np.minimum(mean, _CEILING) @ partners.T
        return np.asarray(_SLOPE * (pooled - self._behind(pooled) - _EVEN) + np.maximum(other, 0))


def _deviations(kind: str, found: Matrix) -> Matrix:
    usual, spread = _SCALES[kind]
    return np.asarray((found - usual) / spread, np.float32)
