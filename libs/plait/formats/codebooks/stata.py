"""Stata dictionaries (.dct), do-files and `describe` listings."""

import re
from collections.abc import Iterator

from plait.domain.errors import InputError
from plait.formats.codebooks.model import Codebook, Coding, Field, numeric_code
from plait.formats.codebooks.program import NAME, SEVERAL_LINES, WHOLE, Program, Statement

_PREFIX = r"(?:(?:qui\w*|cap\w*|noi\w*)[: ]+)*"
_LABEL = r"la(?:b|be|bel)? +"
DESCRIBE = re.compile(r"^ *(?:variable )?name +type +format +label +(variable label)", re.I | re.M)
DICTIONARY = re.compile(r'^[ \t]*+(infile |infix )?[ \t]*+dictionary(?:\s+using\s+"?([^{"\n]+)"?)?\s*\{', re.M)
DO_FILE = re.compile(rf"^[ \t]*{_PREFIX}(?:{_LABEL}(?:var|de|val)[a-z]*\s+\w+\s+[^=\s]|infix\s)", re.M)

_TYPE = r"(byte|int|long|float|double|str[\dL]*)\s+"
_STRING = r'`"((?:(?!`").)*?)"\'|"([^"\n]*)"'
_COMMENT = re.compile(rf"{_STRING}|(/\*[\s\S]*?(?:\*/|\Z)|(?<!\S)///.*\n?)|(?<!\S)//.*|^[ \t]*\*.*", re.M)
_JOINED = "\v"  # stands for a line end within a command, so that lines can still be counted


def read_describe(text: str, where: str) -> Codebook:
    header = DESCRIBE.search(text)
    assert header
    program, column, name = Program(where), header.start(1) - header.start(), ""
    rows = text[header.end() :].split("\n")[1:]
    for line, row in enumerate(rows, text.count("\n", 0, header.end()) + 2):
        if re.fullmatch(r"\s*[-\u2500]{5,}\s*|Sorted by:.*", row):
            if name:
                program.book.partial = False
                return program.finished()
        elif entry := re.match(rf"(\S+)?\s+{_TYPE}%\S+", row):
            name = entry[1] or name
            if "~" in name:
                raise InputError(f"{where}, line {line}: the name is abbreviated. Run: describe, fullnames")
            # A long name or format pushes the rest of its row to the right.
            rest = re.fullmatch(r"(?: {1,9}(\w+)(?=  | \*|$))? *\*?(.*)", row[entry.end() :].rstrip())
            assert rest
            coded = rest[1] and entry.end() + rest.start(1) < column
            program.label(name, (rest[2] if coded else row[entry.end() :].lstrip(" *")).strip())
            if coded:
                program.code_by(name, rest[1])
        elif re.fullmatch(rf"{NAME}\s*", row):  # a long name has a line to itself
            name = row.strip()
        elif name and row.startswith((" ", ">")):
            label, more = program.declare(name).label, row[2:] if row[0] == ">" else " " + row.strip()
            program.label(name, (label + more).strip())
        elif row.strip() and not row.startswith(">"):
            raise InputError(f"{where}, line {line}: is not a row of a `describe` listing.")
    raise InputError(f"{where}: the listing has no closing line, so it is cut short.")


def read_dictionary(text: str, where: str) -> Codebook:
    text = _uncommented(text).replace(_JOINED, "\n")
    if not (header := DICTIONARY.search(text)):
        raise InputError(f"{where}: the dictionary lies within a comment.")
    program = Program(where)
    program.book.data_file, program.book.partial = (header[2] or "").strip(), False
    body = Statement(text[header.end() :], text.count("\n", 0, header.end()) + 1, where)
    if header[1] == "infix ":
        _infix(body, program)
    else:
        _infile(body, program)
    body.need(r"\}", "a variable or the closing }; the file may be cut short")
    return program.finished()


def _infile(body: Statement, program: Program) -> None:
    column, free = 1, False
    while True:
        if move := body.take(rf"_(column|skip|lines?|newline|lrecl|first\w*)\b(?:\s*\(\s*({WHOLE})\s*\))?"):
            word, number = move[1].lower(), int(move[2] or 1)
            if word in ("column", "skip"):
                column = number if word == "column" else column + number
            elif word == "newline" or (word != "lrecl" and number > 1):
                program.book.layout_fault = SEVERAL_LINES if "line" in word[:7] else "its data start below line 1"
        elif entry := body.take(rf"(?:{_TYPE})?({NAME})(?:\s*:\s*({NAME}))?"):
            form, label = body.take(r"%(\d{0,9})(?:\.(\d{1,2}))?([a-z])"), body.take(_STRING)
            program.label(entry[2], _text(label) if label else "")
            if entry[3]:
                program.code_by(entry[2], entry[3])
            if form and form[1]:
                numeric = form[3].lower() != "s" and not (entry[1] or "").startswith("str")
                program.place(Field(entry[2], column, column + int(form[1]) - 1, numeric, int(form[2] or 0)))
                column += int(form[1])
            else:
                free = True
        else:
            break
    if free and program.finished().layout:
        program.book.layout_fault = "some of its variables have no width"


def _infix(body: Statement, program: Program) -> None:
    while True:
        if move := body.take(rf"({WHOLE})\s*(?:lines\b|first\w*|:)|/"):
            if move[1] != "1":
                program.book.layout_fault = SEVERAL_LINES
        elif entry := body.take(rf"(?:{_TYPE})?(?!using\b)({NAME})\s+(?:({WHOLE}):\s*)?({WHOLE})(?:\s*-\s*({WHOLE}))?"):
            numeric = not (entry[1] or "").startswith("str")
            program.place(Field(entry[2], int(entry[4]), int(entry[5] or entry[4]), numeric))
            if entry[3] not in (None, "1"):
                program.book.layout_fault = SEVERAL_LINES
        else:
            return


def read_do_file(text: str, where: str) -> Codebook:
    program = Program(where)
    for command in _commands(_uncommented(text), where):
        command.take(_PREFIX)
        if found := command.take(rf"{_LABEL}var[a-z]*\s+({NAME})(?!\S*[`$])"):
            label = command.take(_STRING) or command.need(r'([^"]*)()$', "a label in closed quotes")
            program.label(found[1], _text(label))
        elif found := command.take(rf"{_LABEL}de[a-z]*\s+({NAME})\s"):
            _define(command, program.book.codings.setdefault(found[1].casefold(), Coding()))
        elif found := command.take(rf"{_LABEL}val[a-z]*\s+([-\w\s]+)\s({NAME})\s*(?:,|$)"):
            for first, last in re.findall(rf"({NAME})(?:\s*-\s*({NAME}))?", found[1]):
                names = program.between(first, last, numbered=False) if last else [first]
                for name in names or command.refuse(f"this file does not list the variables from {first} to {last}"):
                    program.code_by(name, found[2])
        elif command.take(r"infix\s+(?!using\b)"):
            _infix(command, program)
            using = command.need(r'using\s+(?:`?"([^"]*)"|(\S+))', "a variable with its columns, or `using`")
            program.book.data_file, program.book.partial = _text(using), False
        elif found := command.take(rf"replace\s+({NAME})\s*=\s*\1\s*/\s*1(0+)\s*$"):  # implied decimals, for infix
            program.book.decimals[found[1].casefold()] = len(found[2])
    return program.finished()


def _define(command: Statement, coding: Coding) -> None:
    while command and not command.take(","):
        code = command.need(r"(-?\d{1,15}|\.[a-z])(?![\w.])", "a whole number and its label")[1]
        label = command.take(_STRING) or command.need(r'([^\s",`]+)()', "a label in closed quotes")
        coding.levels[numeric_code(code)] = _text(label)
        if code.startswith("."):
            coding.missing.append(code)


def _text(string: re.Match[str]) -> str:
    return " ".join((string[1] or string[2] or "").split())


def _uncommented(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        if found[1] is not None or found[2] is not None:
            return found[0]
        return " " + _JOINED * found[0].count("\n")

    return _COMMENT.sub(kept, text)


def _commands(text: str, where: str) -> Iterator[Statement]:
    by_line, by_semicolon = re.compile(r".*"), re.compile(rf"(?:{_STRING}|[^;])*+")
    switch, blank = re.compile(r"#d[a-z]*[ \t]*(;|cr).*"), re.compile(r"[\s;]*")
    command, at, line = by_line, 0, 1
    while at < len(text):
        found = switch.match(text, at) or command.match(text, at)
        assert found
        if found.re is switch:
            command = by_semicolon if found[1] == ";" else by_line
        else:
            yield Statement(found[0].replace(_JOINED, "\n"), line, where)
        gap = blank.match(text, found.end())
        assert gap
        line += text.count("\n", at, gap.end()) + text.count(_JOINED, at, gap.end())
        at = gap.end()
