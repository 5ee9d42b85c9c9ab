"""Make a plot or a grid fit the column of text that it stands in, however narrow."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bokeh.models.axes import ContinuousAxis
from bokeh.models.formatters import BasicTickFormatter, CustomJSTickFormatter, LogTickFormatter
from bokeh.models.labeling import NoOverlap
from bokeh.models.layouts import GridBox, LayoutDOM, Row
from bokeh.models.plots import GridPlot, Plot

_AXES = 130  # pixels allowed beside a frame, for its labels and toolbar
_NARROWEST = 220  # pixels: panels in a row shrink to this, and then go one below another


def javascript(name: str) -> str:
    """The text of one of this folder's scripts."""
    return Path(__file__).with_name(name).read_text("utf-8")


@contextmanager
def fitted(plot: Any) -> Iterator[None]:
    """In this block, widths are upper limits, and a swipe scrolls until a tool is chosen."""
    with ExitStack() as undo:

        def change(part: Any, **properties: Any) -> None:
            """Set properties of a Bokeh model, for the time being."""
            undo.callback(part.update, **{name: getattr(part, name) for name in properties})
            part.update(**properties)

        for part in plot.references():
            if isinstance(part, Plot | GridPlot) and part.toolbar.active_drag == "auto":
                change(part.toolbar, active_drag=None)
            if isinstance(part, ContinuousAxis):
                if not part.major_label_overrides:  # a narrow axis numbers fewer of its ticks
                    change(part, major_label_policy=NoOverlap())
                if _is_default(part.formatter):
                    change(part, formatter=CustomJSTickFormatter(code=javascript("ticks.js")))
        _stretch(plot, change)
        yield


def _is_default(formatter: Any) -> bool:
    """Is this one of Bokeh's formats for numbers, which write 1.000e+6, with nothing set?"""
    is_for_numbers = isinstance(formatter, BasicTickFormatter | LogTickFormatter)
    return is_for_numbers and not formatter.properties_with_values(include_defaults=False)


def _stretch(part: Any, change: Callable) -> int:
    """Let a part, and all within it, shrink with its column. Return the width it would like."""
    if not isinstance(part, LayoutDOM) or part.sizing_mode not in (None, "fixed"):
        return 0  # it has no width, or sees to its own
    children = getattr(part, "children", [])
    if isinstance(part, GridPlot | GridBox) and children:
        width = _stretch_grid(part, change)
    elif isinstance(part, Row) and children:
        width = _wrap(part, len(children), change)
    elif children:
        width = max(_stretch(child, change) for child in children)
    elif isinstance(part, Plot) and part.frame_width:
        width = part.frame_width + _AXES
        change(part, frame_width=None)
    else:
        width = part.width or 0
    if width:
        change(part, sizing_mode="stretch_width", width=None, max_width=width)
    return width


def _stretch_grid(grid: Any, change: Callable) -> int:
    cells = sorted(grid.children, key=lambda cell: cell[1:3])
    panels, places = [cell[0] for cell in cells], [cell[1:] for cell in cells]
    columns = 1 + max(place[1] for place in places)
    # With gaps or spans, a panel's place has meaning.
    if places != [divmod(i, columns) for i in range(len(places))]:
        return columns * max(_stretch(panel, change) for panel in panels)
    row = Row(children=panels, sizing_mode="stretch_width")
    change(grid, children=[(row, 0, 0)])
    return _wrap(row, columns, change)


def _wrap(row: Any, columns: int, change: Callable) -> int:
    """Lay a row's panels out in `columns` columns, or in fewer where they would be too narrow."""
    widest = max(_stretch(panel, change) for panel in row.children)
    least = f"min(100%, max({_NARROWEST}px, 100% / {columns + 1} + 1px))"
    template = f"repeat(auto-fill, minmax({least}, 1fr))"
    change(row, styles={"display": "grid", "grid-template-columns": template})
    return columns * widest
