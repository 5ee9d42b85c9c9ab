"""What the lessons need besides statistics: self-checks, folded solutions and versions."""

import html
import io
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.metadata import version

lazy from IPython.display import display

from .checking import check

__all__ = ["check", "solution", "versions"]


@contextmanager
def solution(number: str) -> Iterator[None]:
    """Run a worked solution, fold away what it prints, and then restore the notebook's names.

    The student's functions and variables are thus the student's own, before and after. The output
    is folded in HTML, because JupyterLab reopens a collapsed output whenever its cell is run.
    """
    names = vars(sys.modules["__main__"])  # a notebook's cells run in this module
    before = names.copy()
    try:
        with redirect_stdout(io.StringIO()) as printed:
            yield
    finally:
        names.clear()
        names.update(before)
    text = printed.getvalue().rstrip()
    folded = (
        f"<details><summary>Output of solution {number}</summary>"
        f"<pre>{html.escape(text)}</pre></details>"
    )
    display({"text/plain": text, "text/html": folded}, raw=True)


def software() -> str:
    """The versions of Python and of the packages, for a lesson's last cell and for a report."""
    packages = "aiclab", "numpy", "scipy", "pandas", "bokeh", "iqplot"
    each = ", ".join(f"{name} {version(name)}" for name in packages)
    return f"Python {platform.python_version()}, {each}"


def versions() -> None:
    """Print the versions of Python and of the packages that a lesson ran on."""
    print(software())
