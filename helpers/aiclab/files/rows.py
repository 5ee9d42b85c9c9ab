"""Split a text into cells: the first rows one by one, and the whole table with pandas' parser."""

import io
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .values import MISSING, NUMBER

# A spreadsheet error such as #DIV/0! is no comment, and neither is a label such as #3.
HASHED = r"#(?!N/A|NAME\?|[A-Z/0]+!)"
COMMENT = HASHED + r"(?!\d)"
# A quoted part, which may hold separators and lines, and the rest.
CELL = r' *+((?:"[^"]*+")*+)([^{sep}\n]*+)[{sep}\n]'
# Before 3.1, pandas drops digits unless it is told not to.
EVERY_DIGIT = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


class Row:
    """A row as it stands in the file.

    Its `cells` have lost the quotes and spaces round them. The positions of those that are
    `filled` run up to `reach`, and are divided into `numbers`, `words` and missing values.
    """

    def __init__(self, line: int, text: str, sep: str) -> None:
        self.line, self.text, self.sep = line, text, sep
        parts = re.findall(CELL.format(sep=sep), text)
        self.cells = [(quoted[1:-1].replace('""', '"') + rest).strip() for quoted, rest in parts]
        self.filled = [j for j, cell in enumerate(self.cells) if cell]
        self.reach = max(self.filled, default=-1)
        self.numbers = {j for j in self.filled if NUMBER.fullmatch(self.cells[j])}
        self.words = {j for j in self.filled if self.cells[j] not in MISSING} - self.numbers


class Source(NamedTuple):
    """A text whose lines all end in a line feed. A sheet's texts like 1.780 are `unsure`."""

    text: str
    sep: str
    unit: str = "line"
    unsure: Collection[str] = ()

    def pieces(self, first: int, together: int) -> Iterator[tuple[int, str, str | None]]:
        """Yield the line number and text of each row but comments, from line `first` on.

        A row is tidy if it is on one line, and pandas splits it as we do. Such rows may come
        several `together`, and the third item tells them from the rest.
        """
        sep, line = self.sep, 1
        comment = rf'# .*|{COMMENT}[^{sep}\n]*+[ {sep}]*+|"# [^"\n]*+"[{sep}]++|```.*|"?sep=.*'
        begins_with_value = rf'(?=[ "{sep}+.-]*+(?!sep=)\w)'
        tidy = rf'{begins_with_value}[^"\n]*+(?:(?<![^{sep}\n])"[^"\n]*+"[^"\n]*+)*+\n'
        row = rf"(?P<tidy>(?:{tidy}){{1,{together}}})|(?:{CELL.format(sep=sep)})+?(?<=\n)"
        skipped = rf"\A(?:.*\n){{{first - 1}}}| *(?:{comment})\n"
        for match in re.finditer(rf"{skipped}|(?P<row>{row})", self.text):
            if match["row"]:
                yield line, match["row"], match["tidy"]
            line += match[0].count("\n")

    def head(self, first: int) -> list[Row]:
        """Return enough rows that are not empty, from line `first` on, to judge the layout by."""
        rows, size = [], 0
        for line, text, _ in self.pieces(first or 1, together=1):
            if (row := Row(line, text, self.sep)).filled:
                rows.append(row)
                size += len(text) + 100
            if len(rows) > 10 and size > 100_000:
                break
        return rows


def join_cells(cells: list[str], sep: str) -> str:
    """Return cells as a line. A carriage return stands for each line break in a cell."""
    quoted = ('"' + cell.replace('"', '""').replace("\n", "\r") + '"' for cell in cells)
    return sep.join(quoted) + "\n"


class Body:
    """The rows from line `first` on, for pandas: one to a line, under a header of full `width`."""

    def __init__(self, source: Source, first: int, width: int) -> None:
        sep = self.sep = source.sep
        texts, lines, untidy = [], [], []
        for line, text, is_tidy in source.pieces(first, together=1000):
            if not is_tidy:
                if not (row := Row(line, text, sep)).filled:
                    continue
                untidy.append(row)
                text = join_cells(row.cells, sep)
            unquoted = "".join(text.split('"')[::2]).split("\n")
            width = max(width, *(one.count(sep) + 1 for one in unquoted))
            lines.append(line + np.arange(len(unquoted) - 1))
            texts.append(text.encode())
        self.lines, self.width = pd.Index(np.concatenate(lines), name=source.unit), width
        _check_untidy(untidy, len(self.lines))
        self.data = b"".join([b"x", sep.encode() * (width - 1), b"\n", *texts])
        if len(self.lines) * width > 10 * len(self.data) + 10_000_000:
            raise ValueError(f"its {width:,} columns are nearly all empty. Delete stray cells.")

    def numbers(self, positions: list[int], mark: str | None) -> dict[int, np.ndarray]:
        """Return those of the columns that hold only plain numbers, with no mark but `mark`."""
        # pandas would take 007 for 7, and either mark for the decimal one. An x leaves those to us.
        signs = ".,".replace(self.sep, "")
        marks = "".join("." if sign == mark else "x" for sign in signs)
        data = self.data.translate(bytes.maketrans(signs.encode(), marks.encode()))
        data = re.sub(rf'0\d(?<![^{self.sep}\n" ]0\d)'.encode(), b"x", data)
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            found = self.read(data, positions, na_values=MISSING, **EVERY_DIGIT)
        return {j: column for j, column in found.items() if _is_exact(column)}

    def read(self, data: bytes, positions: list[int], **options: Any) -> dict[int, np.ndarray]:
        """Return some columns of the `data`, by position."""
        options.update(lineterminator="\n", skip_blank_lines=False, keep_default_na=False)
        table = pd.read_csv(io.BytesIO(data), sep=self.sep, usecols=positions, **options)
        return dict(zip(positions, (column.to_numpy() for _, column in table.items()), strict=True))


def _is_exact(column: np.ndarray) -> bool:
    """Tell whether a column holds numbers, none of which has lost its last digits."""
    if column.dtype == float:
        return np.fmax.reduce(abs(column)) < 2**53
    return column.dtype == np.int64


def _check_untidy(rows: list[Row], total: int) -> None:
    """Raise at a row that may be a comment, unless all are, or whose quote swallows whole rows."""
    hashed = [row for row in rows if re.match(HASHED, row.text.lstrip(" "))]
    if 0 < len(hashed) < total:
        raise ValueError(
            f"line {hashed[0].line} starts with {hashed[0].cells[0][:60]!r}, which may be data or "
            "a comment. Put the cell in quotes if it is data, or a space after the # if not."
        )
    for row in rows:
        if sum(0 < len(row.cells) - 1 <= line.count(row.sep) for line in row.text.split("\n")) > 1:
            raise ValueError(f"line {row.line} has a quote that runs on. Delete or close it.")
