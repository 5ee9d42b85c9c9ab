"""The data against their predictor, with fitted curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from bokeh.models.ranges import DataRange1d
from numpy.random import default_rng

from ..bands import band as confidence_band
from ..core.rows import Rows
from ..fitting import Fit, check_fit
from ..inference.checks import arguments, at_rows, draws, has_trials, rates, sides
from ..inference.comparison import check_comparable
from ..numerics import Array
from .canvas import (
    BLUE,
    DATA,
    Options,
    Style,
    bands,
    by_group,
    canvas,
    dots,
    is_log,
    named,
    panels,
    value_label,
    zero_apart,
)


def _numeric_column(x: pd.DataFrame) -> Any:
    return x.select_dtypes(["number", "bool"]).columns[0]


def predictor(fit: Fit) -> tuple[Any, Array] | None:
    """The name and the values of the fit's one numeric x, or of its exposure if it has no x."""
    rows, name = fit.data.rows, fit.data.x_name
    if rows.x is None and rows.exposure is not None and not has_trials(fit):
        return "exposure", rows.exposure[0]
    if len(rows.predictors) != 1:
        return None
    if isinstance(rows.x, pd.DataFrame):
        name = _numeric_column(rows.x)
    return "x" if name is None else name, rows.predictors[0]


def _series(fits: Mapping[Any, Fit], weights: Array) -> dict[str | None, Array]:
    """The rows that share a curve, by label: those alike in every fit's group and text columns."""
    columns = []
    for fit in fits.values():
        rows = fit.data.rows
        if fit.data.groups:
            columns.append(arguments(fit)["group"])
        if isinstance(rows.x, pd.DataFrame):
            columns.extend(rows.x.select_dtypes(exclude="number").to_numpy().T)
    seen = np.flatnonzero(weights)
    if not columns:
        return {None: seen}
    check_comparable(fits, paired=True)
    splits = {pd.factorize(column)[0].tobytes(): column for column in columns}  # each just once
    groups = pd.Series(seen).groupby([column[seen] for column in splits.values()])
    return {", ".join(map(str, labels)): points.to_numpy() for labels, points in groups}


class _Picture:
    """What the panels share. A `figure` comes first, and then the rows of a series go on it.

    Attributes
    ----------
    fit, rows
        The fit that sets the axes, and its rows.
    x, y : array
        The data, with y `per_unit` of exposure or per trial if there is an x too.
    zero : float
        Where x = 0 is drawn.
    """

    def __init__(self, fits: Mapping[Any, Fit], options: Options) -> None:
        fit = max(fits.values(), key=lambda fit: (_has_x(fit), not fit.data.rows.alike))
        found, rows = predictor(fit), fit.data.rows
        if found is None or fit.data.columns:
            raise ValueError(
                "This picture needs a fit to one column with one numeric predictor. "
                "Try residuals or predictive_ecdf."
            )
        self.fit, self.rows, self.options = fit, rows, options
        self.label, self.x = found
        self.per_unit = _has_x(fit) and rows.exposure is not None
        self.y = (rows.y / rows.scale if self.per_unit else rows.y)[0]
        self.series = _series(fits, rows.weights[0])
        for name, other in fits.items():
            self._check(name, other)

    def _check(self, name: Any, fit: Fit) -> None:
        """Refuse a fit that cannot go on these axes."""
        rows = fit.data.rows
        if _has_x(self.fit) and self.per_unit == (rows.exposure is None):
            raise ValueError(
                f"Only some fits have an exposure or trials, so {name!r} needs its own picture."
            )
        if _has_x(fit) == _has_x(self.fit) and not rows.alike:
            _, x = predictor(fit) or (None, [])
            if not np.array_equal(np.sort(x), np.sort(self.x)):
                raise ValueError(
                    f"{name!r} has another predictor than the rest, so it needs its own picture."
                )

    def figure(self, panel: Any) -> Any:
        y_label = value_label(self.fit.data.name, has_trials(self.fit), self.per_unit)
        plot = canvas(self.label, y_label, self.options, panel)
        self.zero = zero_apart(plot, self.x)
        return plot

    def _drawn(self, x: Array) -> Array:
        return np.where(x == 0, self.zero, x)

    def data(self, plot: Any, points: Array, style: Style) -> None:
        """Dots whose area grows with their frequency, with any error bars."""
        rows, x, y = self.rows.at(points), self._drawn(self.x[points]), self.y[points]
        most = self.rows.weights.max()
        size = 4 + 12 * np.sqrt(rows.weights[0] / most) if most > 1 else None
        dots(plot, x, y, sides(rows), style, size)
        if rows.error is not None:
            low, high = y - rows.error[0], y + rows.error[0]
            plot.segment(x, low, x, high, color=style.colour, level="guide", name="± error")

    def _places(self, fit: Fit, points: Array, count: int = 120) -> tuple[Array, Rows, Any]:
        """Where to draw a curve, the rows at which to evaluate the fit, and which to take.

        The places are `count` even ones, and a few more where the data are crowded.
        """
        rows, x = fit.data.rows, self.x
        if self.per_unit:
            rows = replace(rows, exposure=None)
        if not fit.maximum.is_pointwise:
            x = rows.predictors[0]
            order = points[x[points].argsort()]
            return self._drawn(x[order]), rows, order
        even = np.linspace(x.min(), x.max(), count)
        if is_log(self.options):
            even = np.geomspace(x[x > 0].min(), x.max(), count)
        at = np.union1d(even, np.quantile(x, np.linspace(0, 1, 9), method="lower"))
        rows = rows.at([points[0] if len(self.series) > 1 else 0] * len(at))
        if isinstance(rows.x, pd.DataFrame):
            rows.x[_numeric_column(rows.x)] = at  # in a copy, which `Rows.at` made
        elif rows.x is not None:
            rows = replace(rows, x=at.reshape(rows.x.shape))
        elif rows.exposure is not None:
            rows = replace(rows, exposure=at[None])
        return self._drawn(at), rows, slice(None)

    def curve(self, plot: Any, points: Array, style: Style, fit: Fit) -> None:
        x, rows, taken = self._places(fit, points)
        plot.line(x, at_rows(fit, rows).predict()[taken], **style.line)

    def band(self, plot: Any, points: Array, style: Style, fit: Fit, replicate: Any) -> None:
        """The confidence band, tagged as "open" if it runs far beyond the data."""
        x, rows, taken = self._places(fit, points, 25)  # each place takes a profile
        ends = confidence_band(fit, rows, replicate, 0.95)[1:, taken]
        middle, reach = self.y.mean(), np.ptp(self.y) or 1
        floor = 1e-30 if self.options.get("y_axis_type") == "log" else middle - 100 * reach
        is_open = ends.min() < floor or abs(ends - middle).max() > 2 * reach
        ends = ends.clip(floor, middle + 100 * reach)
        plot.varea(
            x,
            *ends,
            color=style.colour,
            alpha=0.2,
            level="underlay",
            name="95% confidence band",
            tags=["open"] if is_open else [],
        )

    def scatter(self, plot: Any, points: Array, rng: np.random.Generator) -> None:
        """The bands of simulated values."""
        fit, own = self.fit, self.rows.at(points)
        x, rows, taken = self._places(fit, points)
        sets = int(np.clip(4e6 // rows.points, 200, 4000))
        if own.error is not None and fit.maximum.is_pointwise:
            errors = pd.Series(own.error[0]).groupby(self._drawn(self.x[points])).mean()
            rows = replace(rows, error=np.interp([x], errors.index, errors))
        if self.per_unit:
            simulated = rates(fit, rows, own.scale, sets, rng)
        else:
            simulated = draws(fit, rows, sets, rng)
        bands(plot, x, simulated[:, taken])


def _has_x(fit: Fit) -> bool:
    return fit.data.rows.x is not None


def curves(
    fits: Fit | Mapping[Any, Fit], *, band: bool = False, replicate: Any = None, **options: Any
) -> Any:
    """The data against their predictor, with each fit's curve, which is level if it has no x.

    Each group, and each label in a text column of x, has its own curve. They share a figure, unless
    there are several fits or over six of them. With ``x_axis_type="log"``, rows at zero stand apart
    on the left. A curve that needs all its rows at once is drawn through those rows.

    Successes are drawn as fractions, and counts with both an x and an exposure per unit of
    exposure. Known errors are bars. A censored row is a hollow triangle that points towards its
    true value, and a frequent row is a large dot.

    Parameters
    ----------
    fits : Fit or dict
        One fit, or several by name.
    band : bool
        Shade the 95% confidence band of each fit that has an x, as in `Fit.band`. It is the
        uncertainty of the curve, while `predictive_band` shows the scatter of new rows. Where the
        data say nothing, it runs off the plot.
    replicate : list, array or Series, optional
        Each fitted row's preparation. The band is then the t interval of their own curves.
    """
    fits = named(fits)
    check_comparable(fits)
    picture = _Picture(fits, options)

    def draw_fit(plot: Any, points: Array, style: Style, fit: Fit) -> None:
        picture.curve(plot, points, style, fit)
        if band and _has_x(fit):
            picture.band(plot, points, style, fit, replicate)

    plots = by_group(picture.series, fits, picture.figure, picture.data, draw_fit)
    if band and isinstance(plots[0].y_range, DataRange1d):  # an open band must not stretch the axis
        drawn = [*plot.renderers for plot in plots]
        plots[0].y_range.renderers = [one for one in drawn if "open" not in one.glyph.tags]
    return panels(plots)


def predictive_band(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """The data and the curve as in `curves`, in bands that hold 68% and 95% of simulated values.

    Each group has a panel. The simulated values are truncated and rounded as the data were, but not
    censored, so a censored row agrees with a band that lies beyond it. Bands of fractions, or per
    unit of exposure, are for the mix of trials or exposures in the panel. Known errors are averaged
    at each x, and interpolated between.
    """
    picture, rng = _Picture({"fit": check_fit(fit)}, options), default_rng(rng)
    plots = list(map(picture.figure, picture.series))
    for plot, points in zip(plots, picture.series.values()):
        picture.data(plot, points, DATA)
        picture.curve(plot, points, Style("fit", BLUE), fit)
        picture.scatter(plot, points, rng)
    return panels(plots)
