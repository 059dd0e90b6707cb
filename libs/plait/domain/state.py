"""Everything that a project records, at one moment."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from plait.domain.decision import Decision
from plait.domain.link_options import LinkOptions
from plait.domain.source import Source


@dataclass(frozen=True)
class Result:
    """The outcome of the last link."""

    links: str  # artifact
    options: LinkOptions
    inputs: str  # a digest of all that it depends on, so that the same job is not run twice
    names: tuple[tuple[str, str, str], ...] = ()  # source, variable, and the name that its column had before
    learned: int = 0  # how many of the project's decisions the link learned from


@dataclass(frozen=True)
class State:
    sources: list[Source] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    result: Result | None = None

    def artifacts(self) -> Iterator[str]:
        for source in self.sources:
            yield from filter(None, (source.variables, source.table, source.header, *source.codebooks.values()))
        if self.result:
            yield self.result.links
            yield from self.result.options.artifacts()


@dataclass(frozen=True)
class LinkPlan:
    """All that a link depends on, once the files are read. Services hand it from step to step."""

    sources: list[Source]
    options: LinkOptions
    verdicts: list[Decision]  # the decisions that the method learns from
    inputs: str  # a digest of the above
    links: str | None = None  # artifact, if the same link was run before
    learned: int = 0  # how long the log of decisions was

    def result(self, links: str) -> Result:
        return Result(links, self.options, self.inputs, learned=self.learned)
