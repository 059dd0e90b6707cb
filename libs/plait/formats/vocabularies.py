"""Vocabularies as their publishers ship them: OBO, OWL, SNOMED CT's RF2, LOINC, BioPortal's CSV, or a sheet."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from plait.domain.errors import InputError
from plait.formats.delimited import text_lines
from plait.formats.files import head_of, unpacked
from plait.formats.frames import polars_errors
from plait.formats.markup import parse_xml, text_of
from plait.formats.sheets import place, read_sheet

_Entries = Iterator[tuple[str | None, str]]

_SCHEMA = {"synonym": pl.String, "term": pl.String}

_OBO_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_OBO_TAIL = re.compile(r"\s+(!.*|\{.*\}\s*)$")
# Properties by their names without a namespace, in lower case. Broader, narrower and related terms are no synonyms.
_LABELS = ("preflabel", "preferred_name", "label")
_SYNONYMS = ("hasexactsynonym", "altlabel", "synonym", "acronym", "abbreviation", "iao_0000118")
_FULL_NAME, _DEFINITION = "900000000000003001", "900000000000550004"  # RF2's types of description

_TERM_COLUMNS = (
    "term",
    "preferred_term",
    "preferred_label",
    "long_common_name",
    "label",
    "name",
    "expansion",
    "meaning",
)
_SYNONYM_COLUMNS = ("synonym", "synonyms", "abbreviation", "abbreviations", "acronym", "shortname", "displayname")
_STATUS_COLUMNS = ("obsolete", "status")


def read_vocabulary(given: Any) -> pl.DataFrame:
    """Rows of `synonym` and `term`, from a file or a frame. A term with no synonym has a null."""
    if not isinstance(given, Path):
        return _sheet(given)
    suffix = Path(given.name.lower().removesuffix(".gz")).suffix
    head = head_of(given, 4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    read: Callable[[Path, str], _Entries | pl.DataFrame]
    if suffix == ".obo":
        read = _obo
    elif suffix in (".owl", ".rdf", ".xml", ".ttl"):
        read = _rdf_xml if re.match(rb"<(\?xml|!|[\w:]+\s)", head) else _turtle
    elif head.lower().startswith(b"id\teffectivetime\t"):
        read = _rf2
    elif suffix in (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xls", ".parquet"):
        return _sheet(given)
    else:
        raise InputError(
            f"{given}: not a vocabulary that Plait reads. Give an .obo, .owl or .ttl file, an RF2 description file, "
            "Loinc.csv, or a sheet with the columns term and synonym."
        )
    with unpacked(given) as (plain, _):
        found = read(plain, str(given))
        return found if isinstance(found, pl.DataFrame) else pl.DataFrame(list(found), _SCHEMA, orient="row")


def _obo(path: Path, where: str) -> _Entries:
    name, synonyms, in_use = "", list[str | None](), False
    for line in (*text_lines(path, where), "["):
        tag, _, value = line.strip().partition(":")
        if tag.startswith("["):
            yield from ((synonym, name) for synonym in (None, *synonyms) if name and in_use)
            name, synonyms, in_use = "", [], tag.casefold() == "[term]"
        elif tag == "name":
            name = _OBO_TAIL.sub("", value)
        elif tag == "is_obsolete":
            in_use &= not value.strip().casefold().startswith("true")
        elif tag in ("synonym", "exact_synonym") and (match := _OBO_SYNONYM.search(value)):
            synonyms += [match[1]] * (match[2].upper() == "EXACT" or tag == "exact_synonym")


def _described(properties: list[tuple[str, str, str]]) -> _Entries:
    """From the property, language and value of each statement on one thing. English comes first."""
    said = [(name, value) for name, language, value in sorted(properties, key=lambda p: p[1][:2] not in ("", "en"))]
    labels = [value for wanted in _LABELS for name, value in said if name == wanted and value]
    labels = [label for label in labels if not re.fullmatch(r"[A-Z]+[_:]?\d{3,}", label)]  # RadLex labels by id
    if labels and ("deprecated", "true") not in said:
        yield from ((synonym, labels[0]) for synonym in (*labels, *(v for name, v in said if name in _SYNONYMS)))


def _rdf_xml(path: Path, where: str) -> _Entries:
    root = parse_xml(path, where, prefixes=True)
    things: dict[str, list[tuple[str, str, str]]] = {}

    def note(subject: str, name: str, value: Element) -> None:
        things.setdefault(subject, []).append((_local(name), value.get("lang", ""), text_of(value)))

    for element in root:
        if element.tag == "AnnotationAssertion" and len(element) >= 3:  # OWL/XML
            note(text_of(element[-2]), element[-3].get("IRI") or element[-3].get("abbreviatedIRI", ""), element[-1])
        elif not element.tag.endswith(("Property", "Ontology", "Axiom")):
            for statement in element:
                note(element.get("about") or element.get("ID") or str(id(element)), statement.tag, statement)
    for properties in things.values():
        yield from _described(properties)


def _turtle(path: Path, where: str) -> _Entries:
    from rdflib import Graph, Literal

    try:
        graph = Graph().parse(data=path.read_bytes(), format="turtle")
    except Exception:  # the parser raises its own classes and the built-in ones
        raise InputError(f"{where}: is neither RDF/XML, OWL/XML nor Turtle. Save it as one of these.") from None
    for subject in graph.subjects(unique=True):
        said = [(p, value) for p, value in graph.predicate_objects(subject) if isinstance(value, Literal)]
        yield from _described(sorted((_local(str(p)), value.language or "", str(value)) for p, value in said))


def _local(name: str) -> str:
    return re.split("[#/:]", name)[-1].casefold()


def _rf2(path: Path, where: str) -> pl.DataFrame:
    """A concept's term is its fully specified name, less the tag: Myocardial infarction (disorder)."""
    with polars_errors(where):
        rows = pl.scan_csv(path, separator="\t", quote_char=None, infer_schema=False, glob=False)
        rows = rows.rename(str.lower)
        if not {"active", "conceptid", "typeid", "term"} <= set(rows.collect_schema()):
            raise InputError(f"{where}: this RF2 file has no terms. Give the one named sct2_Description_Snapshot.")
        # A full release has every version of a description.
        rows = rows.sort("effectivetime").unique("id", keep="last").filter(pl.col("active") == "1")
        rows = rows.filter(pl.col("typeid") != _DEFINITION)
        names = rows.filter(pl.col("typeid") == _FULL_NAME).group_by("conceptid").agg(name=pl.col("term").min())
        rows = rows.filter(pl.col("typeid") != _FULL_NAME).join(names, on="conceptid", how="right")
        # "MI - Myocardial infarction" is how it writes an abbreviation.
        synonym = pl.col("term").str.replace(r"^([A-Z][A-Za-z0-9/]{0,6}[A-Z0-9]) - ", "$1\t").str.split("\t")
        found = rows.select(synonym=synonym, term=pl.col("name").str.replace(r" \([^()]*\)$", ""))
        return found.explode("synonym").collect()


def _sheet(given: Any) -> pl.DataFrame:
    sheet = read_sheet(given, (), (*_TERM_COLUMNS, *_SYNONYM_COLUMNS, *_STATUS_COLUMNS, "component"))
    term = next((name for name in _TERM_COLUMNS if name in sheet.columns), None)
    synonyms = [name for name in _SYNONYM_COLUMNS if name in sheet.columns]
    if not term or not synonyms:
        raise InputError(f"{place(given)}: a vocabulary needs a column `term` and a column `synonym`.")
    for status in set(_STATUS_COLUMNS).intersection(sheet.columns):
        sheet = sheet.filter(~pl.col(status).fill_null("").str.to_lowercase().is_in(["true", "deprecated"]))
    listed = pl.concat_str(synonyms, separator="|", ignore_nulls=True).str.extract_all(r"[^|;]+")
    return sheet.select(synonym=listed, term=term).explode("synonym")
