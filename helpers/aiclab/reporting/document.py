"""A report, shown in a notebook or saved as a workbook and a page."""

import html
import platform
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..columns import whole_number
from ..files import save_table
from ..fitting import Fit
from ..inference.runs import MAX_REPLICATES
from . import wording
from .analysis import Analysis, analyse
from .methods import methods
from .numerals import printed

_HEADINGS = {
    "answer": "The estimates and their ratios or differences, with 95% intervals",
    "ranking": "The models, best first",
    "estimates": "The reported model's parameters, with 95% intervals",
    "differences": "Which parameters differ between conditions, best account first",
    "ratios": "Ratios and differences between conditions, with 95% intervals",
    "replicates": "Each replicate's own estimates",
    "checks": "Checks",
}
_NO_SCRIPTS = (
    "To see this plot in JupyterLab, click Trust HTML at the top of this tab. "
    "Or open the file in a browser."
)
_NO_DOWNLOADS = (
    "To save an SVG from this page, open it in a browser: "
    "inside JupyterLab its buttons are blocked."
)
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><style>
body {font: 15px/1.5 sans-serif; color: #222; background: white}
body {max-width: 60em; margin: auto; padding: 1em}
table {border-collapse: collapse; font-size: 90%}
th, td {padding: 3px 10px; border-bottom: 1px solid #ccc}
</style>"""


class _Block(NamedTuple):
    """A heading, paragraph or table, as plain text and as HTML."""

    text: str
    markup: str


def _block(text: str, markup: str) -> _Block:
    """These classes keep MathJax off a user's dollar signs."""
    style = "overflow-x: auto; overflow-wrap: break-word"
    return _Block(
        text, f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{markup}</div>'
    )


def _text(text: str, tag: str = "p") -> _Block:
    return _block(textwrap.fill(text, 110), f"<{tag}>{html.escape(text)}</{tag}>")


def _table(table: pd.DataFrame) -> _Block:
    """Only the notes wrap, so that no number is broken at its exponent."""
    text = printed(table)
    styles = [
        "text-align: left; " + ("min-width: 15em" if name == "note" else "white-space: nowrap")
        for name in text
    ]

    def row(cells: Any, tag: str) -> str:
        pairs = zip(cells, styles, strict=True)
        return "".join(
            f'<{tag} style="{style}">{html.escape(str(cell))}</{tag}>' for cell, style in pairs
        )

    body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in text.to_numpy())
    markup = (
        f"<table><thead><tr>{row(text.columns, 'th')}</tr></thead><tbody>{body}</tbody></table>"
    )
    return _block(text.to_string(index=False), markup)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The result of `report` or `worksheet`. It is saved under the name of its own data.

    Attributes
    ----------
    source : str
        The name of the file that was analysed, if there was one.
    analyses : tuple
        One for each column. Its `fits` are by name, best first.
    """

    source: str
    analyses: tuple[Analysis, ...]

    @property
    def methods(self) -> str:
        """A paragraph for each column, which says what was done and can be pasted into a paper."""
        return "\n\n".join(map(methods, self.analyses))

    @property
    def results(self) -> str:
        """The paragraphs with which each column's report opens."""
        return "\n\n".join(text for found in self.analyses for text in wording.verdict(found))

    @property
    def cautions(self) -> str:
        """What was left out or is in doubt, and what to do about it."""
        return "\n\n".join(text for found in self.analyses for text in wording.cautions(found))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The workbook's sheets, with their numbers unrounded."""
        sheets: dict[str, list[pd.DataFrame]] = {}
        for found in self.analyses:
            words = {"verdict": wording.verdict(found), "notes": wording.cautions(found)}
            words["methods"] = [methods(found), _versions()]
            tables = {
                name: pd.DataFrame({name: lines}, dtype=object) for name, lines in words.items()
            } | found.tables
            for name in ["verdict", *filter(tables.__contains__, _HEADINGS), "notes", "methods"]:
                sheets.setdefault(name, []).append(
                    tables[name].assign(column=found.column)[["column", *tables[name]]]
                )
        return {name: pd.concat(parts, ignore_index=True) for name, parts in sheets.items()}

    @cached_property
    def _pictures(self) -> dict[Analysis, list[tuple[str, Any]]]:
        from .pictures import pictures

        return {found: list(pictures(found)) for found in self.analyses}

    def _contents(self, drawn: bool = True) -> Iterator[Any]:
        """Blocks and plots, in the order in which they are read."""
        for found in self.analyses:
            yield _text(
                f"{found.column} in {self.source}" if self.source else f"Models of {found.column}",
                "h2",
            )
            yield from map(_text, wording.verdict(found))
            yield from (_text(f"Note: {note}") for note in wording.cautions(found))
            for caption, plot in self._pictures[found] if drawn else []:
                yield from [_text(caption)] if plot is None else [_text(caption, "h3"), plot]
            for name, heading in _HEADINGS.items():
                if name in found.tables and name != "ratios":  # the answer's table holds those
                    yield from (_text(heading, "h3"), _table(found.tables[name]))
            yield from (_text("Methods paragraph", "h3"), _text(methods(found)))

    def __repr__(self) -> str:
        return "\n\n".join(block.text for block in self._contents(drawn=False))

    def show(self) -> None:
        """Display the whole report in a notebook, after ``al.plot.setup()``."""
        from IPython.display import display

        from ..plot import show

        for part in self._contents():
            if isinstance(part, _Block):
                display({"text/plain": part.text, "text/html": part.markup}, raw=True)
            else:
                show(part)

    def save(self, folder: str | Path = "results") -> "Saved":
        """Write a workbook and an offline page, named after the source. Nothing is overwritten."""
        from ..plot.markup import embed, library

        body = [
            part.markup if isinstance(part, _Block) else embed(part, _NO_SCRIPTS)
            for part in self._contents()
        ]
        title = f"<title>{html.escape(self.source or 'Report')}</title>"
        top, foot = _text(_NO_DOWNLOADS, "small").markup, _text(_versions()).markup
        stem = f"{Path(self.source).stem}_report".lstrip("_")
        for copy in count(1):
            name = stem if copy == 1 else f"{stem}-{copy}"
            page = Path(folder).expanduser() / f"{name}.html"
            if not (page.exists() or page.with_suffix(".xlsx").exists()):
                break
        workbook = save_table(self.tables, page.with_suffix(".xlsx"))
        with page.open("x", encoding="utf-8") as file:
            file.write("\n".join([_HEAD, title, library(), top, *body, foot]))
        return Saved(page, workbook)


class Saved(NamedTuple):
    """The files that `Report.save` wrote."""

    page: Path
    workbook: Path

    def __repr__(self) -> str:
        return (
            f"Saved {self.page.as_posix()}: double-click it to read it.\n"
            f"Saved {self.workbook.as_posix()}: JupyterLab cannot open this, "
            "so right-click it and choose Download."
        )


def _versions() -> str:
    packages = (
        f"{name} {version(name)}" for name in ("aiclab", "numpy", "scipy", "pandas", "bokeh")
    )
    return ", ".join([f"Python {platform.python_version()}", *packages])


def report(
    fits: Mapping[Any, Fit],
    *,
    replicate: Any = None,
    paired: bool | None = None,
    reported: Any = None,
    source: str = "",
    simulations: int | None = None,
    rng: Any = 0,
) -> Report:
    """Give the estimates and compare the conditions, backed by a ranking and checks of the fits.

    The criterion is the AIC, or the AICc with fewer than 40 rows for each parameter of the largest
    model. Conditions come from a `ByGroup` fit, whose first group is the control.

    Parameters
    ----------
    fits : dict
        Fits to one column by name, as for `compare`.
    replicate : list, array or Series, optional
        Each row's dish, slide or animal, which the intervals and the verdict then count. The name
        of a Series is the report's word for a replicate.
    paired : bool, optional
        As for `contrasts`. If labels recur and it is not given, the verdict has both readings.
    reported : optional
        The name of the fit to report, whatever its rank.
    source : str
        The name of the data, for the heading and for the saved files.
    simulations : int, optional
        How many data sets each simulated test draws. By default 199, or 39 for a large fit.
    rng : int or numpy.random.Generator
    """
    if simulations is not None:
        simulations = whole_number(simulations, "simulations", 19, MAX_REPLICATES)
    found = analyse(fits, {}, replicate, simulations, rng, paired=paired, reported=reported)
    return Report(str(source), (found,))
