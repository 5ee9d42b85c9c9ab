"""Pictures with a dot for each row."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from bokeh.models.annotations import ColorBar
from bokeh.palettes import interp_palette
from bokeh.transform import linear_cmap

from ..fitting import Fit, check_fit
from ..inference import checks
from ..numerics import Array
from .canvas import (
    BLUE,
    INK,
    ORANGE,
    canvas,
    dots,
    grid,
    legend,
    mark_zero,
    name_ticks,
    panels,
    place_of_zero,
    titled,
)
from .regression import predictor


def residuals(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """Quantile residuals, which are standard Normal everywhere if the model is right.

    Each is the z-score with the same CDF value as its observation; a count gets a random place on its step, and a
    censored row, drawn hollow, one in its tail. They are drawn against the predictor, with a panel for each group; or
    else against the fitted value, the group or the row number. In each group, or up to five equal bins of rows, a thin
    bar spans the mean ± a standard deviation, and a thick one ± two standard errors. With frequencies there is a dot
    for each observation, or for a sample of 5,000 in a group.
    """
    data, (points, found) = check_fit(fit).data, checks.residuals(fit, rng)
    rows, jitter = data.rows.at(points), np.random.default_rng(12345).random(len(points))
    side_by_side = rows.alike and rows.group is not None
    if not rows.alike:
        label, x = predictor(fit) or ("fitted value", fit.predict())
        x = x[points]
    elif rows.group is not None:
        label, x = "group", rows.group + 0.6 * (jitter - 0.5)
    elif (data.rows.weights != 1).any():
        label, x = "observation, in random order", jitter.argsort()
    else:
        label, x = "row", points
    zero = place_of_zero(label, x, options)
    true_x, x = x, np.where(x == 0, zero, x)
    everything = np.arange(len(points))
    shown = [(name, z, everything) for name, z in zip(data.columns or [None], found, strict=True)]
    if data.groups and not side_by_side:
        shown = [
            (name, found[0], some) for name, some in zip(data.groups, rows.members(), strict=True)
        ]
    y_label = (
        "residual (standard deviations)"
        if len(points) == fit.n_obs
        else "residual (SDs), for a sample"
    )
    exact, plots = checks.sides(rows) == 0, []
    for title, z, some in shown:
        plot = canvas(label, y_label, titled(options, title))
        mark_zero(plot, true_x, zero)
        solid, hollow = some[exact[some]], some[~exact[some]]
        items = [("data" if exact.all() else "exact", dots(plot, x[solid], z[solid]))]
        if not exact.all():
            marks = plot.scatter(x[hollow], z[hollow], size=5, color=BLUE, fill_color=None)
            items.append(("censored", marks))
        bins = np.array_split(some[np.argsort(x[some])], np.clip(len(some) // 20, 1, 5))
        if side_by_side:
            bins = rows.members()
            name_ticks(plot.xaxis, data.groups)
            plot.xaxis.major_label_orientation = 0.8 if len(data.groups) > 4 else 0
        legend(plot, items + _bars(plot, x.round() if side_by_side else x, z, bins))
        plots.append(plot)
    return panels(plots) if data.groups else grid(plots)


def _bars(plot: Any, x: Array, z: Array, bins: list[Array]) -> list[tuple[str, Any]]:
    plot.hspan([0], line_color=INK)
    plot.hspan([-1, 1], line_color=INK, line_dash="dotted")
    bars = checks.binned(x, z, bins)
    at, mean, items = bars["x"], bars["mean"], []
    for label, reach, width in [("mean ± SD", bars["sd"], 2), ("mean ± 2 SE", 2 * bars["se"], 10)]:
        bar = plot.segment(at, mean - reach, at, mean + reach, color=ORANGE, line_width=width)
        items.append((label, bar))
    return items


def memberships(fit: Fit, x: Any, y: Any, state: int = 1, **options: Any) -> Any:
    """Columns `x` and `y` of a fitted table, with each cell coloured by its probability of being in `state`.

    A cell that is more likely in that state than not is a triangle.
    """
    shares, columns = check_fit(fit).memberships, fit.data.columns
    if (
        not (isinstance(x, Hashable) and isinstance(y, Hashable) and {x, y} <= {*columns})
        or state not in shares
    ):
        raise ValueError(
            f"Name x and y from the fitted table's columns, {columns}, and a state from {[*shares]}."
        )
    plot, chance = canvas(x, y, options), shares[state].to_numpy()
    colours: Any = linear_cmap("chance", interp_palette((BLUE, "#BBBBBB", ORANGE), 64), 0, 1)
    seen = fit.data.rows.weights[0] > 0
    for marker, chosen in [("circle", seen & (chance <= 0.5)), ("triangle", seen & (chance > 0.5))]:
        cells = {
            "x": fit.data.rows.y[0][columns.index(x), chosen],
            "y": fit.data.rows.y[0][columns.index(y), chosen],
        }
        plot.scatter(
            "x",
            "y",
            source=cells | {"chance": chance[chosen]},
            marker=marker,
            color=colours,
            size=6,
            alpha=0.7,
        )
    bar = ColorBar(
        color_mapper=colours.transform, title=f"probability of state {state}", width=8, padding=10
    )
    bar.title_text_font_style = "normal"
    plot.add_layout(bar, "right")
    return plot
