"""From two tables to a task, refusing what cannot be matched."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from plait.domain.disclosure import count_text
from plait.domain.errors import InputError
from plait.domain.fusion import FusionOptions
from plait.domain.spelling import one_spelling, stray_text
from plait.fusion.task import Coded, Floats, Rows, Side, Task

MOST_LEVELS = 100  # of a matching variable; each is a dimension
_MOST_VARIABLES = 60  # a pattern of missing values is the bits of one integer
_SAMPLE = 30  # values on each side from which ranges that do not meet are no accident


@dataclass(frozen=True)
class Table:
    name: str  # for messages
    frame: pl.DataFrame  # with missing codes as null in the columns that are analysed
    weight: str = ""
    codes: Sequence[str] = ()  # the columns that are declared to hold categories
    suspects: Sequence[str] = ()  # those that seem to hold undeclared missing codes

    def column(self, name: str) -> pl.Series:
        if name not in self.frame.columns:
            shown = ", ".join(self.frame.columns[:40]) + ", ..." * (self.frame.width > 40)
            raise InputError(f"{self.name}: has no column {name}. It has: {shown}.")
        column = self.frame[name]
        if column.dtype.is_float() and (infinite := column.abs() > 1e100).any():
            raise InputError(f"{self.name}, column {name}, row {infinite.arg_true()[0] + 1:,}: is infinite, or nearly.")
        return column

    def variable(self, name: str, categorical: Collection[str]) -> pl.Series:
        """A column to model. One stray word would make each of its numbers a category."""
        if name not in categorical and (row := stray_text(self.column(name))):
            raise InputError(
                f"{self.name}, column {name}, row {row:,}: is text among numbers. Correct it, or name the column in "
                "--categorical."
            )
        return self.column(name)

    def weights(self) -> Floats:
        """Zero where missing, as surveys leave the weight empty outside a subsample."""
        if not self.weight:
            return np.ones(self.frame.height)
        column = self.column(self.weight)
        if not column.dtype.is_numeric() or (column < 0).any() or not (column > 0).any():
            raise InputError(
                f"{self.name}, column {self.weight}: weights must be numbers, none negative, some above 0."
            )
        return np.asarray(column.cast(pl.Float64).fill_null(0).to_numpy() / self.mean_weight())

    def mean_weight(self) -> float:
        column = self.frame[self.weight]
        return float(column.filter(column > 0).cast(pl.Float64).to_numpy().mean())


def code(columns: Sequence[pl.Series], categorical: bool) -> tuple[list[Floats], list[str]]:
    """One variable of several tables on one scale, and its levels if it is a category."""
    if not categorical and all(each.dtype.is_numeric() or each.dtype.is_temporal() for each in columns):
        timed = [
            each.cast(pl.Datetime("us")).dt.epoch("s") / 86400 if each.dtype.is_temporal() else each for each in columns
        ]
        return [each.cast(pl.Float64).to_numpy() for each in timed], []
    if len({each.dtype for each in columns}) > 1:
        columns = [_as_text(each) for each in columns]
    if len(columns) > 1 and columns[0].dtype == pl.String:
        columns = one_spelling(columns)
    levels = pl.concat([each.drop_nulls().unique() for each in columns]).unique().sort()
    numbers = pl.int_range(len(levels), eager=True)
    coded = [each.replace_strict(levels, numbers, default=None, return_dtype=pl.Float64) for each in columns]
    return [each.to_numpy() for each in coded], _as_text(levels).to_list()


def _as_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def own(table: Table, names: Sequence[str], categorical: Collection[str]) -> Coded:
    coded = [code([table.variable(name, categorical)], name in categorical) for name in names]
    return Coded(tuple(names), tuple(len(levels) for _, levels in coded), _beside([v[0] for v, _ in coded], table))


def common(recipient: Table, donor: Table, names: Sequence[str], options: FusionOptions) -> tuple[Coded, Coded]:
    coded = [_common(recipient, donor, name, options) for name in names]
    levels = tuple(count for _, count in coded)
    return (
        Coded(tuple(names), levels, _beside([values[0] for values, _ in coded], recipient)),
        Coded(tuple(names), levels, _beside([values[1] for values, _ in coded], donor)),
    )


def _beside(columns: list[Floats], table: Table) -> Floats:
    return np.column_stack(columns) if columns else np.empty((table.frame.height, 0))


def _common(recipient: Table, donor: Table, name: str, options: FusionOptions) -> tuple[list[Floats], int]:
    columns = [table.variable(name, options.categorical) for table in (recipient, donor)]
    for table, column in zip((recipient, donor), columns, strict=True):
        if column.null_count() == len(column):
            raise InputError(f"{table.name}, column {name}: has no values, so nothing can be matched on it.")
    where = f"{recipient.name} and {donor.name}, column {name}"
    if name not in options.categorical and len({(c.dtype.is_numeric(), c.dtype.is_temporal()) for c in columns}) > 1:
        raise InputError(
            f"{where}: is {columns[0].dtype} in one and {columns[1].dtype} in the other. "
            "Remove the stray text, or name it in --categorical."
        )
    (a, b), levels = code(columns, name in options.categorical)
    if len(levels) > MOST_LEVELS:
        raise InputError(f"{where}: has over {MOST_LEVELS} categories. Group them, or move it to --classes.")
    if levels and name in options.ordinal:
        raise InputError(f"{where}: is text, which has no order. Give --ordinal numeric codes.")
    if levels and not np.isin(np.unique(a), b).any():
        raise InputError(f"{where}: the two share no category. Code them alike first, as `plait link` does.")
    apart = np.nanmin(a) > np.nanmax(b) or np.nanmin(b) > np.nanmax(a)
    if apart and options.method != "rank" and min(len(a), len(b)) >= _SAMPLE:
        raise InputError(f"{where}: the two ranges do not meet. Check the units, or use --method rank.")
    if name in options.ordinal:
        steps = np.unique(np.concatenate([a, b]))
        a, b = (np.where(np.isnan(each), np.nan, np.searchsorted(steps, each)) for each in (a, b))
    return [a, b], len(levels)


def task_of(recipient: Table, donor: Table, options: FusionOptions) -> tuple[Task, list[str]]:
    """The task, and notes on the rows that it leaves out or matches on less."""
    if len(options.on) > _MOST_VARIABLES:
        raise InputError(f"At most {_MOST_VARIABLES} matching variables can be used.")
    z, weights = own(donor, options.take, options.categorical), donor.weights()
    able = z.complete() & (weights > 0)
    classes = _classes(recipient, donor, options.classes)
    able &= classes[1] >= 0
    needs = ", ".join([*options.take, *options.classes, *["a positive weight"] * bool(donor.weight)])
    if not able.any():
        raise InputError(f"{donor.name}: no row has all of {needs}, so there is no donor.")
    xr, xd = common(recipient, donor, options.on, options)
    task = Task(
        Side(xr, classes[0], recipient.weights(), np.arange(recipient.frame.height)),
        Side(xd, classes[1], weights, np.arange(len(able))),
        z,
    )
    notes = []

    def shown(count: int) -> str:
        return count_text(count, options.small_count)

    if not able.all():
        rows = np.flatnonzero(able)
        task = Task(task.recipient, task.donor.rows(rows), z.rows(rows))
        notes.append(f"{shown(len(able) - len(rows))} donors were left out, as a donor needs all of: {needs}.")
    if partial := int((~xr.complete()).sum()):
        notes.append(f"{shown(partial)} recipients lack a matching value and were matched on those they have.")
    for name, levels, own_x, donor_x in zip(xr.names, xr.levels, xr.values.T, task.donor.x.values.T, strict=True):
        if levels and (unseen := int((~np.isin(own_x, np.unique(donor_x)) & ~np.isnan(own_x)).sum())):
            notes.append(f"{shown(unseen)} recipients have a category of {name} that no donor has.")
        elif not levels and options.method != "rank" and (beyond := _beyond(own_x, donor_x)):
            notes.append(f"{shown(beyond)} recipients lie outside the donors' range of {name}: no donor is like them.")
    if suspects := dict.fromkeys([*recipient.suspects, *donor.suspects]):
        notes.append(f"{', '.join(suspects)} may hold missing codes, such as 9 or 999. Declare them in a --codebook.")
    return task, notes


def _beyond(recipient: Floats, donor: Floats) -> int:
    """Zero unless far more recipients lie outside the donors' range than two samples of one population would give."""
    outside = int(((recipient < np.fmin.reduce(donor)) | (recipient > np.fmax.reduce(donor))).sum())
    return outside if outside > 3 + len(recipient) * max(0.01, 10 / len(donor)) else 0


def _classes(recipient: Table, donor: Table, names: Sequence[str]) -> list[Rows]:
    """A number for each class; -1 for a donor in none."""
    height = recipient.frame.height
    labels = np.zeros(height + donor.frame.height, np.intp)
    unplaced = np.zeros(len(labels), bool)
    for name in names:
        if (column := recipient.column(name)).null_count():
            raise InputError(
                f"{recipient.name}, column {name}, row {column.is_null().arg_true()[0] + 1:,}: is missing, so the row "
                "has no donation class. Move the variable to --on, which allows missing values."
            )
        coded, levels = code([column, donor.column(name)], categorical=True)
        unplaced |= np.isnan(both := np.concatenate(coded))
        labels = np.unique(labels * len(levels) + np.nan_to_num(both).astype(np.intp), return_inverse=True)[1]
    return np.split(np.where(unplaced, -1, labels), [height])
