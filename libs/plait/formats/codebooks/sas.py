"""SAS programs: INPUT, LABEL, FORMAT, ATTRIB and the VALUE statements of PROC FORMAT."""

import math
import re
from collections.abc import Iterator

from plait.formats.codebooks.model import HIGHEST, LOWEST, Codebook, Coding, Field, numeric_code
from plait.formats.codebooks.program import NAME, NUMBER, SEVERAL_LINES, STRING, WHOLE, Program, Statement, unquoted

PROGRAM = re.compile(
    r"(?:^|;)[ \t]*(?:proc\s+format\b|input\s+(?:[@(]|\w+[\s$]+\d)|(?:label|attrib\s+\w+)\s+\w+\s*="
    r"|value\s+\$?\w+\s+[^=;\t]{1,40}=|format\s+[\w\s-]{1,200}\s\$?\w+\.)",
    re.I | re.M,
)
_COMMENT = r"/\*[\s\S]*?(?:\*/|\Z)"
_GAP = re.compile(rf"(?:[\s;]|{_COMMENT}|%?\*[^;]*)*+")
_STATEMENT = re.compile(rf"(?:{STRING}|{_COMMENT}|[^;])*+")
_FORMAT = r"(\$?(?:[^\W\d](?:\w*[^\W\d])?)?)(\d{0,9})\.(\d{0,2})"
_BOUND = rf"[-+]?{NUMBER}|low\b|high\b"
_NUMERIC_INFORMATS = ("", "f", "best", "z")
_TEXT_INFORMATS = re.compile(r"\$(char|f|upcase)?|date|[dmy]{6}|comma|time")


def read_program(text: str, where: str) -> Codebook:
    program, lengths = Program(where), set[str]()
    for statement in _statements(text, where):
        if statement.take(r"input\s"):
            if not program.book.partial:
                program.book.layout_fault = SEVERAL_LINES
            _input(statement, program, lengths)
        elif found := statement.take(rf"(?:infile|filename\s+\w+)\s+({STRING})"):
            program.book.data_file = unquoted(found[1])
        elif statement.take(r"(?:if|when|else)\b[\s\S]*\binput\s+[@\w]"):
            program.book.layout_fault = SEVERAL_LINES
        elif statement.take(r"label\s+(?!=)"):
            while statement:
                name = statement.need(rf"({NAME})\s*=", "a name, = and a label")[1]
                program.label(name, _label(statement, rf"{NAME}\s*="))
        elif statement.take(r"format\s+(?!=)"):
            while (names := _names(statement, program)) and (found := statement.take(_FORMAT)):
                for name in names if found[1].strip("$") else ():
                    program.code_by(name, found[1])
        elif statement.take(r"length\s+(?!=)"):
            while (names := _names(statement, program)) and (found := statement.take(r"(\$?)\s*\d+\.?")):
                lengths.update(name.casefold() for name in names if found[1])
        elif statement.take(r"attrib\s"):
            _attributes(statement, program, lengths)
        elif found := statement.take(rf"value\s+(\$?)\s*({NAME})(?:\s*\([^()]*\))?"):
            program.book.codings[(found[1] + found[2]).casefold()] = _value(statement, text=bool(found[1]))
        elif found := statement.take(rf"({NAME})\s*=\s*\1\s*/\s*1(0+)\s*$"):
            program.book.decimals[found[1].casefold()] = len(found[2])
    return program.finished()


def _statements(text: str, where: str) -> Iterator[Statement]:
    def blanked(found: re.Match[str]) -> str:
        return found[0] if found[0][0] != "/" else " " + "\n" * found[0].count("\n")

    at, line = 0, 1
    while (gap := _GAP.match(text, at)) and (found := _STATEMENT.match(text, gap.end())) and found[0]:
        line += gap[0].count("\n")
        statement = Statement(re.sub(f"{STRING}|{_COMMENT}", blanked, found[0]), line, where)
        if found.end() == len(text) and not statement.take(r"run\b|quit\b|%"):
            statement.refuse("the statement has no closing semicolon. A quote is not closed, or the file is cut short")
        yield statement
        at, line = found.end(), line + found[0].count("\n")


def _names(statement: Statement, program: Program) -> list[str]:
    names: list[str] = []
    while found := statement.take(rf"({NAME})\b(?!\.|\s*=)(?:\s*(--?)\s*({NAME}))?"):
        listed = program.between(found[1], found[3], numbered=found[2] == "-") if found[2] else [found[1]]
        names += listed or statement.refuse(f"this file does not list the variables from {found[1]} to {found[3]}")
    return [name for name in names if not re.fullmatch("_(all|numeric|character)_", name, re.I)]


def _label(statement: Statement, following: str) -> str:
    if found := statement.take(f"({STRING})"):
        label = unquoted(found[1])
        while found := statement.take(rf"({STRING})(?!\s*[-=,<])"):  # a long label continues in a second string
            label += " " + unquoted(found[1])
        return label
    found = statement.need(rf"""([^='"]{{1,300}}?)(?=\s+(?:{following})|\s*$)""", "a label in closed quotes")
    return " ".join(found[1].split())


def _attributes(statement: Statement, program: Program, texts: set[str]) -> None:
    while statement:
        names = _names(statement, program) or statement.refuse("expected a name")
        while found := statement.take(rf"(\w+)\s*=\s*({STRING}|\$?\s*[\w.]+)"):
            option, form = found[1].lower(), re.fullmatch(_FORMAT, found[2])
            for name in names:
                if option == "label":
                    program.label(name, unquoted(found[2]) if found[2][0] in "'\"" else found[2])
                elif option == "format" and form:
                    program.code_by(name, form[1])
                elif option == "length" and found[2].startswith("$"):
                    texts.add(name.casefold())


def _input(statement: Statement, program: Program, texts: set[str]) -> None:
    book, column, free, fixed = program.book, 1, False, False
    book.partial = False
    while statement:
        if found := statement.take(rf"([@+])\s*({WHOLE})"):
            column = int(found[2]) + (column if found[1] == "+" else 0)
        elif found := statement.take(rf"#\s*({WHOLE})|/|@@?\s*$"):
            book.layout_fault = book.layout_fault if found[1] == "1" else SEVERAL_LINES
        elif found := statement.take(r"\(([^()]*)\)\s*\(\s*" + _FORMAT + r"\s*\)"):
            for name in _names(Statement(found[1], 1, program.where), program):
                column, fixed = _formatted(name, column, found[2], found[3], found[4], program), True
        else:
            name = statement.need(rf"({NAME})\s*\?*", "a variable, with its columns or its informat")[1]
            dollar = "$" * bool(statement.take(r"\$") or name.casefold() in texts)
            if found := statement.take(rf"({WHOLE})(?![\d.])(?:\s*-\s*({WHOLE}))?(?:\s+\.(\d\d?))?"):
                end = int(found[2] or found[1])
                program.place(Field(name, int(found[1]), end, not dollar, int(found[3] or 0)))
                column, fixed = end + 1, True
            elif found := statement.take(_FORMAT):
                column, fixed = _formatted(name, column, dollar + found[1], found[2], found[3], program), True
            else:
                statement.take(rf"[:&~]\s*(?:{_FORMAT})?|-\s*{NAME}")
                program.declare(name)
                free = True
    if free and fixed:
        book.layout_fault = "some of its variables have no width"


def _formatted(name: str, column: int, informat: str, width: str, decimals: str, program: Program) -> int:
    """Place a variable by its informat, and return the column after it."""
    numeric = informat.lower() in _NUMERIC_INFORMATS
    if not width or not (numeric or _TEXT_INFORMATS.fullmatch(informat.lower())):
        program.book.layout_fault = f"Plait does not read the informat {informat}{width}. of {name}"
    program.place(Field(name, column, column + int(width or 1) - 1, numeric, int(decimals or 0) * numeric))
    return column + int(width or 1)


def _value(statement: Statement, text: bool) -> Coding:
    coding = Coding()
    while statement:
        codes, ranges = [], []
        while not statement.take("="):
            if statement.take(rf"other\b|,|(?:{STRING}|low)\s*<?-<?\s*(?:{STRING}|high)"):
                pass  # neither gives a list of codes
            elif found := statement.take(f"({STRING})"):
                codes.append(unquoted(found[1]))
            elif found := statement.take(rf"({_BOUND})\s*(<?)\s*-\s*(<?)\s*({_BOUND})"):
                low, high = (float({"low": LOWEST, "high": HIGHEST}.get(found[n].lower(), found[n])) for n in (1, 4))
                if low == high and not text:
                    codes.append(numeric_code(found[1]))
                low, high = (
                    math.nextafter(low, high) if found[2] else low,
                    math.nextafter(high, low) if found[3] else high,
                )
                ranges += [(low, high)] * (low < high and not text)
            elif not text and (found := statement.take(rf"([-+]?{NUMBER}|\.[a-z_]?)(?:\s*-\s*\.[a-z]?)?")):
                codes.append(numeric_code(found[1].lower()))
            else:
                codes.append(statement.need(r"([\w.]+)" if text else "(?!)", "a code or a range, = and a label")[1])
        if statement.take(r"\[[^\]]*\]|\(\|[^|]*\|\)"):  # shown by another format
            continue
        label = _label(statement, r"[-.\w<,]+\s*=")
        for code in filter(lambda code: code not in ("", "."), codes):
            if coding.levels.setdefault(code, label) != label:
                statement.refuse("the format gives one code two labels")
            if not text and re.fullmatch(r"\.[a-z_]", code):
                coding.missing.append(code)
        for low, high in ranges:
            coding.add_range(low, high, label)
    return coding
