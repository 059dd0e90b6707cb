"""What the readers of Stata, SAS and SPSS programs share. A program is parsed and never run."""

import re
from dataclasses import replace
from typing import NoReturn

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats.codebooks.model import Codebook, Field
from plait.formats.layout import MAX_COLUMNS

NAME = r"[^\W\d]\w*"
NUMBER = r"(?:\d{1,15}(?:\.\d*)?|\.\d+)"
WHOLE = r"\d{1,9}"
STRING = r"""(?:'(?:[^']|'')*+'|"(?:[^"]|"")*+")"""
SEVERAL_LINES = "a case takes several lines, or there are several kinds of record"
_MAX_LISTED, _MAX_LABELS = 1_000_000, 5_000_000  # a few characters, such as `a1 to a99999`, stand for many


def unquoted(string: str) -> str:
    return " ".join(string[1:-1].replace(string[0] * 2, string[0]).split())


class Statement:
    """The text of one statement, taken piece by piece from the left."""

    def __init__(self, text: str, line: int, file: str) -> None:
        self._text, self._line, self._file, self._at = text.rstrip(), line, file, 0

    def __bool__(self) -> bool:
        return self._at < len(self._text)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(rf"\s*+(?:{pattern})", re.IGNORECASE).match(self._text, self._at):
            self._at = found.end()
        return found

    def need(self, pattern: str, what: str) -> re.Match[str]:
        return self.take(pattern) or self.refuse(f"expected {what}")

    def refuse(self, cause: str) -> NoReturn:
        self.take("")
        line = self._line + self._text.count("\n", 0, self._at)
        raise InputError(f"{self._file}, line {line}: {cause}.")


class Program:
    """A codebook in the making. Names are matched in any letter case and keep their first spelling."""

    def __init__(self, where: str) -> None:
        self.book, self.where = Codebook(partial=True), where
        self.variables: dict[str, Variable] = {}
        self._placed: dict[str, Field] = {}
        self._order: list[str] = []
        self._position: dict[str, int] = {}
        self._listed = self._labels = 0

    def declare(self, name: str) -> Variable:
        if len(self.variables) > MAX_COLUMNS:
            raise InputError(f"{self.where}: has over {MAX_COLUMNS:,} variables, which is the limit.")
        if (key := name.casefold()) not in self.variables:
            self.variables[key], self._position[key] = Variable("", name), len(self._order)
            self._order.append(name)
        return self.variables[key]

    def counted(self, names: list[str]) -> list[str]:
        self._listed += len(names)
        if self._listed > _MAX_LISTED:
            raise InputError(f"{self.where}: its lists name over {_MAX_LISTED:,} variables, which is the limit.")
        return names

    def update(self, variable: Variable) -> None:
        self._labels += len(variable.levels) + len(variable.missing)
        if self._labels > _MAX_LABELS:
            raise InputError(f"{self.where}: gives over {_MAX_LABELS:,} value labels, which is the limit.")
        self.variables[variable.name.casefold()] = variable

    def label(self, name: str, label: str) -> None:
        self.update(replace(self.declare(name), label=label))

    def code_by(self, name: str, coding: str) -> None:
        self.book.coded_by[self.declare(name).name.casefold()] = coding.casefold()

    def place(self, field: Field) -> None:
        self.declare(field.name)
        if self._placed.setdefault(field.name.casefold(), field) != field:
            self.book.layout_fault = f"it gives {field.name} two places"

    def between(self, first: str, last: str, numbered: bool) -> list[str] | None:
        """The names from q1 to q5 by their number, or from one variable to another in the order declared."""
        start, end = (self._position.get(name.casefold()) for name in (first, last))
        if not numbered and start is not None and end is not None:
            return self.counted(self._order[start : end + 1])
        a, b = (re.fullmatch(r"(.*?)(\d{1,5})", name) for name in (first, last))
        if not a or not b or a[1].casefold() != b[1].casefold():
            return None
        return self.counted([a[1] + str(number).zfill(len(a[2])) for number in range(int(a[2]), int(b[2]) + 1)])

    def finished(self) -> Codebook:
        tables = {"": list(self.variables.values())} if self.variables else {}
        return replace(self.book, tables=tables, layout=list(self._placed.values()))
