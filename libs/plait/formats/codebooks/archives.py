"""The XML codebooks of data archives: DDI Codebook, and dbGaP's data_dict and var_report."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from plait.domain.errors import InputError
from plait.domain.variable import Statistics, Variable
from plait.formats.codebooks.model import HIGHEST, LOWEST, Codebook, Coding, Field, number_in, numeric_code
from plait.formats.markup import parse_xml, text_of

_DDI_STATISTICS = {"vald": "n", "mean": "mean", "stdev": "sd", "medn": "median", "min": "min", "max": "max"}


def read_archive(path: Path, where: str) -> Codebook:
    root = parse_xml(path, where)
    if root.tag == "data_table":
        return _dbgap(root, where)
    if (book := next(root.iter("codeBook"), None)) is not None:
        return _ddi(book, where)
    raise InputError(f"{where}: this XML is neither a DDI Codebook nor a dbGaP data_dict or var_report.")


def _statistics(figures: dict[str, str]) -> Statistics | None:
    known = {name: float(text) for name, text in figures.items() if re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d\d?)?", text)}
    return Statistics(**known) if known else None


def _add(book: Codebook, table: str, variable: Variable, named: set[tuple[str, str]], where: str) -> None:
    if not variable.name:
        raise InputError(f"{where}: variable {len(named) + 1} has no name.")
    if (table, variable.name) in named:
        raise InputError(f"{where}: describes the variable {variable.name} twice.")
    named.add((table, variable.name))
    book.tables.setdefault(table, []).append(variable)


def _ddi(root: Element, where: str) -> Codebook:
    files = {each.get("ID", ""): text_of(each.find("fileTxt/fileName")) for each in root.iter("fileDscr")}
    book = Codebook(data_file=next(iter(files.values())) if len(files) == 1 else "")
    named: set[tuple[str, str]] = set()
    for var in root.iterfind("dataDscr/var"):
        name = (var.get("name") or var.get("ID", "")).strip()
        numeric = var.find("varFormat[@type='character']") is None
        unweighted = (each for each in var.iterfind("sumStat") if each.get("wgtd") != "wgtd")
        figures = {_DDI_STATISTICS[kind]: text_of(s) for s in unweighted if (kind := s.get("type")) in _DDI_STATISTICS}
        variable = Variable(
            "",
            name,
            text_of(var.find("labl")),
            unit=var.get("measUnit", ""),
            question=text_of(var.find("qstn/qstnLit")) or text_of(var.find("txt")),
            statistics=_statistics(figures) if figures.keys() - {"n"} else None,
            universe="; ".join(
                "not " * (each.get("clusion") == "E") + text
                for each in var.iterfind("universe")
                if (text := text_of(each))
            ),
        )
        variable = _ddi_coding(var, numeric, f"{where}: the variable {name}").of(variable)
        for file in (var.get("files", "").split() or [""]) if len(files) > 1 else [""]:
            _add(book, Path(files.get(file) or file).stem, variable, named, where)
        if (location := var.find("location[@StartPos]")) is not None:
            start, end, width, record = (
                int(number_in(location.get(key, "")) or 0) for key in ("StartPos", "EndPos", "width", "RecSegNo")
            )
            decimals = int(number_in(var.get("dcml", "")) or 0) * numeric
            book.layout.append(Field(name, start, end or start + max(width, 1) - 1, numeric, decimals))
            if record > 1 or len(files) > 1 or root.find(".//fileStrc[@type='hierarchical']") is not None:
                book.layout_fault = "it describes several files or kinds of record"
    return book


def _ddi_coding(var: Element, numeric: bool, where: str) -> Coding:
    coding, spelled = Coding(), numeric_code if numeric else str
    for category in var.iterfind("catgry"):
        code = spelled(text_of(category.find("catValu")))
        if code.lower() not in ("", ".", "sysmiss"):
            if label := text_of(category.find("labl")) or text_of(category.find("txt")):
                coding.add(code, label, where)
            if category.get("missing") == "Y":
                coding.missing.append(code)
    coding.missing += [spelled(code) for item in var.iterfind("invalrng/item") if (code := item.get("VALUE", ""))]
    for span in var.iterfind("invalrng/range"):
        low, high = _bound(span, "min", HIGHEST), _bound(span, "max", LOWEST)
        if (low, high) == (LOWEST, HIGHEST):
            continue
        # A range whose codes are all listed needs no rule of its own, which would hide an unseen code.
        listed = [code for code in coding.levels if (n := number_in(code)) is not None and low <= n <= high]
        coding.missing += listed
        if len(listed) in (0, len(coding.levels)) or var.get("intrvl") == "contin":
            coding.missing_ranges.append((low, high))
    return coding


def _bound(span: Element, end: str, inwards: float) -> float:
    if (number := number_in(span.get(f"{end}Exclusive", ""))) is not None:
        return math.nextafter(number, inwards)
    return -inwards if (number := number_in(span.get(end, ""))) is None else number


def _dbgap(root: Element, where: str) -> Codebook:
    # The accession without its version is what a dictionary, its report and its data files have in common.
    study, table = (
        name.partition(".")[0] for name in (root.get("study_id", ""), root.get("dataset_id") or root.get("id", ""))
    )
    book = Codebook(title=".".join(filter(None, (study, table))))
    named: set[tuple[str, str]] = set()
    for var in root.iterfind("variable"):
        if re.search(r"\.c\d+$", var.get("id", "")):  # the same variable again, for one consent group
            continue
        name, coding = var.get("var_name") or text_of(var.find("name")), Coding()
        description = text_of(var.find("description"))
        for value in (*var.iterfind("value"), *var.iterfind("total/stats/enum")):
            label = text_of(value)
            # Early dictionaries copy the label of consent group 0 onto the code 0 of other variables.
            if label.startswith("No Research Use Permitted") and "consent" not in f"{name} {description}".lower():
                continue
            if (code := value.get("code", "").strip()) or (label and number_in(label) is None):
                coding.add(code or label, label, f"{where}: the variable {name}")
        stat = var.find("total/stats/stat")
        figures = {} if stat is None else {key: stat.get(key, "") for key in _DDI_STATISTICS.values()}
        variable = Variable(
            "",
            name,
            description,
            coding.levels,
            unit=var.get("units") or text_of(var.find("unit")),
            statistics=_statistics(figures) if figures.get("mean") else None,
        )
        _add(book, table, variable, named, where)
    return book
