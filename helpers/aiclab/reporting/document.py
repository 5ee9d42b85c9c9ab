"""A report, shown in a notebook or saved as a workbook and a page."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
lazy from IPython.display import display

from ..core.parameters import whole_number
from ..files import save_table
from ..fitting import Fit
from ..inference.runs import MAX_REPLICATES
from .analysis import Analysis, analyse
from .methods import methods
from .numerals import printed
from .pictures import pictures
from .wording import cautions, verdict
lazy from ..course import software
lazy from ..plot import show
lazy from ..plot.markup import embed, library

_HEADINGS = {  # the table of ratios is not shown, as that of the answer holds them
    "answer": "The estimates and their ratios or differences, with 95% intervals",
    "ranking": "The models, best first",
    "estimates": "The reported model's parameters, with 95% intervals",
    "differences": "Which parameters differ between conditions, best account first",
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
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Report</title>
<meta name="viewport" content="width=device-width"><style>
body {font: 15px/1.5 sans-serif; color: #222; background: white}
body {max-width: 60em; margin: auto; padding: 1em}
table {border-collapse: collapse; font-size: 90%}
th, td {padding: 3px 10px; border-bottom: 1px solid #ccc}
</style>"""
# These classes keep MathJax off a user's dollar signs.
_BLOCK = """<div class="tex2jax_ignore mathjax_ignore"
style="overflow-x: auto; overflow-wrap: break-word">{}</div>"""
# Only the last column, which holds any notes, wraps, so no number breaks at its exponent.
_TABLE_STYLE = """<style>table.aiclab th, table.aiclab td {text-align: left; white-space: nowrap}
table.aiclab td:last-child {white-space: normal; min-width: 15em}</style>"""

Block = dict[str, str]  # a heading, paragraph or table, as plain text and as HTML


def _block(text: str, markup: str) -> Block:
    return {"text/plain": text, "text/html": _BLOCK.format(markup)}


def _text(text: str, tag: str = "p") -> Block:
    return _block(textwrap.fill(text, 110), f"<{tag}>{html.escape(text)}</{tag}>")


def _table(table: pd.DataFrame) -> Block:
    text = printed(table)
    markup = text.to_html(index=False, border=0, classes="aiclab")
    return _block(text.to_string(index=False), _TABLE_STYLE + markup)


@dataclass(frozen=True, eq=False)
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
        return "\n\n".join(chain(*map(verdict, self.analyses)))

    @property
    def cautions(self) -> str:
        """What was left out or is in doubt, and what to do about it."""
        return "\n\n".join(chain(*map(cautions, self.analyses)))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The workbook's sheets, with their numbers unrounded."""
        sheets = defaultdict(list)
        for found in self.analyses:
            parts = {"verdict": verdict(found), **found.tables, "notes": cautions(found)}
            parts["methods"] = [methods(found), software()]
            for name, part in parts.items():
                table = part if name in found.tables else pd.DataFrame({name: part}, dtype=object)
                sheets[name].append(table.assign(column=found.column)[["column", *table]])
        return {name: pd.concat(tables, ignore_index=True) for name, tables in sheets.items()}

    def _contents(self, drawn: bool = True) -> Iterator[Any]:
        """Blocks and plots, in the order in which they are read."""
        for found in self.analyses:
            yield _text(f"Models of {found.column} in {self.source}".removesuffix(" in "), "h2")
            yield from map(_text, verdict(found))
            for note in cautions(found):
                yield _text(f"Note: {note}")
            for caption, plot in pictures(found) if drawn else []:
                yield from filter(None, [_text(caption, "h3"), plot])
            for name, table in found.tables.items():
                if name in _HEADINGS:
                    yield from (_text(_HEADINGS[name], "h3"), _table(table))
            yield from (_text("Methods paragraph", "h3"), _text(methods(found)))

    def __repr__(self) -> str:
        return "\n\n".join(block["text/plain"] for block in self._contents(drawn=False))

    def show(self) -> None:
        """Display the whole report in a notebook, after ``al.plot.setup()``."""
        for part in self._contents():
            if isinstance(part, dict):
                display(part, raw=True)
            else:
                show(part)

    def save(self, folder: str | Path = "results") -> Saved:
        """Write a workbook and an offline page, named after the source. Nothing is overwritten."""
        body = [
            part["text/html"] if isinstance(part, dict) else embed(part, _NO_SCRIPTS)
            for part in [_text(_NO_DOWNLOADS, "small"), *self._contents(), _text(software())]
        ]
        stem = f"{Path(self.source).stem}_report".lstrip("_")
        for copy in count(1):
            page = Path(folder, f"{stem}-{copy}.html" if copy > 1 else f"{stem}.html").expanduser()
            workbook = page.with_suffix(".xlsx")
            if not (page.exists() or workbook.exists()):
                break
        save_table(self.tables, workbook)
        with page.open("x", encoding="utf-8") as file:
            file.write("\n".join([_HEAD, library(), *body]))
        return Saved(page, workbook)


class Saved(NamedTuple):
    """The files that `Report.save` wrote."""

    page: Path
    workbook: Path

    def __repr__(self) -> str:
        return (
            f"Saved {self.page}: double-click it to read it.\n"
            f"Saved {self.workbook}: JupyterLab cannot open this, "
            "so right-click it and choose Download."
        )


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
        How many data sets each simulated test draws. By default 199, or 29 if refits are slow.
    rng : int or numpy.random.Generator
    """
    if simulations is not None:
        simulations = whole_number(simulations, "simulations", 19, MAX_REPLICATES)
    found = analyse(fits, {}, replicate, simulations, rng, paired=paired, reported=reported)
    return Report(str(source), (found,))
