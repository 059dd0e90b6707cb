"""The variables that give each source's age, sex and race: those that plait.yaml names, or else the likeliest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import polars as pl

from plait.domain.errors import InputError
from plait.domain.settings import Anchor, Anchors
from plait.matching.wording import words
from plait.recode.member import Member

KINDS = ("age", "sex", "race")

_GROUPS = {
    "sex": {"female": r"females?|wom[ae]n|girls?", "male": r"males?|m[ae]n|boys?"},
    "race": {"white": r"white|caucasian|white caucasian", "black": r"black( african american)?|african american"},
}
_QUALIFIERS = re.compile(r"\b(no[nt] hispanic( latino| origin)?|nh|only|alone|or|of|single race)\b")
_SOMEONE_ELSE = re.compile(
    r"spouse|partner|father|husband|wife|sibling|relat[ie]|household|\bhh\b|\bref\b|interviewer|proxy", re.I
)
_ANOTHER_AGE = re.compile(
    r"\b(when|first|1st|last|onset|since|weeks?|days?|months?|group|flag)\b"
    r"|diagnos|start|stop|quit|began|death|died|gestat|menarch|menopaus|adjust[e ]"
    r"|\b(age|recode) \d|\bage at (?!screen|exam|visit|basel|enrol|interv|entry)",
    re.I,
)
_AGE_IN_NAME = re.compile(r"(?<!aver)(?<!st)(?<!w)(?<!ent)(?<!os)(?<!us)(?<!gu)(?<!ri)(?<!im)(?<!p)age", re.I)
_MAX_GROUPS = 8


@dataclass(frozen=True)
class Found:
    member: Member
    groups: Mapping[str, str]  # code to group; empty for age
    named: bool = False


def find_anchors(members: Sequence[Member], stated: Anchors) -> dict[str, dict[str, Found]]:
    """By source and kind, for the sources that have rows."""
    held = (member for member in members if member.variable.profile)
    sources = {name: list(own) for name, own in groupby(held, lambda member: member.variable.source)}
    found: dict[str, dict[str, Found]] = {name: {} for name in sources}
    for kind in KINDS:
        given = getattr(stated, kind)
        named: dict[str, str | Anchor] = given if isinstance(given, dict) else {"*": given} if given else {}
        for source, own in sources.items():
            entry = named.get(source, named.get("*"))
            if entry == "":
                continue
            anchor = _named(kind, own, Anchor(entry) if isinstance(entry, str) else entry) if entry else None
            if not anchor and source in named:
                raise InputError(f"plait.yaml, anchors, {kind}: {source} has no such variable.")
            if anchor := anchor or _likeliest(kind, own):
                found[source][kind] = anchor
        unused = not any(kind in own and own[kind].named for source, own in found.items() if source not in named)
        if named.get("*") and unused and sources.keys() - named.keys():
            raise InputError(f"plait.yaml, anchors, {kind}: no source has such a variable.")
    return found


def listing(found: Mapping[str, Mapping[str, Found]]) -> pl.DataFrame:
    rows = []
    for source, own in found.items():
        for kind in KINDS:
            if anchor := own.get(kind):
                variable, groups = anchor.member.variable, "; ".join(map("=".join, anchor.groups.items()))
                rows.append((source, kind, "named" if anchor.named else "found", variable.name, variable.label, groups))
            else:
                rows.append((source, kind, "absent", "", "", ""))
    names = "source", "anchor", "status", "variable", "label", "groups"
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")


def _named(kind: str, members: Sequence[Member], anchor: Anchor) -> Found | None:
    fitting = [member for member in members if member.variable.name.casefold() == anchor.variable.casefold()]
    if not fitting:
        return None
    member = next((member for member in fitting if member.variable.name == anchor.variable), fitting[0])
    where = f"plait.yaml, anchors, {kind}: {member.variable.name} of {member.variable.source}"
    if kind == "age":
        if member.scale != "number":
            raise InputError(f"{where} must be a number of years.")
        return Found(member, {}, named=True)
    groups = {code: _group(kind, name) or name.casefold() for code, name in anchor.codes.items()}
    groups = {code: name for code, name in (groups or _groups(kind, member)).items() if code in member.held}
    if not 0 < len(set(groups.values())) <= _MAX_GROUPS:
        first, second = _GROUPS[kind]
        example = f"{{variable: {member.variable.name}, codes: {{1: {first}, 2: {second}}}}}"
        raise InputError(f"{where} needs 1 to {_MAX_GROUPS} groups among its codes. Under the source, write: {example}")
    return Found(member, groups, named=True)


def _likeliest(kind: str, members: Sequence[Member]) -> Found | None:
    """The participant's own, given for nearly all rows, with the plainest label. Unlabelled codes are not guessed."""

    def doubt(found: Found) -> tuple[object, ...]:
        variable = found.member.variable
        filled = variable.profile.valid / variable.profile.rows if variable.profile else 0
        return filled < 0.95, len(words(variable.label or variable.name)), -filled

    members = [each for each in members if not _SOMEONE_ELSE.search(f"{each.variable.name} {each.variable.label}")]
    if kind == "age":
        return min((Found(member, {}) for member in members if _is_age(member)), key=doubt, default=None)
    grouped = (Found(member, _groups(kind, member)) for member in members)
    return min((each for each in grouped if _is_grouping(kind, each)), key=doubt, default=None)


def _is_age(member: Member) -> bool:
    variable, profile = member.variable, member.variable.profile
    text = variable.label or variable.name.replace("_", " ")
    if not (re.search(r"\bage\b", text, re.I) if variable.label else _AGE_IN_NAME.search(text)):
        return False
    years = member.scale == "number" and not member.has_few_codes and member.unit in ("", "year")
    in_range = bool(profile and profile.quantiles and profile.quantiles[1] >= 0 and profile.quantiles[-2] <= 110)
    return years and in_range and not _ANOTHER_AGE.search(text)


def _is_grouping(kind: str, found: Found) -> bool:
    """Both groups are needed, since "White" alone may be a colour. A study of women still has a sex."""
    groups, variable = set(found.groups.values()), found.member.variable
    says_so = re.search(r"sex|gend" if kind == "sex" else r"race|racial|eth", f"{variable.name} {variable.label}", re.I)
    return bool(groups and says_so) or (kind == "sex" and len(groups) == 2 == len(found.member.answers))


def _groups(kind: str, member: Member) -> dict[str, str]:
    return {code: group for code, label in member.answers.items() if (group := _group(kind, label))}


def _group(kind: str, label: str) -> str:
    text = " ".join(_QUALIFIERS.sub(" ", " ".join(re.findall(r"[a-z]+", label[:80].casefold()))).split())
    return next((group for group, spellings in _GROUPS[kind].items() if re.fullmatch(spellings, text)), "")
