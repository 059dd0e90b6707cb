"""A study and its results as TriG, one named graph to a cartridge.

The text is written here and read by rdflib, whose own writer rounds doubles to seven digits. Graphs are named by the
hash of what they say, so an unchanged cartridge is the same graph in every study.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from plait.domain.study import Study
from plait.risk.cohort import cohort_columns, group_columns, needed
from plait.risk.results import StudyResult
from plait.risk.vocabulary import DEFINITIONS, INPUTS, KEYED, PREFIXES, class_of

HEADER = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())


@dataclass(frozen=True)
class Cartridge:
    name: str
    text: str


def document(cartridges: Iterable[Cartridge], earlier: str = HEADER) -> str:
    """`earlier`, then those of the cartridges that it lacks."""
    present = {line.removesuffix(" {") for line in earlier.split("\n") if line.endswith(" {")}
    return earlier + "".join(cartridge.text for cartridge in cartridges if cartridge.name not in present)


def inputs(study: Study) -> dict[str, Cartridge]:
    """Each carries the definitions of the variables that it uses, so that it can move to another study."""
    settings = msgspec.to_builtins(study)
    used = {
        "response": [study.response, *study.controls.columns],
        "cohort": cohort_columns(study),
        "risk-factors": [name for group in study.exposures for name in group_columns(group)],
    }
    made = {}
    for kind, (class_, keys) in INPUTS.items():
        names = set(needed(study, used.get(kind, ())))
        definitions = {key: {name: v for name, v in settings[key].items() if name in names} for key in DEFINITIONS}
        made[kind] = _cartridge(class_, _attributes({key: settings[key] for key in keys} | definitions, 1))
    return made


def outputs(result: StudyResult, data_digest: str) -> Iterator[Cartridge]:
    """The inputs, then for each exposure its model, subpopulation and results cartridges."""
    given = list(inputs(result.models.study).values())
    yield from given
    data = f"<urn:sha256:{data_digest}>"
    used = ", ".join([data, *(cartridge.name for cartridge in given)])
    yield (run := _cartridge("sio:Analysis, prov:Activity", [f"prov:used {used}"]))
    models = {model.exposure: model for model in result.models.models}
    traits = result.subpopulations.rows_by_key("exposure", named=True)
    if None in traits:
        made_by = [f"prov:wasGeneratedBy {run.name}", f"dct:source {', '.join(source.name for source in given)}"]
        described = [_part("plait:Trait", row) for row in traits[None]]
        yield _cartridge("hao:SubpopulationCartridge, prov:Entity", [*made_by, *described])
    for exposure, rows in result.results.rows_by_key("exposure", named=True).items():
        subject = {"exposure": exposure, "response": result.study.response}
        sources = list(given)
        contents: list[tuple[str, dict[str, Any], list[str]]] = []
        if model := models.get(exposure):
            numbers = {"cadres": len(model.centres), **msgspec.to_builtins(model)}
            contents.append(("hao:ModelCartridge", numbers, []))
        if exposure in traits:
            contents.append(("hao:SubpopulationCartridge", {}, [_part("plait:Trait", row) for row in traits[exposure]]))
        contents.append(("hao:ResultsCartridge", {}, [_part("hao:Association", row) for row in rows]))
        for class_, values, parts in contents:
            links = [f"prov:wasGeneratedBy {run.name}", f"dct:source {', '.join(source.name for source in sources)}"]
            yield (made := _cartridge(f"{class_}, prov:Entity", [*links, *_attributes(subject | values, 1), *parts]))
            sources.append(made)


def _cartridge(classes: str, statements: Sequence[str]) -> Cartridge:
    body = " ;\n    ".join([f"a {classes}", *statements])
    name = f"<urn:plait:cartridge:{hashlib.sha256(body.encode()).hexdigest()[:32]}>"
    return Cartridge(name, f"\n{name} {{\n  {name} {body} .\n}}\n")


def _part(class_: str, row: Mapping[str, Any]) -> str:
    """A row of a table. Its cells are properties, which keeps the graph small and queries short."""
    cells = (f"plait:{key} {_literal(value)}" for key, value in row.items() if value is not None)
    typed = (
        _attributes({key: row[key] for key in ("subpopulation", "n", "estimate", "se", "p")}, 2) if "p" in row else []
    )
    return "sio:hasPart " + _node([" ; ".join([f"a {class_}", *cells]), *typed], 1)


def _attributes(values: Mapping[str, Any], depth: int) -> list[str]:
    return [
        "sio:hasAttribute " + _node([f"a {class_of(key)}", *_content(value, key in KEYED, depth + 1)], depth)
        for key, value in values.items()
        if value not in (None, "", [], {})
    ]


def _content(value: Any, keyed: bool, depth: int) -> list[str]:
    if keyed:
        return [
            "sio:hasPart " + _node([f"dct:identifier {_literal(key)}", *_content(part, False, depth + 1)], depth)
            for key, part in value.items()
        ]
    if isinstance(value, dict):
        return _attributes(value, depth)
    return [f"sio:hasValue {_value(value, depth)}"]


def _value(value: Any, depth: int) -> str:
    if isinstance(value, list):
        return f"({' '.join(_value(item, depth) for item in value)})"
    return _node(_attributes(value, depth + 1), depth) if isinstance(value, dict) else _literal(value)


def _node(statements: Sequence[str], depth: int) -> str:
    if any("[" in statement for statement in statements):
        indent = "\n" + "  " * (depth + 2)
        return f"[{indent}{f' ;{indent}'.join(statements)} ]"
    return f"[ {' ; '.join(statements)} ]"


def _literal(value: object) -> str:
    """JSON's strings, integers and booleans are also TriG's. An exponent makes a number a double."""
    text = json.dumps(value, ensure_ascii=False)
    return f"{text}e0" if isinstance(value, float) and "e" not in text else text
