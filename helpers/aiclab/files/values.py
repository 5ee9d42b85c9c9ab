"""Decide what a column's cells mean, and refuse those that could mean two things."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from itertools import compress, filterfalse
from typing import Any

import numpy as np
import pandas as pd

# Anything meant as a number, whichever marks it uses. `Column.as_numbers` decides what it is worth.
DIGITS = r"\.?\d++([.,]\d++|[ '’\xa0\u202f]\d{3})*+\.?"
NUMBER = re.compile(rf"[-+−]?({DIGITS}(e[-+]?\d+)?|inf|infinity)", re.I)
MISSING = {"", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>"}
PADDED = re.compile(r"0\d[\d.,]*")
TWO_WAYS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
FRACTION = re.compile(r"[-+−]?[\d '’\xa0\u202f]*([.,])\d+(e[-+]?\d+)?", re.I)
LOOKALIKES = str.maketrans("\xa0\u202f\u03bc", "  \xb5", "\u200b\ufeff")  # spaces, and the two µ
JOINED = re.compile(rf"(?i)(.*?) ?([ ,;\t|]) ?{NUMBER.pattern}")  # a label, a separator, a number
TRUTH = {"TRUE", "True", "true", "FALSE", "False", "false"}


class Column:
    """A column's cells as typed, or its `plain` numbers, if it has nothing else to judge.

    It is `numeric` if at least half its values are numbers, and none is like 007.
    """

    def __init__(self, name: str, values: np.ndarray, lines: pd.Index, is_text: bool) -> None:
        self.name, self.lines, self.is_text = name, lines, is_text
        self.plain = None if values.dtype == object else values
        codes, cells = pd.factorize(values if self.plain is None else values[:0])  # judge each once
        stripped = [cell.strip().replace("\r", "\n") for cell in cells]
        merged, cells = pd.factorize(np.array(stripped, object))
        self.codes, self.cells = merged[codes], cells.tolist()
        self.words = set(filterfalse(NUMBER.fullmatch, self.cells)) - MISSING
        is_wordy = 2 * self.among(self.words).sum() > (~self.among(MISSING)).sum()
        self.unread: set[str] = set()  # the cells that `as_numbers` could not read
        self.numeric = not (is_text or is_wordy or any(map(PADDED.fullmatch, self.cells)))
        self.blank = self.among({""}) if self.plain is None else np.isnan(values)

    def among(self, cells: Collection[str]) -> np.ndarray:
        """Tell which rows hold one of these cells."""
        return self.map(cells.__contains__, bool)

    def map(self, function: Callable[[str], Any], dtype: type | None = None) -> np.ndarray:
        """Return a function's value for the cell in each row."""
        return np.array(list(map(function, self.cells)), dtype)[self.codes]

    def refuse(self, cells: Iterable[str], why: str) -> None:
        """Raise if there are any `cells`, saying where the first one stands."""
        for cell in cells:
            line = self.lines[self.among({cell}).argmax()]
            raise ValueError(f"{self.lines.name} {line}, column {self.name!r}: {cell[:60]!r} {why}")

    def as_text(self) -> np.ndarray:
        """Return the cells as typed, and NaN for empty ones. TRUE and FALSE alone give Booleans."""
        looks = unicodedata.normalize("NFC", "\0".join(self.cells)).translate(LOOKALIKES)
        twins = pd.Index(re.sub("  +", " ", looks).split("\0")).duplicated()
        self.refuse(
            compress(self.cells, twins),
            "looks like a label above, but has another kind of space, accent or µ. Copy it here.",
        )
        if self.is_text or set(self.cells) - TRUTH - MISSING:
            return self.map(lambda cell: cell or np.nan, object)
        return self.map(lambda cell: cell[0] in "Tt" if cell in TRUTH else np.nan, object)

    def as_numbers(self, mark: str, grouped: bool) -> np.ndarray:
        """Return the numbers, and NaN for the rest. If `grouped`, the other mark is for 1000s."""
        if self.plain is not None:
            return self.plain
        spacers = " '’\xa0\u202f" + (",.".replace(mark, "") if grouped else "")
        digits = rf"(\d++|[1-9]\d{{0,2}}([{spacers}]\d{{3}})+)"
        decimal = rf"({digits}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        valid = re.compile(rf"(?i)[-+−]?({decimal}|inf(inity)?)")
        self.unread = set(filterfalse(valid.fullmatch, self.cells))
        plain = "".join("nan\n" if cell in self.unread else f"{cell}\n" for cell in self.cells)
        plain = plain.translate(str.maketrans(mark + "−", ".-", spacers))
        kind = int if re.fullmatch(r"(?:[-+]?\d{1,300}\n)*+", plain) else float
        return pd.Series(list(map(kind, plain.split()))).to_numpy()[self.codes]

    def check_numbers(self, known: str | None, unsure: Collection[str], advice: str) -> None:
        """Raise at a cell that is no number, is `unsure`, or is like 1.780 with no `known` mark."""
        self.refuse(
            filter(self.words.__contains__, self.cells),
            "is not a number, but stands among numbers. Type the number that it stands for, such "
            "as 0 for a vehicle's dose, or delete a row that is not data, such as units. Empty the "
            "cell only if nothing was measured: a value past a limit is censored, not missing. If "
            f"the column holds labels, and is not to be fitted, set text=[{self.name!r}]. {advice}",
        )
        if not known and any(cell.lstrip("-+−").isdigit() for cell in self.cells):  # 950 by 1.780
            unsure = set(filter(TWO_WAYS.fullmatch, self.cells))
        doubtful = self.unread.union(unsure) - MISSING
        self.refuse(
            filter(doubtful.__contains__, self.cells),
            "leaves the decimal mark in doubt. If the file uses both marks for decimals, retype "
            "the odd values. If not, name its decimal mark, as decimal='.' or decimal=','; the "
            "other is then a thousands mark.",
        )


def check_split(first: Column, *others: Column) -> None:
    """Raise at a line that holds a label and a number in one cell, for lack of a separator."""
    alone = np.full(len(first.lines), bool(others or re.search("[ ,;\t|]", first.name)))
    for column in others:
        alone &= column.blank
    if first.is_text or not (first.words and alone.any()):
        return
    cells = first.map(str, object)
    usual = set(map(shape, set(cells[~alone])))
    for cell in filter(first.words.__contains__ if first.numeric else None, cells[alone]):
        parts = shape(cell) not in usual and JOINED.fullmatch(cell)
        # "mouse 2" is a label, unless "mouse" is one too, or the header is all in one cell.
        if parts and (parts[2] != " " or shape(parts[1]) in usual or not others):
            first.refuse(
                [cell],
                "looks like several columns. Separate them with commas, semicolons or tabs "
                f"throughout, or set text=[{first.name!r}] for a label.",
            )


def shape(label: str) -> str:
    """Return what labels such as s1 and s12 have in common. A percentage stays as it is."""
    return re.sub(r"\d++(?!%)", "0", label)


def shown_mark(columns: Iterable[Column]) -> str | None:
    """Return the decimal mark of the first number that shows one. One like 1.780 shows nothing."""
    cells = (cell for column in columns if column.numeric for cell in column.cells)
    fractions = map(FRACTION.fullmatch, filterfalse(TWO_WAYS.fullmatch, cells))
    return next((found[1] for found in fractions if found), None)
