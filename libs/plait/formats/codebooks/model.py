"""What a codebook file says, whatever its format."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from plait.domain.errors import InputError
from plait.domain.missing import missing_reason
from plait.domain.variable import Variable, code_text

LOWEST, HIGHEST = -sys.float_info.max, sys.float_info.max  # JSON holds no infinity
MAX_RECORD = 1_000_000
_SPELLED_OUT = 20
_NUMERAL = re.compile(r"[-+]?(\d{1,15}(\.\d*)?|\.\d+)")


@dataclass(frozen=True, slots=True)
class Field:
    """Where a variable lies in a fixed-width record. Columns count from 1 and include both ends."""

    name: str
    start: int
    end: int
    numeric: bool | None = None  # None where the layout does not say
    decimals: int = 0  # implied, in a cell that has no point


@dataclass
class Coding:
    """Value labels, and the codes that are declared missing."""

    levels: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    missing_ranges: list[tuple[float, float]] = field(default_factory=list)

    def add(self, code: str, label: str, where: str) -> None:
        if self.levels.setdefault(code, label) != label:
            raise InputError(f"{where} gives one code two labels.")

    def add_range(self, low: float, high: float, label: str) -> None:
        """A label on a range groups numbers for display, and they stay numbers, unless it says they are missing."""
        if not missing_reason(label):
            return
        if high - low < _SPELLED_OUT and low.is_integer() and high.is_integer():
            self.levels |= {str(code): label for code in range(int(low), int(high) + 1)}
        self.missing_ranges.append((low, high))

    def of(self, variable: Variable) -> Variable:
        stated = Variable("", variable.name, "", self.levels, tuple(self.missing), tuple(self.missing_ranges))
        return merged(variable, stated)


@dataclass
class Codebook:
    # By the table that holds them; under "" where the file names none.
    tables: dict[str, list[Variable]] = field(default_factory=dict)
    title: str = ""  # names its source, where the file's name would not
    data_file: str = ""
    layout: list[Field] = field(default_factory=list)
    layout_fault: str = ""  # why data cannot be read by this file, though its labels can be used
    layout_table: str = ""  # the table that it cut, once it is placed with a source
    # A program may define a coding in one file and use it in another. Keys are in lower case.
    codings: dict[str, Coding] = field(default_factory=dict)
    coded_by: dict[str, str] = field(default_factory=dict)
    decimals: dict[str, int] = field(default_factory=dict)
    partial: bool = False  # a program without the statement that reads the data

    @property
    def variables(self) -> list[Variable]:
        return [variable for own in self.tables.values() for variable in own]


def merged(earlier: Variable, later: Variable) -> Variable:
    """What either says of a variable. Where both speak, the later one holds."""
    stated = {each.name: value for each in fields(later) if (value := getattr(later, each.name))}
    stated["levels"] = {**earlier.levels, **later.levels}
    stated["missing"] = tuple(dict.fromkeys(earlier.missing + later.missing))
    stated["missing_ranges"] = tuple(dict.fromkeys(earlier.missing_ranges + later.missing_ranges))
    return replace(earlier, **stated)


def with_codings(books: Sequence[Codebook]) -> list[Codebook]:
    """The codebooks of one source, each variable with the coding that it names, from whichever file defines it."""
    codings = {name: coding for book in books for name, coding in book.codings.items()}

    def coded(variable: Variable, book: Codebook) -> Variable:
        name = book.coded_by.get(variable.name.casefold(), "")
        coding = book.codings.get(name) or codings.get(name)
        return coding.of(variable) if coding else variable

    return [
        replace(book, tables={table: [coded(each, book) for each in own] for table, own in book.tables.items()})
        for book in books
    ]


def check_layout(layout: Iterable[Field], where: str) -> None:
    for each in layout:
        if not 0 < each.start <= each.end <= MAX_RECORD or not 0 <= each.decimals <= 30:
            raise InputError(
                f"{where}, variable {each.name}: its columns must run upwards within 1 to {MAX_RECORD:,}, "
                "with at most 30 decimals."
            )


def number_in(text: str) -> float | None:
    return float(text) if _NUMERAL.fullmatch(text) else None


def numeric_code(code: str) -> str:
    """A code as a column of numbers spells it: 1 for 01 and 1.0."""
    return code if (number := number_in(code)) is None else code_text(number)


def with_numeric_codes(variable: Variable) -> Variable:
    levels: Mapping[str, str] = {numeric_code(code): label for code, label in variable.levels.items()}
    if len(levels) < len(variable.levels):  # 1.1 and 1.10 are two codes, and no number tells them apart
        return variable
    return replace(variable, levels=levels, missing=tuple(map(numeric_code, variable.missing)))
