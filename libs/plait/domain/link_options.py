"""The choices that a link run depends on, beside its sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, get_args

from plait.domain.errors import InputError
from plait.domain.graph_settings import GraphSettings
from plait.domain.settings import Anchors, Settings

if TYPE_CHECKING:
    from plait.domain.encoding import Encode

Method = Literal["default", "hgnn", "sonar", "hausdorff"]
METHODS: tuple[str, ...] = get_args(Method)

DEFAULT_ENCODER = "default"
PRESETS = {"sapbert+coder": ("cambridgeltl/SapBERT-from-PubMedBERT-fulltext", "GanjinZero/coder_eng")}
TUNED = "tuned:"  # before an artifact's digest, it names a model that the project trained

_MAX_ENCODERS = 4


@dataclass(frozen=True)
class Tuned:
    """What `plait train` kept, as artifacts."""

    weights: tuple[str, ...]  # one for each encoder
    taught: str  # the variables that it was trained on


@dataclass(frozen=True)
class Subgroups:
    """What SONAR needs to cut each source's rows into subgroups."""

    anchors: Anchors
    small_count: int
    tables: dict[str, str] = field(default_factory=dict)  # source to the artifact of its rows


@dataclass(frozen=True)
class Sketched:
    """A source's text, id, date and URL columns in brief."""

    inputs: str  # a digest of what it was made from
    artifact: str


@dataclass(frozen=True)
class LinkOptions:
    method: Method = "default"
    encoders: tuple[str, ...] = (DEFAULT_ENCODER,)  # Hugging Face models' names or folders
    graph: GraphSettings = field(default_factory=GraphSettings)  # other methods than hgnn take only its seed
    tuned: Tuned | None = None
    subgroups: Subgroups | None = None
    vocabularies: dict[str, str] = field(default_factory=dict)  # file name to artifact
    content: dict[str, Sketched] = field(default_factory=dict)  # by source
    tables: dict[str, str] = field(default_factory=dict)  # for hausdorff: source to the artifact of its rows

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"There is no method {self.method}; choose from {', '.join(METHODS)}.")
        if not 0 < len(self.encoders) <= _MAX_ENCODERS:
            raise InputError(f"Name from 1 to {_MAX_ENCODERS} encoders.")
        if any(not name.strip() or name.startswith(TUNED) for name in self.encoders):
            raise InputError("An encoder is a Hugging Face model's name, a folder, or one of: default, sapbert+coder.")

    def renewed(
        self, method: Method, encoders: Sequence[str], graph: GraphSettings, settings: Settings
    ) -> "LinkOptions":
        """The options of the next link. The encoders, and their training, stay until others are named."""
        named = tuple(dict.fromkeys(model for name in encoders for model in PRESETS.get(name, [name]))) or self.encoders
        subgroups = Subgroups(settings.anchors, settings.small_count) if method == "sonar" else None
        tuned = self.tuned if named == self.encoders else None
        return LinkOptions(method, named, graph, tuned, subgroups, self.vocabularies, self.content)

    def reading(self, tables: dict[str, str]) -> "LinkOptions":
        if self.method == "hausdorff":
            return replace(self, tables=tables)
        return replace(self, subgroups=replace(self.subgroups, tables=tables)) if self.subgroups else self

    @property
    def base_models(self) -> list[str | None]:
        """None is the default model."""
        return [None if name == DEFAULT_ENCODER else name for name in self.encoders]

    def encode(self, load: "Callable[[str | None], Encode]") -> "Encode":
        """The project's encoder, given a way to load one model."""
        from plait.domain.encoding import concatenated  # `plait --help` reads this module, and must not load NumPy

        models = [TUNED + digest for digest in self.tuned.weights] if self.tuned else self.base_models
        return concatenated([load(model) for model in models])

    def artifacts(self) -> list[str]:
        tuned = [*self.tuned.weights, self.tuned.taught] if self.tuned else []
        return [*tuned, *self.vocabularies.values(), *(each.artifact for each in self.content.values())]
