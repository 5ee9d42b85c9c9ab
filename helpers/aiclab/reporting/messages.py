"""Show a worksheet's refusals as sentences, in place of a traceback."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# Run All leaves the page at its last cell, so the message brings itself into view. It tries again,
# as on a busy machine JupyterLab's own scrolling may come later.
_BOX = """<div role="alert" class="aiclab-stop tex2jax_ignore mathjax_ignore"
style="padding: 1em; border-left: 6px solid #c62828; overflow-wrap: anywhere">
<b>The worksheet stopped.</b> {}</div>
<script>
setTimeout(() => document.querySelectorAll(".aiclab-stop:not([data-seen])").forEach(box => {{
  box.dataset.seen = true;
  for (const wait of [0, 800, 2000])
    setTimeout(() => box.scrollIntoView({{block: "center"}}), wait);
}}), 300)</script>"""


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
    """From now on, have a notebook say what to type when Python can't read a cell."""
    from IPython import get_ipython

    def explain(shell: Any, kind: Any, error: Any, *_: Any, **__: Any) -> None:
        remedy = (
            'A name from your file goes in straight quotes, as in columns=["length"], and each '
            "setting ends with a comma."
        )
        _replace_traceback(error, f"Python says: {error}. {remedy}")
        error._render_traceback_()  # IPython would not ask this of a SyntaxError
        shell.showtraceback()

    get_ipython().set_custom_exc((NameError, SyntaxError), explain)


def _replace_traceback(error: Any, message: str) -> None:
    """Have IPython display a message for this error, which still stops the cells below."""

    @cache  # IPython asks twice
    def render() -> list[str]:
        from IPython.display import display

        display({"text/plain": message, "text/html": _BOX.format(html.escape(message))}, raw=True)
        return ["When that is mended, choose Run → Run All Cells again."]

    error._render_traceback_ = render
