"""Pictures with a dot for each row."""

from itertools import product
from typing import Any

import numpy as np
from bokeh.palettes import interp_palette
from bokeh.transform import linear_cmap
from numpy.random import default_rng
from pandas.api.types import is_hashable

from ..fitting import Fit, check_fit
from ..inference import checks
from ..numerics import Array
from .canvas import BLUE, INK, ORANGE, canvas, dots, name_ticks, panels, zero_apart
from .regression import predictor


def residuals(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """Quantile residuals, which are standard Normal everywhere if the model is right.

    Each is the z-score with the same CDF value as its observation. A count or a rounded value gets
    a random place on its step, and a censored row, drawn hollow, one in its tail. They are drawn
    against the predictor, with a panel for each group; or else against the fitted value, the group
    or the row number. In each group, or up to five equal bins of rows, a thin bar spans the mean ±
    a standard deviation, and a thick one ± two standard errors. With frequencies there is a dot for
    each observation, or for a sample of 5,000 in a group.
    """
    points, found = checks.residuals(fit, rng)
    data, rows = fit.data, fit.data.rows.at(points)
    label, across = _across(fit, points)
    side_by_side = data.groups and rows.x is None and not predictor(fit)
    titles, members = data.groups or data.columns or [None], rows.members()
    if side_by_side:
        titles, members = [None], [np.arange(len(points))]
    plots = [canvas(label, "residual (standard deviations)", options, title) for title in titles]
    for plot, (z, some) in zip(plots, product(found, members)):
        x = np.where(across == 0, zero_apart(plot, across), across)
        dots(plot, x[some], z[some], checks.sides(rows)[some])
        if side_by_side:
            name_ticks(plot.xaxis, data.groups)
            plot.xaxis.major_label_orientation = 0.8 if len(data.groups) > 4 else 0
            _bars(plot, x.round(), z, rows.members())
        else:
            count = np.clip(len(some) // 20, 1, 5)
            _bars(plot, x, z, np.array_split(some[x[some].argsort()], count))
    return panels(plots, data.groups)


def _across(fit: Fit, points: Array) -> tuple[Any, Array]:
    """The name of the horizontal axis, and the place on it of each of these rows."""
    rows, found = fit.data.rows, predictor(fit)
    if found or rows.x is not None:
        label, x = found or ("fitted value", fit.predict())
        return label, x[points]
    jitter = default_rng(12345).uniform(-0.3, 0.3, len(points))
    if rows.group is not None:
        return "group", rows.group[points] + jitter
    if (rows.weights != 1).any():
        return "observation, in random order", jitter.argsort()
    return "row", points


def _bars(plot: Any, x: Array, z: Array, bins: list[Array]) -> None:
    plot.hspan([-1, 0, 1], color=INK, line_dash="dotted")
    at, mean, deviation, count = checks.binned(x, z, bins)
    error = deviation / np.sqrt(count)
    for name, reach, width in [("mean ± SD", deviation, 2), ("mean ± 2 SE", 2 * error, 10)]:
        plot.segment(at, mean - reach, at, mean + reach, color=ORANGE, line_width=width, name=name)


def memberships(fit: Fit, x: Any, y: Any, state: int = 1, **options: Any) -> Any:
    """Columns `x` and `y` of a fitted table, with each cell coloured by its chance of `state`.

    A cell that is more likely in that state than not is a triangle.
    """
    shares, columns, rows = check_fit(fit).memberships, fit.data.columns, fit.data.rows
    if not all(is_hashable(name) and name in columns for name in (x, y)) or state not in shares:
        raise ValueError(
            f"Name x and y from the fitted table's columns, {columns}, "
            f"and a state from {[*shares]}."
        )
    seen = rows.weights[0] > 0
    counts = dict(zip(columns, rows.y[0][:, seen]))
    chance = shares[state].to_numpy()[seen]
    shapes = np.where(chance > 0.5, "triangle", "circle")
    cells = {"x": counts[x], "y": counts[y], "chance": chance, "shape": shapes}
    colours: Any = linear_cmap("chance", interp_palette((BLUE, "#BBBBBB", ORANGE), 64), 0, 1)
    plot = canvas(x, y, options)
    marks = plot.scatter("x", "y", source=cells, marker="shape", color=colours, size=6, alpha=0.7)
    bar = marks.construct_color_bar(
        title=f"probability of state {state}", title_text_font_style="normal", width=8
    )
    plot.add_layout(bar, "right")
    return plot
