"""Levels and distribution evidence: what a variable can hold, and what it does hold."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from plait.domain.conversion import conversion
from plait.domain.disclosure import SMALL_COUNT
from plait.domain.encoding import Vectors
from plait.domain.missing import looks_like_sentinel, missing_codes
from plait.domain.units import unit_of
from plait.domain.variable import QUANTILES, Variable
from plait.matching.views import Coverage, Feature, Rows, Scores, View, distinct, term_matrix, tfidf
from plait.matching.wording import plain, trigrams, words

_MAX_LEVELS = 400
_MEDIAN = QUANTILES.index(0.5)
_KINDS = ("", "number", "text", "date")
_USUAL_UNITS = ("kg", "cm", "year", "mg/dL", "mmol/L", "mmHg", "L", "kcal")
_UNIT_STEPS = np.log([2.2046, 2.54, 10, 12, 18.016, 38.67, 100, 365.25, 1000]).astype(np.float32)
_YES_NO = {(word,) for word in ("yes", "no", "not", "true", "false", "present", "absent", "0", "1")}
_ASKS_WHETHER = re.compile(
    r"^\W*(\S*\d\S* )*(has|have|had|ever|did|do|does|is|was|were|are|any)\b|\b(told|whether)\b", re.I
)
_ASKS_HOW_MUCH = re.compile(r"\b(how (many|much|old|long)|number of|concentration|count|mean|average)\b|%", re.I)
_STAGE = re.compile(
    r"\b(?:(?:stage )?(iv|i{1,3})|stage ([1-4])|([1-4])(?=[abc]))([abc]?\d?)\b|\b[ycp]{1,2}([tnm][0-4x])", re.I
)


class ValueEvidence:
    def __init__(self, variables: Sequence[Variable]) -> None:
        missing = [missing_codes(variable) for variable in variables]
        levels = [_level_labels(*each) for each in zip(variables, missing, strict=True)]
        held = [_held_codes(*each) for each in zip(variables, missing, strict=True)]
        self._level_words = tfidf(levels, lambda labels: (w for label in labels for w in (*words(label), plain(label))))
        kept, rows = distinct(levels)
        self._level_set = View(rows, term_matrix([dict.fromkeys(map(plain, labels), 1.0) for labels in kept])[0])
        letters = [dict.fromkeys((gram for label in labels for gram in _level_grams(label)), 1.0) for labels in kept]
        self._level_letters = Coverage(rows, term_matrix(letters)[0])
        # Only answers that many rows share are put to the text model, whose cache outlives the project.
        common = (_level_labels(*each, least=SMALL_COUNT + 1) for each in zip(variables, missing, strict=True))
        self.answers = [_spread(labels) for labels in common]
        self._blank = np.array([bool(v.profile and v.profile.kind == "empty" and not v.levels) for v in variables])
        self._level_count = np.array([len(set(map(plain, labels))) for labels in kept], np.float32)[rows]
        self._codes = tfidf((tuple(codes) for codes in held), lambda codes: codes)
        self._shares = View(np.arange(len(held), dtype=np.int32), term_matrix([_root_shares(c) for c in held])[0])
        self._kind = np.array([_KINDS.index(_kind(variable, c)) for variable, c in zip(variables, levels, strict=True)])
        self._variety = np.array([_variety(*each) for each in zip(variables, held, levels, strict=True)], np.float32)
        self._filled = np.array([v.profile.valid / max(v.profile.rows, 1) if v.profile else np.nan for v in variables])
        self._filled = self._filled.astype(np.float32)
        self._moments = np.array([_moments(variable) for variable in variables], np.float32).T.copy()
        inner = [v.profile.quantiles[1:-1:2] if v.profile and v.profile.quantiles else [np.nan] * 5 for v in variables]
        self._quantiles = np.array(inner, np.float32).reshape(-1, 5).T.copy()
        self._bare = self._blank & np.array([not variable.label for variable in variables])
        self._binary = np.array([_is_binary(*each) for each in zip(variables, held, levels, strict=True)], np.int8)
        units = [unit_of(variable) for variable in variables]
        self._unit = distinct(["", *map(_spelling, units)])[1][1:]
        usual = [_in_usual_unit(*each) for each in zip(variables, units, strict=True)]
        self._quantity = distinct(["", *(_spelling(unit) for unit, _ in usual)])[1][1:]
        self._factor = np.array([factor for _, factor in usual], np.float32)

    def search_vectors(self) -> list[Vectors]:
        return [0.45 * self._level_words.sketch(64), 0.3 * self._codes.sketch(32)]

    def features(self, a: Rows, b: Rows) -> Iterator[Feature]:
        """Each likeness is centred, so that absent evidence can count as zero."""
        fewer = np.minimum(self._level_count[a], self._level_count[b])
        have_levels = fewer > 0
        shared = self._level_set.dot(a, b)
        yield "have_levels", have_levels
        yield "level_words", have_levels * (self._level_words.dot(a, b) - np.float32(0.5))
        yield "levels_contained", have_levels * (shared / np.maximum(fewer, 1) - np.float32(0.5))
        least, most = self._level_letters.both_ways(a, b)
        yield "level_letters_least", have_levels * (least - np.float32(0.5))
        yield "level_letters_most", have_levels * (most - np.float32(0.5))
        yield "one_has_levels", (self._level_count[a] > 1) != (self._level_count[b] > 1)
        yield "blank", self._blank[a] | self._blank[b]
        yield "bare", self._bare[a] | self._bare[b]
        yield "binary", self._binary[a] * self._binary[b] * (np.maximum(self._binary[a], self._binary[b]) > 0)
        yield "levels_shared", np.log1p(np.maximum(shared - 2, 0)) / 3
        coded = self._codes.present
        have_codes = coded[a] & coded[b]
        yield "have_codes", have_codes
        yield "codes", have_codes * (self._codes.dot(a, b) - np.float32(0.5))
        overlap = np.zeros(len(a), np.float32)
        overlap[have_codes] = self._shares.dot(a[have_codes], b[have_codes])
        yield "code_shares", have_codes * (np.float32(0.5) - np.sqrt(np.maximum(1 - overlap, 0)))  # Hellinger
        kinds = self._kind[a], self._kind[b]
        yield "kinds_differ", ((kinds[0] != kinds[1]) & (kinds[0] > 0) & (kinds[1] > 0))
        yield "variety", _likeness(self._variety[a] - self._variety[b], 0.5)
        yield "filled", _likeness(self._filled[a] - self._filled[b], 0.3)
        have_units = (self._unit[a] > 0) & (self._unit[b] > 0)
        one_quantity = have_units & (self._quantity[a] == self._quantity[b])
        yield "unit", have_units * (one_quantity - np.float32(0.5))
        yield from self._moment_features(a, b, np.where(one_quantity, self._factor[b] / self._factor[a], 1), have_units)

    def _moment_features(self, a: Rows, b: Rows, factor: Scores, have_units: Any) -> Iterator[Feature]:
        """`factor` brings b to the unit of a."""
        mean, sd, median, low, high = self._moments
        with np.errstate(all="ignore"):
            log_sd, log_mean = np.log(sd + 1e-6), np.log(np.abs(mean) + 1e-6)
            relative = log_sd - log_mean  # the same in any unit
            shape, size = relative[a] - relative[b], log_mean[a] - log_mean[b] - np.log(factor)
            # Metres and centimetres that no codebook declares: their size then counts neither for nor against.
            told = np.ones(len(a), bool)
            doubted = np.flatnonzero(~have_units & (np.abs(shape) < 0.2) & (np.abs(size) > 0.7))
            told[doubted] = np.abs(np.abs(size[doubted, None]) - _UNIT_STEPS).min(axis=1, initial=1) > 0.07
            spread = np.hypot(sd[a], sd[b] * factor) + np.float32(1e-9)
            yield "have_moments", np.isfinite(spread).astype(np.float32)
            yield "relative_spread", _likeness(shape, 0.5)
            yield "location", told * _likeness((median[a] - median[b] * factor) / spread, 0.7)
            yield "spread", told * _likeness(shape + size, 0.6)
            yield "magnitude", told * _likeness(size, 0.5)
            gap = sum(np.abs(each[a] - each[b] * factor) for each in self._quantiles) / spread
            yield "quantiles", told * _likeness(gap, 0.6)
            ends = np.abs(low[a] - low[b] * factor) + np.abs(high[a] - high[b] * factor)
            yield "extremes", told * _likeness(ends / spread, 3)


def _likeness(difference: Scores, scale: float) -> Scores:
    return np.nan_to_num(np.exp(-np.abs(difference) / np.float32(scale)) - np.float32(0.5))


def _level_labels(variable: Variable, missing: dict[str, str], least: int = 0) -> tuple[str, ...]:
    """Labels of the real answers. Text values with no codebook are their own labels, if `least` rows hold them."""
    levels = variable.levels
    if not levels and variable.profile and variable.profile.kind == "text":
        counts = variable.profile.counts.items()
        levels = {code: {"Y": "yes", "N": "no"}.get(code, code) for code, rows in counts if rows >= least}
    return tuple(_STAGE.sub(_one_stage, label[:200]) for code, label in levels.items() if code not in missing)[
        :_MAX_LEVELS
    ]


def _one_stage(match: re.Match[str]) -> str:
    """Stage IIA, IIA and 2A are one stage, and so are pT2 and T2."""
    number = {"i": "1", "ii": "2", "iii": "3", "iv": "4"}.get((match[1] or "").lower(), match[2] or match[3])
    whole = match[0].lower().startswith("stage") or match[0] == match.string
    return match[5] or (f"stage {number}{match[4]}" if whole else match[0])


def _spread(labels: tuple[str, ...]) -> str:
    """A few answers from all parts of the list, as one text."""
    return ", ".join(label[:40] for label in sorted(map(str.casefold, labels))[:: len(labels) // 7 + 1])


def _level_grams(label: str) -> Iterator[str]:
    yield from trigrams(label[:80])
    yield from re.findall(r"[a-z]\d", label[:80].casefold())  # T2a has T2


def _held_codes(variable: Variable, missing: dict[str, str]) -> dict[str, int]:
    """Rows per valid code. Likely sentinels are left out too, as another source may have declared its own."""
    if not variable.profile or not variable.profile.complete:
        return {}
    counts = variable.profile.counts.items()
    return {code.casefold(): rows for code, rows in counts if code not in missing and not looks_like_sentinel(code)}


def _root_shares(counts: dict[str, int]) -> dict[str, float]:
    total = sum(counts.values())
    return {code: (rows / total) ** 0.5 for code, rows in counts.items()}


def _kind(variable: Variable, levels: tuple[str, ...]) -> str:
    if len(levels) > 1:
        return "text"  # labelled codes and words are both categories
    if variable.profile and variable.profile.kind == "number":
        return "" if variable.profile.complete and len(variable.profile.counts) < 12 else "number"
    if variable.profile and variable.profile.kind != "empty":
        return variable.profile.kind
    counted = re.match(r"(the |an? )?(numeric|number of|quantitative|percent)", variable.label, re.I)
    return "number" if unit_of(variable) or counted or (variable.levels and not levels) else ""


def _variety(variable: Variable, held: dict[str, int], levels: tuple[str, ...]) -> float:
    many = variable.profile and not variable.profile.complete
    count = _MAX_LEVELS if many else max(len(held), len(levels))
    return float(np.log(min(count, 100))) if count else np.nan


def _moments(variable: Variable) -> list[float]:
    found: Sequence[float | None] = [None] * 5
    if (profile := variable.profile) and profile.quantiles:
        found = [profile.mean, profile.sd, profile.quantiles[_MEDIAN], profile.quantiles[0], profile.quantiles[-1]]
    elif published := variable.statistics:
        median = published.mean if published.median is None else published.median
        found = [published.mean, published.sd, median, published.min, published.max]
    return [np.nan if value is None or abs(value) > 1e30 else value for value in found]


def _spelling(unit: str) -> str:
    return re.sub(r"[\s.]|s\b", "", unit.casefold())


def _in_usual_unit(variable: Variable, unit: str) -> tuple[str, float]:
    """The unit that stands for all those of its quantity, and the factor that leads to it."""
    if unit and unit not in _USUAL_UNITS and (variable.statistics or (variable.profile and variable.profile.quantiles)):
        for usual in _USUAL_UNITS:
            if (found := conversion(unit, usual, variable.label * ("mol" in unit))) and not found[1]:
                return usual, found[0]
    return unit, 1


def _is_binary(variable: Variable, held: dict[str, int], levels: tuple[str, ...]) -> int:
    """1 for a yes or no, -1 for what plainly is not, and 0 if nothing tells."""
    answers = {words(label)[:1] for label in levels} or {(code,) for code in held}
    if len(answers & _YES_NO) > 1 and len(answers - _YES_NO) <= 1:
        return 1
    if len(answers) > 3 or (len(levels) > 1 and not answers & _YES_NO) or unit_of(variable):
        return -1
    if answers or variable.statistics:
        return 0
    return 1 if _ASKS_WHETHER.search(variable.label) else -1 if _ASKS_HOW_MUCH.search(variable.label) else 0
