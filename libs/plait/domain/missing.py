"""Which codes stand for no value, and why."""

import re
from collections.abc import Iterable
from functools import lru_cache

from plait.domain.variable import Variable, as_number

NOT_ASKED = "not asked"
BLANK = "blank"  # an empty cell, which gives no reason of its own
_DECLARED = "declared missing"
_SPECIAL = "not a quantity"

_PHRASES = {
    "refused": r"refus(ed|al|e)|declined?|(prefers?|rather|chose|choose) not( to)? \w+|do(es)? ?not (want|wish) to \w+",
    "unknown": r"unknown|unk|dk|(do|does|did|can) ?not (know|remember|recall|say)|not (known|sure)|unsure"
    r"|(can|could) ?not (be )?(determine|ascertain|assess)(e?d)?|undetermined|not (determined|classifiable)",
    "not applicable": r"not appl?(icable)?|inap(plicable)?|n a|does not apply|(valid|legitimate|logical) skip"
    r"|skip(ped)?|n(ot )?i(n )?u(niverse)?|out of universe|population exclusions?|not eligible|ineligible",
    NOT_ASKED: r"(not|never) (asked|administered|collected|on certificate|in survey)|not allowed to collect",
    "not stated": r"not (stated|reported|answered|ascertained|recorded|available|specified|given|provided|obtained)"
    r"|missing( (data|value|answer))?|(system|data) missing|no (answer|response|data|information)|non ?response"
    r"|unavailable|unspecified|blank( but applicable)?|could not obtain|na",
}
_REASONS = {
    reason: re.compile(rf"((respondent|participant|patient|subject|sp|item|question) )?({phrases})( to \w+)?")
    for reason, phrases in _PHRASES.items()
}
_WITH_SUBJECT = re.compile(r"(?!(yes|no|other)\b)([a-z]+ ){1,2}(unknown or )?not stated|not stated( [a-z]+){1,3}")
_AN_ANSWER_TOO = re.compile(r"(?i)^(can.?n?o?.?t (remember|recall)|not sure|unsure)$")
_SENTINEL = re.compile(r"-\d+(\.\d+)?|([5-9])\2+[5-9]?(\.0+|\.[5-9]+)?|9\d|99+\d?(\.\d+)?|9\.9+\d")


@lru_cache(maxsize=1 << 16)
def missing_reason(label: str) -> str:
    """The reason that a level's label gives for having no value; empty for a real answer.

    The whole label must say so: "Other and unknown Hispanic" and "Missing teeth" are answers.
    """
    text = label.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(
        r"\bn[/.]a\b", "n a", re.sub(r"\b(do|did|does|ca)n'?t\b", r"\1 not", text).replace("ca not", "cannot")
    )
    text = re.sub(r"(?<=\w)\s*\(.*\)", "", text)
    parts = [" ".join(re.findall(r"\w+", part)) for part in re.split(r"[/,;:]| - | or ", text)]
    reasons = [next((r for r, phrases in _REASONS.items() if phrases.fullmatch(part)), "") for part in parts if part]
    # "Not applicable, first birth" explains itself; "Unknown or other" does not.
    if reasons and (all(reasons) or reasons[0] in ("not applicable", NOT_ASKED, "refused")):
        return reasons[0]
    return "not stated" if _WITH_SUBJECT.fullmatch(" ".join(re.findall(r"\w+", text))) else ""


def looks_like_sentinel(code: str) -> bool:
    """Whether a code is of the sort that surveys set aside: 99, 997, 8888, -9."""
    return _SENTINEL.fullmatch(code) is not None


def missing_codes(variable: Variable, observed: Iterable[str] | None = None, *, more: bool = False) -> dict[str, str]:
    """Code to reason, for the codes that the variable declares or holds.

    `observed` and `more` (it holds further values) stand in for the profile while that is being made.
    """
    if observed is None and variable.profile:
        observed, more = variable.profile.counts, not variable.profile.complete
    reasons = {code: missing_reason(label or code) for code, label in variable.levels.items()}
    unlabelled = [code for code in observed or () if code not in reasons]
    if words := [code for code in unlabelled if not code[-1:].isdigit()]:
        # Among two-letter codes, NA and DK are Namibia and Denmark.
        countries = sum(len(word) == 2 and word.isupper() for word in words) > 3
        reasons |= {word: missing_reason(word) for word in words if not (countries and len(word) == 2)}
    if any(reason == "unknown" and looks_like_sentinel(code) for code, reason in reasons.items()):
        # Beside 97 "Don't know", 6 "Cannot remember" is the last step of a memory scale.
        steps = (code for code in variable.levels if code.isdecimal() and reasons.get(str(int(code) - 1)) == "")
        reasons |= {code: "" for code in steps if _AN_ANSWER_TOO.search(variable.levels[code])}
    declared = list(variable.missing)
    for low, high in variable.missing_ranges:
        declared += [
            code for code in (*reasons, *unlabelled) if (n := as_number(code)) is not None and low <= n <= high
        ]
    reasons |= {code: reasons.get(code) or _DECLARED for code in declared}
    answers = [code for code in variable.levels if not reasons[code]]
    if answers and (more or sum(not reasons.get(code) for code in unlabelled) > len(answers)):
        # In a measurement, 666 "Never smoked" is no amount, whereas 98 "98 or more" is.
        special = (code for code in answers if looks_like_sentinel(code) and not _names_its_code(variable, code))
        reasons |= dict.fromkeys(special, _SPECIAL)
        # So is 0 "Not yet menopausal" among ages, though not 0 "Never" among times a week.
        lowest = min((number for code in unlabelled if (number := as_number(code)) is not None), default=0)
        if "0" in answers and lowest >= 5 and re.search(r"(?i)\b(never|not)\b", variable.levels["0"]):
            reasons["0"] = _SPECIAL
    return {code: reason for code, reason in reasons.items() if reason}


def _names_its_code(variable: Variable, code: str) -> bool:
    stated = re.findall(r"\d+(?:\.\d+)?", variable.levels[code].replace(",", ""))
    return any(abs(float(number) - abs(float(code))) <= 1 for number in stated)
