"""The queue: two chains side by side, with all that a person needs to judge them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from plait.domain.disclosure import is_small
from plait.domain.rule import OTHER, Rule
from plait.domain.variable import as_number
from plait.matching.wording import expand, words
from plait.recode.draft import Draft
from plait.stages.candidates import evidence_of
from plait.stages.review.snapshot import Review, View

_MAX_LEVELS = 60
_MAX_WORDINGS = 6
_MAX_TEXT = 2000
_STEM = 20  # characters that the questions of one checklist share
_LONGEST_LIST = 30


def links_left(review: Review) -> int:
    """How many of the open candidates are expected to be true."""
    return round(float(review.state.open_candidates["probability"].sum()))


def queue(review: Review, count: int, skipped: Sequence[str] = ()) -> View:
    """The next `count` candidates, without those whose ids are `skipped`."""
    candidates, passed, cards = review.state.open_candidates, set(skipped), list[View]()
    for link in candidates.iter_rows(named=True):
        if len(cards) < count and _id(review, link) not in passed:
            cards.append(card(review, link))
    return {
        "revision": review.revision,
        "open": len(candidates),
        "links_left": links_left(review),
        "sources": list(review.place_of),
        "cards": cards,
    }


def above(review: Review, probability: float, *, cautioned: bool) -> View:
    """The candidates that one bulk `same` can take, likeliest first; `cautioned` lets in those with doubtful rules."""
    state, taken, held = review.state, [], 0
    joined = state.verdicts.groups([0] * len(state.variables))
    for first, *others in state.accepted.listed():
        for other in others:
            joined.join(first, other)
    for a, b, chance in state.open_candidates.sort("probability", descending=True)["a", "b", "probability"].rows():
        if round(chance, 5) < probability or joined.ruled_apart(a, b):
            continue
        if (caution := _caution(review, a, b)) and not cautioned:
            held += 1
            continue
        joined.join(a, b)
        x, y = ({"key": v.key, "label": v.label} for v in (state.variables[a], state.variables[b]))
        taken.append({"a": x, "b": y, "probability": chance, "caution": caution})
    return {"revision": review.revision, "candidates": taken, "held": held}


def card(review: Review, link: dict[str, Any]) -> View:
    state, a, b = review.state, link["a"], link["b"]
    shown = _witness(review, a), _witness(review, b)
    drafted = state.draft(shown)
    return {
        "id": _id(review, link),
        "probability": link["probability"],
        "alone": None if link["score"] is None else 0.5 + math.tanh(link["score"] / 2) / 2,
        "evidence": {name: round(link[name], 1) for name in evidence_of(state.links) if link[name] is not None},
        "caution": _caution(review, a, b),
        "shared_sources": state.accepted.shared_sources(a, b),
        "a": _side(review, a, b) | _values(review, *shown, drafted.rules[0]),
        "b": _side(review, b, a) | _values(review, *shown[::-1], drafted.rules[1]),
        "unit": drafted.unit,
        "has_text": any(state.variables[row].form in ("prose", "list") for row in (a, b)),
        **_levels(review, shown, drafted),
    }


def _id(review: Review, link: dict[str, Any]) -> str:
    return "\t".join(part for end in "ab" for part in review.state.variables[link[end]].key)


def _caution(review: Review, a: int, b: int) -> str:
    doubt, state = review.state.doubt(a, b), review.state
    # A doubt names the level that it is about, which without a codebook is a word from the data.
    quotes_data = any(state.members[row].answers and not state.members[row].labelled for row in (a, b))
    if doubt and not review.identifiers.isdisjoint((a, b)):
        return "their values are not alike"
    return doubt.rpartition(": ")[2] if quotes_data else doubt.replace("a code: ", "a code ")


def _witness(review: Review, row: int) -> int:
    """The variable whose values stand for the chain: this one or, if it has no rows, the nearest that has."""
    state = review.state

    def tells(other: int) -> bool:
        profile = state.variables[other].profile
        return bool(profile and profile.valid and (state.members[other].answers or not state.members[row].answers))

    nearest = sorted(state.accepted.members[state.accepted.of[row]], key=lambda other: abs(other - row))
    return next(filter(tells, nearest), row)


def _side(review: Review, row: int, other: int) -> View:
    state = review.state
    variable, against = state.variables[row], state.variables[other]
    chain = sorted(state.accepted.members[state.accepted.of[row]])
    wordings = defaultdict(list)
    for each in chain:
        wordings[state.variables[each].name, state.variables[each].label].append(each)
    del wordings[variable.name, variable.label]
    return {
        "key": variable.key,
        "chain": state.variables[chain[0]].key,
        "places": review.places(chain),
        "span": review.span(chain),
        "time": variable.time,
        "label": marked(variable.label, against.label),
        "question": marked(variable.question, against.question) if variable.question != variable.label else [],
        "universe": marked(variable.universe, against.universe),
        "neighbours": _neighbours(review, row),
        "wordings": [
            {"name": name, "label": label, "span": review.span(rows)}
            for (name, label), rows in list(wordings.items())[:_MAX_WORDINGS]
        ],
        "more_wordings": max(len(wordings) - _MAX_WORDINGS, 0),
    }


def _neighbours(review: Review, row: int) -> list[View]:
    """The variables before and after it. For an item of a checklist, the one that leads into the list comes first."""
    variables = review.state.variables
    stem = variables[row].question[:_STEM]
    earlier = range(row - 1, max(row - _LONGEST_LIST, 0) - 1, -1)
    lead = next((other for other in earlier if not stem or variables[other].question[:_STEM] != stem), row - 1)
    return [
        {"step": other - row, "name": variables[other].name, "label": variables[other].label}
        for other in sorted({lead, row - 1, row + 1})
        if 0 <= other < len(variables) and variables[other].source == variables[row].source
    ]


def _values(review: Review, row: int, other: int, rules: Sequence[Rule]) -> View:
    member, against = review.state.members[row], review.state.members[other]
    profile, published = member.variable.profile, member.variable.statistics
    # On the common scale where there is one, so that pounds can be compared with kilograms.
    found = review.distribution(row, rules)
    if not (converted := bool(found and found.quantiles and any(rule.converts for rule in rules))):
        found = review.distribution(row, review.state.draft([row]).rules[0])
    if found and profile and member.scale == against.scale == "number" and member.has_few_codes > against.has_few_codes:
        found = replace(found, quantiles=profile.quantiles)  # beside an amount, bare codes may be one too
    if published and (row in review.identifiers or (published.n or 0) <= 2 * review.settings.small_count):
        published = None
    return {
        "values_from": member.variable.source,
        "scale": member.scale,
        "unit": member.unit,
        "converted": converted,
        "plot": review.plot(found, ()),
        "published": published and {"mean": published.mean, "sd": published.sd, "median": published.median},
    }


def marked(text: str, against: str) -> list[tuple[str, bool]]:
    """The text in runs, each with whether the other text lacks its words. Spelling and abbreviations do not count."""
    theirs, runs = {*words(against), *words(expand(against))}, list[tuple[str, bool]]()
    for piece in filter(None, re.split(r"([^\W_]+)", text[:_MAX_TEXT])):
        lacking = bool(against) and not any(theirs.issuperset(words(form)) for form in (piece, expand(piece)))
        if runs and runs[-1][1] == lacking:
            runs[-1] = runs[-1][0] + piece, lacking
        elif lacking and len(runs) > 1 and runs[-1][0] == " ":
            runs[-2:] = [(f"{runs[-2][0]} {piece}", True)]
        else:
            runs.append((piece, lacking))
    return runs


def _showable(review: Review, row: int) -> list[str]:
    """A value that few people gave can name one of them, unless the codebook lists it."""
    variable, small = review.state.variables[row], review.settings.small_count
    counts = variable.profile.counts if variable.profile else {}
    return [*variable.levels, *variable.missing, *(code for code, rows in counts.items() if not is_small(rows, small))]


def _levels(review: Review, rows: tuple[int, int], drafted: Draft) -> View:
    """Both codings, lined up by the level that each code would become, or by code for want of labels."""
    by_meaning = all(review.state.members[row].answers for row in rows)
    lines: dict[tuple[bool, str], View] = {}
    rare, shown = 0, {code for row in rows for code in _showable(review, row)}
    for end, row, rules in zip("ab", rows, drafted.rules, strict=True):
        member = review.state.members[row]
        if row in review.identifiers:
            continue
        rule_of = {rule.code: rule for rule in rules}
        listed = member.held if member.scale == "levels" or member.has_few_codes else {}
        codes = list({**member.answers, **listed})
        plot = review.plot(review.distribution(row, [Rule(code, harmonized_code=code) for code in codes]), codes)
        shares = dict(zip(codes, plot["percents"], strict=True)) if plot and plot["percents"] else {}
        for code in [*codes, *member.missing]:
            if code not in shown:
                rare += 1
                continue
            rule, reason = rule_of.get(code, Rule(code)), member.missing.get(code, "")
            target = rule.harmonized_code if rule.harmonized_code not in ("", OTHER) else f"{end}\t{code}"
            level = reason or (target if by_meaning else code)
            line = lines.setdefault((bool(reason), level), {"a": [], "b": [], "missing": reason, "sure": True})
            line["sure"] &= rule.status in ("sure", "reviewed")
            label = member.variable.levels.get(code, "")
            line[end].append({"code": code, "label": label} | ({"percent": shares[code]} if code in shares else {}))
    order = sorted(lines, key=lambda key: (key[0], 0 if by_meaning else as_number(key[1]) or 0))
    ordered = [lines[key] for key in order]
    return {
        "levels": ordered[:_MAX_LEVELS],
        "more_levels": max(len(ordered) - _MAX_LEVELS, 0),
        "rare": rare,
        "by_meaning": by_meaning,
    }
