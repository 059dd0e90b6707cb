"""Users' vocabularies: files in, variables that know their preferred terms out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from plait.domain.errors import InputError
from plait.domain.link_options import LinkOptions
from plait.domain.source import Source
from plait.domain.variable import Variable
from plait.formats.vocabularies import read_vocabulary
from plait.matching.content.sketch import TEXT
from plait.matching.synonyms import Finder, tidied, unambiguous
from plait.matching.wording import name_words, preferred
from plait.stages.artifacts import Artifacts, load, save


def with_vocabularies(
    options: LinkOptions, given: Mapping[str, Any], artifacts: Artifacts, *, forget: bool
) -> LinkOptions:
    """A file replaces the earlier one of its name."""
    stored = {} if forget else dict(options.vocabularies)
    for name, each in given.items():
        if (entries := tidied(read_vocabulary(each))).is_empty():
            raise InputError(f"{each if isinstance(each, Path) else name}: this vocabulary has no terms in use.")
        entries.write_parquet(scratch := artifacts.scratch(), compression="lz4")
        stored[name] = artifacts.put(scratch)
    return replace(options, vocabularies=stored)


class Vocabulary:
    """All of a project's vocabularies as one."""

    def __init__(self, options: LinkOptions, artifacts: Artifacts) -> None:
        self._digests, self._artifacts = list(options.vocabularies.values()), artifacts

    @cached_property
    def _entries(self) -> pl.DataFrame:
        stored = [pl.read_parquet(self._artifacts.path(digest), glob=False) for digest in self._digests]
        return unambiguous(pl.concat(stored))

    def _found(self, texts: Sequence[str]) -> list[dict[str, str]]:
        if not self._digests:
            return [{} for _ in texts]
        return Finder(self._entries, pl.Series(texts, dtype=pl.String)).found()

    def annotated(self, sources: Sequence[Source]) -> list[Source]:
        listed = [load(self._artifacts, source.variables, list[Variable]) for source in sources]
        texts = [text for own in listed for v in own for text in (name_words(v.name), v.label or v.question)]
        found = iter(self._found(texts))
        listed = [[replace(v, synonyms=next(found) | next(found)) for v in own] for own in listed]
        return [replace(s, variables=save(self._artifacts, own)) for s, own in zip(sources, listed, strict=True)]

    def applied(self, fields: Sequence[Variable], cells: Sequence[pl.Series]) -> list[pl.Series]:
        """Each field's cells, with preferred terms in place of synonyms if they are text."""
        if not self._digests:
            return list(cells)
        found = iter(
            self._found([text for v, own in zip(fields, cells, strict=True) if v.form in TEXT for text in own])
        )
        return [
            pl.Series([preferred(text, next(found)) for text in own], dtype=pl.String) if v.form in TEXT else own
            for v, own in zip(fields, cells, strict=True)
        ]
