"""Estimates and their intervals, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import pi
from pandas import DataFrame

from ..core.parameters import Parameter
from ..fitting import Fit
from ..inference.profiles import profile
from ..numerics import Array
from .canvas import Options, Style, grid, is_log, named, named_rows, styles
from .results import chosen_names


def estimates(
    fit: Fit | Mapping[Any, Fit],
    names: Iterable[str] | None = None,
    level: float = 0.95,
    **options: Any,
) -> Any:
    """Estimates and profile intervals: a panel for each parameter, with a mark for each group.

    An interval ends in a bar, or in an arrowhead where it runs to infinity or to a bound.

    Parameters
    ----------
    fit : Fit or dict
        One fit, or several by name. Each panel then shows all the fits that have its parameter.
    names : list or dict, optional
        The parameters to draw, without their groups, as in ``["mu", "b"]``. A dict maps them to
        axis labels.
    level : float
    """
    fits = named(fit)
    known = [*map(_panel, one.maximum.model.quantities.values()) for one in fits.values()]
    chosen = chosen_names(names, dict.fromkeys(known))
    marks = [*_marks(one, chosen, level, style) for style, one in zip(styles(fits), fits.values())]
    table, plots = DataFrame(marks), []
    if isinstance(fit, Mapping):
        table["row"] = (table["name"] + ": " + table["row"]).str.removesuffix(": ")
    for panel, label in chosen.items():
        x_label = f"{label}, with {100 * level:g}% interval"
        plots.append(intervals(table[table["panel"] == panel], x_label, options))
    return grid(plots)


def _panel(parameter: Parameter) -> str:
    """Its name, without its group or column."""
    return replace(parameter, where=()).label


def _marks(fit: Fit, chosen: Iterable[str], level: float, style: Style) -> Iterator[dict[str, Any]]:
    """A row of the table for `intervals`, for each of the fit's parameters that was chosen."""
    for label, one in fit.maximum.model.quantities.items():
        if _panel(one) in chosen:
            shared = "all groups" if fit.data.groups else ""
            yield {
                "panel": _panel(one),
                "row": ": ".join(map(str, one.where)) or shared,
                "estimate": fit[label],
                "least": one.low,
                "most": one.high,
                **profile(fit, [label]).interval(level).loc[label],
                **style._asdict(),
            }


def intervals(marks: DataFrame, x_label: str, options: Options) -> Any:
    """For each `row`, a line of a `colour` from `low` to `high`, and the `estimate`'s `marker`.

    An end is open if it reaches the `least` or the `most` that is possible.
    """
    values = marks[["low", "estimate", "high"]].to_numpy(float)
    if is_log(options) and (values < 0).any():
        raise ValueError(
            f"A log axis cannot show {x_label}, which reaches {values.min():g}. "
            "Leave x_axis_type out."
        )
    low, _, high = _on_axis(values, is_log(options)).T
    plot = named_rows(x_label, marks["row"], options)
    place, look = np.arange(len(marks)), {"color": list(marks["colour"]), "line_width": 2}
    plot.segment(low, place, high, place, **look)
    for end, is_open, turn in [
        (low, marks.low <= marks.least, pi / 2),
        (high, marks.high >= marks.most, -pi / 2),
    ]:
        shapes = np.where(is_open, "triangle", "dash").tolist()
        plot.scatter(end, place, marker=shapes, angle=turn, size=10, **look)
    plot.scatter(marks["estimate"], place, marker=list(marks["marker"]), size=8, **look)
    return plot


@np.errstate(divide="ignore")
def _on_axis(values: Array, log: bool) -> Array:
    """The values, with any that lie infinitely far along the axis brought to just past the rest."""
    scaled = np.log(values) if log else values
    finite = scaled[np.isfinite(scaled)].tolist() or [0]
    margin = 0.25 * (np.ptp(finite) or abs(finite[0]) or 1)
    edges = [min(finite) - margin, max(finite) + margin]
    return values.clip(*np.exp(edges) if log else edges)
