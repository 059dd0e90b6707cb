"""Codebooks that are tables: Plait's own, Opal's, those of NHANES, and the ones that people make."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.domain.variable import Statistics, Variable
from plait.formats import numerals
from plait.formats.codebooks import redcap
from plait.formats.codebooks.levels import add_level, plain_code, read_levels
from plait.formats.codebooks.model import Codebook, Coding, Field, merged, number_in, numeric_code
from plait.formats.inference import conventions, reading
from plait.formats.sheets import place, read_pages
from plait.formats.spelling import Seen, survey

# What a column holds, and its headers in letters and digits only, the likeliest first.
_ROLES = {
    role: spellings.split()
    for role, spellings in {
        "variable": "variable variablename varname var fieldname columnname elementname itemname name field column "
        "item",
        "source": "source",
        "table": "tablename table dataset datasetname datafile filename wave cohort study",
        "level": "valuelabel valuedescription codelabel codedescription categorylabel levellabel responselabel meaning",
        "code": "codeorvalue code value valuecode categorycode responsecode level",
        "label": "label variablelabel varlabel saslabel fieldlabel vardesc variabledescription description definition",
        "question": "question questiontext questionwording itemtext englishtext description",
        "levels": "levels valuelabels values codes coding codelist categories choices responseoptions responses "
        "options allowedvalues permissiblevalues possiblevalues valuelabel value code",
        "unit": "unit units unitofmeasure unitofmeasurement unitsofmeasure measurementunit",
        "time": "time",
        "universe": "universe target skiplogic skippattern",
        "identifier": "identifier phi pii",
        "is_missing": "ismissing missing",
        "missing_codes": "missingcodes missingcode missingvaluecodes missingvaluecode",
        "type": "type datatype valuetype variabletype",
        "start": "start startposition startpos startcolumn startcol begin columns position location",
        "end": "end endposition endpos endcolumn endcol stop",
        "width": "width length len",
        "decimals": "decimals implieddecimals decimalplaces",
    }.items()
}
_STATISTICS = tuple(field.name for field in fields(Statistics))
_KNOWN = {*redcap.KNOWN, *_STATISTICS, *(spelling for spellings in _ROLES.values() for spelling in spellings)}
_NO_UNIT = ("NA", "N/A", "n/a", "-", "numeric", "none", "None", "text", "categorical")
_NO_CODE = ("", ".", "< blank >", "NA")
_YES = ("1", "y", "yes", "true", "x")

_Row = dict[str, Any]
_Entry = tuple[int, str, Variable]  # line, table, variable


def read_spreadsheet(source: Any) -> Codebook:
    """Sheets of variables and sheets of levels merge by variable. A row that is repeated exactly counts once."""
    pages = read_pages(source, _header_score)
    if not pages:
        raise InputError(
            f"{place(source)}: has no column 'variable', nor one like it (variable name, name, field) beside a "
            "label, levels or positions."
        )
    book, described, coded = Codebook(), {}, []
    for title, sheet in pages.items():
        where = f"{place(source)}, sheet {title!r}" if len(pages) > 1 else place(source)
        columns = {_key(name): name for name in reversed(sheet.columns)}
        columns |= {_key(name): name for name in sheet.columns if name.endswith(":en")}
        if redcap.is_redcap(columns):
            described[title] = _distinct(((n, "", v) for n, v in redcap.read_redcap(sheet, columns, where)), where)
            continue
        roles = _roles(sheet, columns, title)
        rows = _rows(sheet, roles)
        if "code" in roles:
            coded += _one_row_per_level(rows, where)
        else:
            # Beside other headers, min and max are more often the allowed range than what was seen.
            figures = _statistics(
                sheet if roles["variable"] == "variable" or "mean" in sheet else sheet[["line"]], where
            )
            described[title] = _distinct(_one_row_per_variable(rows, figures, roles, where), where)
        book.layout += _layout(rows, where) if "start" in roles else []
    entries = [(table or title * (len(described) > 1), v) for title, own in described.items() for _, table, v in own]
    book.tables = _by_table(entries, [(table, variable) for _, table, variable in coded])
    book.layout = _typed_by_codes(book)
    return book


def _key(header: str) -> str:
    return re.sub(r"[^a-z0-9]", "", re.sub(r":[a-z]{2}$", "", header.strip().lower()))  # Opal writes label:en


def _header_score(cells: list[str]) -> int:
    keys = set(map(_key, cells)) & _KNOWN
    named = not keys.isdisjoint([*_ROLES["variable"], "variablefieldname"])
    return len(keys) if "variable" in keys or (named and len(keys) > 1) else 0


def _roles(sheet: pl.DataFrame, columns: dict[str, str], title: str) -> dict[str, str]:
    """Which column plays each role."""
    free = {key: name for key, name in columns.items() if name != "line"}

    def take(role: str, spellings: Iterable[str] = ()) -> None:
        if key := next((key for key in spellings or _ROLES[role] if key in free), None):
            roles[role] = free.pop(key)

    roles: dict[str, str] = {}
    take("variable")
    if roles["variable"] != "variable":  # someone else's `source` may be a questionnaire or a register
        take("table", [*_ROLES["table"], "source"])
        free.pop("source", None)
    take("source")
    if "source" not in roles and "table" not in roles:
        take("table")
    names = sheet[roles["variable"]]
    repeats = (names == "").any() or sheet.select(roles.values()).is_duplicated().any()
    opal = "name" in free and (title.lower() == "categories" or not free.keys().isdisjoint(_ROLES["is_missing"]))
    code = "name" if opal else next((key for key in _ROLES["code"] if key in free), "")
    lone_codes = code and "levels" not in free and (opal or not sheet[free[code]].str.contains("[^<>]=").any())
    if lone_codes and (opal or repeats or not free.keys().isdisjoint(_ROLES["level"])):
        take("code", [code])
        take("level")
    if "code" in roles and "level" not in roles:
        # The label of a level changes from one row of a variable to the next; the variable's does not.
        owner = [roles[role] for role in ("source", "table", "variable") if role in roles]
        filled = sheet.with_columns(pl.col(owner).replace("", None).forward_fill())
        stated = {key: filled.filter(pl.col(free[key]) != "") for key in _ROLES["label"] if key in free}
        spread = {key: own.n_unique([*owner, free[key]]) - own.n_unique(owner) for key, own in stated.items()}
        if spread and (opal or max(spread.values())):
            take("level", [max(spread, key=spread.__getitem__)])
    for role in _ROLES.keys() - roles.keys() - {"source", "table", "level", "code", "question"}:
        take(role)
    take("question")
    return roles


def _rows(sheet: pl.DataFrame, roles: dict[str, str]) -> list[_Row]:
    cells = sheet.select("line", **{role: pl.col(roles[role]) if role in roles else pl.lit("") for role in _ROLES})
    # R writes NA for an empty cell, but sodium is NA too.
    no_label = (pl.col("label") == "NA") & (pl.col("variable").str.to_uppercase() != "NA")
    return cells.with_columns(
        pl.col("question", "time", "universe", "table").replace("NA", ""),
        pl.col("unit").replace(_NO_UNIT, ""),
        pl.when(no_label).then(pl.lit("")).otherwise("label").alias("label"),
    ).to_dicts()


def _variable(row: _Row, where: str) -> Variable:
    if not row["variable"]:
        raise InputError(f"{where}, line {row['line']}: the cell under 'variable' is empty.")
    codes = (plain_code(code.partition("=")[0]) for code in re.split(r"[;,|\n]", row["missing_codes"]))
    return Variable(
        row["source"],
        row["variable"],
        row["label"],
        missing=tuple(code for code in codes if code not in _NO_CODE),
        unit=row["unit"],
        question=row["question"],
        time=row["time"],
        identifier=row["identifier"].lower() in _YES,
        universe=row["universe"],
    )


def _one_row_per_variable(
    rows: list[_Row], figures: list[Statistics | None], roles: dict[str, str], where: str
) -> Iterator[_Entry]:
    whole: list[tuple[_Row, Statistics | None]] = []
    for row, statistics in zip(rows, figures, strict=True):
        if whole and row["levels"] and not row["variable"] and not row["label"]:  # levels run on below
            whole[-1][0]["levels"] += "\n" + row["levels"]
        else:
            whole.append((row, statistics))
    header = roles.get("levels", "")
    parsed: dict[str, Coding | None] = {}
    for row, statistics in whole:
        text, cell = row["levels"], f"{where}, line {row['line']}: {header!r}"
        if text not in parsed:
            # Other people's columns of values also hold ranges and remarks.
            parsed[text] = read_levels(text, cell) if header == "levels" or not re.match(r'\[[^"]', text) else None
        if (coding := parsed[text]) is None and header == "levels":
            raise InputError(f"{cell} is neither JSON nor pairs like 1=Yes; 2=No.")
        variable = replace(_variable(row, where), statistics=statistics)
        yield row["line"], row["table"], coding.of(variable) if coding and text else variable


def _one_row_per_level(rows: list[_Row], where: str) -> list[_Entry]:
    found: dict[tuple[str, ...], tuple[_Row, Variable, Coding]] = {}
    key: tuple[str, ...] = ()
    for row in rows:
        if row["variable"] or not key:  # a name is often written once, above its levels
            above = key or ("", "")
            key = (row["source"] or above[0], row["table"] or above[1], row["variable"])
            if key not in found:
                found[key] = row, replace(_variable(row, where), source=key[0]), Coding()
        code, coding = row["code"], found[key][2]
        if code not in _NO_CODE and row["level"] != "Value was recorded":  # as NHANES says of free text
            add_level(coding, code, row["level"], f"{where}, line {row['line']}: it")
            if row["is_missing"].lower() in _YES:
                coding.missing.append(plain_code(code))
    return [(row["line"], key[1], coding.of(variable)) for key, (row, variable, coding) in found.items()]


def _distinct(entries: Iterable[_Entry], where: str) -> list[_Entry]:
    found: dict[tuple[str, ...], _Entry] = {}
    for line, table, variable in entries:
        if not variable.name:
            raise InputError(f"{where}, line {line}: the variable has no name.")
        first, _, earlier = found.setdefault((table, *variable.key), (line, table, variable))
        if earlier != variable:
            raise InputError(f"{where}, line {line}: describes the same variable as line {first}, but differently.")
    return list(found.values())


def _by_table(described: list[tuple[str, Variable]], coded: list[tuple[str, Variable]]) -> dict[str, list[Variable]]:
    tables: dict[str, dict[tuple[str, str], Variable]] = defaultdict(dict)
    for table, variable in described:
        tables[table][variable.key] = variable
    for table, variable in coded:
        holding = [] if table else [own for own in tables.values() if variable.key in own]
        for own in holding or [tables[table]]:
            own[variable.key] = merged(own[variable.key], variable) if variable.key in own else variable
    return {table: list(own.values()) for table, own in tables.items()}


def _layout(rows: list[_Row], where: str) -> list[Field]:
    """Empty unless the rows give positions: `start` may also be a date, and `position` an order."""
    first = {row["variable"]: row for row in reversed(rows) if row["variable"]}
    layout, unplaced = [], []
    for row in reversed(first.values()):
        span = re.fullmatch(r"(\d{1,9})(?: ?[-\N{EN DASH}] ?(\d{1,9}))?", plain_code(row["start"]))
        end, width, decimals = (int(number_in(row[role]) or 0) for role in ("end", "width", "decimals"))
        if not span:
            unplaced.append(row["line"])
            continue
        start, kind = int(span[1]), row["type"].lower()
        numeric = True if decimals or re.match("num|int|float|dec|double|byte|long", kind) else None
        numeric = False if re.match(r"char|str|text|alpha|\$", kind) else numeric
        if end and width and end - start + 1 != width:
            raise InputError(f"{where}, line {row['line']}: start, end and width disagree. Columns count from 1.")
        stop = int(span[2] or 0) or end or (width and start + width - 1)
        layout.append((Field(row["variable"], start, stop or start, numeric, decimals), bool(stop)))
    if not any(spans for _, spans in layout) or len(unplaced) > len(layout):
        return []
    if unplaced:
        raise InputError(f"{where}, line {unplaced[0]}: the variable's first column is not a whole number.")
    return [field for field, _ in layout]


def _typed_by_codes(book: Codebook) -> list[Field]:
    """Where the layout gives no type, a unit or the codes 1 and 2 show that 01 in the data is a number."""
    numeric = {
        variable.name
        for variable in (book.variables if book.layout else ())
        if (variable.levels or variable.unit)
        and all(number_in(code) is not None and numeric_code(code) == code for code in variable.levels)
    }
    return [replace(f, numeric=True) if f.numeric is None and f.name in numeric else f for f in book.layout]


def _statistics(sheet: pl.DataFrame, where: str) -> list[Statistics | None]:
    names = [name for name in _STATISTICS if name in sheet]
    if not names:
        return [None] * sheet.height
    number = f"{numerals.pattern(False)}|{numerals.pattern(True)}"
    # A top-coded figure (>89, as dbGaP gives ages) does not say what the statistic is.
    sheet = sheet.with_columns(pl.col(names).str.replace(r"^[<>]=? ?[-0-9.,]+$", ""))
    for name in names:
        cells = pl.col(name)
        wrong = sheet.filter(~cells.str.contains(number), ~cells.str.to_lowercase().is_in(["", *numerals.BLANKS]))
        if wrong.height:
            raise InputError(f"{where}, line {wrong['line'][0]}: the cell under {name!r} is not a number.")
    # These columns are known to be numbers: a leading zero marks no code, and a comma no list.
    seen = {name: flags & ~Seen.CODE for name, flags in zip(names, survey([sheet[n] for n in names]), strict=True)}
    table = conventions(seen, separator=";" if any(flags & Seen.COMMA for flags in seen.values()) else ",")
    numbers = sheet.select(
        reading(flags, table, False, f"{where}, column {name!r}")(pl.col(name)).cast(pl.Float64, strict=False)
        for name, flags in seen.items()
    )
    return [
        Statistics(**row) if any(value is not None for value in row.values()) else None
        for row in numbers.iter_rows(named=True)
    ]
