"""Estimates and their intervals, side by side."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..fitting import Fit
from ..inference.profiles import profile
from .canvas import grid, is_log, named, named_rows, styles
from .results import chosen_names


def estimates(
    fit: Fit | Mapping[Any, Fit],
    names: Iterable[str] | None = None,
    level: float = 0.95,
    **options: Any,
) -> Any:
    """Estimates with their profile intervals: a panel for each parameter, and in it a mark for each group.

    An interval ends in a bar, or in an arrowhead where it is open: where it runs to infinity or to a bound.

    Parameters
    ----------
    fit : Fit or dict
        One fit, or several by name. Each panel then shows all the fits that have its parameter.
    names : list or dict, optional
        The parameters to draw, without their groups, as in ``["mu", "b"]``. A dict maps them to axis labels.
    level : float
    """
    fits = named(fit)
    panel_of = {
        name: {
            label: replace(one, where=()).label
            for label, one in each.maximum.model.quantities.items()
        }
        for name, each in fits.items()
    }
    chosen = chosen_names(
        names, dict.fromkeys(panel for own in panel_of.values() for panel in own.values())
    )
    marks: dict[str, list[dict[str, Any]]] = {panel: [] for panel in chosen}
    for (name, each), style in zip(fits.items(), styles(), strict=False):
        if not (wanted := [label for label, panel in panel_of[name].items() if panel in chosen]):
            continue
        for label, ends in profile(each, wanted).interval(level).iterrows():
            one = each.maximum.model.quantities[label]
            where = one.where or (["all groups"] if each.data.groups else [])
            row = ": ".join(
                map(str, [name, *where] if isinstance(fit, Mapping) or not where else where)
            )
            mark = {"row": row, "estimate": each[label], "low": ends["low"], "high": ends["high"]}
            mark |= {"low_open": ends["low"] <= one.low, "high_open": ends["high"] >= one.high}
            marks[panel_of[name][label]].append(
                mark | {"colour": style.colour, "marker": style.marker}
            )
    first = next(iter(fits.values())).data
    y_label = (
        "model"
        if isinstance(fit, Mapping)
        else "group"
        if first.groups
        else "column"
        if first.columns
        else None
    )
    x_labels = {
        panel: f"{label}, with {100 * level:g}% interval" for panel, label in chosen.items()
    }
    return grid(
        [_panel(pd.DataFrame(marks[panel]), x_labels[panel], y_label, options) for panel in chosen]
    )


def _panel(
    marks: pd.DataFrame, x_label: str, y_label: str | None, options: Mapping[str, Any]
) -> Any:
    place, values = np.arange(len(marks)), marks[["low", "estimate", "high"]].to_numpy(float)
    if is_log(options) and (values < 0).any():
        raise ValueError(
            f"A log axis cannot show {x_label}, which reaches {values.min():g}. Leave x_axis_type out."
        )
    with np.errstate(divide="ignore"):
        scaled = np.log(values) if is_log(options) else values
    finite = scaled[np.isfinite(scaled)] if np.isfinite(scaled).any() else np.zeros(1)
    margin = 0.25 * (np.ptp(finite) or abs(finite[0]) or 1)
    edges = np.array(
        [finite.min() - margin, finite.max() + margin]
    )  # where an endless interval is cut off
    low, _, high = values.clip(*(np.exp(edges) if is_log(options) else edges)).T
    plot, colour = named_rows(x_label, y_label, marks["row"], options), list(marks["colour"])
    plot.xaxis.ticker.desired_num_ticks, plot.ygrid.visible = 4, False
    plot.segment(low, place, high, place, color=colour, line_width=2)
    for end, is_open, turn in [
        (low, marks["low_open"], np.pi / 2),
        (high, marks["high_open"], -np.pi / 2),
    ]:
        shapes = ["triangle" if one else "dash" for one in is_open]
        plot.scatter(end, place, marker=shapes, angle=turn, size=10, color=colour, line_width=2)
    seen = np.isfinite(scaled[:, 1])
    plot.scatter(
        values[seen, 1],
        place[seen],
        marker=list(marks["marker"][seen]),
        size=9,
        color=list(marks["colour"][seen]),
    )
    return plot
