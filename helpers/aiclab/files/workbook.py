"""Get cells out of an xlsx workbook, and into one."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
lazy from openpyxl import Workbook, load_workbook
lazy from openpyxl.cell.rich_text import CellRichText

from .rows import COMMENT, Row, Source
from .values import TWO_WAYS

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 50_000_000
_UNWRITABLE = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


class _Refusal(ValueError):
    """An error of ours, as opposed to one that a damaged file causes in openpyxl."""


def read_sheet(content: bytes, sheet: str | None, decimal: str | None) -> Source:
    """Return a sheet's cells as text, so that they pass the same checks as any file's."""
    packed = io.BytesIO(content)
    try:
        if sum(part.file_size for part in ZipFile(packed).infolist()) > MAX_UNPACKED_BYTES:
            raise _Refusal(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
        # openpyxl shows either formulas or their stored values, so it is opened both ways.
        formulas = load_workbook(packed, read_only=True)
        stored = load_workbook(packed, read_only=True, data_only=True)
        used = [
            page.title
            for page in formulas
            if any(cell.value is not None for row in _rows(page) for cell in row)
        ]
        if sheet not in formulas and (sheet is not None or len(used) > 1):
            raise _Refusal(f"the sheets that hold cells are {used}. Set sheet= to one, in quotes.")
        name = sheet or [*used, *formulas.sheetnames][0]
        return _as_rows(formulas[name], stored[name], decimal)
    except _Refusal, MemoryError:
        raise
    except Exception as error:  # damage surfaces as a zip, XML, key, type or value error
        raise ValueError(
            "this is not a readable workbook. Open it in a spreadsheet, and save it again as an "
            "Excel workbook (.xlsx), with no password."
        ) from error


def _rows(page: Any) -> Iterator[tuple[Any, ...]]:
    """Yield a sheet's rows from the first on, whatever size the sheet claims to have."""
    page.reset_dimensions()
    cells = 0
    for row in page.iter_rows():
        cells += len(row) + 1
        if cells > MAX_CELLS:
            raise _Refusal(f"{page.title!r} spans more than {MAX_CELLS:,} cells. Save it as CSV.")
        yield row


def _as_rows(formulas: Any, stored: Any, decimal: str | None) -> Source:
    """Return a sheet's rows as text, less the comments and the empty ones."""
    rows, unsure = [], set()
    for line, (row, results) in enumerate(zip(_rows(formulas), _rows(stored)), 1):
        cells = []
        for cell, result in zip(row, results):
            if cell.data_type == "f" and result.value is None and result.data_type != "str":
                raise _Refusal(
                    f"cell {cell.coordinate} holds a formula with no stored value. Open the "
                    "workbook in a spreadsheet and save it again."
                )
            text = "" if result.value is None else str(result.value).strip()
            if isinstance(result.value, float):
                text = text.replace(".", decimal or ".")
            elif not decimal and TWO_WAYS.fullmatch(text):
                unsure.add(text)
            cells.append(text)
        filled = list(filter(None, cells))
        if len(filled) > 1 or (filled and not re.match(COMMENT, filled[0])):
            rows.append(Row(line, cells))
    return Source(rows, "row", unsure=unsure)


def save_table(
    table: pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame | pd.Series],
    path: str | Path,
) -> Path:
    """Write one table or several to a new .xlsx file. Text stays text, and nothing is overwritten.

    Parameters
    ----------
    table : DataFrame, Series, or dict of them
        A dict gives one sheet for each key. An index is written, unless it is the unnamed 0, 1, ...
    path : str or Path
        Where to write; missing folders are created. If `name.xlsx` is taken, the first free one
        of `name-2.xlsx`, `name-3.xlsx`, ... is used.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    ValueError
        If the path does not end in .xlsx, or a sheet can't hold the table.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() != ".xlsx":
        raise ValueError(f"save_table writes only .xlsx files. Use a name like '{path.stem}.xlsx'.")
    book = Workbook()
    book.remove(book.active)
    sheets: Any = table if isinstance(table, Mapping) and table else {"Sheet": table}
    for name, sheet in sheets.items():
        if not isinstance(sheet, pd.DataFrame | pd.Series):
            raise ValueError(
                "save_table takes a DataFrame, a Series, or a dict that has one of these for each "
                f"sheet, and not {sheet!r:.60}."
            )
        name = str(name)
        taken = name.lower() in map(str.lower, book.sheetnames)
        if taken or not re.fullmatch(r"(?!')[^][:*?/\\\x00-\x1f]{1,31}(?<!')", name):
            raise ValueError(
                f"No sheet can be called {name!r}. Use from 1 to 31 characters, none of which is "
                "among []:*?/\\', and no name twice."
            )
        _fill(book.create_sheet(name), sheet)

    path.parent.mkdir(parents=True, exist_ok=True)
    for copy in count(1):
        target = path if copy == 1 else path.with_stem(f"{path.stem}-{copy}")
        with suppress(FileExistsError), target.open("xb") as file:  # fails if the name is taken
            book.save(file)
            break
    return target


def _fill(page: Any, table: pd.DataFrame | pd.Series) -> None:
    """Fill a sheet with a row for each level of its header and a column for each of its index."""
    if isinstance(table, pd.Series):
        table = table.to_frame("value" if table.name is None else table.name)
    is_plain = table.index.names == [None] and table.index.equals(pd.RangeIndex(len(table)))
    corner = [] if is_plain else table.index.names
    *upper, lowest = table.columns.to_frame().T.to_numpy()
    headers = [[None] * len(corner) + [*level] for level in upper] + [[*corner, *lowest]]
    body = table.reset_index(drop=is_plain, allow_duplicates=True)
    if len(headers) + len(body) > 1_048_576 or body.shape[1] > 16_384:
        raise ValueError("A sheet holds 1,048,576 rows and 16,384 columns. Use table.to_csv().")
    for i, row in enumerate([*headers, *body.to_numpy(object)], 1):
        for j, value in enumerate(row, 1):
            _store(page.cell(i, j), value)


def _store(cell: Any, value: Any) -> None:
    """Put a value in a cell: as a number or date if a sheet can hold that, else as text."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if pd.isna(value) is True:  # of a list, it gives an array
        return
    is_whole = isinstance(value, int) and abs(value) < 10**15
    is_time = isinstance(value, date | time) and not getattr(value, "tzinfo", None)
    if is_whole or is_time or (isinstance(value, float) and np.isfinite(value)):
        cell.value = value
        return
    text = str(value)
    if len(text) > 32_767 or re.search(_UNWRITABLE, text):
        raise ValueError(
            f"Cell {cell.coordinate} can't hold {text[:60]!r}: a sheet takes no control characters "
            "and at most 32,767 characters a cell. Change the text, or use table.to_csv()."
        )
    # Excel reads _x0041_ as the code of a character, unless it is stored in two pieces.
    pieces = re.split(r"(?<=_)(?=x[0-9A-Fa-f]{4}_)", text)
    cell.value = CellRichText(pieces) if len(pieces) > 1 else text
    cell.data_type = "s"
