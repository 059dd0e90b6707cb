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

    def declare(self, name: str) -> Variable:
        if len(self.variables) > MAX_COLUMNS:
            raise InputError(f"{self.where}: has over {MAX_COLUMNS:,} variables, which is the limit.")
        return self.variables.setdefault(name.casefold(), Variable("", name))

    def update(self, variable: Variable) -> None:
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
        if not numbered:
            order = list(self.variables)
            if first.casefold() in order and last.casefold() in order:
                keys = order[order.index(first.casefold()) : order.index(last.casefold()) + 1]
                return [self.variables[key].name for key in keys]
        a, b = (re.fullmatch(r"(.*?)(\d{1,5})", name) for name in (first, last))
        if not a or not b or a[1].casefold() != b[1].casefold():
            return None
        return [a[1] + str(number).zfill(len(a[2])) for number in range(int(a[2]), int(b[2]) + 1)]

    def finished(self) -> Codebook:
        tables = {"": list(self.variables.values())} if self.variables else {}
        return replace(self.book, tables=tables, layout=list(self._placed.values()))
