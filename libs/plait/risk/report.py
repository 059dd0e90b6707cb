"""Stage IV: the report."""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from plait.domain.study import WHOLE_COHORT
from plait.reporting import PALETTE, chart, render
from plait.risk.cohort import study_columns
from plait.risk.results import StudyResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FOREST_ROWS = 40
_NAMED_POINTS = 8


def report(result: StudyResult) -> str:
    study, table = result.study, result.results
    tested, found = table.drop_nulls("p"), result.discoveries
    by_exposure = table.rows_by_key("exposure", named=True, include_key=True)
    differing = table.filter(pl.col("q_difference") < study.threshold).sort("p_difference")["exposure"]
    notable = list(dict.fromkeys([*differing, *found["exposure"]]))
    ranked = list(dict.fromkeys([*notable, *tested.sort("p")["exposure"]]))
    drawn: list[dict[str, Any]] = []
    for exposure in ranked:
        rows = [row for row in by_exposure[exposure] if row["p"] is not None]
        if len(drawn) + len(rows) > _FOREST_ROWS:
            break
        drawn += rows
    effect = {"gaussian": "Change in", "binomial": "Log odds ratio of", "gamma": "Log ratio of mean"}[result.family]
    scales = {(group.standardize, group.transform) for group in study.exposures}
    per = _per(*scales.pop()) if len(scales) == 1 else "step of the exposure (see Methods)"
    axis = f"{effect} {_short(result, study.response)} per {per}"
    whole = set(found.filter(subpopulation=WHOLE_COHORT)["exposure"])
    forest = partial(_forest, drawn, result, axis)
    return render(
        "risk/report.html",
        result=result,
        study=study,
        derived={name: study.derive[name] for name in study_columns(study) if name in study.derive},
        per=per,
        shown=float if result.family == "gaussian" else lambda value: math.exp(min(value, 700)),
        tested=tested["exposure"].n_unique(),
        cohort=result.subpopulations.filter(pl.col("exposure").is_null()).rows(named=True),
        split=table.filter(pl.col("subpopulation") != WHOLE_COHORT)["exposure"].n_unique(),
        whole=whole,
        only_in_cadres=[name for name in found["exposure"].unique(maintain_order=True) if name not in whole],
        differing=set(differing),
        notable=[by_exposure[name] for name in notable],
        others=[rows for name, rows in by_exposure.items() if name not in notable],
        untested=table.filter(pl.col("p").is_null()).group_by("note").len().sort("note").rows(),
        steps=result.counts.filter(pl.col("exposure").is_null()).rows(named=True),
        volcano=drawn and chart(partial(_volcano, tested, result, axis), "Volcano plot of all tests", (9, 4.2)),
        forest=drawn and chart(forest, "Forest plot of the leading exposures", (9, 1 + 0.2 * len(drawn))),
    )


def _per(standardized: bool, transform: str) -> str:
    return f"{'SD' if standardized else 'unit'} of {'the' if transform == 'none' else transform} exposure"


def _short(result: StudyResult, exposure: str) -> str:
    label = result.study.label(exposure)
    return label if len(label) <= 40 else label[:39] + "\N{HORIZONTAL ELLIPSIS}"


def _volcano(tested: pl.DataFrame, result: StudyResult, axis: str, figure: "Figure") -> None:
    axes = figure.subplots()
    points = tested.with_columns(height=-pl.col("p").clip(1e-300).log10())
    for place, (name, marker) in enumerate((("whole cohort", "o"), ("cadre", "^"))):
        if len(own := points.filter((pl.col("subpopulation") != WHOLE_COHORT) == bool(place))):
            axes.scatter(own["estimate"], own["height"], 16, PALETTE[place], marker=marker, alpha=0.7, lw=0, label=name)
    found = points.filter(pl.col("q") < result.study.threshold).sort("p")
    if len(found):
        label = f"q < {result.study.threshold:g} on or above"
        axes.axhline(found["height"][-1], color=PALETTE[5], lw=0.8, ls="--", label=label)
    # Names stand in a column beside the plot, in the order of their points, so that none covers another.
    level = 1.0
    for row in found.head(_NAMED_POINTS).iter_rows(named=True):
        level = min(level - 0.055, row["height"] / found["height"][0])
        name = _short(result, row["exposure"]) + f", cadre {row['subpopulation']}" * (
            row["subpopulation"] != WHOLE_COHORT
        )
        line = {"arrowstyle": "-", "color": "#b8c0c8", "lw": 0.5, "relpos": (0, 0.5)}
        point = (row["estimate"], row["height"])
        axes.annotate(name, point, (1.01, level), textcoords="axes fraction", va="center", fontsize=8, arrowprops=line)
    axes.axvline(0, color=PALETTE[5], lw=0.5)
    axes.set(xlabel=axis, ylabel="\N{MINUS SIGN}log10 p")
    figure.legend(loc="outside upper center", ncols=3)


def _forest(rows: Sequence[dict[str, Any]], result: StudyResult, axis: str, figure: "Figure") -> None:
    axes, places = figure.subplots(), np.arange(len(rows))
    whole = [row["subpopulation"] == WHOLE_COHORT for row in rows]
    colours = [PALETTE[0] if is_whole else PALETTE[1] for is_whole in whole]
    fills = [
        colour if row["q"] < result.study.threshold else "white" for colour, row in zip(colours, rows, strict=True)
    ]
    axes.axvline(0, color=PALETTE[5], lw=0.5)
    axes.hlines(places, [row["ci_low"] for row in rows], [row["ci_high"] for row in rows], colours, lw=1.2)
    axes.scatter([row["estimate"] for row in rows], places, 22, fills, edgecolors=colours, zorder=3)
    names = [
        _short(result, row["exposure"]) + f", cadre {row['subpopulation']}" * (not is_whole)
        for row, is_whole in zip(rows, whole, strict=True)
    ]
    axes.set_yticks(places, names, fontsize=8)
    for place in places[1:]:
        if rows[place]["exposure"] != rows[place - 1]["exposure"] and not all(whole):
            axes.axhline(place - 0.5, color="#e7ebee", lw=0.8)
    axes.set(xlabel=f"{axis},\nwith 95% interval", ylim=(len(rows) - 0.3, -0.7))
