"""Codebooks in any format, recognised by their suffix or else their content."""

import re
from pathlib import Path
from typing import Any

from plait.domain.errors import InputError
from plait.domain.variable import Variable
from plait.formats.codebooks import sas, spss, stata
from plait.formats.codebooks.archives import read_archive
from plait.formats.codebooks.model import Codebook, check_layout, with_codings
from plait.formats.codebooks.spreadsheets import read_spreadsheet
from plait.formats.delimited import text_lines
from plait.formats.files import head_of, unpacked
from plait.formats.sheets import place

_MAX_PROGRAM = 256 << 20
_PROGRAMS = (
    (stata.DESCRIBE, stata.read_describe),
    (stata.DICTIONARY, stata.read_dictionary),
    (stata.DO_FILE, stata.read_do_file),
    (spss.SYNTAX, spss.read_syntax),
    (sas.PROGRAM, sas.read_program),
)
_BY_SUFFIX = {".sas": sas.read_program, ".sps": spss.read_syntax, ".do": stata.read_do_file}


def open_codebook(source: Any) -> Codebook:
    """All that a codebook file or frame says."""
    where = place(source)
    book = (isinstance(source, Path | str) and _read_text(Path(source), where)) or read_spreadsheet(source)
    if not book.variables and not book.codings:
        raise InputError(f"{where}: describes no variable.")
    check_layout(book.layout, where)
    return book


def read_codebook(source: Any) -> list[Variable]:
    """The variables of a codebook file or frame, in its order."""
    return with_codings([open_codebook(source)])[0].variables


def _read_text(path: Path, where: str) -> Codebook | None:
    """None for a table."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet"):
        return None
    with unpacked(path) as (plain, _):
        if re.match(rb"[\xef\xbb\xbf\xff\xfe\0\s]*<", head_of(plain, 1024)):
            return read_archive(plain, where)
        if plain.stat().st_size > _MAX_PROGRAM:
            raise InputError(f"{where}: is over {_MAX_PROGRAM >> 20} MB, which is the limit for a codebook.")
        text = "\n".join(line.rstrip("\r\n\x1a") for line in text_lines(plain, where))
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as in syntax copied from a web page
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix](text, where)
    for mark, read in _PROGRAMS:
        if mark.search(text):
            return read(text, where)
    if suffix not in (".txt", ".tab"):
        raise InputError(
            f"{where}: is not a codebook that Plait reads: a table in CSV, Excel or Parquet, DDI or dbGaP XML, "
            "or a Stata, SAS or SPSS program with labels or a layout."
        )
    return None
