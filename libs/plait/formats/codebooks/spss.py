"""SPSS syntax: DATA LIST, GET DATA, VARIABLE LABELS, VALUE LABELS and MISSING VALUES."""

import re
from collections.abc import Iterator

from plait.formats.codebooks.model import HIGHEST, LOWEST, Codebook, Coding, Field, numeric_code
from plait.formats.codebooks.program import SEVERAL_LINES, WHOLE, Program, Statement, unquoted

_NAME = r"(?:[^\W\d]|[@#$])[\w.@#$]*"
_NUMBER = r"[-+]?(?:\d{1,15}(?:\.\d+)?|\.\d+)"
_STRING = r"""(?:'(?:[^'\n]|'')*+'|"(?:[^"\n]|"")*+")"""
_VARIABLE_LABELS, _VALUE_LABELS = r"var[a-z]* +lab[a-z]*\b", r"(?:add +)?val[a-z]* +lab[a-z]*\b"
_MISSING, _DATA = r"mis[a-z]* +val[a-z]*\b", r"data +list\b|get +data\b"
_COMMAND = re.compile(rf"{_VARIABLE_LABELS}|{_VALUE_LABELS}|{_MISSING}|{_DATA}|execute\b|save +out|formats +\w", re.I)
SYNTAX = re.compile(
    rf"""^[ \t]*(?:(?:{_DATA})(?!\s*;)|(?:{_VARIABLE_LABELS}|{_VALUE_LABELS})[-\s/\w.@#$]{{1,500}}['"]"""
    rf"|{_MISSING}[\s\w]{{1,500}}\()",
    re.I | re.M,
)


def read_syntax(text: str, where: str) -> Codebook:
    program = Program(where)
    for command in _commands(text, where):
        if found := command.take(f"({_DATA})"):
            if not program.book.partial:
                program.book.layout_fault = SEVERAL_LINES
            program.book.partial = False
            (_data_list if found[1].lower().startswith("data") else _get_data)(command, program)
        elif found := command.take(rf"file +handle\b[^'\"]*({_STRING})"):
            program.book.data_file = unquoted(found[1])
        elif command.take(_VARIABLE_LABELS):
            while command.take("/?") and command:
                names, label = _names(command, program), _string(command)
                for name in names:
                    program.label(name, label)
        elif command.take(_VALUE_LABELS):
            _codings(command, program, missing=False)
        elif command.take(_MISSING):
            _codings(command, program, missing=True)
        elif found := command.take(rf"compute\s+({_NAME})\s*=\s*\1\s*/\s*1(0+)\s*$"):
            program.book.decimals[found[1].casefold()] = len(found[2])
    return program.finished()


def _commands(text: str, where: str) -> Iterator[Statement]:
    """A command ends with a full stop at the end of a line. Older files leave it out before the next command."""
    lines: list[str] = []
    first = 1
    for number, line in enumerate(text.split("\n"), 1):
        line = re.sub(rf"({_STRING})|/\*.*?(?:\*/|$)", r"\1", line).rstrip()
        if lines and _COMMAND.match(line):
            yield Statement("\n".join(lines), first, where)
            lines = []
        if not lines:
            first = number
        if lines or line:
            lines.append(line.removesuffix("."))
        if line.endswith(".") or (lines and not line and lines[0].lstrip().startswith("*")):
            yield Statement("\n".join(lines), first, where)
            lines = []
    last = Statement("\n".join(lines), first, where)
    if last.take(f"{_VARIABLE_LABELS}|{_VALUE_LABELS}|{_MISSING}|{_DATA}"):
        last.refuse("the last command has no full stop, so the file may be cut short")


def _names(command: Statement, program: Program, new: bool = False) -> list[str]:
    names = []
    while found := command.take(rf"({_NAME})(?:\s+to\s+({_NAME}))?\s*,?"):
        if found[1].lower() == "all":
            names += program.counted([variable.name for variable in program.variables.values()])
            continue
        listed = program.between(found[1], found[2], numbered=new) if found[2] else [found[1]]
        names += listed or command.refuse(f"this file does not list the variables from {found[1]} to {found[2]}")
    return names or command.refuse("expected a variable's name")


def _string(command: Statement) -> str:
    parts = [command.need(f"({_STRING})", "a label in closed quotes")[1]]
    while found := command.take(rf"\+\s*({_STRING})"):
        parts.append(found[1])
    return " ".join("".join(part[1:-1].replace(part[0] * 2, part[0]) for part in parts).split())


def _code(command: Statement) -> str | None:
    if not (found := command.take(rf"(?:({_STRING})|({_NUMBER}))\s*,?")):
        return None
    return unquoted(found[1]) if found[1] else numeric_code(found[2])


def _codings(command: Statement, program: Program, missing: bool) -> None:
    while command.take("/*") and command:
        names, coding = _names(command, program), Coding()
        if missing:
            command.need(r"\(", "missing values in brackets")
        while True:
            if missing and (found := command.take(rf"(?:lo\w*|({_NUMBER}))\s+thru\s+(?:hi\w*|({_NUMBER}))\s*,?")):
                coding.missing_ranges.append((float(found[1] or LOWEST), float(found[2] or HIGHEST)))
            elif (code := _code(command)) is None:
                break
            elif missing:
                coding.missing += [code] if code else []
            elif (label := _string(command)) and command.take(",?") and code:
                coding.levels[code] = label
        if missing:
            command.need(r"\)", "a code or a closing bracket")
        for name in names:
            program.update(coding.of(program.declare(name)))


def _data_list(command: Statement, program: Program) -> None:
    options = command.need(rf"((?:{_STRING}|[^/])*+)/\s*(?:1\b)?", "a / before the variables")[1]
    if file := re.search(rf"file\s*=?\s*({_STRING})", options, re.I):
        program.book.data_file = unquoted(file[1])
    options = re.sub(_STRING, "", options).lower()
    if re.search(r"records\s*=?\s*(?!1\b)\d|skip\s*=?\s*[1-9]", options):
        program.book.layout_fault = SEVERAL_LINES if "records" in options else "its data start below line 1"
    column = 1
    while command:
        if command.take(r"/\s*\d*"):
            program.book.layout_fault, column = SEVERAL_LINES, 1
            continue
        names = _names(command, program, new=True)
        if re.search(r"\b(free|list)\b", options):
            command.take(r"\([^()]*\)|\*")
            for name in names:
                program.declare(name)
            continue
        if span := command.take(rf"({WHOLE})(?:\s*-\s*({WHOLE}))?"):
            form = command.take(r"\(\s*([a-z]*)\s*,?\s*(\d{0,2})\s*\)")
            kind, decimals = form.groups() if form else ("", "")
            column = int(span[1])
            width, rest = divmod(int(span[2] or span[1]) - column + 1, len(names))
            if rest:
                command.refuse("the columns do not divide equally among the variables")
        else:
            form = command.need(rf"\(\s*\d*([a-z]+)({WHOLE})(?:\.(\d\d?))?\s*\)", "columns, or one format in brackets")
            kind, width, decimals = form[1], int(form[2]), form[3]
        for name in names:
            _place(name, column, column + width - 1, kind, int(decimals or 0), program)
            column += width
        command.take(",")


def _get_data(command: Statement, program: Program) -> None:
    if not (options := command.take(r"([\s\S]*?)/\s*variables\s*=?")):
        return
    if file := re.search(rf"file\s*=?\s*({_STRING})", options[1], re.I):
        program.book.data_file = unquoted(file[1])
    if re.search(r"firstcase\s*=?\s*(?!1\b)\d", options[1], re.I) and re.search(r"=\s*fixed", options[1], re.I):
        program.book.layout_fault = "its data start below line 1"
    while command:
        if record := command.take(rf"/\s*({WHOLE})"):
            program.book.layout_fault = program.book.layout_fault if record[1] == "1" else SEVERAL_LINES
        elif command.take(r"/[\s\S]*"):
            return
        else:
            entry = command.need(rf"({_NAME})\s+(?:({WHOLE})\s*-\s*({WHOLE})\s+)?([a-z]+)[\d.]*", "a name and a format")
            program.declare(entry[1])
            if entry[2]:  # here columns count from 0, and a format's decimals are only for display
                _place(entry[1], int(entry[2]) + 1, int(entry[3]) + 1, entry[4], 0, program)


def _place(name: str, start: int, end: int, kind: str, decimals: int, program: Program) -> None:
    if kind.upper() in ("P", "PK", "IB", "PIB", "RB", "Z", "AHEX", "PIBHEX", "RBHEX"):
        program.book.layout_fault = f"Plait does not read the format {kind} of {name}"
    numeric = kind.upper() in ("", "F", "N", "E")
    program.place(Field(name, start, end, numeric, decimals * numeric))
