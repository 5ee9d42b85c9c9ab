"""Numbers as a paper prints them."""

from functools import partial

import numpy as np
import pandas as pd


def figures(value: float, digits: int = 3) -> str:
    """A number to so many significant figures, with an exponent only if it is extreme."""
    if value == 0 or not np.isfinite(value):
        return f"{value + 0:g}".replace("inf", "∞")
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return (
        f"{float(scientific):.{max(digits - 1 - exponent, 0)}f}"
        if -4 <= exponent < 6
        else scientific
    )


def p_value(value: float) -> str:
    return "p < 0.0001" if value < 1e-4 else f"p = {value:.3g}"


def with_interval(row: pd.Series) -> pd.Series:
    """A row's `estimate`, `low` and `high`, with the figures to show the width to two."""
    values = row[["estimate", "low", "high"]].astype(float)
    with np.errstate(all="ignore"):
        needed = np.ceil(np.log10(abs(values["estimate"]) / (values["high"] - values["low"]))) + 2
    return values.map(
        lambda value: figures(value, int(np.clip(needed, 3, 12)) if np.isfinite(needed) else 3)
    )


def printed(table: pd.DataFrame) -> pd.DataFrame:
    """A table with its numbers as text, and no empty column."""
    text = table.astype(object)
    for name in table.select_dtypes(float):
        digits = 6 if name in ("log_likelihood", "aic", "aicc") else 3
        text[name] = table[name].map(
            p_value if name in ("p_value", "p_holm") else partial(figures, digits=digits)
        )
    if "estimate" in table and len(table):
        text[["estimate", "low", "high"]] = table.apply(with_interval, axis=1)
    text = text.where(table.notna(), "")
    return text.loc[:, (text != "").any()]
