"""Content: samples of a source's text, ids, dates and URLs in; sketches and their evidence out."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version

import msgspec
import polars as pl

from plait.domain.encoding import Encode
from plait.domain.link_options import LinkOptions, Sketched
from plait.domain.missing import missing_codes
from plait.domain.source import Source
from plait.domain.variable import Variable
from plait.matching.content.evidence import ContentEvidence
from plait.matching.content.sketch import TEXT, Sketch, sketches
from plait.matching.content.terms import cleaned
from plait.stages.artifacts import Artifacts, load, save
from plait.stages.vocabularies import Vocabulary

SAMPLE = 1000  # cells of a field, however many it has

_GOLDEN = 0.6180339887498949


def sample(rows: pl.LazyFrame, variable: Variable, size: int = SAMPLE, key: str = "") -> pl.DataFrame:
    """Up to `size` filled cells as `text`, each with its `case`. Any first few are spread over the whole table."""
    assert variable.profile is not None
    cell = pl.col("text")
    # By position: Polars would read a name such as ^a$ as a pattern.
    place = rows.collect_schema().names().index
    case = pl.nth(place(key)) if key else pl.int_range(pl.len())
    found = rows.select(text=pl.nth(place(variable.name)).cast(pl.String), case=case)
    found = found.filter(~cell.is_in(list(missing_codes(variable))))
    turn = (pl.col("row") * _GOLDEN) % 1  # evenly spread, and with no period that the rows could share
    found = found.with_row_index("row").filter(turn < 1.1 * size / max(variable.profile.valid, 1))
    found = found.with_columns(cleaned(cell) if variable.form in TEXT else cell).filter(cell != "")
    return found.sort(turn).head(size).drop("row").collect(engine="streaming")


def with_sketches(
    options: LinkOptions, sources: Sequence[Source], artifacts: Artifacts, uncached: Callable[[str | None], Encode]
) -> LinkOptions:
    """Sketch the sources that are new or changed. The others' sketches are kept."""
    kept = {source.name: options.content[source.name] for source in sources if source.name in options.content}
    vocabulary, encode = Vocabulary(options, artifacts), replace(options, tuned=None).encode(uncached)
    for source in sources:
        job = [version("plait"), source.table, source.variables, options.encoders, options.vocabularies]
        inputs = hashlib.sha256(msgspec.json.encode(job)).hexdigest()
        if source.name in kept and kept[source.name].inputs == inputs:
            continue
        kept.pop(source.name, None)
        if source.has_forms and options.method == "default":
            rows = pl.scan_parquet(artifacts.path(source.table or ""), glob=False)
            fields = [variable for variable in load(artifacts, source.variables, list[Variable]) if variable.form]
            cells = vocabulary.applied(fields, [sample(rows, variable)["text"] for variable in fields])
            samples = {v.name: (v.form, own) for v, own in zip(fields, cells, strict=True) if len(own)}
            kept[source.name] = Sketched(inputs, save(artifacts, sketches(samples, encode)))
    return replace(options, content=kept)


def content_evidence(
    variables: Sequence[Variable], options: LinkOptions, encode: Encode, artifacts: Artifacts
) -> ContentEvidence | None:
    if not options.content:
        return None
    stored = {name: load(artifacts, each.artifact, dict[str, Sketch]) for name, each in options.content.items()}
    found = {row: stored[v.source][v.name] for row, v in enumerate(variables) if v.name in stored.get(v.source, ())}
    return ContentEvidence(variables, found, encode)
