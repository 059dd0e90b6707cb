"""Stage IV: the report."""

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

_FOREST_ROWS = 60
_NAMED_POINTS = 6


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
    axis = f"{effect} {study.label(study.response)}"
    whole = set(found.filter(subpopulation=WHOLE_COHORT)["exposure"])
    forest = partial(_forest, drawn, result, axis)
    return render(
        "risk/report.html",
        result=result,
        study=study,
        derived={name: study.derive[name] for name in study_columns(study) if name in study.derive},
        whole=whole,
        only_in_cadres=[name for name in found["exposure"].unique(maintain_order=True) if name not in whole],
        differing=set(differing),
        notable=[by_exposure[name] for name in notable],
        others=[rows for name, rows in by_exposure.items() if name not in notable],
        untested=table.filter(pl.col("p").is_null()).group_by("note").len().sort("note").rows(),
        steps=result.counts.filter(pl.col("exposure").is_null()).rows(named=True),
        volcano=drawn and chart(partial(_volcano, tested, result, axis), "Volcano plot of all tests", (9, 4.2)),
        forest=drawn and chart(forest, "Forest plot of the leading exposures", (9, 0.8 + 0.2 * len(drawn))),
    )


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
    taken: list[float] = []
    for row in found.head(_NAMED_POINTS).iter_rows(named=True):
        if all(abs(row["height"] - other) > 0.035 * found["height"][0] for other in taken):
            taken.append(row["height"])
            place_ = (row["estimate"], row["height"])
            axes.annotate(_short(result, row["exposure"]), place_, (5, -3), textcoords="offset points", fontsize=8)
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
    axes.set(xlabel=f"{axis}, with 95% interval", ylim=(len(rows) - 0.3, -0.7))
