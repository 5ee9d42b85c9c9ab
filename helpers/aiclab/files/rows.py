"""Split a text into rows of cells."""

import csv
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import NamedTuple

import numpy as np
import pandas as pd

from .values import MISSING, NUMBER

# A spreadsheet error such as #DIV/0! is no comment, and neither is a label such as #3.
HASHED = r"#(?!N/A|NAME\?|[A-Z/0]+!)"
COMMENT = HASHED + r"(?!\d)"
_JOINED = re.compile(rf"(?i)[ ,;\t|]{NUMBER.pattern}$")  # a cell that ends in another


@dataclass
class Row:
    """A row that starts at `line`. Its `cells` have lost the quotes and spaces round them."""

    line: int
    cells: list[str]
    text: str = ""

    @cached_property
    def filled(self) -> list[int]:
        """The positions of the cells that are not empty."""
        return [j for j, cell in enumerate(self.cells) if cell]

    @property
    def reach(self) -> int:
        return self.filled[-1]

    @cached_property
    def numbers(self) -> set[int]:
        return {j for j in self.filled if NUMBER.fullmatch(self.cells[j])}

    @cached_property
    def words(self) -> set[int]:
        return {j for j in self.filled if self.cells[j] not in MISSING} - self.numbers


class Source(NamedTuple):
    """The rows that are not empty. A sheet has no `sep`, and its texts like 1.780 are `unsure`."""

    rows: list[Row]
    unit: str
    sep: str = ""
    unsure: Collection[str] = ()


def split(text: str, sep: str) -> list[Row]:
    """Return a text's rows, less the comments and the empty ones."""
    # "# a note", a lone "#note", a note that Excel put in quotes, a code fence, or "sep=;".
    comment = rf'# .*|{COMMENT}[^{sep}\n]*+[ {sep}]*+|"# [^"\n]*+"[{sep}]++|```.*|"?sep=.*'
    skipped = re.compile(rf" *({comment})\n")
    lines = list(StringIO(text))
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    rows = []
    while reader.line_num < len(lines):
        i = reader.line_num  # a quoted cell may take several lines
        if skipped.fullmatch(lines[i]):
            lines[i] = ""  # before the reader sees it, as it may hold a quote
        cells = list(map(str.strip, next(reader)))
        if any(cells):
            rows.append(Row(i + 1, cells, "".join(lines[i : reader.line_num])))
    return rows


def body(source: Source, first: int, titles: list[str]) -> pd.DataFrame:
    """Return the cells from line `first` on, by line, with at least a column for each title."""
    rows = [row for row in source.rows if row.line >= first]
    hashed = [row for row in rows if re.match(f" *{HASHED}", row.text)]
    if 0 < len(hashed) < len(rows):
        raise ValueError(
            f"line {hashed[0].line} starts with {hashed[0].cells[0][:60]!r}, which may be data or "
            "a comment. Put the cell in quotes if it is data, or a space after the # if not."
        )
    has_columns = re.search("[ ,;\t|]", " ".join(titles))
    for row in rows if source.sep else []:  # a sheet's cells can't be split wrongly
        if _runs_on(row, source.sep):
            raise ValueError(f"line {row.line} has a quote that runs on. Delete or close it.")
        if len(row.cells) == 1 and has_columns and row.words and _JOINED.search(row.cells[0]):
            raise ValueError(
                f"line {row.line}, {row.cells[0][:60]!r}, seems to hold several columns. Separate "
                "them by commas, semicolons or tabs throughout. If it is one label, end the line "
                "with a separator, and if it is a remark, start it with # and a space."
            )
    widths = [len(row.cells) for row in rows]
    width = max(len(titles), *widths)
    if len(rows) * width > 10 * sum(widths) + 10_000_000:
        raise ValueError(f"its {width:,} columns are nearly all empty. Delete stray cells.")
    padded = (row.cells + [""] * (width - len(row.cells)) for row in rows)
    cells = np.fromiter(padded, (object, width))
    return pd.DataFrame(cells, pd.Index([row.line for row in rows], name=source.unit), dtype=object)


def _runs_on(row: Row, sep: str) -> bool:
    """Tell whether a quote took in the empty line that ends the text, or lines as wide as a row."""
    whole = [line for line in row.text.split("\n") if 0 < len(row.cells) - 1 <= line.count(sep)]
    return row.text.endswith("\n\n") or len(whole) > 1
