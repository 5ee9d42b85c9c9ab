"""Get plots into a notebook's outputs.

After a reload, JupyterLab runs saved scripts in no fixed order, and runs none unless every cell has
been run. So a cell that draws never counts on another: it brings its own copy of BokehJS.
"""

from typing import Any

import bokeh.io
from bokeh.io.notebook import install_notebook_hook, show_app
lazy from IPython import get_ipython
lazy from IPython.display import display

from .canvas import grid
from .markup import embed, library

_FALLBACK = (
    "Run this cell again to see its plot, or after a restart choose Run → Run All Cells. "
    "To export it as HTML, untick “Sanitize HTML output”."
)
_cell_with_library: int | None = None  # the execution count of the last cell that drew


def setup() -> None:
    """Send plots to the notebook from now on. They need no network, and survive its reopening."""
    kind: Any = "aiclab"  # Bokeh's annotations list only its own kinds of notebook
    install_notebook_hook(
        kind, load=lambda *options: None, show_doc=_display, show_app=show_app, overwrite=True
    )
    bokeh.io.output_notebook(notebook_type=kind)


def show(*plots: Any, columns: int = 2) -> None:
    """Draw one plot, or several in a grid.

    In a notebook, they shrink to fit its width, and a button below them saves them as an SVG.
    """
    bokeh.io.show(grid(list(plots), columns))


def _display(obj: Any, state: Any, notebook_handle: Any) -> Any:
    global _cell_with_library
    cell = getattr(get_ipython(), "execution_count", None)
    if cell != _cell_with_library:
        display({"text/html": library()}, metadata={"aiclab": "library"}, raw=True)
        _cell_with_library = cell
    display({"text/html": embed(obj, _FALLBACK)}, raw=True)
