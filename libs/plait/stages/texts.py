"""What may be said of a project's free text to someone who may see no rows."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from plait.domain.settings import Settings
from plait.matching.content.sketch import TEXT
from plait.matching.content.terms import TOP_TERMS, commonest, terms
from plait.stages.content import SAMPLE, sample
from plait.stages.harmonize import Harmonization
from plait.stages.rows import Rows

_PERSON = re.compile(r"(.*\.)?((patient|subject|person|participant|pat|pt|u?subj)[\W_]*(id|no|nr|number)|mrn)", re.I)


class Texts:
    def __init__(self, state: Harmonization, rows: Rows, settings: Settings) -> None:
        self._variables, self._rows, self._small_count = state.variables, rows, settings.small_count
        hidden = {row for column in state.identifying(settings.identifiers) for row in column.rows}
        self.fields: Collection[int] = {row for row, v in enumerate(state.variables) if v.form in TEXT} - hidden
        # One patient's name can recur in many notes, so a case is a person wherever the source says who.
        self._key = {v.source: v.name for v in state.variables[::-1] if v.profile and _PERSON.fullmatch(v.name)}
        self._key = {name: source.key[0] for name, source in rows.sources.items() if source.key} | self._key

    def sample(self, row: int, size: int = SAMPLE) -> pl.DataFrame:
        """Cells as `text`, each with its `case`. These are rows of data."""
        variable = self._variables[row]
        found = sample(self._rows.scan(variable.source), variable, size, self._key.get(variable.source, ""))
        return found.with_columns(case=variable.source + ":" + pl.col("case").cast(pl.String).fill_null(""))

    def top_terms(self, used: Sequence[pl.DataFrame], most: int = TOP_TERMS) -> list[str]:
        """The commonest terms of some `uses`, without those that few cases use."""
        found = commonest(pl.concat(used), most, "case")
        return found.filter(pl.col("cases") > self._small_count)["term"].to_list()


def uses(cells: pl.DataFrame) -> pl.DataFrame:
    """For a sample, a row for each use of a `term`, with the place of its `text` and its `case`."""
    found = terms(cells["text"])
    return found.with_columns(cells["case"].gather(found["text"]))
