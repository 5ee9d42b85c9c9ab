"""The SuperPlot: every row, faint, with each replicate's estimate on top."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..fitting import Fit
from ..inference.contrasts import contrasts
from ..inference.replicates import Replicates, name_of_mean
from .canvas import INK, canvas, grid, name_ticks, styles
from .intervals import _panel

_WIDTH = 0.6  # of a condition's column, which its replicates share


def superplot(
    fit: Fit,
    replicate: Any,
    *,
    paired: bool | None = None,
    control: Any = None,
    name: str | None = None,
    **options: Any,
) -> Any:
    """Each condition's rows and its replicates' estimates, beside the contrasts with 95% intervals.

    A replicate's rows have its colour, and paired replicates are joined. The rows are drawn only
    with the mean, which is on their scale, and per unit of any exposure.

    Parameters
    ----------
    fit, replicate, paired, control
        As for `contrasts`.
    name : str, optional
        The parameter to draw. By default it is the primary quantity.
    """
    table = contrasts(fit, replicate, paired=paired, control=control)
    return drawn(Replicates(fit, replicate), table, paired, name, options)


def drawn(
    found: Replicates,
    table: pd.DataFrame,
    paired: bool | None,
    name: str | None,
    options: Mapping[str, Any],
) -> Any:
    """The same from replicates that are already fitted, and their table of contrasts."""
    name = name or table["parameter"].iloc[0]
    if name not in found.estimates:
        raise ValueError(
            f"The replicates have estimates of their own for {[*found.estimates]}, not {name!r}."
        )
    rows, is_mean = found.rows, name == name_of_mean(found.fit)
    y_label = (found.fit.data.name or "value") if is_mean else name
    if is_mean and rows.exposure is not None:
        is_fraction = "trials" in getattr(found.fit.model, "uses", ())
        y_label = f"{y_label} per {'trial' if is_fraction else 'unit of exposure'}"
    plot = canvas(
        "condition", y_label, {"x_range": (-0.6, len(found.split.groups) - 0.4), **options}
    )
    name_ticks(plot.xaxis, found.split.groups)
    plot.xgrid.visible = False

    rank = pd.Series(found.condition).groupby(found.condition).cumcount().to_numpy()
    step = _WIDTH / np.bincount(found.condition)[found.condition]
    place = found.condition + (rank + 0.5) * step - _WIDTH / 2
    colours, _, markers = np.array(list(islice(styles(), rank.max() + 1)))[rank].T
    if is_mean:
        jitter = np.random.default_rng(0).uniform(-0.4, 0.4, rows.points) * step[found.member]
        x, y = place[found.member] + jitter, (rows.y / rows.scale)[0]
        plot.scatter(x, y, size=4, color=list(colours[found.member]), alpha=0.25, line_color=None)
    values = found.estimates[name].replace([np.inf, -np.inf], np.nan).to_numpy()
    for i in range(rank.max() + 1 if paired else 0):
        plot.line(place[rank == i], values[rank == i], line_color=INK)
    plot.scatter(place, values, size=12, marker=list(markers), color=list(colours), line_color=INK)
    label = "mean" if is_mean else name
    return grid([plot, _contrasts(table[table["parameter"] == name], label)])


def _contrasts(table: pd.DataFrame, name: str) -> Any:
    """The intervals, and a dotted line at no change: 1 for a ratio, and 0 for a difference."""
    marks = table.assign(row=table["contrast"], colour=INK, marker="circle")
    marks = marks.assign(low_open=np.isinf(table["low"]), high_open=np.isinf(table["high"]))
    plot = _panel(marks, f"{name} against the control, with 95% interval", None, {})
    no_change = 1 * ~table["contrast"].str.contains(" − ")
    place = np.arange(len(table))
    plot.segment(no_change, place - 0.5, no_change, place + 0.5, color=INK, line_dash="dotted")
    return plot
