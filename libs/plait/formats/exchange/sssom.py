"""SSSOM/TSV, the ontology community's table of mappings. It says which variables match, and holds no recode."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import polars as pl
import yaml

from plait.domain.variable import Variable
from plait.formats.sheets import escaped

Predicate = Literal["exactMatch", "broadMatch", "narrowMatch", "closeMatch"]

_COLUMNS = (
    "subject_id subject_label predicate_id predicate_modifier object_id object_label mapping_justification "
    "author_label mapping_tool mapping_date confidence comment"
)
_PREFIXES = {"concept": "urn:plait:concept:", "variable": "urn:plait:variable:"}


@dataclass(frozen=True)
class Match:
    subject: Variable
    object: Variable  # a concept is one without a source
    predicate: Predicate = "exactMatch"
    rejected: bool = False
    manual: bool = False
    author: str = ""
    date: str = ""
    confidence: float | None = None
    comment: str = ""


def write(matches: Sequence[Match], path: Path) -> None:
    rows = [
        (
            _curie(each.subject), each.subject.label or each.subject.name, f"skos:{each.predicate}",
            "Not" * each.rejected, _curie(each.object), each.object.label or each.object.name,
            "semapv:ManualMappingCuration" if each.manual else "semapv:CompositeMatching",
            each.author.replace("|", " "), "Plait" * (not each.manual), each.date,
            "" if each.confidence is None else f"{each.confidence:.3f}", each.comment,
        )
        for each in matches
    ]  # fmt: skip
    table = pl.DataFrame(rows, dict.fromkeys(_COLUMNS.split(), pl.String), orient="row")
    text = table.select(escaped(pl.all().str.replace_all(r"\s+", " ")).replace("", None)).write_csv(separator="\t")
    metadata = {
        "curie_map": _PREFIXES,
        "mapping_set_id": uuid.uuid5(uuid.NAMESPACE_URL, text).urn,
        "license": "https://w3id.org/sssom/license/unspecified",
        "comment": f"Written by Plait {version('plait')}",
    }
    header = "".join(f"#{line}\n" for line in yaml.safe_dump(metadata, sort_keys=False).splitlines())
    path.write_text(header + text, encoding="utf-8", newline="")


def _curie(variable: Variable) -> str:
    source, name = (quote(part, safe="") for part in variable.key)
    return f"variable:{source}/{name}" if source else f"concept:{name}"
