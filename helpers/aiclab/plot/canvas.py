"""What all the pictures share: the figure, the colours and the grid."""

import itertools
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from bokeh.layouts import gridplot
from bokeh.models.annotations import Legend
from bokeh.plotting import figure

from ..fitting import Fit, check_fit
from ..inference import checks
from ..numerics import Array

INK = "#333333"
BLUE, ORANGE = "#0072B2", "#D55E00"
# Okabe and Ito's colours, for colour blindness, less their second blue. With one dash more than
# there are colours, the first six curves share neither, and the first 42 never share both.
_COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#000000"]
# In pixels, because Bokeh's named dashes differ between a line and the rays that end an ECDF.
_DASHES = ["6 6", "solid", "2 4 6 4", "2 4", "12 3", "12 3 2 3 2 3", "3 9"]
_MARKERS = ["circle", "square", "diamond", "plus", "star", "hex"]
_WIDTH, _HEIGHT = 460, 280
_LETTERS = 22  # in a line of a tick's name: any more would leave a phone no room for the frame


def grid(plots: list[Any], columns: int = 2) -> Any:
    if len(plots) == 1:
        return plots[0]
    for plot in plots:
        if isinstance(plot, figure) and columns > 1:
            plot.frame_width = 320 if columns < 3 else 195
            if plot.frame_height == _HEIGHT:
                plot.frame_height = 230 if columns < 3 else 170
    return gridplot(plots, ncols=columns, toolbar_location="right")


def plain(text: Any) -> str:
    """Bokeh reads $$, \\[ and \\( as the start of TeX. A zero-width space keeps a user's label as text."""
    return re.sub(r"\$(?=\$)|\\(?=[\[(])", lambda found: found[0] + "\u200b", str(text))


def canvas(x_label: Any, y_label: Any, options: Mapping[str, Any]) -> Any:
    settings = {
        "x_axis_label": x_label,
        "y_axis_label": y_label,
        "frame_width": _WIDTH,
        "frame_height": _HEIGHT,
    }
    settings |= {"tools": "pan,box_zoom,reset,save", **options}
    for name in ("title", "x_axis_label", "y_axis_label"):
        if settings.get(name) is not None:
            settings[name] = plain(settings[name])
    plot = figure(**settings)
    plot.toolbar.logo = None
    plot.axis.axis_label_text_font_style = "normal"
    return plot


def name_ticks(axis: Any, names: Iterable[Any]) -> int:
    """Put names at 0, 1, 2 and so on, each wrapped. Return the most lines that any takes."""
    wrapped = [textwrap.wrap(plain(name), _LETTERS) for name in names]
    axis.ticker = list(range(len(wrapped)))
    axis.major_label_overrides = dict(enumerate(map("\n".join, wrapped)))
    return max(map(len, wrapped))


def named_rows(x_label: str, y_label: Any, names: Any, options: Mapping[str, Any]) -> Any:
    """A figure with a row for each name, at y = 0, 1, 2 and so on from the top."""
    rows = len(names)
    plot = canvas(x_label, y_label, {"y_range": (rows - 0.3, -0.7), **options})
    lines = name_ticks(plot.yaxis, names)
    plot.frame_height = options.get("frame_height", rows * (14 * lines + 12) + 30)
    return plot


def titled(options: Mapping[str, Any], label: Any) -> dict[str, Any]:
    """The options for one group's or column's panel, which has its label after any title."""
    parts = [str(part) for part in (options.get("title"), label) if part is not None]
    return {**options, "title": ": ".join(parts)} if parts else dict(options)


def is_log(options: Mapping[str, Any]) -> bool:
    return options.get("x_axis_type") == "log"


def place_of_zero(label: Any, x: Array, options: Mapping[str, Any]) -> float:
    """Where to draw x = 0. A log axis has no such place, so there it stands apart on the left."""
    if not is_log(options) or x.min() > 0:
        return 0.0
    if x.min() < 0 or x.max() == 0:
        raise ValueError(f"A log axis cannot show {label} = {x.min():g}. Leave x_axis_type out.")
    low = x[x > 0].min()
    return low / max(2, (x.max() / low) ** 0.2)


def mark_zero(plot: Any, x: Array, zero: float) -> None:
    """Label that place, if it is not zero itself, and rule it off from the rest of the axis."""
    if zero:
        low, high = x[x > 0].min(), x.max()
        decades = np.arange(
            np.floor(np.log10(low)), np.log10(high) + 1, 1 + np.log10(high / low) // 7
        )
        ticks = np.outer(10**decades, [1] if high > 50 * low else [1, 2, 5]).ravel()
        ticks = ticks[ticks > 0.9 * low].tolist()
        plot.xaxis.ticker = plot.xgrid.ticker = [zero, *ticks]
        plot.xaxis.major_label_overrides = {zero: "0"}
        plot.vspan([np.sqrt(zero * low)], line_color=INK, line_dash="dotted")


def overlaid(groups: int, fits: int) -> bool:
    """Whether groups can share a figure. With several fits, or a fit and too few colours, each needs a panel."""
    return groups > 1 and (fits == 0 or (fits == 1 and groups <= len(_COLOURS)))


def panels(plots: list[Any]) -> Any:
    """A grid of groups on the same axes, with one legend."""
    for plot in plots[1:]:
        plot.x_range, plot.y_range = plots[0].x_range, plots[0].y_range
    for plot in plots[:-1]:
        plot.below = [part for part in plot.below if not isinstance(part, Legend)]
    return grid(plots, 2 if len(plots) in (2, 4) else 3)


def legend(plot: Any, items: list[tuple[Any, ...]]) -> None:
    """Each item is a label and its renderers.

    The legend stands below the frame, where it hides nothing. fit.js gives it the columns that fit.
    """
    box = Legend(
        items=[(plain(label), renderers) for label, *renderers in items],
        ncols=2,
        location="left",
        click_policy="hide",
        border_line_color=None,
        label_text_font_size="11px",
        label_height=12,
        glyph_height=12,
        glyph_width=30,
        spacing=8,
        margin=4,
    )
    plot.add_layout(box, "below")


class Style(NamedTuple):
    """Curves differ by dash, and dots by shape, as well as by colour."""

    colour: str
    dash: Any = "solid"
    marker: str = "circle"

    @property
    def line(self) -> dict[str, Any]:
        return {"line_color": self.colour, "line_dash": self.dash, "line_width": 2}


def styles() -> Iterator[Style]:
    return map(
        Style, itertools.cycle(_COLOURS), itertools.cycle(_DASHES), itertools.cycle(_MARKERS)
    )


def bands(plot: Any, x: Array, simulated: Array) -> list[tuple[str, Any]]:
    """Shade the middle 95% and 68% of the simulated values at each x."""
    found = []
    for level, colour in [(95, "#CFE3F1"), (68, "#9CC5E0")]:
        low, high = checks.middle(simulated, level)
        found.append(
            (
                f"{level}% of simulations",
                plot.varea(x, low, high, fill_color=colour, level="underlay"),
            )
        )
    return found


def dots(plot: Any, x: Array, y: Array, style: Style | None = None, size: Any = None) -> Any:
    """Dots that are larger and darker when they are few."""
    few, style = len(x) < 100, style or Style(INK)
    size = (7 if few else 4 if len(x) < 5000 else 2) if size is None else size
    alpha = 0.7 if few else 0.35
    return plot.scatter(
        x, y, size=size, marker=style.marker, color=style.colour, alpha=alpha, line_color=None
    )


def named(fits: Fit | Mapping[Any, Fit] | None) -> dict[Any, Fit]:
    if isinstance(fits, list | tuple):
        raise TypeError("Pass several fits by name, as in {'single': one, 'mixture': two}.")
    if fits is None or isinstance(fits, Mapping):
        return {name: check_fit(fit) for name, fit in (fits or {}).items()}
    return {"fit": check_fit(fits)}
