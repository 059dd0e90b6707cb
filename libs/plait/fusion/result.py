"""One direction of a fusion: running it, and reading its result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from plait.domain.errors import InputError
from plait.domain.fusion import BY_DISTANCE, MEANS, MULTIPLE, FusionOptions, FusionSummary
from plait.domain.progress import Progress
from plait.fusion import diagnostics
from plait.fusion.coding import Table, task_of
from plait.fusion.draws import Sampler, may_be_codes
from plait.fusion.methods import Imputation, impute
from plait.fusion.pooling import pool_nested
from plait.fusion.task import Rows, Task
from plait.fusion.validation import better_learner


@dataclass(frozen=True)
class Fused:
    """The recipient with the donor's variables. `reverse` is the other direction, if `give` asked for it."""

    _rows: pl.DataFrame  # the recipient's, with missing codes as they were
    recipient: Table
    donor: Table
    _task: Task
    _imputation: Imputation
    _notes: list[str]
    options: FusionOptions  # as settled
    reverse: "Fused | None" = None

    @staticmethod
    def of(rows: pl.DataFrame, recipient: Table, donor: Table, options: FusionOptions, progress: Progress) -> "Fused":
        _check_room(recipient, donor, options)
        if options.method not in MEANS:  # copied values are the same either way, and a code's mean error says nothing
            numbers = [column for column in map(donor.column, options.take) if column.dtype.is_numeric()]
            codes = [column.name for column in numbers if may_be_codes(column.cast(pl.Float64).to_numpy())]
            options = replace(
                options, categorical=(*options.categorical, *(n for n in codes if n not in options.ordinal))
            )
        task, notes = task_of(recipient, donor, options)
        if options.method == "draws":
            progress("Choosing a model", 0, 1)
            options = replace(options, method=better_learner(task, options.seed))
        return Fused(rows, recipient, donor, task, impute(task, options, progress), notes, options)

    @cached_property
    def table(self) -> pl.DataFrame:
        """The recipient's rows in their order, with Z, Z_draw2 and so on, and Z_imputed, for each taken Z."""
        columns = []
        for name in self.options.take:
            if name in self._imputation.means:
                draws = [self._filled(pl.Series(name, self._imputation.means[name]))]
            else:
                draws = [self._given(name, donors) for donors in self._imputation.donors]
            observed = self.recipient.frame.get_column(name, default=None)
            imputed = draws[0].is_not_null() if observed is None else observed.is_null()
            names = _names(name, len(draws))
            columns += [each.alias(own) for each, own in zip([*draws, imputed], names, strict=True)]
        return self._rows.with_columns(columns)

    @property
    def matches(self) -> pl.DataFrame:
        """For each recipient, the donor's row from 0 (in the first draw) and its distance, where there are such."""
        donors = self._imputation.donors
        found = {
            "donor_row": self._task.donor.row[donors[0]] if donors else None,
            "distance": self._imputation.distances,
        }
        return pl.DataFrame({name: values for name, values in found.items() if values is not None})

    @cached_property
    def summary(self) -> FusionSummary:
        options, found, task = self.options, self._imputation, self._task
        notes = list(self._notes)
        if differing := self.agreement.filter("differs")["variable"].to_list():
            notes.append(f"The files differ on {', '.join(differing)}. Check that they mean the same in both.")
        if found.means:
            notes.append("Conditional means shrink the spread and invent correlations. Use draws for analysis.")
        elif options.method not in MULTIPLE:
            notes.append("One donor for each row gives standard errors that are too small. Use draws for inference.")
        numeric = [task.donor.x] * (options.method in (*MEANS, *BY_DISTANCE)) + [task.z] * bool(found.means)
        doubtful = [
            name
            for coded in numeric
            for name, levels, values in zip(coded.names, coded.levels, coded.values.T, strict=True)
            if not levels and name not in options.ordinal and may_be_codes(values)
        ]
        if doubtful:
            notes.append(f"Taken as quantities: {', '.join(doubtful)}. If they are codes, name them in --categorical.")
        return FusionSummary(
            taken=options.take,
            on=options.on,
            method=options.method,
            draws=max(len(found.donors), 1),
            recipients=len(task.recipient),
            donors=len(task.donor),
            total_distance=None if found.distances is None else float(found.distances.sum()),
            gap=found.gap,
            notes=tuple(notes),
        )

    def pool(
        self, analysis: Callable[[pl.DataFrame], tuple[ArrayLike, ArrayLike]], *, models: int = 20, repeats: int = 8
    ) -> pl.DataFrame:
        """95% intervals for `analysis`, which takes one completed table and returns estimates and their variances.

        The answer is that of `plait.pool`. The analysis runs `models` * `repeats` times, on draws made for it.
        """
        if self.options.method not in MULTIPLE:
            raise InputError(f"{self.options.method} imputes once, so there is nothing to pool. Use the method draws.")
        if min(models, repeats) < 2:
            raise InputError("Pooling needs at least 2 models and 2 repeats.")
        sampler, take = Sampler(self._task, self.options.method, self.options.seed), self.options.take
        found = np.array(
            [
                [analysis(self._rows.with_columns(self._given(name, donors) for name in take)) for donors in draws]
                for draws in (sampler.draw(number, repeats) for number in range(models))
            ]
        )
        return pool_nested(found[:, :, 0], found[:, :, 1])

    @cached_property
    def agreement(self) -> pl.DataFrame:
        """How far the files agree on each matching and class variable."""
        return diagnostics.agreement(self.recipient, self.donor, self.options)

    @cached_property
    def margins(self) -> pl.DataFrame:
        """How far the imputed values agree with the donors'."""
        return diagnostics.margins(self._task, self._imputation)

    @cached_property
    def validation(self) -> diagnostics.Validation:
        """Methods compared on held-out donors."""
        return diagnostics.validate(self._task, self.options)

    @cached_property
    def bounds(self) -> diagnostics.Bounds:
        """The associations between the recipient's own and the taken variables that the data cannot rule out."""
        return diagnostics.bounds(self.recipient, self.donor, self._task, self._imputation, self.options)

    @property
    def coefficients(self) -> pl.DataFrame:
        """Of `linear` and `gamma`, where one model serves all recipients."""
        return diagnostics.coefficients(self.recipient, self.donor, self._imputation, self.options)

    def _given(self, name: str, donors: Rows) -> pl.Series:
        return self._filled(self.donor.frame[name].gather(self._task.donor.row[donors]))

    def _filled(self, imputed: pl.Series) -> pl.Series:
        """What the recipient observed stays."""
        observed = self.recipient.frame.get_column(imputed.name, default=None)
        if observed is None or observed.null_count() == len(observed):
            return imputed
        return pl.select(pl.coalesce(observed, imputed)).to_series()

    def __repr__(self) -> str:
        return f"Fused({self.summary})"


def _names(name: str, draws: int) -> list[str]:
    return [name, *(f"{name}_draw{number}" for number in range(2, draws + 1)), f"{name}_imputed"]


def _check_room(recipient: Table, donor: Table, options: FusionOptions) -> None:
    for name in options.take:
        given = donor.column(name)
        if taken := {*recipient.frame.columns, *options.take}.intersection(_names(name, options.draws)[1:]):
            raise InputError(f"{recipient.name}: {min(taken)} is a name that the result needs. Rename the column.")
        if name in recipient.frame.columns and (own := recipient.frame[name]).null_count() < len(own):
            if not own.null_count():
                raise InputError(f"{recipient.name}, column {name}: has every value already. Is the donor first?")
            if own.dtype != given.dtype and not (own.dtype.is_numeric() and given.dtype.is_numeric()):
                raise InputError(f"{recipient.name}, column {name}: is {own.dtype}, but the donor's is {given.dtype}.")
        if options.method in MEANS and given.dtype.is_temporal():
            raise InputError(f"{donor.name}, column {name}: dates are not averaged. Use the default method, draws.")
