"""A variable's unit, from its codebook or its label, in one spelling."""

import re
from functools import lru_cache

from plait.domain.variable import Variable

_SPELLINGS = {
    "kg": "kgs? kilo(gram(me)?)?s?", "g": "gm?s? gram(me)?s?", "mg": "mgs? milligrams?", "ug": "[uµμ]g mcg micrograms?",
    "ng": "ng", "pg": "pg", "lb": "lbs? pounds?", "oz": "oz ounces?", "stone": "stones?",
    "m": "m met(er|re)s?", "cm": "cms? centimet(er|re)s?", "mm": "mm millimet(er|re)s?", "km": "km kilomet(er|re)s?",
    "in": "ins? inch(es)?", "ft": "ft feet foot", "mile": "miles?",
    "L": "l lit(er|re)s?", "dL": "dl 100ml", "mL": "ml cc", "uL": "[uµμ]l", "fL": "fl",
    "mol": "mol", "mmol": "mmol", "umol": "[uµμ]mol", "nmol": "nmol", "pmol": "pmol", "meq": "meq",
    "year": "y yrs? years?", "month": "mos? mths? months?", "week": "wks? weeks?", "day": "days?",
    "hour": "hrs? hours?", "min": "mins? minutes?", "s": "secs? seconds?", "ms": "ms msec",
    "mmHg": "mmhg", "kPa": "kpa", "kcal": "kcal", "kJ": "kj", "%": "% percent pct",
    "degC": "°c deg(rees?)?c celsius", "degF": "°f deg(rees?)?f fahrenheit",
}  # fmt: skip
_PATTERNS = {unit: re.compile("|".join(spellings.split())) for unit, spellings in _SPELLINGS.items()}
# Where a label states a unit: in brackets, after "in", or after its last comma or space.
_PLACES = (r"[(\[]\s*(?:in )?([^()\[\]]{1,24})[)\]]", r"\bin ([^\s,.;()]+)", r"(?:,| -) *([^,]{2,12})$", r" (\S+/\S+)$")
_LAST_WORD = ("kg", "lb", "cm", "in", "mm", "mmHg", "oz", "g")


def unit_of(variable: Variable) -> str:
    """Empty when none is stated. A stated unit that Plait does not know is kept as written."""
    return _known(variable.unit) or variable.unit.strip() or _in_label(variable.label) or _in_name(variable.name)


@lru_cache(maxsize=1 << 16)
def _in_label(label: str) -> str:
    for place in _PLACES:
        for text in reversed(re.findall(place, label)):
            # A lone capital in brackets is a flag, as in "Province - (G)".
            if not (len(text) == 1 and text.isupper()) and (unit := _known(text)):
                return unit
    return ""


def _in_name(name: str) -> str:
    _, underscore, ending = name.rpartition("_")
    return unit if underscore and len(ending) > 1 and (unit := _known(ending)) in _LAST_WORD else ""


@lru_cache(maxsize=1 << 12)
def _known(text: str) -> str:
    parts = []
    for part in re.sub(r"[\s.]", "", re.sub(r"\bper\b", "/", text.casefold())).split("/"):
        base, power = re.fullmatch(r"(.*?)(?:(?:\*\*|\^)?([2²3³]))?", part).groups()  # type: ignore[union-attr]
        if not (unit := next((unit for unit, pattern in _PATTERNS.items() if pattern.fullmatch(base)), None)):
            return ""
        parts.append(f"{unit}^{2 if power in '2²' else 3}" if power else unit)
    return "/".join(parts)
