"""One wave or cohort, as a project records it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Source:
    """Fields that name an artifact hold its digest."""

    name: str
    variables: str = ""  # artifact: header and codebooks merged, with profiles
    table: str | None = None  # artifact: the rows; None when only a codebook was given
    header: str | None = None  # artifact: the variables as the data files describe them
    codebooks: dict[str, str] = field(default_factory=dict)  # file name to artifact, in the order given
    files: dict[str, str] = field(default_factory=dict)  # data file name to its SHA-256
    key: tuple[str, ...] = ()
    rows: int = 0
    time: str = ""
    tables: tuple[str, ...] = ()  # their names, by which codebooks may refer to them
    has_forms: bool = False  # whether some column holds text, ids, dates or URLs
