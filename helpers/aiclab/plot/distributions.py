"""The distribution of the data, beside what a fit expects. Successes are drawn as fractions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy import pi
from pandas import DataFrame
lazy import iqplot

from ..columns import numbers
from ..core.rows import Rows
from ..fitting import Fit
from ..inference.checks import (
    DETAIL,
    Check,
    ecdfs,
    expected_quantiles,
    fitted_cdfs,
    has_trials,
    is_count,
    levels,
    observations,
    parts,
    predictive_ecdfs,
    predictive_quantiles,
    sides,
    span,
)
from ..numerics import Array
from .canvas import (
    DATA,
    INK,
    Style,
    bands,
    by_group,
    canvas,
    dots,
    grid,
    is_log,
    named,
    panels,
    value_label,
)

_PALE = {"line_width": 5, "line_alpha": 0.35, "line_dash": "solid"}  # for data under a curve


def staircase(plot: Any, values: Array, look: dict[str, Any]) -> None:
    """Have iqplot draw the ECDF of these values, or of enough of them."""
    heights = levels(max(len(values), 2))  # it cannot take a single value
    values = np.quantile(values, heights, method="inverted_cdf")
    iqplot.ecdf(values, q="value", p=plot, line_kwargs=look)


def _data(plot: Any, rows: Rows, discrete: bool, look: dict[str, Any]) -> None:
    """The ECDF. Kaplan and Meier's is drawn here, as iqplot has none, with a tick at each limit."""
    curve = next(ecdfs(rows, discrete))
    limits = np.unique(rows.y[0, sides(rows) != 0])
    if not limits.size:
        return staircase(plot, curve.quantiles(levels(rows.n[0])), look)
    x = np.union1d(curve.quantiles(np.linspace(0, 1, DETAIL)), limits[[0, -1]])
    heights = np.append(curve.heights[0], curve(x))
    plot.line(x.repeat(2), heights.repeat(2)[1:-1], **look)
    plot.scatter(
        limits,
        curve(limits),
        marker="dash",
        angle=pi / 2,
        size=9,
        color=look["line_color"],
        name=look["name"],
    )


def _steps(x: Array, heights: Array, discrete: bool) -> tuple[Array, Array]:
    """A count's CDF stays level up to the next whole number, if such steps can be seen."""
    if not discrete or np.ptp(x) > 100:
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

    A fit's CDF is that of the recorded values, so it allows for truncation and for any
    `resolution`. It is averaged over any x or exposure. Groups share a figure, with the data broad
    and pale under each fitted curve. With several fits, or a fit to over six groups, each has a
    panel.

    Parameters
    ----------
    y : list, array, Series or DataFrame
        If every fit has trials, pass the successes, which are drawn as fractions.
    fits : Fit or dict, optional
        One fit, or several by name. A fit to a table lends the column that has y's name.
    group, censored, frequency : list, array or Series, optional
        As for `fit`. Any that is left out comes from the first fit to this same y that has it. With
        censoring, on one side only, the ECDF is Kaplan and Meier's, and ticks mark the limits. A
        censored value then lies beyond any exact one that ties with it, unless a fit is of counts,
        for which "at least y" includes y.
    """
    fits, given = named(fits), {"group": group, "censored": censored, "frequency": frequency}
    if numbers(y, "y").ndim == 2:
        return grid([ecdf(one, fits, **given, **options) for _, one in DataFrame(y).items()])
    data = observations(y, fits, **given)
    rows = replace(data.rows, y=data.rows.y / data.rows.scale)
    at, each = span(rows, data.discrete, is_log(options)), parts(rows)
    cdfs = {fit: fitted_cdfs(fit, data, at) for fit in fits.values()}
    label = value_label(data.name, rows.exposure is not None)
    new_figure = partial(canvas, label, _height(rows), options)

    def draw_data(plot: Any, group: int, style: Style) -> None:
        _data(plot, each[group], data.discrete, style.line | _PALE if fits else style.line)

    def draw_fit(plot: Any, group: int, style: Style, fit: Fit) -> None:
        plot.line(*_steps(at, cdfs[fit][group], is_count(fit)), **style.line)

    groups = {label: i for i, label in enumerate(data.groups or [None])}
    return panels(by_group(groups, fits, new_figure, draw_data, draw_fit))


def _labels(fit: Fit, check: Check) -> tuple[str, Any]:
    """The name of the values, and that of their group's panel."""
    name, panel = (check.label, None) if fit.data.columns else (fit.data.name, check.label)
    return value_label(name, has_trials(fit)), panel


def predictive_ecdf(fit: Fit, difference: bool = False, rng: Any = 0, **options: Any) -> Any:
    """The data's ECDF against bands that hold the ECDFs of data sets simulated from the fit.

    Those are censored, truncated and rounded as the data were, and each group has a panel. With
    `difference`, the simulations' median is subtracted, which magnifies any misfit. The bands hold
    point by point, and do not allow for the fit having been tuned to these data.

    Frequencies may total at most a million.
    """
    plots = []
    for check in predictive_ecdfs(fit, rng, is_log(options)):
        name, panel = _labels(fit, check)
        discrete = is_count(fit)
        median: Any = 0
        if difference:
            median = np.median(check.simulated, axis=0)
            plot = canvas(name, "ECDF − median simulated ECDF", options, panel)
            plot.line(*_steps(check.at, check.observed - median, discrete), **DATA.line)
        else:
            plot = canvas(name, _height(check.rows), options, panel)
            _data(plot, check.rows, discrete, DATA.line)
        bands(plot, *_steps(check.at, check.simulated - median, discrete))
        plots.append(plot)
    return panels(plots, fit.data.groups)


def qq(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """Each sorted observation against what the fit expects at that rank, among simulations.

    Each group has a panel. Under censoring there is a dot for each exact value, ranked by Kaplan
    and Meier's ECDF. Frequencies have the limit that they have in `predictive_ecdf`.
    """
    plots = []
    for check in predictive_quantiles(fit, rng):
        name, panel = _labels(fit, check)
        expected = expected_quantiles(check)
        plot = canvas(f"expected {name}", f"observed {name}", options, panel)
        plot.line(expected, expected, color=INK, line_dash="dashed")
        dots(plot, expected, check.observed, 0 * expected)
        bands(plot, expected, check.simulated)
        plots.append(plot)
    return panels(plots, fit.data.groups)
