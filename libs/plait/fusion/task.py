"""A fusion as arrays, and its division into blocks that can each be solved without missing values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from plait.domain.errors import InputError

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

_MOST_BLOCKS = 20_000


@dataclass(frozen=True)
class Coded:
    """Variables side by side. A category is its level's number, and a missing value is NaN."""

    names: tuple[str, ...]
    levels: tuple[int, ...]  # 0 for a quantity
    values: Floats

    def rows(self, rows: Rows) -> "Coded":
        return replace(self, values=self.values.take(rows, axis=0))

    def columns(self, columns: tuple[int, ...]) -> "Coded":
        if columns == tuple(range(len(self.names))):
            return self
        names, levels = tuple(self.names[c] for c in columns), tuple(self.levels[c] for c in columns)
        return Coded(names, levels, self.values.take(np.array(columns, np.intp), axis=1))

    def complete(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values @ np.ones(len(self.names)))

    def expanded(self) -> Floats:
        """With one indicator column for each level of a category."""
        if not any(self.levels):
            return self.values
        pairs = zip(self.values.T, self.levels, strict=True)
        return np.column_stack([v[:, None] == np.arange(n) if n else v for v, n in pairs]).astype(float, copy=False)


@dataclass(frozen=True)
class Side:
    x: Coded
    classes: Rows
    weight: Floats
    row: Rows  # in the user's table

    def __len__(self) -> int:
        return len(self.row)

    def rows(self, rows: Rows) -> "Side":
        return Side(self.x.rows(rows), self.classes[rows], self.weight[rows], self.row[rows])


@dataclass(frozen=True)
class Task:
    recipient: Side
    donor: Side
    z: Coded  # the donors' targets, none missing


@dataclass(frozen=True)
class Block:
    """Recipients of one class that have the same matching variables, and the donors that have those too."""

    recipients: Rows
    donors: Rows
    columns: tuple[int, ...]

    def x(self, task: Task) -> tuple[Coded, Coded]:
        recipient, donor = task.recipient.x.rows(self.recipients), task.donor.x.rows(self.donors)
        return recipient.columns(self.columns), donor.columns(self.columns)

    def too_few(self, task: Task, need: str) -> InputError:
        x = task.donor.x
        having = f" and has {', '.join(x.names[c] for c in self.columns)}" * (not x.complete().all())
        if task.donor.classes.any() or task.recipient.classes.any():
            who, remedy = f" in its donation class{having}", "Merge classes, or move a class variable to --on."
        else:
            who, remedy = having.replace(" and has", " with"), "Use a larger donor file or fewer matching variables."
        return InputError(
            f"Recipient row {task.recipient.row[self.recipients[0]] + 1:,} has "
            f"{'too few donors' if len(self.donors) else 'no donor'}{who}: {need}. {remedy}"
        )


def blocks(task: Task, least: int = 1) -> Iterator[Block]:
    """Within a class, recipients with the most matching variables come first."""
    absent, donor_absent = _absences(task.recipient.x), _absences(task.donor.x)
    pools, made = _split(task.donor.classes), 0
    for label, members in _split(task.recipient.classes).items():
        pool = pools.get(label, members[:0])
        for pattern, own in sorted(_split(absent[members]).items(), key=lambda each: each[0].bit_count()):
            columns = tuple(c for c in range(len(task.donor.x.names)) if not pattern >> c & 1)
            block = Block(members[own], pool[(donor_absent[pool] & ~pattern) == 0], columns)
            if len(block.donors) < least:
                raise block.too_few(task, f"the method needs at least {least}")
            if (made := made + 1) > _MOST_BLOCKS:
                raise InputError(f"Classes and patterns of missing values make over {_MOST_BLOCKS:,} groups.")
            yield block


def _absences(x: Coded) -> Rows:
    """For each row, one bit for each missing variable."""
    bits = np.zeros(len(x.values), np.intp)
    rows = np.flatnonzero(~x.complete())
    bits[rows] = np.isnan(x.values[rows]) @ (1 << np.arange(len(x.names)))
    return bits


def _split(labels: Rows) -> dict[int, Rows]:
    if not labels.any():
        return {0: np.arange(len(labels))} if len(labels) else {}
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts[1:]), strict=True))
