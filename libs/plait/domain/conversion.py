"""Conversion between units by Pint, with molar masses for common analytes."""

import re
from functools import cache
from typing import Any

# Grams per mole. Triglycerides count as triolein and urea nitrogen as N2, as laboratories do.
_MOLAR_MASS = {
    r"cholesterol|\b(hdl|ldl|vldl)": 386.65, "triglyc": 885.4, "glucose": 180.16, "creatinine": 113.12,
    r"urea nitrogen|\bbun\b": 28.014, r"\burea\b(?! nitrogen)": 60.06, "uric acid|urate": 168.11, "bilirubin": 584.66,
    "calcium": 40.078, r"\biron\b": 55.845, "magnesium": 24.305, "phosph(orus|ate)": 30.974, "sodium": 22.99,
    "potassium": 39.098, r"\blead\b": 207.2, "cadmium": 112.41, "mercury": 200.59, "selenium": 78.97,
    "manganese": 54.938, "cotinine": 176.22, "homocysteine": 135.18, "folate": 441.4, r"\bb-?12\b": 1355.4,
    r"vitamin d\b": 400.64, "testosterone": 288.42, "o?estradiol": 272.38, "cortisol": 362.46,
}  # fmt: skip
_A1C = {("mmol/mol", "%"): (0.09148, 2.152), ("%", "mmol/mol"): (10.93, -23.52)}  # between IFCC and NGSP


@cache
def conversion(unit: str, target: str, subject: str) -> tuple[float, float] | None:
    """Factor and offset from one unit to another; None when there is none. `subject` may name the analyte."""
    if unit.casefold() == target.casefold():
        return 1.0, 0.0
    if "%" in (unit, target):  # a share of mass is no share of moles, so only HbA1c's published equation will do
        is_a1c = re.search(r"a1c|glyc(o|ated|osylated) ?ha?emoglobin", subject, re.I)
        return _A1C.get((unit, target)) if is_a1c else None
    # Pint reads a unit as an expression, so only plain products and small powers get that far.
    if not all(
        re.fullmatch(r"[A-Za-z%_]{1,20}(\^[23])?([/*][A-Za-z_]{1,20}(\^[23])?){0,3}", u) for u in (unit, target)
    ):
        return None
    from pint import PintError

    registry = _registry()
    masses = [mass for analyte, mass in _MOLAR_MASS.items() if re.search(analyte, subject, re.I)]
    context, options = (("chemistry",), {"mw": masses[0] * registry("g/mol")}) if len(masses) == 1 else ((), {})
    try:
        zero, one = (registry.Quantity(x, unit).to(target, *context, **options).magnitude for x in (0.0, 1.0))
    except (PintError, ZeroDivisionError):  # with a molar mass, Pint also tries reciprocals
        return None
    return float(f"{one - zero:.10g}"), float(f"{zero:.10g}")


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()
