"""The HTML report of a fusion. It shows no row: its plots are binned, with the tails folded into the edges."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from plait.fusion.result import Fused
from plait.fusion.task import Floats
from plait.reporting import PALETTE, chart, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PLOTTED = 6  # variables
_BINS = 20


def report(fused: Fused) -> str:
    directions = [_direction(each) for each in (fused, fused.reverse) if each]
    return render("fusion/report.html", directions=directions, agreement=fused.agreement.to_dicts())


def _direction(fused: Fused) -> dict[str, Any]:
    validation, correlations, frechet = fused.validation, fused.bounds.correlations, fused.bounds.frechet
    plots = {}
    for name in list(dict.fromkeys(name for name, _ in validation.points))[:_PLOTTED]:
        points = {method: pair for (own, method), pair in validation.points.items() if own == name}
        draw = partial(_true_against_imputed, points=points)
        plots[name] = chart(draw, f"True against imputed {name}, for each method", (10.5, 2.2))
    ranges = None
    if len(correlations):
        size = 7.5, 1 + 0.3 * len(correlations)
        ranges = chart(partial(_ranges, table=correlations), "Correlations that the data allow", size)
    return {
        "summary": fused.summary,
        "options": fused.options,
        "recipient": Path(fused.recipient.name).name,
        "donor": Path(fused.donor.name).name,
        "weight": fused.donor.weight,
        "margins": fused.margins.to_dicts(),
        "validation": validation,
        "measures": _grouped(validation.measures, "variable"),
        "plots": plots,
        "correlations": correlations.to_dicts(),
        "ranges": ranges,
        "frechet": _grouped(frechet, "versus", "variable"),
    }


def _grouped(table: pl.DataFrame, *keys: str) -> list[list[dict[str, Any]]]:
    return [part.to_dicts() for part in table.partition_by(keys)] if len(table) else []


def _true_against_imputed(figure: "Figure", points: dict[str, tuple[Floats, Floats]]) -> None:
    low, high = np.quantile(next(iter(points.values()))[0], [0.02, 0.98])
    high = high if high > low else low + 1
    axes = figure.subplots(1, len(points), sharey=True, squeeze=False)[0]
    for axis, (method, pair) in zip(axes, points.items(), strict=True):
        true, imputed = np.clip(pair, low, high)
        counts = np.histogram2d(imputed, true, _BINS, [(low, high)] * 2)[0]
        axis.imshow(np.sqrt(counts), "Blues", origin="lower", extent=(low, high, low, high), interpolation="none")
        axis.plot([low, high], [low, high], color=PALETTE[1], linewidth=0.8)
        axis.set(title=method, xlabel="true")
        axis.locator_params(nbins=3)
    axes[0].set_ylabel("imputed")


def _ranges(figure: "Figure", table: pl.DataFrame) -> None:
    axis, rows = figure.subplots(), np.arange(len(table))
    axis.hlines(rows, table["low"], table["high"], linewidth=7, color="#c5dbe3", label="not ruled out")
    axis.plot(table["independent"], rows, "|", markersize=12, label="assumed")
    axis.plot(table["fused"], rows, "o", markersize=4, label="in the result")
    axis.set_yticks(rows, [f"{y[:25]} and {z[:25]}" for y, z in table.select("versus", "variable").iter_rows()])
    axis.set(xlim=(-1.02, 1.02), ylim=(len(table) - 0.5, -0.5), xlabel="correlation")
    figure.legend(loc="outside upper right", ncols=3)
