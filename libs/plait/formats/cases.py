"""Collections of cases, as JSON, JSON Lines or XML, flattened to one row a case."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import code_text
from plait.formats.delimited import text_lines
from plait.formats.files import head_of, unpacked
from plait.formats.frames import from_values
from plait.formats.layout import MAX_COLUMNS
from plait.formats.markup import MAX_DEPTH, check_size, parse_xml, text_of

_Key = tuple[str, ...]
_Case = dict[_Key, list[Any]]

_MAX_CELLS = 200_000_000
_NAMING = ("label", "name", "title", "heading")  # attributes that say which section an element is
_CODEBOOK = re.compile(rb"<(\w+:)?(codeBook|data_table)[\s>]")


def reports_in(folder: Path) -> list[Path]:
    """The XML files of a folder, other than codebooks."""

    def is_report(path: Path) -> bool:
        if path.name.startswith(".") or not path.name.lower().endswith((".xml", ".xml.gz")) or not path.is_file():
            return False
        return not _CODEBOOK.search(head_of(path, 2048))

    return list(filter(is_report, sorted(folder.iterdir())))


def json_table(path: Path, where: str) -> pl.DataFrame:
    """A list of objects, an object a line, an object around one such list, or an object of cases by their id."""
    check_size(path, where)
    documents = _documents("".join(text_lines(path, where)), where)
    records = documents if path.suffix.lower() in (".jsonl", ".ndjson") else _records(documents)
    columns = _columns(_json_cases(records, where), where)
    names = {".".join(key): values for key, values in columns.items()}
    if len(names) < len(columns):
        raise InputError(f"{where}: a key with a dot in it and a nested key would be one column. Rename one.")
    try:
        return pl.DataFrame([from_values(values).alias(name) for name, values in names.items()])
    except (UnicodeError, OverflowError):
        raise InputError(f"{where}: holds half a Unicode character, or a number too large to store.") from None


def _json_cases(records: list[Any], where: str) -> Iterator[_Case]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"{where}, case {number}: is not an object with named fields.")
        case: _Case = defaultdict(list)
        _flatten_json(record, (), case, 0, f"{where}, case {number}")
        yield case


def _documents(text: str, where: str) -> list[Any]:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise json.JSONDecodeError("an object has one key twice", text, at)
        return found

    decoder, gap = json.JSONDecoder(object_pairs_hook=distinct, strict=False), re.compile(r"\S")
    documents, at = [], 0
    try:
        while start := gap.search(text, at):
            at = start.start()
            document, at = decoder.raw_decode(text, at)
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(f"{where}, line {error.lineno}: is cut short or is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{where}: is nested over {MAX_DEPTH} deep, or has a number of thousands of digits.") from None
    return documents


def _records(documents: list[Any]) -> list[Any]:
    if len(documents) != 1 or not isinstance(top := documents[0], list | dict):
        return documents
    if isinstance(top, list):
        return top
    lists = [value for value in top.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if lists and len(lists) == len(top):  # train, test and the like
        return [{"part": part, **case} if isinstance(case, dict) and "part" not in case else case
                for part, own in top.items() for case in own]  # fmt: skip
    if len(top) > 1 and all(isinstance(value, dict) for value in top.values()):
        # pandas writes columns of row numbers.
        rows = list(next(iter(top.values())))
        if all(row.isdigit() for row in rows) and all(list(column) == rows for column in top.values()):
            return [{name: column[row] for name, column in top.items()} for row in rows]
        return [{"_key" if "key" in case else "key": key, **case} for key, case in top.items()]
    return documents


def _flatten_json(value: Any, key: _Key, case: _Case, depth: int, where: str) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"{where}: is nested over {MAX_DEPTH} deep, which is the limit.")
    if isinstance(value, dict):
        for name, inner in value.items():
            _flatten_json(inner, (*key, name), case, depth + 1, where)
    elif isinstance(value, list):
        for inner in value:
            _flatten_json(inner, key, case, depth + 1, where)
    elif value is None or (isinstance(value, float) and not math.isfinite(value)):
        case.setdefault(key, [])
    else:
        case[key].append(str(value).lower() if isinstance(value, bool) else value)


def xml_table(path: Path) -> pl.DataFrame:
    """A folder of reports, or one file. A column has the shortest end of its path that no other column has."""
    columns = _columns(_xml_cases(reports_in(path) if path.is_dir() else [path], path.is_dir()), str(path))
    ends = Counter(key[start:] for key in columns for start in range(len(key)))
    names = [
        ".".join(next((key[start:] for start in reversed(range(len(key))) if ends[key[start:]] == 1), key))
        for key in columns
    ]
    if len(set(names)) < len(names):
        raise InputError(f"{path}: an element and an attribute would be one column. Rename one.")
    return pl.DataFrame(dict(zip(names, columns.values(), strict=True)), schema=dict.fromkeys(names, pl.String))


def _xml_cases(files: Iterable[Path], with_name: bool) -> Iterator[_Case]:
    for file in files:
        with unpacked(file) as (plain, _):
            root = parse_xml(plain, str(file))
        if root.tag in ("codeBook", "data_table"):
            raise InputError(f"{file}: is a codebook. Pass it with --codebook.")
        listed = len({child.tag for child in root}) == 1 and all(
            (len(child) > 1 or len(child.attrib) > 1) and not _section(child) for child in root
        )
        for element in root if listed and not with_name else [root]:
            case: _Case = defaultdict(list, {("file",): [file.name]} if with_name else {})
            for name, value in element.attrib.items():
                case[element.tag, name].append(value)
            for child in element:
                _flatten_xml(child, (element.tag,), case)
            if text := " ".join(" ".join([element.text or "", *(child.tail or "" for child in element)]).split()):
                case[element.tag, "text"].append(text)
            yield case


def _section(element: Element) -> str:
    """The attribute that names an element's text."""
    named = (key for key, value in element.attrib.items() if key.lower() in _NAMING and value.strip())
    return next(named, "") if not len(element) or _is_prose(element) else ""


def _is_prose(element: Element) -> bool:
    return any(text and text.strip() for text in (element.text, *(child.tail for child in element)))


def _flatten_xml(element: Element, above: _Key, case: _Case) -> None:
    naming = _section(element)
    key = (*above, element.tag, element.attrib[naming].strip()) if naming else (*above, element.tag)
    for name, value in element.attrib.items():
        if name != naming:
            case[*key[:-1], f"{key[-1]}.{name}"].append(value)
    if _is_prose(element):
        case[key].append(text_of(element))
    elif not len(element) and (naming or not element.attrib):
        case.setdefault(key, [])
    else:
        for child in element:
            _flatten_xml(child, key, case)


def _columns(cases: Iterable[_Case], where: str) -> dict[_Key, list[Any]]:
    """A field that repeats within a case becomes one cell, joined by semicolons."""
    columns: dict[_Key, list[Any]] = defaultdict(list)
    rows = 0
    for rows, case in enumerate(cases, 1):
        for key, values in case.items():
            column = columns[key]
            column += [None] * (rows - 1 - len(column))
            column.append("; ".join(map(code_text, values)) if len(values) > 1 else values[0] if values else None)
        if len(columns) > MAX_COLUMNS or len(columns) * rows > _MAX_CELLS:
            raise InputError(
                f"{where}: makes over {MAX_COLUMNS:,} columns or {_MAX_CELLS:,} cells, which is the limit."
            )
    if not columns:
        raise InputError(f"{where}: holds no case with a field.")
    return {key: column + [None] * (rows - len(column)) for key, column in columns.items()}
