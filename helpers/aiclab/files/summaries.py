"""Find the rows of totals, means and the like that people type among their data."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from numpy import inf

from .values import Column

# How people label each statistic, by its name in pandas. The others are known by their company.
_WORDS = r"""(?ix) (?<![^\W_]) (?:
      (?P<sum> (sub|grand)?totals? | sum | summe | gesamt )
    | (?P<mean> means? | averages? | avg | mittelwert | moyenne )
    | (?P<median> median )
    | (?P<sem> s\.?e\.?m | st(andar)?d\.?[ _]?err(or)? | ^s\.?e$ )
    | (?P<std> s\.?d | std | st(andar)?d?\.?[ _]?dev(iation)? )
    | (?P<count> ^n$ | ^count$ )
    | (?P<min> ^min(imum)?$ )
    | (?P<max> ^max(imum)?$ )
    | (?P<other> ^(var(iance)? | %?[ ]?cv.{0,4} | range | iqr | .*%[ ]ci | (25|50|75)% )$ )
) (?![^\W_])"""
_FOOT = 4  # a summary with no label is sought in so many last rows
_LARGEST = "(largest)"  # marks a last row that exceeds all the others, as a sum would


def check_summaries(columns: list[Column], numbers: pd.DataFrame, row_names: list[str]) -> None:
    """Raise at rows that are marked as a summary and hold one, and at bare ones at the foot."""
    labels, lines = _marks(columns, numbers), set(_bare_at_foot(numbers))
    marked = labels.notna()
    if marked.any():
        statistics, data = labels.map(statistic, "ignore"), numbers[~marked]
        holds = _holds_statistic(columns, numbers, marked, statistics)
        if not row_names:  # a total or an average under all the data may be out of date
            is_last = labels.index > (data.last_valid_index() or inf)
            is_lone = ~labels.duplicated(keep=False) & numbers.notna().any(axis=1)
            is_small = (numbers < data.min()).any(axis=1)
            holds |= statistics.isin(["sum", "mean", "median"]) & is_last & is_lone & ~is_small
        # Rows with the same label are judged together, and their neighbours go with them.
        block = (~marked).cumsum()[marked]
        found = holds.groupby(block).transform("any").groupby(labels).transform("mean") >= 0.5
        lines.update(block.index[block.isin(block[found])])
    if lines:
        raise ValueError(
            "a total, mean or other summary seems to stand in "
            + ", ".join(f"{numbers.index.name} {line}" for line in sorted(lines)[:50])
            + ". Delete such rows from a copy of the file, and any summaries under shorter "
            "columns. Only if all of these are data, set keep_summaries=True."
        )


def statistic(label: str) -> str | None:
    """Return the statistic that a label names, if any."""
    match = re.search(_WORDS, label[:80].rstrip(" .:="))
    return match and match.lastgroup


def _marks(columns: list[Column], numbers: pd.DataFrame) -> pd.Series:
    """Return the label of each row that may be a summary, which is "" if it lacks one."""
    labels, first = pd.Series(None, numbers.index, object), columns[0]
    most = max(1, len(labels) / 3)  # a summary takes two rows, so a commoner label is a group's
    is_short = len(numbers) < 4 or numbers.size < 6  # 1, 2, 3, 6 add up by chance
    if not (is_short or any(numbers.iloc[-1] <= numbers[:-1].max())):
        labels.iloc[-1] = _LARGEST
    numbered = numbers.iloc[:, 0].diff().nunique() == 1
    for column in columns:
        if not column.numeric or (numbered and column is first):
            labels[column.blank & (column.blank.sum() <= most)] = ""
    is_set_off = (labels.index.to_series().diff() > 1).tail(_FOOT).cummax()  # by an empty row
    labels[is_set_off & (first.blank | first.numeric)] = ""
    for column in filter(attrgetter("words"), columns):
        named = column.cells[column.cells.isin(filter(statistic, column.words))]
        labels.update(named[named.map(named.value_counts()) <= most])
    return labels


def _holds_statistic(
    columns: list[Column], numbers: pd.DataFrame, marked: pd.Series, statistics: pd.Series
) -> pd.Series:
    """Tell which rows hold their statistic of the table, their group, or rows above or below."""
    given, data = numbers[marked], numbers.mask(marked, axis=0)
    edges = marked.astype(int).diff()
    groupings = [0 * marked, (edges < 0).cumsum(), (edges > 0).cumsum()]
    for column in columns[:5]:  # a row belongs to the group that it names, or else the one above
        groupings.append(column.cells.where(column.cells.isin(column.cells[~marked])).ffill())

    holds = pd.Series(False, statistics.index)
    for grouping in groupings:
        groups = data.groupby(grouping, dropna=False)
        spread = groups.transform("std")[marked]
        tolerance = _rounding(given).clip(spread / 100)
        for name in {"sum", "mean", *statistics.dropna()} - {"other"}:
            error = abs(given - groups.transform(name)[marked])[spread > 0]  # a dose has no spread
            share = (error < tolerance).sum(axis=1) / error.count(axis=1)
            # A row with a label may be right in half its cells. One with none must be in all.
            holds |= (statistics == name) & (share >= 0.5)
            if name in ("sum", "mean"):
                holds |= statistics.isna() & (share == 1)
    return holds


def _bare_at_foot(numbers: pd.DataFrame) -> Iterator[int]:
    """Yield each column's lines from a sum on, or from a mean with more decimals than the rest."""
    for name in numbers:
        values = numbers[name].dropna()
        for i in range(max(3, len(values) - _FOOT), len(values)):
            above, value = values.iloc[:i], values.iloc[i]
            is_mean = abs(above.mean() - value) < _rounding(value) < _rounding(above).min()
            is_sum = np.isclose(above.sum(), value, 1e-12, 0) and (above > 0).sum() > 3
            if is_mean or is_sum:
                yield from values.index[i:]


def _rounding(values: Any) -> Any:
    """Return how far each value may have been rounded: just over half of its last decimal."""
    decimals = sum(np.round(values, decimals) != values for decimals in range(12))
    return 0.501 * 10.0**-decimals
