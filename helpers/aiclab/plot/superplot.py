"""The SuperPlot: every row, faint, with each replicate's estimate on top."""

from typing import Any

import numpy as np
from numpy import inf
from numpy.random import default_rng
from pandas import DataFrame

from ..fitting import Fit
from ..inference.checks import has_trials
from ..inference.contrasts import contrasts
from ..inference.replicates import Replicates, name_of_mean
from .canvas import INK, Options, canvas, grid, name_ticks, styles, value_label
from .intervals import intervals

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
    with the mean, which is on their scale, as fractions of any trials or per unit of any exposure.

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
    table: DataFrame,
    paired: bool | None,
    name: str | None,
    options: Options,
) -> Any:
    """The same from replicates that are already fitted, and their table of contrasts."""
    name = name or table.parameter.iloc[0]
    if name not in found.estimates:
        raise ValueError(
            f"The replicates have estimates of their own for {[*found.estimates]}, not {name!r}. "
            "A replicate with one row or one x has none for a curve: draw plot.curves instead."
        )
    groups, is_mean = found.split.groups, name == name_of_mean(found.fit)
    y_label = name
    if is_mean:
        is_rate = found.rows.exposure is not None
        y_label = value_label(found.fit.data.name, has_trials(found.fit), is_rate)
    plot = canvas("condition", y_label, {"x_range": (-0.6, len(groups) - 0.4), **options})
    name_ticks(plot.xaxis, groups)
    _replicates(plot, found, name, is_mean, paired)
    own = table[table.parameter == name]
    return grid([plot, _contrasts(own, "mean" if is_mean else name, "title" in options)])


def _replicates(plot: Any, found: Replicates, name: str, with_rows: bool, paired: Any) -> None:
    """Each replicate has a strip of its condition's column, and a style for its rank there."""
    rows, condition, member = found.rows, found.condition, found.member
    rank = np.arange(len(condition)) - condition.searchsorted(condition)
    step = _WIDTH / np.bincount(condition)[condition]
    place = condition + (rank + 0.5) * step - _WIDTH / 2
    _, colours, _, markers = np.array(styles(rank))[rank].T
    if with_rows:
        x = place[member] + step[member] * default_rng(0).uniform(-0.4, 0.4, rows.points)
        y = (rows.y / rows.scale)[0]
        plot.scatter(x, y, size=4, color=list(colours[member]), alpha=0.25, line_color=None)
    values = found.estimates[name]
    if paired:
        for i in set(rank):
            plot.line(place[rank == i], values[rank == i], color=INK)
    plot.scatter(place, values, size=12, marker=list(markers), color=list(colours), line_color=INK)


def _contrasts(table: DataFrame, name: str, has_title: bool) -> Any:
    """The intervals, and a dotted line at no change: 1 for a ratio, and 0 for a difference."""
    marks = table.assign(row=table.contrast, colour=INK, marker="circle", least=-inf, most=inf)
    # Bokeh aligns the frames, and would cut off this one's label if only the other had a title.
    options = {"title": "contrasts" if has_title else None}
    plot = intervals(marks, f"{name} against the control, with 95% interval", options)
    no_change = 1 * ~table.contrast.str.contains(" − ")
    place = np.arange(len(table))
    plot.segment(no_change, place - 0.5, no_change, place + 0.5, color=INK, line_dash="dotted")
    return plot
