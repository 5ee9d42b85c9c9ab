"""Plots as HTML that needs no network, for a notebook or for a page of its own.

A page holds `library()` once, and after it any number of `embed(plot)`.
"""

import base64
import gzip
import html
import json
from functools import cache
from typing import Any

import bokeh
from bokeh.embed.util import FromCurdoc, OutputDocumentFor
from bokeh.resources import Resources

from .layout import fitted, javascript


def _script(code: str) -> str:
    """A script, as HTML.

    JupyterLab's export to HTML prints a script as text, unless it is told not to sanitize.
    It keeps classes, though, and its style sheet hides an element that has these.
    """
    return f'<div class="lm-Widget lm-mod-hidden"><script>{code}</script></div>'


@cache
def loader() -> str:
    """JavaScript that holds BokehJS, compressed to 0.6 MB, and loads it if the page lacks it."""
    resources = Resources(mode="inline", components=["bokeh", "bokeh-widgets"])
    packed = base64.b64encode(gzip.compress("\n".join(resources.js_raw).encode(), mtime=0)).decode()
    return f'({javascript("load.js")})("{bokeh.__version__}", "{packed}");'


def library() -> str:
    """The loader, as HTML."""
    return _script(loader())


def embed(plot: Any, fallback: str = "This plot needs JavaScript.") -> str:
    """A plot or grid that fits its column, over a button that saves it as an SVG.

    Where scripts may not run, the reader sees the text `fallback` in its place.
    """
    # Bokeh's json_item would keep the plot in its own document, and no grid could then take it.
    with (
        fitted(plot),
        OutputDocumentFor([plot], apply_theme=FromCurdoc, always_new=True) as document,
    ):
        item = {
            "doc": document.to_json(deferred=False),
            "root_id": plot.id,
            "version": bokeh.__version__,
        }
    literal = json.dumps(item).replace("<", "\\u003c")  # so that no label can end the script
    script = _script(f"({javascript('draw.js')})({literal}, ({javascript('fit.js')}));")
    style = "display: block; border: 1px dashed #888888; padding: 8px"
    line = f'<em style="{style}">{html.escape(fallback)}</em>'
    return f'<div class="aiclab-plot">{line}{script}</div>'
