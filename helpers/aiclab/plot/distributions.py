"""The distribution of the data, beside what a fit expects of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..columns import numbers
from ..core.rows import Rows
from ..fitting import Fit
from ..inference import checks
from ..numerics import Array
from .canvas import (
    INK,
    bands,
    canvas,
    dots,
    grid,
    is_log,
    legend,
    named,
    overlaid,
    panels,
    styles,
    titled,
)

_DATA = {"line_color": INK, "line_width": 1.5}
_BEHIND = {"line_color": "#B0B0B0", "line_width": 5}  # the data, when curves lie over them


def staircase(plot: Any, values: Array, style: Mapping[str, Any] = _DATA) -> list[Any]:
    """Draw the ECDF of plain values, and return its renderers."""
    return _staircase(plot, Rows(values[None], np.ones((1, len(values)))), False, style)


def _staircase(plot: Any, rows: Rows, discrete: bool, style: Mapping[str, Any]) -> list[Any]:
    """iqplot draws an ECDF. It knows no censoring, so Kaplan and Meier's is drawn here, with a tick at each limit."""
    import iqplot

    curve, before = next(checks.ecdfs(rows, discrete)), len(plot.renderers)
    limits = np.unique(rows.y[0, checks.sides(rows) != 0])
    if not limits.size:
        values = curve.quantiles(
            checks.levels(max(rows.n[0], 2))
        )  # iqplot cannot take a single value
        iqplot.ecdf(values, q="value", p=plot, line_kwargs=dict(style))
        return plot.renderers[before:]
    steps = (
        curve.quantiles(np.linspace(0, 1, checks.DETAIL))
        if len(curve.values) > checks.DETAIL
        else curve.values
    )
    x = np.unique(np.append(steps, limits[[0, -1]]))
    heights = np.append(curve.heights[0], curve(x))
    plot.line(x.repeat(2), heights.repeat(2)[1:-1], **style)
    limits = limits[:: 1 + len(limits) // checks.DETAIL]
    colour = INK if style is _BEHIND else style["line_color"]
    plot.scatter(limits, curve(limits), marker="dash", angle=np.pi / 2, size=9, line_color=colour)
    return plot.renderers[before:]


def _steps(x: Array, heights: Array, discrete: bool) -> tuple[Array, Array]:
    """A count's CDF stays level up to the next whole number."""
    if not discrete:
        return x, heights
    return np.column_stack([x, x + 1]).ravel(), heights.repeat(2, axis=-1)


def _height(rows: Rows) -> str:
    return "ECDF" if rows.censored is None else "ECDF (Kaplan–Meier)"


def ecdf(
    y: Any,
    fits: Fit | Mapping[Any, Fit] | None = None,
    *,
    group: Any = None,
    censored: Any = None,
    frequency: Any = None,
    **options: Any,
) -> Any:
    """The data's ECDF, drawn by iqplot, with the CDF of each fit laid over it.

    A fit's CDF allows for truncation, and is averaged over any x or exposure. Groups share a figure, with the
    data broad and pale under each fitted curve. With several fits, or a fit to over six groups, each has a panel.

    Parameters
    ----------
    y : list, array, Series or DataFrame
    fits : Fit or dict, optional
        One fit, or several by name. A fit to a table lends the column that has y's name.
    group, censored, frequency : list, array or Series, optional
        As for `fit`. Any that is left out comes from the first fit to this same y that has it. With censoring, on one
        side only, the ECDF is Kaplan and Meier's, and ticks mark the limits. A censored value then lies beyond any
        exact one that ties with it, unless a fit is of counts, for which "at least y" includes y.
    """
    fits, given = named(fits), {"group": group, "censored": censored, "frequency": frequency}
    if numbers(y, "y").ndim == 2:
        return grid(
            [ecdf(column, fits, **given, **options) for _, column in pd.DataFrame(y).items()]
        )
    data = checks.observations(y, fits, **given)
    at, parts = checks.span(data.rows, data.discrete, is_log(options)), checks.parts(data.rows)
    axes = "value" if data.name is None else data.name, _height(data.rows)
    cdfs = {name: checks.fitted_cdfs(fit, data, at) for name, fit in fits.items()}

    def line(plot: Any, name: Any, part: int, style: Mapping[str, Any]) -> Any:
        return plot.line(
            *_steps(at, cdfs[name][part], fits[name].model.discrete and np.ptp(at) < 60), **style
        )

    if overlaid(len(parts), len(fits)):
        plot, items = canvas(*axes, options), []
        for i, (label, style) in enumerate(zip(data.groups, styles(), strict=False)):
            pale = {"line_color": style.colour, "line_width": 5, "line_alpha": 0.35}
            steps = _staircase(plot, parts[i], data.discrete, pale if fits else style.line)
            items.append((label, *steps, *(line(plot, name, i, style.line) for name in fits)))
        legend(plot, items)
        return plot
    plots = [canvas(*axes, titled(options, label)) for label in data.groups or [None]]
    for i, plot in enumerate(plots):
        items = [("data", *_staircase(plot, parts[i], data.discrete, _BEHIND if fits else _DATA))]
        items += [
            (name, line(plot, name, i, style.line))
            for name, style in zip(fits, styles(), strict=False)
        ]
        if fits:
            legend(plot, items)
    return panels(plots)


def _name(fit: Fit, check: checks.Check) -> Any:
    name = check.label if fit.data.columns else fit.data.name
    return "value" if name is None else name


def _grid(fit: Fit, plots: list[Any]) -> Any:
    return panels(plots) if fit.data.groups else grid(plots)


def predictive_ecdf(fit: Fit, difference: bool = False, rng: Any = 0, **options: Any) -> Any:
    """The data's ECDF against bands that hold the ECDFs of data sets simulated from the fit.

    Those are censored and truncated as the data were, and each group has a panel. With `difference`, the simulations'
    median is subtracted, which magnifies any misfit. The bands hold point by point, and do not allow for the fit
    having been tuned to these data.
    """
    plots = []
    for check in checks.predictive_ecdfs(fit, rng, is_log(options)):
        heights = np.vstack([check.observed, check.simulated])
        if difference:
            heights -= checks.middle(check.simulated, 0)[0]
        at, heights = _steps(check.at, heights, fit.model.discrete and np.ptp(check.at) < 290)
        y_label = "ECDF − median simulated ECDF" if difference else _height(check.rows)
        plot = canvas(
            _name(fit, check), y_label, titled(options, check.label if fit.data.groups else None)
        )
        items = bands(plot, at, heights[1:])
        if difference:
            lines = [plot.line(at, heights[0], **_DATA)]
        else:
            lines = _staircase(plot, check.rows, fit.model.discrete, _DATA)
        legend(plot, [("data", *lines), *items])
        plots.append(plot)
    return _grid(fit, plots)


def qq(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """Each sorted observation against what the fit expects at that rank, inside an envelope of simulations.

    Each group has a panel. Under censoring there is a dot for each exact value, ranked by Kaplan and Meier's ECDF.
    """
    plots = []
    for check in checks.predictive_quantiles(fit, rng):
        expected, name = checks.expected_quantiles(check), _name(fit, check)
        plot = canvas(
            f"expected {name}",
            f"observed {name}",
            titled(options, check.label if fit.data.groups else None),
        )
        items = bands(plot, expected, check.simulated)
        plot.line(expected, expected, color=INK, line_dash="dashed")
        legend(plot, [("data", dots(plot, expected, check.observed)), *items])
        plots.append(plot)
    return _grid(fit, plots)
