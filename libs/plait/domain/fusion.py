"""What a fusion is asked to do, and what it reports. Plain values, so that they can be stored and sent."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from plait.domain.disclosure import SMALL_COUNT
from plait.domain.errors import InputError

Method = Literal["draws", "pmm", "tree", "linear", "gamma", "hotdeck", "nearest", "constrained", "random", "rank"]
Distance = Literal["gower", "manhattan", "euclidean", "mahalanobis"]

METHODS: tuple[Method, ...] = get_args(Method)
DISTANCES: tuple[Distance, ...] = get_args(Distance)
MULTIPLE = ("draws", "pmm", "tree")  # the methods whose draws can be pooled
MEANS = ("linear", "gamma", "hotdeck")  # the methods that impute a conditional mean
BY_DISTANCE = ("hotdeck", "nearest", "constrained", "random")

_LISTS = ("take", "on", "give", "classes", "categorical", "ordinal", "versus")
_RANGES = {
    "draws": (1, 200),
    "neighbours": (1, 1000),
    "max_uses": (1, 10**7),
    "seed": (0, 2**63 - 1),
    "small_count": (0, 10**6),
}
_BELONGS_TO = {
    "draws": MULTIPLE,
    "distance": BY_DISTANCE,
    "importance": BY_DISTANCE,
    "neighbours": ("random",),
    "max_uses": ("constrained",),
}


@dataclass(frozen=True)
class FusionOptions:
    """A list of variables may be given as any sequence, or as one name."""

    take: tuple[str, ...] = ()  # the donor's variables to impute in the recipient
    on: tuple[str, ...] = ()  # matching variables; chosen from the common ones if empty
    give: tuple[str, ...] = ()  # the recipient's variables to impute in the donor, for both directions at once
    method: Method = "draws"
    classes: tuple[str, ...] = ()  # a donor must agree with its recipient on these
    categorical: tuple[str, ...] = ()  # numbers that are codes; text always is
    ordinal: tuple[str, ...] = ()  # matching variables of which only the order counts
    weight: str = ""  # the donor's survey weight, and the recipient's if it has a column of this name
    recipient_weight: str = ""
    versus: tuple[str, ...] = ()  # the recipient's variables whose association with `take` the report bounds
    draws: int = 10
    distance: Distance = "gower"
    importance: tuple[float, ...] = ()  # of each matching variable in the distance
    neighbours: int = 10  # the nearest donors among which `random` draws
    max_uses: int = 1  # of each donor under `constrained`
    seed: int = 0
    small_count: int = SMALL_COUNT  # the report and the notes hide counts from 1 to this

    def __post_init__(self) -> None:
        for name in _LISTS:
            given = getattr(self, name) or ()
            object.__setattr__(self, name, tuple(dict.fromkeys([given] if isinstance(given, str) else given)))
        object.__setattr__(self, "importance", tuple(self.importance))
        self._check_values()
        self._check_roles()

    def _check_values(self) -> None:
        for name, known in (("method", METHODS), ("distance", DISTANCES)):
            if getattr(self, name) not in known:
                raise InputError(f"There is no {name} {getattr(self, name)}. Choose from: {', '.join(known)}.")
        for name, (least, most) in _RANGES.items():
            if not isinstance(value := getattr(self, name), int) or not least <= value <= most:
                raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}.")
        for name, methods in _BELONGS_TO.items():
            if self.method not in methods and getattr(self, name) != getattr(FusionOptions, name):
                raise InputError(f"{name} has no effect on {self.method}. It belongs to: {', '.join(methods)}.")
        if self.importance:
            if len(self.importance) != len(self.on) or not all(0 < each < math.inf for each in self.importance):
                raise InputError("importance needs one positive number for each variable of --on.")
            if self.distance == "mahalanobis":
                raise InputError("importance has no effect on the Mahalanobis distance, which undoes any scaling.")

    def _check_roles(self) -> None:
        if not self.take:
            raise InputError("Name the donor's variables to impute, with --take.")
        roles: dict[str, str] = {}
        for role in ("take", "on", "classes"):
            for name in getattr(self, role):
                if roles.setdefault(name, role) != role:
                    raise InputError(f"{name} is in both --{roles[name]} and --{role}. It can have one role.")
        if both := [name for name in self.give if name in roles]:
            raise InputError(f"{both[0]} is in both --give and --{roles[both[0]]}. It can have one role.")
        if both := [name for name in self.ordinal if name in self.categorical]:
            raise InputError(f"{both[0]} is in both --ordinal and --categorical.")


@dataclass(frozen=True)
class FusionSummary:
    """One direction of a fusion. It holds no cell value."""

    taken: tuple[str, ...]
    on: tuple[str, ...]
    method: Method  # the one that ran: `draws` settles on pmm or tree
    draws: int
    recipients: int
    donors: int  # those that could give
    total_distance: float | None  # between recipients and their donors, for the methods that minimize it
    gap: float | None  # under `constrained`, the most by which total_distance can exceed the optimum
    notes: tuple[str, ...]
