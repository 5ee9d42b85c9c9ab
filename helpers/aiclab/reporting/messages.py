"""Show a worksheet's refusals as sentences, in place of a traceback."""

import html
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

_BOX = (
    '<div role="alert" class="aiclab-stop tex2jax_ignore mathjax_ignore" style="padding: 1em; '
    'border-left: 6px solid #c62828; overflow-wrap: anywhere"><b>The worksheet stopped.</b> {}</div>'
    "<script>setTimeout(() => [...document.querySelectorAll('.aiclab-stop')]"
    ".forEach(box => box.scrollIntoView({{block: 'center'}})), 300)</script>"
)
_TYPING = (
    '{}. A name from your file goes in straight quotes, as in columns=["length"], and each setting '
    "ends with a comma."
)


@contextmanager
def plain_refusals(place: str = "") -> Iterator[None]:
    """Say of any refusal which `place` it concerns, and have Jupyter show only its words."""
    try:
        yield
    except (ValueError, TypeError, FileNotFoundError) as error:
        if place:
            raise ValueError(f"{place}: {error}") from None
        error._render_traceback_ = partial(_show, str(error))  # type: ignore[union-attr]
        raise


def explain_typing() -> None:
    """From now on, have a notebook say what to type where it would show Python's own complaint."""
    from IPython import get_ipython

    def explain(shell: Any, kind: Any, error: Exception, *_: Any, **__: Any) -> None:
        error._render_traceback_ = partial(_show, _TYPING.format(error))  # type: ignore[attr-defined]
        shell.showtraceback()

    get_ipython().set_custom_exc((NameError, SyntaxError), explain)


def _show(message: str) -> list[str]:
    """Display a message and scroll to it. Return the line that stands for the traceback."""
    from IPython.display import display

    display({"text/plain": message, "text/html": _BOX.format(html.escape(message))}, raw=True)
    return ["When that is mended, choose Run → Run All Cells again."]
