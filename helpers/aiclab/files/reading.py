"""From a file to a DataFrame."""

import csv
import gzip
import re
import zlib
from collections.abc import Collection, Sequence
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from charset_normalizer import from_bytes

from .layout import find_separator, find_table
from .rows import Source, body, split
from .summaries import check_summaries
from .values import Column, shown_mark
from .workbook import read_sheet

MAX_BYTES = 1_000_000_000


def read_table(
    path: str | Path,
    *,
    columns: Sequence[str] | None = None,
    text: Collection[str] = (),
    lines: bool = False,
    sheet: str | None = None,
    header: int | tuple[int, int] | None = None,
    names: Sequence[str] | None = None,
    decimal: str | None = None,
    keep_summaries: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx file. The keywords from `sheet` on are for when a message asks.

    Parameters
    ----------
    path : str or Path
        A .csv, .tsv or .txt file, which may be packed as .gz, or an .xlsx file.
    columns : list of str, optional
        The columns to return, in this order. Words in the others stop nothing.
    text : list of str, optional
        Columns to keep as typed, whatever they hold. Only their empty cells are missing.
    lines : bool
        Index the table by the file's own line numbers, under the name "line" or "row".
    sheet : str, optional
        The name of the sheet to read from a workbook.
    header : int or (int, int), optional
        The line or row that holds the column names, counted from 1. Or the first and the last line
        of a header that has several, of which the first holds the names.
    names : list of str, optional
        A name for each column of a file with no header. With `header`, they replace its names.
    decimal : {".", ","}, optional
        The decimal mark. The other mark may then group thousands.
    keep_summaries : bool
        Read rows that look like totals or averages as data.

    Returns
    -------
    pandas.DataFrame
        The table. Unless `lines` is set, first columns without a name become its index.

    Raises
    ------
    ValueError
        If the file is no table, or its meaning is unsure. The message says where, and what to do.
    """
    wanted, text = listed(columns), listed(text)
    try:
        table = Table(path, text, sheet, header, names, decimal, keep_summaries)
        table.check_names(wanted + text)
        labels = [name for name in table.row_names if name not in wanted and not lines]
        frame = table.frame(labels + (wanted or table.names), has_remarks=bool(wanted))
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from error.__cause__
    if labels:
        return frame.set_index(labels).rename_axis([None] * len(labels))
    return frame if lines else frame.reset_index(drop=True)


class Table:
    """A file's cells, before any column is chosen. The arguments are those of `read_table`.

    Attributes
    ----------
    columns : dict
        Every column by name, even one that is empty.
    titles : dict
        By the same names, what the header holds above each. It is None beyond the header's end.
    subtitles : dict
        Likewise, the last line of a header that has several.
    names, row_names : list
        The columns that belong to the table, and the first of them if they have no title.
    numbers : DataFrame
        The numeric columns, unchecked, and indexed by line.
    """

    def __init__(
        self,
        path: str | Path,
        text: Collection[str] = (),
        sheet: str | None = None,
        header: Any = None,
        names: Sequence[str] | None = None,
        decimal: str | None = None,
        keep_summaries: bool = False,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
        first, last = np.resize(header or 0, 2)
        source = self.source = _open(Path(path).expanduser(), sheet, decimal, first)
        titles, start, self.advice = find_table(source, first, last, listed(names))
        cells = body(source, start, titles)
        self.titles = _distinct(titles, cells.shape[1])
        lower = next((row.cells for row in source.rows if row.line == last > first), "")
        self.subtitles = dict(zip(self.titles, lower))
        self.keep_summaries = keep_summaries

        self.columns, self.names, self.row_names = {}, [], []
        for j, (name, title) in enumerate(self.titles.items()):
            column = self.columns[name] = Column(cells[j].rename(name), name in text)
            if not any(titles[: j + 1]) and not column.blank.all():
                self.row_names.append(name)
                column.numeric &= not column.words
            # Labels between named columns need no name.
            if title or name in self.row_names or (any(titles[j:]) and not column.numeric):
                self.names.append(name)

        numeric = {name: column for name, column in self.columns.items() if column.numeric}
        self.known = decimal or ("." if source.sep in ("", ",") else shown_mark(numeric.values()))
        mark = self.known or ("," if source.sep == ";" else ".")
        numbers = {name: column.as_numbers(mark, bool(decimal)) for name, column in numeric.items()}
        self.numbers = pd.DataFrame(numbers, cells.index)

    def check_names(self, names: list[str]) -> None:
        """Raise at a name that no column has, or whose column is empty."""
        for name in names:
            if name not in self.columns:
                raise ValueError(
                    f"there is no column {name!r}; the columns are {self.names[:100]}. Copy its "
                    "name from here, because spaces, capitals and the two kinds of µ are easily "
                    f"mistaken for one another. {self.advice}"
                )
            if self.columns[name].blank.all():
                raise ValueError(f"column {name!r} is empty. Choose another column.")

    def frame(self, wanted: list[str], has_remarks: bool = True) -> pd.DataFrame:
        """Return the wanted columns as numbers or text, once nothing in the table is in doubt."""
        for name, column in self.columns.items():
            is_shifted = self.source.sep and self.titles[name] is None  # by a separator too many
            if is_shifted or not (has_remarks or self.titles[name] or name in self.names):
                column.refuse(
                    filter(None, column.distinct),
                    "has no name above it. Name the column that lacks a name, which may be the "
                    f"first, or mend a value that a separator split. {self.advice}",
                )
        kept = {name: self.columns[name] for name in self.names + wanted}
        numbers = self.numbers.filter(kept).iloc[:, :50].astype(float)
        if numbers.size and not self.keep_summaries:
            check_summaries([*kept.values()], numbers.where(np.isfinite), self.row_names)
        values = {}
        for name in wanted:
            if name in self.numbers:
                values[name] = self.numbers[name]
                kept[name].check_numbers(values[name], self.known, self.source.unsure, self.advice)
            else:
                values[name] = kept[name].as_text()
        return pd.DataFrame(values, self.numbers.index).infer_objects()


def listed(names: Collection[str] | None) -> list[str]:
    """Return names of columns as a list, even if there is just one."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(map(str, names))


def _open(path: Path, sheet: str | None, decimal: str | None, header: int) -> Source:
    """Return a file or a sheet as rows of cells."""
    name = path.name.lower()
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError("this is not a whole gzip file. Copy or download it again.") from error
    if len(content) > MAX_BYTES:
        raise ValueError(f"it holds more than {MAX_BYTES:,} bytes. Split the file.")
    if name.endswith(".xlsx"):
        return read_sheet(content, sheet, decimal)
    if not name.removesuffix(".gz").endswith((".csv", ".tsv", ".txt")):
        raise ValueError("only .csv, .tsv, .txt and .xlsx files are read. Save it as one.")
    if sheet:
        raise ValueError("only a workbook has sheets. Leave out sheet=.")
    # A table is not prose. Scored as such, "°C" in UTF-8 loses to "Â°C", so scoring is off.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=100.0,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError("this is not text in UTF-8, UTF-16 or Windows-1252. Save as 'CSV UTF-8'.")
    text = re.sub("\r\n?", "\n", text).lstrip("\ufeff") + "\n\n"
    stated = re.match(r'"?sep=([,;\t|])', text)
    from_header = text.split("\n", max(header - 1, 0))[-1]
    sep = stated[1] if stated else find_separator(from_header)
    try:
        return Source(split(text, sep), "line", sep)
    except csv.Error as error:
        raise ValueError("a cell is too long, or a quote runs on. Delete or close it.") from error


def _distinct(titles: list[str], width: int) -> dict[str, str | None]:
    """Return the titles by a name for each, as in pandas: x and x.1, or Unnamed: 2 for none."""
    names: dict[str, str | None] = {}
    taken = set(titles)
    for j, title in zip_longest(range(width), titles):
        name = title or f"Unnamed: {j}"
        if name in names:
            name = next(copy for k in count(1) if (copy := f"{name}.{k}") not in taken)
        taken.add(name)
        names[name] = title
    return names
