"""The data against their predictor, with fitted curves."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from bokeh.models.ranges import DataRange1d

from ..bands import band
from ..core.rows import Rows
from ..fitting import Fit, check_fit
from ..inference import checks
from ..inference.comparison import check_comparable
from ..numerics import Array
from .canvas import (
    BLUE,
    INK,
    Style,
    bands,
    canvas,
    dots,
    is_log,
    legend,
    mark_zero,
    named,
    overlaid,
    panels,
    place_of_zero,
    styles,
    titled,
)


class Predictor(NamedTuple):
    label: Any
    values: Array


def predictor(fit: Fit) -> Predictor | None:
    """The fit's one numeric x, or its exposure if it has no x."""
    rows = fit.data.rows
    if rows.x is None:
        return None if rows.exposure is None else Predictor("exposure", rows.exposure[0])
    if len(rows.predictors) != 1:
        return None
    label = (
        rows.x.select_dtypes("number").columns[0]
        if isinstance(rows.x, pd.DataFrame)
        else fit.data.x_name
    )
    return Predictor("x" if label is None else label, rows.predictors[0])


def _series(fits: Mapping[Any, Fit], weights: Array) -> dict[str | None, Array]:
    """The rows that share a curve, by label: those alike in every fit's group and text columns."""
    columns: dict[
        bytes, Array
    ] = {}  # by the way they split the rows, so that each split is named once
    for fit in fits.values():
        rows, found = fit.data.rows, []
        if rows.group is not None:
            found.append(
                pd.Categorical.from_codes(
                    rows.group, pd.Index([str(label) for label in fit.data.groups])
                )
            )
        if isinstance(rows.x, pd.DataFrame):
            found += [
                pd.Categorical(column)
                for _, column in rows.x.select_dtypes(exclude="number").items()
            ]
        for column in found:
            columns.setdefault(pd.factorize(column)[0].tobytes(), column)
    seen = np.flatnonzero(weights)
    if not columns:
        return {None: seen}
    check_comparable(fits, paired=True)
    table = pd.DataFrame(dict(enumerate(columns.values()))).iloc[seen]
    return {
        ", ".join(labels): some.index.to_numpy()
        for labels, some in table.groupby(list(table), observed=True)
    }


class _Picture:
    """What the panels share. On a log axis, x = 0 stands apart on the left, beyond a dotted line."""

    def __init__(self, fits: Mapping[Any, Fit], options: Mapping[str, Any]) -> None:
        lead = max(
            fits.values(),
            key=lambda fit: (fit.data.rows.x is not None, fit.data.rows.exposure is not None),
        )
        if (found := predictor(lead)) is None or lead.data.columns:
            raise ValueError(
                "This picture needs a fit to one column with one numeric predictor. Try residuals or predictive_ecdf."
            )
        self.rows, self.options, (self.label, self.x) = lead.data.rows, options, found
        self.per_unit = self.rows.x is not None and self.rows.exposure is not None
        self.y_label = "y" if lead.data.name is None else lead.data.name
        self.series = _series(fits, self.rows.weights[0])
        for name, fit in fits.items():
            self._check(name, fit)
        self.zero = place_of_zero(self.label, self.x, options)
        self.at = np.linspace(self.x.min(), self.x.max(), 120)
        if is_log(options):
            self.at = np.geomspace(self.x[self.x > 0].min(), self.x.max(), 120)
        if self.zero:
            self.at = np.append(0, self.at)

    def _check(self, name: Any, fit: Fit) -> None:
        rows, own = fit.data.rows, predictor(fit)
        if self.rows.x is not None and self.per_unit != (rows.exposure is not None):
            raise ValueError(
                f"Only some fits have an exposure, so {name!r} needs a picture of its own."
            )
        if (rows.x is not None or (own and self.rows.x is None)) and not (
            own and np.array_equal(np.sort(own.values), np.sort(self.x))
        ):
            raise ValueError(
                f"{name!r} has another predictor than the rest, so it needs a picture of its own."
            )

    def figure(self, title: Any = None) -> Any:
        y_label = f"{self.y_label} per unit of exposure" if self.per_unit else self.y_label
        plot = canvas(self.label, y_label, titled(self.options, title))
        mark_zero(plot, self.x, self.zero)
        return plot

    def data(self, plot: Any, points: Array, style: Style | None = None) -> list[Any]:
        """Dots whose area grows with their frequency. A censored row is a hollow triangle that points to its value."""
        rows = self.rows.at(points)
        x, y = (
            np.where(self.x == 0, self.zero, self.x)[points],
            (rows.y / rows.scale if self.per_unit else rows.y)[0],
        )
        side = checks.sides(rows)
        sizes = 4 + 12 * np.sqrt(rows.weights[0] / self.rows.weights.max())
        found = [
            dots(
                plot,
                x[side == 0],
                y[side == 0],
                style,
                sizes[side == 0] if self.rows.weights.max() > 1 else None,
            )
        ]
        for marker, cut in [("triangle", side == 1), ("inverted_triangle", side == -1)]:
            if cut.any():
                colour = style.colour if style else INK
                found.append(
                    plot.scatter(
                        x[cut], y[cut], marker=marker, size=8, color=colour, fill_color=None
                    )
                )
        return found

    def _places(self, fit: Fit, points: Array, every: int = 1) -> tuple[Array, Rows, Array]:
        """Where to draw a series' curve, the rows at which to evaluate the fit, and which of those to take."""
        rows, own = fit.data.rows, predictor(fit)
        if self.per_unit:
            rows = replace(rows, exposure=np.ones((1, rows.points)))
        if own and not fit.maximum.is_pointwise:
            order = points[np.argsort(own.values[points])]
            return own.values[order], rows, order
        at = np.union1d(self.at[:2], self.at[::-every])
        rows = rows.at(np.full(len(at), points[0] if len(self.series) > 1 else 0))
        if isinstance(rows.x, pd.DataFrame) and own:
            rows = replace(rows, x=rows.x.copy())
            rows.x[own.label] = at
        elif rows.x is not None:
            rows = replace(rows, x=at.reshape(rows.x.shape))
        elif rows.exposure is not None and not self.per_unit:
            rows = replace(rows, exposure=at[None])
        return at, rows, np.arange(len(at))

    def _broken(self, x: Array, y: Array) -> tuple[Array, Array]:
        """What belongs to x = 0 on a log axis becomes a short level stretch, with a gap after it."""
        if not self.zero or x[0] > 0:
            return x, y
        reach = (self.at[1] / self.zero) ** 0.3
        start = [self.zero / reach, self.zero * reach, np.nan]
        return np.append(start, x[x > 0]), np.concatenate(
            [y[..., [0, 0, 0]], y[..., x > 0]], axis=-1
        )

    def curve(self, plot: Any, fit: Fit, points: Array, style: Style) -> Any:
        x, rows, taken = self._places(fit, points)
        return plot.line(*self._broken(x, checks.at_rows(fit, rows).predict()[taken]), **style.line)

    def band(self, plot: Any, fit: Fit, points: Array, style: Style, replicate: Any) -> Any:
        x, rows, taken = self._places(fit, points, 4)
        x, ends = self._broken(x, band(fit, rows, replicate, 0.95)[1:, taken])
        x, ends = x[~np.isnan(x)], ends[:, ~np.isnan(x)]
        y = self.rows.y / self.rows.scale
        reach = np.ptp(y) or 1
        name = "open" if abs(ends - y.mean()).max() > 2 * reach else None
        ends = ends.clip(y.min() - 100 * reach, y.max() + 100 * reach)
        return plot.varea(x, *ends, color=style.colour, alpha=0.2, level="underlay", name=name)

    def bands(self, plot: Any, fit: Fit, points: Array, rng: Any) -> list[tuple[str, Any]]:
        x, rows, taken = self._places(fit, points)
        exposures = self.rows.scale[0, points] if self.per_unit else None
        x, simulated = self._broken(x, checks.draws(fit, rows, exposures, rng)[:, taken])
        return bands(plot, x[~np.isnan(x)], simulated[:, ~np.isnan(x)])


def _ranged(plots: list[Any]) -> Any:
    if isinstance(plots[0].y_range, DataRange1d):
        drawn = [one for plot in plots for one in plot.renderers]
        plots[0].y_range.renderers = [one for one in drawn if one.name != "open"]
    return panels(plots)


def curves(
    fits: Fit | Mapping[Any, Fit], *, band: bool = False, replicate: Any = None, **options: Any
) -> Any:
    """The data against their predictor, with each fit's curve. A fit with no predictor is a level line.

    Each group, and each label in a text column of x, has its own curve. They share a figure, unless there are several
    fits or over six of them. With ``x_axis_type="log"``, rows at zero stand apart on the left. Counts with both an x
    and an exposure are drawn per unit of exposure. A censored row is a hollow triangle that points towards its true
    value, and a frequent row is a large dot. A curve that needs all its rows at once is drawn through those rows.

    With `band`, each curve lies in its 95% confidence band, from `Fit.band`, which takes `replicate`.
    """
    check_comparable(fits := named(fits))
    picture = _Picture(fits, options)
    if overlaid(len(picture.series), len(fits)):
        plot, (fit,), items, shaded = picture.figure(), fits.values(), [], []
        for (label, points), style in zip(picture.series.items(), styles(), strict=False):
            items.append(
                (label, *picture.data(plot, points, style), picture.curve(plot, fit, points, style))
            )
            if band:
                shaded.append(picture.band(plot, fit, points, style, replicate))
        legend(plot, items + [("95% confidence band", *shaded)] * band)
        return _ranged([plot])
    plots = []
    for label, points in picture.series.items():
        plots.append(plot := picture.figure(label))
        items, shaded = [("data", *picture.data(plot, points))], []
        for (name, fit), style in zip(fits.items(), styles(), strict=False):
            items.append((name, picture.curve(plot, fit, points, style)))
            if band:
                shaded.append(picture.band(plot, fit, points, style, replicate))
        legend(plot, items + [("95% confidence band", *shaded)] * band)
    return _ranged(plots)


def predictive_band(fit: Fit, rng: Any = 0, **options: Any) -> Any:
    """The data and the curve as in `curves`, in bands that hold 68% and 95% of the values that the fit simulates.

    Each group has a panel. The simulated values are truncated as the data were, but not censored, so a censored row
    agrees with a band that lies beyond it. Bands per unit of exposure are for the mix of exposures in the panel.
    """
    picture, rng, plots = _Picture({"fit": check_fit(fit)}, options), np.random.default_rng(rng), []
    for label, points in picture.series.items():
        plots.append(plot := picture.figure(label))
        items = [
            ("data", *picture.data(plot, points)),
            ("fit", picture.curve(plot, fit, points, Style(BLUE))),
        ]
        legend(plot, [*items, *picture.bands(plot, fit, points, rng)])
    return panels(plots)
