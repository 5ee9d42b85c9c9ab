"""What all the pictures share: the figure, the colours, the legend and the grid."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from bokeh.layouts import gridplot
from bokeh.models.annotations import Legend
from bokeh.models.scales import LogScale
from bokeh.plotting import figure

from ..fitting import Fit, check_fit
from ..inference.checks import middle
from ..numerics import Array

Options = Mapping[str, Any]  # for Bokeh's figure

INK = "#333333"
BLUE, ORANGE = "#0072B2", "#D55E00"
# Okabe and Ito's colours, for colour blindness, less their second blue. With one dash more than
# there are colours, the first six curves share neither, and the first 42 never share both.
_COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#000000"]
# In pixels, because Bokeh's named dashes differ between a line and the rays that end an ECDF.
_DASHES = ["6 6", "solid", "2 4 6 4", "2 4", "12 3", "12 3 2 3 2 3", "3 9"]
_MARKERS = ["circle", "square", "diamond", "plus", "star", "hex"]
_HEIGHT = 280
_LETTERS = 22  # in a line of a tick's name: any more would leave a phone no room for the frame


class Style(NamedTuple):
    """Curves differ by dash, and dots by shape, as well as by colour. The legend gives the name."""

    name: str
    colour: str = INK
    dash: Any = "solid"
    marker: str = "circle"

    @property
    def line(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "line_color": self.colour,
            "line_dash": self.dash,
            "line_width": 2,
        }


DATA = Style("data")


def styles(names: Iterable[Any]) -> list[Style]:
    return list(map(Style, map(str, names), cycle(_COLOURS), cycle(_DASHES), cycle(_MARKERS)))


def plain(text: Any) -> str:
    r"""Bokeh reads $$, \[ and \( as the start of TeX. A zero-width space keeps a label as text."""
    return re.sub(r"\$(?=\$)|\\(?=[\[(])", "\\g<0>\u200b", str(text))


def canvas(x_label: Any, y_label: Any, options: Options, panel: Any = None) -> Any:
    """An empty figure. The label of a group's or column's `panel` goes after any title."""
    settings = {
        "x_axis_label": x_label,
        "y_axis_label": y_label,
        "frame_width": 460,
        "frame_height": _HEIGHT,
        "tools": "pan,box_zoom,reset,save",
        **options,
    }
    if panel is not None:
        settings["title"] = f"{options.get('title') or ''}: {panel}".removeprefix(": ")
    for name in ("title", "x_axis_label", "y_axis_label"):
        if settings.get(name) is not None:
            settings[name] = plain(settings[name])
    plot = figure(**settings)
    plot.toolbar.logo = None
    plot.axis.axis_label_text_font_style = "normal"
    return plot


def value_label(name: Any, is_fraction: bool, is_rate: bool = False) -> str:
    """What to call y on an axis, if it was divided by the trials, or else by an exposure."""
    name = "value" if name is None else name
    if is_fraction:
        return f"{name} / trials"
    return f"{name} per unit of exposure" if is_rate else name


def name_ticks(axis: Any, names: Iterable[Any]) -> int:
    """Put names at 0, 1, 2 and so on, each wrapped. Return the most lines that any takes."""
    wrapped = [textwrap.wrap(plain(name), _LETTERS) for name in names]
    axis.ticker = [*range(len(wrapped))]
    axis.major_label_overrides = dict(enumerate(map("\n".join, wrapped)))
    return max(map(len, wrapped))


def named_rows(x_label: str, names: Any, options: Options) -> Any:
    """A figure with a row for each name, at y = 0, 1, 2 and so on from the top."""
    rows = len(names)
    plot = canvas(x_label, None, {"y_range": (rows - 0.3, -0.7), **options})
    lines = name_ticks(plot.yaxis, names)
    plot.frame_height = options.get("frame_height", rows * (14 * lines + 12) + 30)
    return plot


def is_log(options: Options) -> bool:
    return options.get("x_axis_type") == "log"


def zero_apart(plot: Any, x: Array) -> float:
    """Where to draw x = 0. A log axis has no such place, so one is ruled off on the left."""
    if not isinstance(plot.x_scale, LogScale) or x.min() > 0:
        return 0.0
    if x.min() < 0 or x.max() == 0:
        raise ValueError(
            f"A log axis cannot show {plot.xaxis.axis_label} = {x.min():g}. Leave x_axis_type out."
        )
    low = x[x > 0].min()
    first, last = np.log10([low, x.max()])
    zero = low / max(2, 10 ** ((last - first) / 5))
    decades = 10 ** np.arange(np.floor(first), last + 1, 1 + (last - first) // 7)
    ticks = np.outer(decades, [1] if last - first > 1.7 else [1, 2, 5])
    plot.xaxis.ticker = plot.xgrid.ticker = [zero, *ticks[ticks > 0.9 * low]]
    plot.xaxis.major_label_overrides = {zero: "0"}
    plot.vspan([np.sqrt(zero * low)], color=INK, line_dash="dotted")
    return zero


def bands(plot: Any, x: Array, simulated: Array) -> None:
    """Shade the middle 95% and 68% of the simulated values at each x."""
    for level, colour in [(95, "#CFE3F1"), (68, "#9CC5E0")]:
        ends = middle(simulated, level)
        plot.varea(x, *ends, color=colour, level="underlay", name=f"{level}% of simulations")


def dots(plot: Any, x: Array, y: Array, side: Array, style: Style = DATA, size: Any = None) -> None:
    """Dots, bolder if they are few. A censored row is a triangle that points to its `side`."""
    usual, alpha = (7, 0.7) if len(x) < 100 else (4, 0.35)
    exact, cut = side == 0, side != 0
    size = usual if size is None else size[exact]
    plot.scatter(
        x[exact],
        y[exact],
        size=size,
        marker=style.marker,
        color=style.colour,
        alpha=alpha,
        line_color=None,
        name=style.name,
    )
    if cut.any():
        shapes = np.where(side[cut] > 0, "triangle", "inverted_triangle").tolist()
        plot.scatter(
            x[cut],
            y[cut],
            size=7,
            marker=shapes,
            color=style.colour,
            fill_color=None,
            name="censored",
        )


def with_legend(plot: Any) -> Any:
    """List whatever was drawn with a name.

    The legend stands below the frame, where it hides nothing. fit.js gives it the columns that fit.
    """
    items: dict[str, list[Any]] = {}
    for drawn in sorted(plot.renderers, key=lambda drawn: drawn.level):  # so bars and bands go last
        if drawn.name:
            items.setdefault(plain(drawn.name), []).append(drawn)
    box = Legend(  # type: ignore[call-arg]  # Bokeh's stubs lack `items`
        items=list(items.items()),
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
    if list(items) != [DATA.name]:
        plot.add_layout(box, "below")
    return plot


def grid(plots: list[Any], columns: int = 2) -> Any:
    if len(plots) == 1:
        return plots[0]
    width, height = (320, 230) if columns < 3 else (195, 170)
    for plot in plots:
        if isinstance(plot, figure) and columns > 1:
            plot.frame_width = width
            if plot.frame_height == _HEIGHT:
                plot.frame_height = height
    return gridplot(plots, ncols=columns, toolbar_location="right")


def panels(plots: list[Any], are_groups: Any = True) -> Any:
    """A grid with one legend for groups, which share their axes, or with one for each column."""
    if not are_groups:
        return grid([*map(with_legend, plots)])
    for plot in plots:
        plot.x_range, plot.y_range = plots[0].x_range, plots[0].y_range
    with_legend(plots[-1])
    return grid(plots, 2 if len(plots) in (2, 4) else 3)


def by_group(
    groups: Mapping[Any, Any],
    fits: Mapping[Any, Fit],
    new_figure: Callable[[Any], Any],
    draw_data: Callable[[Any, Any, Style], None],
    draw_fit: Callable[[Any, Any, Style, Fit], None],
) -> list[Any]:
    """One figure in which styles tell groups apart, or a panel for each, where they tell the fits.

    It takes panels if there are several fits, or a fit and more groups than colours. `groups` maps
    each label to what the drawing functions need to know of that group.
    """
    if len(groups) > 1 and (not fits or (len(fits) == 1 and len(groups) <= len(_COLOURS))):
        plot = new_figure(None)
        for group, style in zip(groups.values(), styles(groups)):
            draw_data(plot, group, style)
            for fit in fits.values():
                draw_fit(plot, group, style, fit)
        return [plot]
    plots = list(map(new_figure, groups))
    for group, plot in zip(groups.values(), plots):
        draw_data(plot, group, DATA)
        for style, fit in zip(styles(fits), fits.values()):
            draw_fit(plot, group, style, fit)
    return plots


def named(fits: Fit | Mapping[Any, Fit] | None) -> dict[Any, Fit]:
    if isinstance(fits, list | tuple):
        raise TypeError("Pass several fits by name, as in {'single': one, 'mixture': two}.")
    if fits is None or isinstance(fits, Mapping):
        return {name: check_fit(fit) for name, fit in (fits or {}).items()}
    return {"fit": check_fit(fits)}
