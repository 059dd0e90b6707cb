"""Profiles of a table's variables from one pass over its rows, in memory that does not grow with them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from plait.domain.missing import missing_codes, missing_reason
from plait.domain.variable import NUMBER, QUANTILES, Form, Kind, Profile, Variable, as_number, code_text
from plait.matching.content.forms import form_of, is_serial

_MAX_CODES = 300  # past this many distinct values a variable is a measurement, an id or free text
_SKETCH = 512
_SAMPLE = 1000  # cells by which a column with many values is judged
_SHORT = 40  # no phrase for a missing value is longer

_Floats = NDArray[np.float64]


def profile(batches: Iterable[pl.DataFrame], variables: Sequence[Variable]) -> list[Variable]:
    """The variables with their profiles, and with codes spelled as the data spells them."""
    tallies = {variable.name: _Tally(variable) for variable in variables}
    for batch in batches:
        for column in batch.iter_columns():
            tallies[column.name].add(column)
    return [tally.finish() for tally in tallies.values()]


class _Tally:
    """Exact counts while codes are few. After that only possible missing codes are counted one by one."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.dtype: pl.DataType = pl.Null()
        self.rows = 0
        self.filled = 0
        self.counts: Counter[str] = Counter()
        self.complete = True
        self.rest = _Numbers()
        self.rest_has_words = False
        self.sample: Counter[str] = Counter()
        self.has_gaps = False  # an empty cell above a filled one

    def add(self, column: pl.Series) -> None:
        if not self.rows:
            self.dtype = column.dtype
            if self.dtype.is_numeric():
                self.variable = _respell(self.variable, {})
        if self.dtype == pl.String and not self.has_gaps and (filled := column.count()):
            self.has_gaps = self.filled < self.rows or column.head(filled).has_nulls()
        self.rows += len(column)
        column = column.drop_nulls() if column.has_nulls() else column
        self.filled += len(column)
        if self.dtype.is_temporal() or not len(column):
            return
        if self.dtype.is_numeric():
            values, counts = np.unique(column.to_numpy(), return_counts=True)
            if not self.complete or len(values) > _MAX_CODES:
                self._overflow()
                watched = self._watched(values)
                self.rest.add(values[~watched].astype(float), counts[~watched])
                values, counts = values[watched], counts[watched]
            self.counts.update(dict(zip(map(code_text, values.tolist()), counts.tolist(), strict=True)))
        else:
            self._add_text(column.rename("code").value_counts(name="rows"))
        if self.complete and len(self.counts) > _MAX_CODES:
            self._overflow()
        if not self.complete and not self.dtype.is_float() and (room := _SAMPLE - self.sample.total()) > 0:
            self.sample.update(column.head(room).cast(pl.String))

    def _add_text(self, counted: pl.DataFrame) -> None:
        if not self.complete or len(counted) > _MAX_CODES:
            self._overflow()
            code = pl.col("code")
            number = pl.when(code.str.contains(NUMBER)).then(code.cast(pl.Float64, strict=False))
            counted = counted.with_columns(number=number)
            # Ids and prose are many, so only words that could mean "missing" reach Python.
            words = counted.filter(code.str.contains(rf"^\D{{2,{_SHORT}}}$"), code.str.contains(_MISSING_HINT))["code"]
            named = [*self.variable.levels, *self.variable.missing, *filter(missing_reason, words)]
            watched = counted["code"].is_in(named) | pl.Series(self._watched(counted["number"].to_numpy()))
            rest, counted = counted.filter(~watched), counted.filter(watched)
            self.rest_has_words |= rest["number"].has_nulls()
            rest = rest.drop_nulls()
            self.rest.add(rest["number"].to_numpy(), rest["rows"].to_numpy())
        self.counts.update(dict(zip(counted["code"].to_list(), counted["rows"].to_list(), strict=True)))

    def _watched(self, values: NDArray[np.number]) -> NDArray[np.bool_]:
        named = (as_number(code) for code in (*self.variable.levels, *self.variable.missing))
        watched = np.isin(values, [number for number in named if number is not None])
        for low, high in self.variable.missing_ranges:
            watched |= (values >= low) & (values <= high)
        return watched

    def _overflow(self) -> None:
        if self.complete:
            self.complete = False
            counts, self.counts = self.counts, Counter()
            schema = {"code": pl.String, "rows": pl.Int64}
            self._add_text(pl.DataFrame([list(counts), list(counts.values())], schema=schema))

    def finish(self) -> Variable:
        variable = _respell(self.variable, self.counts) if self.dtype == pl.String else self.variable
        missing = missing_codes(variable, self.counts, more=not self.complete)
        valid = self.filled - sum(self.counts[code] for code in missing)
        numbers = {code: as_number(code) for code in self.counts if code not in missing}
        if self.dtype.is_numeric():
            numbers = {code: float(code) for code in numbers}
        kind: Kind = "text" if self.rest_has_words or None in numbers.values() else "number"
        kind = "empty" if not valid else "date" if self.dtype.is_temporal() else kind
        counts = dict(sorted(self.counts.items(), key=lambda item: (as_number(item[0]) or 0, item[0])))
        found = Profile(kind, self.rows, valid, counts, complete=self.complete and kind != "date")
        if kind == "number":
            self.rest.add(np.array(list(numbers.values()), float), np.array([self.counts[code] for code in numbers]))
            found = self.rest.describe(found)
        found = replace(found, form=self._form(found, variable, missing))
        if found.form == "prose":  # a profile is shown to people who may see no rows
            found = replace(found, counts={code: counts[code] for code in counts if code in missing}, complete=False)
        return replace(variable, profile=found)

    def _form(self, found: Profile, variable: Variable, missing: Mapping[str, str]) -> Form:
        if found.kind == "date":
            return "date"
        if found.kind == "empty" or variable.unit or variable.levels.keys() - missing.keys():
            return ""
        held = {code: rows for code, rows in (self.sample or self.counts).items() if code not in missing}
        if found.kind == "text":
            return form_of(held, overflowed=not self.complete, ragged=self.filled < self.rows and not self.has_gaps)
        is_id = found.whole and is_serial(len(held), sum(held.values()), found.quantiles[7] - found.quantiles[3])
        return "id" if is_id else ""


_MISSING_HINT = r"(?i)n.?t|no|un|ref|decl|miss|skip|blank|inap|inel|excl|^n.?a|^dk|^niu"


class _Numbers:
    """Exact moments and extremes, with a weighted sketch for the quantiles."""

    def __init__(self) -> None:
        self.count = self.mean = self.squares = 0.0
        self.whole = True
        self.values: _Floats = np.empty(0)
        self.weights: _Floats = np.empty(0)

    def add(self, values: _Floats, counts: NDArray[np.integer]) -> None:
        finite = np.isfinite(values)
        self.whole &= bool(finite.all() and (values == np.floor(values)).all())
        values, weights = values[finite], counts[finite].astype(float)
        if not len(values):
            return
        count = weights.sum()
        mean = values @ weights / count
        shift, total = mean - self.mean, self.count + count
        self.squares += (values - mean) ** 2 @ weights + shift**2 * self.count * count / total
        self.mean += shift * count / total
        self.count = total
        values, weights = np.concatenate([self.values, values]), np.concatenate([self.weights, weights])
        order = values.argsort()
        self.values, self.weights = values[order], weights[order]
        if len(values) > 8 * _SKETCH:
            middles = self._quantiles((np.arange(_SKETCH) + 0.5) / _SKETCH)
            self.values = np.r_[self.values[0], middles, self.values[-1]]
            self.weights = np.r_[1e-9, np.full(_SKETCH, total / _SKETCH), 1e-9]  # the extremes stay, weightless

    def _quantiles(self, shares: _Floats) -> _Floats:
        reached = self.weights.cumsum()
        return np.asarray(self.values[np.searchsorted(reached, shares * reached[-1])])

    def describe(self, found: Profile) -> Profile:
        if not self.count:
            return found
        quantiles = (*self._quantiles(np.array(QUANTILES[:-1])).tolist(), float(self.values[-1]))
        sd = float(np.sqrt(self.squares / max(self.count - 1, 1)))
        return replace(found, whole=self.whole, mean=float(self.mean), sd=sd, quantiles=quantiles)


def _respell(variable: Variable, observed: Iterable[str]) -> Variable:
    """Codebooks write 01 or 1.0 where data hold 1, and the other way round."""
    if not variable.levels and not variable.missing:
        return variable
    held = set(observed)
    by_number = {_plain(code): code for code in sorted(held)}

    def spelling(code: str) -> str:
        if code in held:
            return code
        spelled = by_number.get(_plain(code), code) if held else _plain(code)
        return code if spelled in variable.levels else spelled

    levels = {spelling(code): label for code, label in variable.levels.items()}
    return replace(variable, levels=levels, missing=tuple(map(spelling, variable.missing)))


def _plain(code: str) -> str:
    number = as_number(code.lstrip("0") or "0") if code[:1] == "0" else as_number(code)
    return code.casefold() if number is None else code_text(number)
