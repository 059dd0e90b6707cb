"""The findings of all exposures as tables, with false discovery control over every test."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import msgspec
import numpy as np
import polars as pl

from plait.domain.disclosure import suppress_flow
from plait.domain.study import WHOLE_COHORT, Family, Study
from plait.risk.analysis import Finding, Trait, describe
from plait.risk.cohort import Cohort
from plait.risk.model import Models
from plait.risk.survey import q_values

_NOTABLE = 0.25  # standard deviations from the cohort's mean
_MOST_TRAITS = 3

_RESULTS = {
    "exposure": pl.String, "subpopulation": pl.String, "n": pl.Int64, "estimate": pl.Float64, "se": pl.Float64,
    "p": pl.Float64, "q": pl.Float64, "ci_low": pl.Float64, "ci_high": pl.Float64, "df": pl.Int64,
    "p_difference": pl.Float64, "q_difference": pl.Float64, "description": pl.String, "note": pl.String,
}  # fmt: skip
_TRAITS = {
    "exposure": pl.String, "subpopulation": pl.String, "variable": pl.String, "level": pl.String,
    "mean": pl.Float64, "se": pl.Float64, "sd": pl.Float64, "share": pl.Float64,
}  # fmt: skip


@dataclass(frozen=True)
class StudyResult:
    study: Study
    family: Family
    results: pl.DataFrame
    subpopulations: pl.DataFrame
    counts: pl.DataFrame
    models: Models
    tests: int  # how many the false discovery rate is controlled over
    strata: int
    psus: int
    lonely_strata: int
    suspects: list[str]  # columns that seem to hold undeclared missing codes

    @property
    def discoveries(self) -> pl.DataFrame:
        return self.results.filter(pl.col("q") < self.study.threshold).sort("p", maintain_order=True)


def collect(findings: Iterable[Finding], cohort: Cohort, study: Study, suspects: list[str]) -> StudyResult:
    by_name = {finding.associations[0].exposure: finding for finding in findings}
    ordered = [by_name[exposure.name] for exposure in cohort.exposures]
    associations = [association for finding in ordered for association in finding.associations]
    tests: dict[tuple[str, str | None], float] = {}
    for found in associations:
        if found.p is not None:
            tests[found.exposure, found.subpopulation] = found.p
        if found.p_difference is not None:
            tests[found.exposure, None] = found.p_difference
    adjusted = q_values(np.array(list(tests.values())), any_dependence=study.fdr == "by")
    q = dict(zip(tests, adjusted.tolist(), strict=True))
    words = {key: text for finding in ordered for key, text in _descriptions(finding.traits, study)}
    rows = [
        vars(found)
        | {
            "q": q.get(key := (found.exposure, found.subpopulation)),
            "q_difference": None if found.p_difference is None else q[found.exposure, None],
            "description": words.get(key),
        }
        for found in associations
    ]
    traits = [vars(t) for own in (describe(cohort, study), *(finding.traits for finding in ordered)) for t in own]
    models = [finding.model for finding in ordered if finding.model]
    steps = (own["n"].to_list() for own in cohort.counts.partition_by("exposure"))
    flows = [n for own in steps for n in suppress_flow(own, study.small_count)]
    sizes = np.bincount(cohort.sample.stratum)
    return StudyResult(
        study,
        cohort.family,
        pl.DataFrame(rows, schema=_RESULTS).with_columns(
            pl.when(~pl.col("n").is_between(1, study.small_count)).then("n")
        ),
        pl.DataFrame(traits, schema=_TRAITS),
        cohort.counts.with_columns(n=pl.Series(flows, dtype=pl.Int64)),
        Models(msgspec.structs.replace(study, data=""), cohort.levels, models),
        len(tests),
        len(sizes),
        int(sizes.sum()),
        int((sizes == 1).sum()),
        suspects,
    )


def _descriptions(traits: Sequence[Trait], study: Study) -> Iterable[tuple[tuple[str | None, str], str]]:
    """Each cadre by the controls in which it departs most from the cohort."""
    overall = {(trait.variable, trait.level): trait for trait in traits if trait.subpopulation == WHOLE_COHORT}
    for name, run in groupby(traits, key=lambda trait: trait.subpopulation):
        if name == WHOLE_COHORT:
            continue
        members, phrases = list(run), []
        for trait in members:
            usual = overall[trait.variable, trait.level]
            if trait.variable == study.response or trait.mean is None or usual.mean is None or not usual.sd:
                continue
            gap, label = (trait.mean - usual.mean) / usual.sd, study.label(trait.variable)
            if trait.level is None:
                digits = max(0, 1 - math.floor(math.log10(usual.sd)))
                means = f"mean {trait.mean:,.{digits}f}, against {usual.mean:,.{digits}f}"
                phrases.append((abs(gap), trait.variable, f"{'higher' if gap > 0 else 'lower'} {label} ({means})"))
            else:
                # Between the two levels of one control, name the one that the cadre has.
                often = f"{'more' if gap > 0 else 'less'} often “{study.level(trait.variable, trait.level)}”"
                text = f"{often} for {label} ({trait.mean:.0%}, against {usual.mean:.0%})"
                phrases.append((abs(gap) + 1e-6 * (gap > 0), trait.variable, text))
        strongest: dict[str, str] = {}
        for gap, variable, text in sorted(phrases, reverse=True):
            if gap > _NOTABLE or not strongest:
                strongest.setdefault(variable, text)
        listed = "; ".join(list(strongest.values())[:_MOST_TRAITS])
        yield (members[0].exposure, name), f"{members[0].share:.0%} of the cohort" + f": {listed}" * bool(listed)
