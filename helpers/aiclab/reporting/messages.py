"""Show a worksheet's refusals as sentences, in place of a traceback."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from IPython import get_ipython
lazy from IPython.display import display

# Run All scrolls to the last cell, and not until that is drawn. So a message brings itself into
# view whenever the notebook's size changes, until the user acts. Only the first may: an error
# cancels just the cells that have reached the kernel, so those that a slow page sends later still
# run, and fail in turn. A notebook that is merely reopened has its top cell active, and stays put.
# The pause is for the windowing mode "full", in which JupyterLab too scrolls at a change of size.
_BOX = """<div role="alert" class="aiclab-stop tex2jax_ignore mathjax_ignore"
style="padding: 1em; border-left: 6px solid #c62828; overflow-wrap: anywhere">
<b>The worksheet stopped.</b> {}</div>
<script>{{
  const box = document.currentScript.previousElementSibling;
  let isLeftAlone = true;
  for (const act of ["wheel", "pointerdown", "keydown"])
    addEventListener(act, () => isLeftAlone = false, {{capture: true, once: true}});
  const show = () => {{
    const isFirst = !box.closest(".jp-Cell:has(.aiclab-stop) ~ .jp-Cell");
    const wasRun = box.closest(".jp-Cell.jp-mod-active, .jp-Cell:has(~ .jp-mod-active)");
    if (isLeftAlone && isFirst && wasRun) box.scrollIntoView({{block: "center"}});
  }};
  const cells = box.closest(".jp-Cell")?.parentNode ?? box;
  new ResizeObserver(() => setTimeout(show, 300)).observe(cells);
}}</script>"""


@contextmanager
def plain_refusals(place: str = "") -> Iterator[None]:
    """Say of any refusal which `place` it concerns; or with none, have Jupyter show it plainly."""
    try:
        yield
    except (ValueError, TypeError, FileNotFoundError) as error:
        if place:
            raise ValueError(f"{place}: {error}") from None
        _replace_traceback(error, str(error))
        raise


def explain_typing() -> None:
    """From now on, have a notebook say what to type when Python can't read a cell.

    The last run's settings and report are forgotten, lest a cell that runs after a slip use them.
    """

    def explain(shell: Any, kind: Any, error: Any, *_: Any, **__: Any) -> None:
        _replace_traceback(
            error,
            f"Python says: {error}. A name from your file goes in straight quotes, as in "
            'columns=["length"], and each setting ends with a comma. If a cell above has stopped '
            "too, mend only that one.",
        )
        error._render_traceback_()  # IPython would not ask this of a SyntaxError
        shell.showtraceback()

    get_ipython().run_line_magic("reset_selective", "-f ^(settings|report)$")
    get_ipython().set_custom_exc((NameError, SyntaxError), explain)


def _replace_traceback(error: Any, message: str) -> None:
    """Have IPython display a message for this error, which still stops the cells below."""

    @cache  # IPython asks twice
    def render() -> list[str]:
        display({"text/plain": message, "text/html": _BOX.format(html.escape(message))}, raw=True)
        return ["When that is mended, choose Run → Run All Cells again."]

    error._render_traceback_ = render
