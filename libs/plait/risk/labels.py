"""What a table and its codebook add to a study."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from plait.domain.missing import missing_codes
from plait.domain.study import Column, Design, Study
from plait.domain.variable import Variable
from plait.risk.cohort import study_columns

_POOLED = Design(strata="pooled_stratum", psu="pooled_psu", weight="pooled_weight")


def described(study: Study, columns: Sequence[str], variables: Iterable[Variable]) -> Study:
    """With an export's design, and the labels and missing codes of the columns used. What the study says stands.

    They go into the study, so that its cartridges and stored models need no codebook.
    """
    if study.design == Design() and {*_POOLED.strata_columns, _POOLED.psu, _POOLED.weight} <= set(columns):
        study = replace(study, design=_POOLED)
    used, known = set(study_columns(study)) & set(columns), dict(study.variables)
    categorical = {name for group in study.exposures for name in study.controls_of(group).categorical}
    for variable in variables:
        if variable.name in used:
            own, missing = known.get(variable.name, Column()), list(missing_codes(variable))
            levels = dict(variable.levels) if variable.name in categorical else {}
            found = Column(own.label or variable.label, levels | own.levels, own.missing or missing)
            if found != Column():
                known[variable.name] = found
    return replace(study, variables=known)


def undeclared(study: Study, columns: Sequence[str]) -> list[str]:
    """Those of `columns` in which a missing code would pass for a value."""
    safe = {*study.design.strata_columns, study.design.psu, study.design.weight}
    safe |= {name for group in study.exposures for name in (group.weight, *study.controls_of(group).categorical)}
    return [name for name in columns if name not in safe and not study.variables.get(name, Column()).missing]
