"""Reading TriG and asking it questions. Only text comes in, and nothing that the text names is ever fetched."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import polars as pl
from rdflib import DCTERMS, RDF, Dataset, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from plait.domain.errors import InputError
from plait.risk.vocabulary import CLASSES, DEFINITIONS, INPUTS, KEYED, PREFIXES, expanded

MAX_QUERY_LENGTH = 100_000

_SIO = Namespace(PREFIXES["sio"])
_KEYS = {expanded(class_): key for key, class_ in CLASSES.items()}
_LISTS = ("cadres", "lambda_d", "lambda_w", "numeric", "categorical", "columns", "include", "missing", "exposures")


def parse_trig(text: str) -> Dataset:
    dataset = Dataset(default_union=True)
    try:
        dataset.parse(data=text, format="trig", publicID="https://plait.invalid/")
    except Exception as error:  # the parser also fails by AssertionError, IndexError and bare Exception
        place = f"line {error.lines + 1}: " if hasattr(error, "lines") else ""
        raise InputError(f"{place}this is not valid TriG.") from None
    return dataset


def read_cartridges(text: str) -> tuple[dict[str, Any], list[str]]:
    """The settings of the input cartridges, and all keys that those cartridges answer for."""
    dataset = parse_trig(text)
    settings: dict[str, Any] = {}
    covered: list[str] = []
    for kind, (class_, keys) in INPUTS.items():
        found = sorted(set(dataset.subjects(RDF.type, URIRef(expanded(class_)))), key=str)
        if len(found) > 1 and kind != "risk-factors":
            raise InputError(f"there are {len(found)} {kind} cartridges, and a study has one.")
        for name in found:
            covered += keys
            for key, value in _attributes(dataset.graph(name), name, set()).items():  # type: ignore[arg-type]
                if key in DEFINITIONS:
                    known = settings.setdefault(key, {})
                    if unlike := [column for column, own in value.items() if known.setdefault(column, own) != own]:
                        raise InputError(f"two cartridges define {unlike[0]} differently.")
                elif key in keys:
                    settings[key] = settings.get(key, []) + value if key == "exposures" else value
                else:
                    raise InputError(f"{key} does not belong in the {kind} cartridge.")
    if not covered:
        raise InputError(
            "there is no input cartridge: a named graph that gives itself a class such as hao:ResponseCartridge."
        )
    return settings, covered


def _attributes(graph: Graph, node: Node, seen: set[Node]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for attribute in graph.objects(node, _SIO.hasAttribute):
        class_ = str(graph.value(attribute, RDF.type))
        if (key := _KEYS.get(class_, class_.removeprefix(PREFIXES["plait"]))) in settings:
            raise InputError(f"a cartridge gives {key} twice.")
        if key in KEYED:
            parts = graph.objects(attribute, _SIO.hasPart)
            settings[key] = {str(graph.value(part, DCTERMS.identifier)): _content(graph, part, seen) for part in parts}
        else:
            value = _content(graph, attribute, seen)
            settings[key] = [value] if key in _LISTS and not isinstance(value, list) else value
    return settings


def _content(graph: Graph, node: Node, seen: set[Node]) -> Any:
    if isinstance(node, Literal):
        return str(node)
    if node == RDF.nil:
        return []
    if node in seen:
        raise InputError("a cartridge uses one node in two places.")
    seen.add(node)
    if (node, RDF.first, None) in graph:
        try:
            items = list(graph.items(node))
        except ValueError:
            raise InputError("a list in a cartridge contains itself.") from None
        return [_content(graph, item, seen) for item in items]
    values = [_content(graph, value, seen) for value in sorted(graph.objects(node, _SIO.hasValue), key=str)]
    return values[0] if len(values) == 1 else values or _attributes(graph, node, seen)


def query(trig: str, sparql: str) -> pl.DataFrame:
    """The answer to a SELECT or ASK over all cartridges. The prefixes of cartridges need not be declared."""
    from pyparsing import ParseBaseException
    from rdflib.plugins.sparql.algebra import translateQuery
    from rdflib.plugins.sparql.parser import parseQuery

    if len(sparql) > MAX_QUERY_LENGTH:
        raise InputError(f"The query is longer than {MAX_QUERY_LENGTH:,} characters.")
    try:
        tree = parseQuery(sparql)
        clauses = set(_clauses(tree))
        prepared = translateQuery(tree, initNs=PREFIXES)
    except ParseBaseException as error:
        raise InputError(f"The query is not valid SPARQL near line {error.lineno}, column {error.col}.") from None
    except Exception as error:  # an unknown prefix is a bare Exception
        raise InputError(f"Cannot read the query: {error}") from None
    if clauses & {"ServiceGraphPattern", "DatasetClause"} or not clauses & {"SelectQuery", "AskQuery"}:
        raise InputError("Only SELECT and ASK are answered, without FROM or SERVICE, which would fetch other data.")
    dataset = parse_trig(trig)
    try:
        answer = dataset.query(prepared)
        if answer.type == "ASK":
            return pl.DataFrame({"answer": [answer.askAnswer]})
        columns = {str(name): [_plain(row.get(name)) for row in answer.bindings] for name in answer.vars or ()}
    except Exception as error:  # such as a bad pattern in REGEX
        raise InputError(f"Cannot answer the query: {error}") from None
    return pl.DataFrame(columns, strict=False)


def _clauses(tree: Any) -> Iterator[str]:
    from pyparsing import ParseResults

    if isinstance(tree, dict):
        yield getattr(tree, "name", "")
        tree = list(tree.values())
    if isinstance(tree, list | tuple | ParseResults):
        for branch in tree:
            yield from _clauses(branch)


def _plain(term: Node | None) -> object:
    value = term.toPython() if isinstance(term, Literal) else term
    if isinstance(value, Decimal):
        return float(value)
    return value if value is None or isinstance(value, int | float) else str(value)
