"""Find the rows of totals, means and the like that people type among their data."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from .values import Column, shape

# How people label each statistic, by its name in pandas. The others are known by their company.
WORDS = {  # anywhere in a label
    "sum": r"(sub|grand)?totals?|sum|summe|gesamt",
    "mean": r"means?|averages?|avg|mittelwert|moyenne",
    "median": r"median",
    "sem": r"s\.?e\.?m|st(andar)?d\.?[ _]?err(or)?|^s\.?e$",
    "std": r"s\.?d|std|st(andar)?d?\.?[ _]?dev(iation)?",
    "count": r"^n$|^count$",
    "min": r"^min(imum)?$",
    "max": r"^max(imum)?$",
    "other": r"^(var(iance)?|%? ?cv.{0,4}|range|iqr|.*% ci|(25|50|75)%)$",
}
ANY_WORD = "|".join(f"(?P<{name}>{words})" for name, words in WORDS.items())
SUMMARY = re.compile(rf"(?<![^\W_])(?:{ANY_WORD})(?![^\W_])", re.I)
# What stands for a missing label. Among bare counts, an empty row may be just a missing value.
BLANK, SET_OFF, AFTER_MISSING = "(blank)", "(set off)", "(after a missing count)"


def check_summaries(columns: list[Column], numbers: pd.DataFrame, has_row_names: bool) -> None:
    """Raise at rows that are marked as a summary and hold one, and at unmarked ones at the foot."""
    labels, lines = _marks(columns, numbers), _at_foot(numbers)
    marked = labels.notna()
    if marked.any():
        holds = _holds_statistic(columns, numbers, labels)
        if not has_row_names:
            holds |= _out_of_date(numbers, labels)
        holds &= ~_by_chance(numbers, labels, holds)
        # Rows with the same label are judged together, and their neighbours go with them.
        block = (~marked).cumsum()[marked]
        found = holds.groupby(block).transform("any").groupby(labels).transform("mean") >= 0.5
        lines.update(block.index[block.isin(block[found])])
    if lines:
        raise ValueError(
            "a total, mean or other summary seems to stand in "
            + ", ".join(f"{numbers.index.name} {line}" for line in sorted(lines)[:50])
            + ". Delete such rows from a copy of the file. Only if all of these are data, set "
            "keep_summaries=True."
        )


def _statistic(label: str) -> str | None:
    """Return the statistic that a label names, if any."""
    match = SUMMARY.search(label[:80].rstrip(" .:="))
    return match and match.lastgroup


def _marks(columns: list[Column], numbers: pd.DataFrame) -> pd.Series:
    """Return the label of each row that may be a summary. Mean 1 and Mean 2 become one label."""
    labels, first = pd.Series(None, numbers.index, object), columns[0]
    most = max(1, len(labels) / 3)  # a summary takes two rows, so a commoner label is a group's
    numbered = (np.diff(numbers.iloc[:, 0].dropna()) == 1).all()
    if (numbered or not first.numeric) and first.blank.sum() <= most:
        labels[first.blank] = BLANK
    gaps = np.flatnonzero(np.diff(labels.index) > 1) + 1
    texts = [column for column in columns if not column.numeric]
    near_foot = 0 < len(gaps) <= most and gaps[-1] >= len(labels) - 4
    if near_foot and all(column.blank[gaps[-1]] for column in texts):
        are_counts = not (texts or (numbers % 1).any(axis=None))
        labels.iloc[gaps[-1] :] = AFTER_MISSING if are_counts else SET_OFF
    for column in columns:
        shapes = set(shape("\0".join(column.words)).split("\0"))  # numbered labels have only a few
        if named := set(filter(_statistic, shapes)):
            cells = pd.Series(column.map(shape, object), labels.index)
            labels.update(cells[cells.isin(named) & (cells.map(cells.value_counts()) <= most)])
    return labels


def _holds_statistic(columns: list[Column], numbers: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Tell which rows hold their statistic of the table, their group, or rows above or below."""
    marked = labels.notna()
    repeats = (numbers.diff() == 0) | (numbers.diff(-1) == 0)
    doses = repeats.mean() > 0.5  # numbers that run on down their column are labels too
    given, data = numbers.mask(repeats & doses)[marked], numbers.mask(marked, axis=0)

    edges = marked.astype(int).diff()
    groupings = [0 * marked, (edges < 0).cumsum(), (edges > 0).cumsum()]
    for column in [column for column in columns if doses.get(column.name, not column.numeric)][:5]:
        group = pd.Series(column.codes if column.plain is None else column.plain, numbers.index)
        groupings.append(group.where(group.isin(group[~marked])).ffill())  # or the group above

    # A row with a label may be roughly right in half its cells. One with none must do better.
    statistics = labels.dropna().map(_statistic)
    rounding, strict = 0.501 * 10.0 ** -_decimals(given), labels.isin([BLANK, AFTER_MISSING])
    holds = pd.Series(False, labels.index)
    for grouping in groupings:
        groups = data.groupby(grouping, dropna=False)
        spread = groups.transform("std")[marked]
        tolerance = rounding.clip(spread / 100)
        tolerance[strict[marked]] = rounding.clip(upper=spread / 50)
        for name in {"sum", "mean", *statistics.dropna()} - {"other"}:
            error = abs(given - groups.transform(name)[marked])
            share = ((error < tolerance) & (spread > 0)).sum(axis=1) / given.count(axis=1)
            holds |= (statistics == name) & (share >= 0.5)
            if name in ("sum", "mean"):
                holds |= statistics.isna() & (share == 1)
    return holds


def _by_chance(numbers: pd.DataFrame, labels: pd.Series, holds: pd.Series) -> pd.Series:
    """Tell which rows may be one more count: unlabelled or N, alone in agreeing, and not last."""
    data = numbers[labels.isna()]
    counts = ~(data % 1).any() & (numbers % 1 == 0) & (numbers <= 1.5 * data.max())
    like_data = (numbers.count(axis=1) == 1) & counts.any(axis=1)
    alone = (holds.groupby(labels).transform("sum") == 1) | (labels == AFTER_MISSING)
    weak = labels.isin([BLANK, AFTER_MISSING, "N", "n"])
    weak.iloc[-1] &= labels.shift().notna().iloc[-1]
    return weak & alone & (like_data.groupby(labels).transform("min") == 1)


def _out_of_date(numbers: pd.DataFrame, labels: pd.Series) -> pd.Series:
    """Tell which rows stand under all the data, and may once have been its sum or mean."""
    data = numbers[labels.isna()]
    last = ~labels.duplicated(keep=False) & (labels.index > (data.last_valid_index() or np.inf))
    statistics = labels[last].map(_statistic, "ignore")
    large = (numbers >= data.max()).any(axis=1)
    outside = ((numbers < data.min()) | (numbers > data.max())).any(axis=1)
    within = numbers.notna().any(axis=1) & ~outside
    return (large & (statistics == "sum")) | (within & statistics.isin(["mean", "median"]))


def _at_foot(numbers: pd.DataFrame) -> set[int]:
    """Return the lines that end the columns in their sums, or any column from its mean on."""
    means, sums, terms = set(), set(), 0
    are_sums = len(numbers) > 3
    for _, column in numbers.items():
        values = column.dropna()
        for i in range(max(3, len(values) - 4), len(values)):
            above, decimals = values.iloc[:i], _decimals(values.iloc[i])
            is_mean = decimals and abs(above.mean() - values.iloc[i]) < 0.501 * 10.0**-decimals
            if is_mean and decimals > _decimals(above).max():
                means.update(values.index[i:])
        if len(values) > 1 and math.isclose(values.sum(), 2 * values.iloc[-1]):
            sums.add(values.index[-1])
            terms += values.iloc[:-1].ne(0).sum()
        elif pd.notna(column.iloc[-1]):
            are_sums = False
    return means | sums if are_sums and terms >= 5 else means  # a few counts add up by chance


def _decimals(values: Any) -> Any:
    """Return how many decimals each value is written with, up to 12."""
    return sum(np.round(values, decimals) != values for decimals in range(12))
