"""The queue: two chains side by side, with all that a person needs to judge them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from plait.domain.disclosure import is_small
from plait.domain.rule import OTHER, Rule
from plait.matching.wording import expand, words
from plait.recode.draft import Draft
from plait.stages.candidates import evidence_of
from plait.stages.review.snapshot import Review, View

_MAX_LEVELS = 60
_MAX_WORDINGS = 6
_MAX_TEXT = 2000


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
    drafted = state.draft([a, b])
    return {
        "id": _id(review, link),
        "probability": link["probability"],
        "evidence": {name: round(link[name], 1) for name in evidence_of(state.links) if link[name] is not None},
        "caution": _caution(review, a, b),
        "shared_sources": state.accepted.shared_sources(a, b),
        "a": _side(review, a, b, drafted.rules[0]),
        "b": _side(review, b, a, drafted.rules[1]),
        "unit": drafted.unit,
        **_levels(review, (a, b), drafted),
    }


def _id(review: Review, link: dict[str, Any]) -> str:
    return "\t".join(part for end in "ab" for part in review.state.variables[link[end]].key)


def _caution(review: Review, a: int, b: int) -> str:
    doubt, state = review.state.doubt(a, b), review.state
    # A doubt names the level that it is about, which without a codebook is a word from the data.
    quotes_data = any(state.members[row].answers and not state.members[row].labelled for row in (a, b))
    if doubt and not review.identifiers.isdisjoint((a, b)):
        return "their values are not alike"
    return doubt.rpartition(": ")[2] if quotes_data else doubt


def _side(review: Review, row: int, other: int, rules: Sequence[Rule]) -> View:
    state = review.state
    variable, against = state.variables[row], state.variables[other]
    chain = sorted(state.accepted.members[state.accepted.of[row]])
    wordings = defaultdict(list)
    for each in chain:
        wordings[state.variables[each].name, state.variables[each].label].append(each)
    del wordings[variable.name, variable.label]
    own = state.draft([row]).rules[0]
    # On the common scale where there is one, so that pounds can be compared with kilograms.
    found, alone = review.distribution(row, rules), review.distribution(row, own)
    converted = next((rule for rule in rules if rule.converts), None) if found and found.quantiles else None
    published = variable.statistics
    if published and (row in review.identifiers or (published.n or 0) <= 2 * review.settings.small_count):
        published = None
    return {
        "key": variable.key,
        "chain": state.variables[chain[0]].key,
        "places": review.places(chain),
        "span": review.span(chain),
        "time": variable.time,
        "label": marked(variable.label, against.label),
        "question": marked(variable.question, against.question) if variable.question != variable.label else [],
        "universe": marked(variable.universe, against.universe),
        "unit": state.members[row].unit,
        "scale": state.members[row].scale,
        "converted": converted and converted.unit,
        "plot": review.plot(found if converted else alone, ()),
        "published": published and {"mean": published.mean, "sd": published.sd, "median": published.median},
        "wordings": [
            {"name": name, "label": label, "span": review.span(rows)}
            for (name, label), rows in list(wordings.items())[:_MAX_WORDINGS]
        ],
        "more_wordings": max(len(wordings) - _MAX_WORDINGS, 0),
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


def _levels(review: Review, rows: tuple[int, int], drafted: Draft) -> View:
    """Both codings, lined up by the level that each code would become. Missing codes come last, by reason."""
    lines: dict[tuple[bool, str], View] = {}
    rare = 0
    for end, row, rules in zip("ab", rows, drafted.rules, strict=True):
        member, small = review.state.members[row], review.settings.small_count
        if row in review.identifiers:
            continue
        rule_of = {rule.code: rule for rule in rules}
        listed = member.held if member.scale == "levels" or member.has_few_codes else {}
        codes = list({**member.answers, **listed})
        plot = review.plot(review.distribution(row, [Rule(code, harmonized_code=code) for code in codes]), codes)
        shares = dict(zip(codes, plot["percents"], strict=True)) if plot and plot["percents"] else {}
        counts = member.variable.profile.counts if member.variable.profile else {}
        for code in [*codes, *member.missing]:
            if code not in member.variable.levels and is_small(counts.get(code, 0), small):
                rare += 1
                continue
            rule, reason = rule_of.get(code, Rule(code)), member.missing.get(code, "")
            level = reason or (rule.harmonized_code if rule.harmonized_code not in ("", OTHER) else f"\t{code}")
            line = lines.setdefault((bool(reason), level), {"a": [], "b": [], "missing": reason, "sure": True})
            line["sure"] &= rule.status in ("sure", "reviewed") and (bool(reason) or code in member.answers)
            label = member.variable.levels.get(code, "")
            line[end].append({"code": code, "label": label} | ({"percent": shares[code]} if code in shares else {}))
    ordered = sorted(lines.values(), key=lambda line: bool(line["missing"]))
    return {"levels": ordered[:_MAX_LEVELS], "more_levels": max(len(ordered) - _MAX_LEVELS, 0), "rare": rare}
