"""What a command found."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Summary:
    sources: int
    rows: int
    variables: int
    concepts: int  # with more than one variable, in the best grouping
    stacked: int  # variables that share a column of the export with another
    columns: int
    queued: int  # open candidates
    needing_rules: int  # approved variables that keep a column of their own until their rules are written
    proposed_rules: int  # in force by a person's `same`, but drafted from similar wording or coarser levels
    lapsed: int  # decisions whose variables were redefined since
    likely: int = 0  # open candidates that are more likely the same than not
    decided: int = 0  # decisions that this command recorded
    notes: tuple[str, ...] = ()  # what an imported crosswalk says that they could not


@dataclass(frozen=True)
class Exported:
    table: Path
    dictionary: Path
    rules: Path
    recipe: Path
    rows: int
    columns: int
    stacked: int  # columns fed by more than one variable
    noted: int  # columns with a note in the dictionary
    summary: Summary
