"""Numbers as a paper prints them."""

from decimal import Decimal
from functools import partial

import numpy as np
from pandas import DataFrame, Series

ENDS = ["estimate", "low", "high"]


def figures(value: float, digits: int = 3) -> str:
    """A number to so many significant figures, with an exponent only if it is extreme."""
    if value == 0 or not np.isfinite(value):
        return f"{value + 0:g}".replace("inf", "∞")
    scientific = f"{value:.{digits - 1}e}"
    rounded = Decimal(scientific)
    return f"{rounded:f}" if -4 <= rounded.adjusted() < 6 else scientific


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.3g}"


@np.errstate(all="ignore")
def with_interval(row: Series) -> Series:
    """A row's `estimate`, `low` and `high`, with the figures to show the width to two."""
    estimate, low, high = row[ENDS].to_numpy(float)
    needed = np.ceil(np.log10(abs(estimate) / (high - low))) + 2
    return row[ENDS].apply(figures, digits=int(needed) if 3 < needed <= 15 else 3)


def printed(table: DataFrame) -> DataFrame:
    """A table with its numbers as text, and no empty column."""
    text = table.astype(object)
    for name in table.select_dtypes(float):
        digits = 6 if name in ("log_likelihood", "aic", "aicc") else 3
        style = p_value if name in ("p_value", "p_holm") else partial(figures, digits=digits)
        text[name] = table[name].map(style)
    if "estimate" in table and len(table):
        text[ENDS] = table.apply(with_interval, axis=1)
    text = text.where(table.notna(), "")
    return text.loc[:, (text != "").any()]
