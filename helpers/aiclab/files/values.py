"""Decide what a column's cells mean, and refuse those that could mean two things."""

import re
from collections.abc import Collection, Iterable
from itertools import filterfalse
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
TRUTH = {"TRUE", "True", "true", "FALSE", "False", "false"}


class Column:
    """A column's `cells` as typed, by line. Each of the `distinct` ones is judged only once.

    It is `numeric` if at least half its values are numbers, and none is like 007.
    """

    def __init__(self, cells: pd.Series, is_text: bool) -> None:
        self.cells, self.is_text, self.blank = cells, is_text, cells == ""
        self.codes, self.distinct = pd.factorize(cells.to_numpy())
        self.words = set(filterfalse(NUMBER.fullmatch, self.distinct)) - MISSING
        is_wordy = 2 * cells.isin(self.words).sum() > (~cells.isin(MISSING)).sum()
        self.numeric = not (is_text or is_wordy or any(map(PADDED.fullmatch, self.distinct)))

    def refuse(self, cells: Iterable[str], why: str) -> None:
        """Raise if the column holds any of these `cells`, saying where the first one stands."""
        for cell in filter(set(cells).__contains__, self.distinct):
            raise ValueError(
                f"{self.cells.index.name} {self.cells.eq(cell).idxmax()}, "
                f"column {self.cells.name!r}: {cell[:60]!r} {why}"
            )

    def as_text(self) -> Any:
        """Return the cells as typed, and NaN for empty ones. TRUE and FALSE alone give Booleans."""
        if self.is_text or set(self.distinct) - TRUTH - MISSING:
            return self.cells.mask(self.blank).to_numpy()
        return self.cells.map({cell: cell[0] in "Tt" for cell in TRUTH})

    def as_numbers(self, mark: str, grouped: bool) -> np.ndarray:
        """Return the numbers, and NaN for the rest. If `grouped`, the other mark is for 1000s."""
        spacers = " '’\xa0\u202f" + (",.".replace(mark, "") if grouped else "")
        digits = rf"(\d++|[1-9]\d{{0,2}}([{spacers}]\d{{3}})+)"
        decimal = rf"({digits}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?"
        valid = re.compile(rf"(?i)[-+−]?({decimal}|inf(inity)?)")
        plain = "\n".join(cell if valid.fullmatch(cell) else "nan" for cell in self.distinct)
        plain = plain.translate(str.maketrans(mark + "−", ".-", spacers))
        kind = int if re.fullmatch(r"([-+]?\d{1,300}(\n|\Z))*+", plain) else float
        return pd.Series(map(kind, plain.split())).to_numpy()[self.codes]

    def check_numbers(
        self, numbers: pd.Series, known: str | None, unsure: Collection[str], advice: str
    ) -> None:
        """Raise at a cell that gave no number, is `unsure`, or like 1.780 with no `known` mark."""
        self.refuse(
            self.words,
            "is not a number, but stands among numbers. Type the number that it stands for, such "
            "as 0 for a vehicle's dose, or delete a row that is not data, such as units. Empty the "
            "cell only if nothing was measured: a value past a limit is censored, not missing. If "
            "the column holds labels, and is not to be fitted, set "
            f"text=[{self.cells.name!r}]. {advice}",
        )
        if not known and any(cell.lstrip("-+−").isdigit() for cell in self.distinct):
            unsure = set(filter(TWO_WAYS.fullmatch, self.distinct))  # 1.780 beside 950
        self.refuse(
            {*self.cells[numbers.isna()], *unsure} - MISSING,
            "leaves the decimal mark in doubt. If the file uses both marks for decimals, retype "
            "the odd values. If not, name its decimal mark, as decimal='.' or decimal=','; the "
            "other is then a thousands mark.",
        )


def shown_mark(columns: Iterable[Column]) -> str | None:
    """Return the decimal mark of the first number that shows one. One like 1.780 shows nothing."""
    cells = (*column.distinct for column in columns)
    fractions = map(FRACTION.fullmatch, filterfalse(TWO_WAYS.fullmatch, cells))
    return next((found[1] for found in fractions if found), None)
