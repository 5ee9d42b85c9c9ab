"""The arguments of a fit, checked against each other and turned into rows of our own."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .columns import (
    MAX_GROUPS,
    check_counts,
    check_same_rows,
    labels,
    numbers,
    one_column,
    predictors,
    refuse,
)
from .core.model import Model
from .core.rows import Rows
from .numerics import Array

MAX_OBSERVATIONS = 1e12  # the total of the frequencies

# What to say when an argument that a model needs is missing, and when one that it can't use is given.
_NEEDED = {
    "x": "needs a predictor: pass x=",
    "group": "needs a label for each row: pass group=",
    "trials": "needs to know out of how many: pass trials=",
    "error": "needs each row's standard deviation: pass error=",
}
_UNUSED = {
    "x": "does not use x. If x labels conditions, fit ByGroup(model) with group=. If the mean "
    "follows a curve in x, fit a Regression. In a Likelihood, call the second argument x",
    "group": "pools all rows, so it takes no group. To split them, fit ByGroup(model)",
    "exposure": "takes no exposure; only the Poisson and the Negative Binomial do. A Binomial takes "
    "trials=. In a model of your own, use x",
    "trials": "takes no trials. For y of n, fit Binomial(), or a Regression with that as its noise",
    "error": 'takes no error. For known error bars, fit a Regression with noise="known"',
}


@dataclass(frozen=True, eq=False)
class Observations:
    """The data of a fit.

    Attributes
    ----------
    rows : Rows
        One set, with a point for each row in the order given.
    index, name, x_name
        The row labels and the names of y and x, if they had any.
    columns, groups : tuple
        The columns of a table, and the labels of the groups.
    """

    rows: Rows
    discrete: bool
    index: Any = None
    name: Any = None
    x_name: Any = None
    columns: tuple[Any, ...] = ()
    groups: tuple[Any, ...] = ()

    @cached_property
    def compact(self) -> Rows:
        """As few points as will do."""
        return self.rows.present().merged(self.discrete)

    def check_paired(self, **given: Any) -> None:
        """Raise a ValueError unless these have an entry for each row."""
        y = self.rows.weights[0] if self.index is None else pd.Series(0, self.index)
        check_same_rows(y=y, **given)

    @classmethod
    def of(
        cls, model: Model, y: Any, truncated: Any = None, resolution: Any = None, **given: Any
    ) -> "Observations":
        """`given` holds the other arguments of `fit`, each with a value for each row."""
        given = {role: column for role, column in given.items() if column is not None}
        values, name, columns = _response(model, y)
        check_uses(model, given)
        if columns and (truncated or not model.discrete or given.keys() & {"group", "censored"}):
            raise ValueError(
                f"Here {model!r} describes one column, but the data have {len(columns)}. Pass a "
                "single column, or use compare_each to fit each in turn. Only counts with no "
                "group, censoring or truncation go as a table."
            )
        if np.ndim(given.get("trials", [])) == 0:  # the same for every row
            given["trials"] = np.full(values.shape[-1], given["trials"])
        weights = _frequencies(given.get("frequency"), values.shape[-1])
        rows = Rows(values[None], weights, predictors(given.get("x")), **sizes(given))
        check_same_rows(y=y, **given)
        groups: tuple[Any, ...] = ()
        if "group" in given:
            codes, groups = labels(given["group"], "group", MAX_GROUPS)
            rows = replace(rows, group=codes)
        if "trials" in given:
            remedy = "y counts the successes, and trials all the tries. Are the two swapped?"
            refuse((values > rows.scale[0]).T, values.T, y, "y", "more than its trials", remedy)
        if "censored" in given:
            rows = replace(rows, censored=_censoring(given["censored"]))
        if resolution is not None:
            rows = _on_grid(model, rows, resolution)
        if truncated is not None:
            rows = replace(rows, truncated=_range(model, truncated, y, rows))
        index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
        x_name = given["x"].name if isinstance(given.get("x"), pd.Series) else None
        return cls(rows, model.discrete, index, name, x_name, columns, groups)


def _response(model: Model, y: Any) -> tuple[Array, Any, tuple[Any, ...]]:
    """The values, with a row for each column of a table; the name of one column; those of several."""
    name = y.name if isinstance(y, pd.Series) else None
    role = "y" if name is None else f"y ({name})"
    values = numbers(y, role)
    if model.discrete:
        check_counts(values, y, role, may_be_negative=not model.trusted)
    if values.ndim == 1:
        return values, name, ()
    columns = tuple(y.columns if isinstance(y, pd.DataFrame) else range(values.shape[1]))
    if len(set(map(str, columns))) < len(columns):
        raise ValueError(f"y has repeated column names among {columns}. Rename them to differ.")
    values = np.ascontiguousarray(values.T)
    return (values, None, columns) if len(columns) > 1 else (values[0], columns[0], ())


def check_uses(model: Model, given: dict[str, Any]) -> None:
    for role, advice in _UNUSED.items():
        if role in given and role not in model.uses:
            raise ValueError(f"{model!r} {advice}.")
    for role, advice in _NEEDED.items():
        if role in model.uses and role not in given:
            raise ValueError(f"{model!r} {advice}.")


def sizes(given: dict[str, Any]) -> dict[str, Any]:
    """Any exposure, trials or error among these, checked, as fields of `Rows`."""
    found = {}
    for role, field, remedy in [
        ("exposure", "exposure", "Give the size itself, and not its log."),
        ("trials", "exposure", "Leave out any row in which nothing was tried."),
        ("error", "error", "A row with no error would pin the curve. Fit sigma instead."),
    ]:
        if role in given:
            values = one_column(given[role], role)
            refuse(values <= 0, values, given[role], role, "zero or negative", remedy)
            if role == "trials":
                check_counts(values, given[role], role)
            found[field] = values[None]
    return found


def _frequencies(frequency: Any, n: int) -> Array:
    if frequency is None:
        return np.ones((1, n))
    values = one_column(frequency, "frequency")
    remedy = "Give how many times each row was seen, not a share or a weight."
    is_bad = (values < 0) | (values != np.floor(values))
    refuse(is_bad, values, frequency, "frequency", "negative or fractional", remedy)
    if not 0 < values.sum() <= MAX_OBSERVATIONS:
        raise ValueError(
            f"The frequencies total {values.sum():g}. They must total from 1 to "
            f"{MAX_OBSERVATIONS:g}."
        )
    return values[None]


def _censoring(censored: Any) -> Array | None:
    values = one_column(censored, "censored")
    remedy = (
        "Give 0 or False for an exact value, 1 or True if the true value is at least y, and -1 if "
        "it is at most y."
    )
    refuse(~np.isin(values, (-1, 0, 1)), values, censored, "censored", "not 0, 1 or -1", remedy)
    return values[None] if values.any() else None


def _on_grid(model: Model, rows: Rows, step: Any) -> Rows:
    if model.discrete or not (isinstance(step, Real) and 0 < float(step) < np.inf):
        raise ValueError(
            "resolution must be one number above zero, the step to which measurements were "
            f"rounded. Counts take none. It is {step!r}, for {model!r}."
        )
    exact = np.unique(rows.y if rows.censored is None else rows.y[rows.censored == 0])
    gaps = np.diff(exact) / step
    if (np.abs(gaps - gaps.round()) > 0.25).any() or gaps.sum() > 1.25 * gaps.round().sum():
        raise ValueError(
            f"The exact values do not lie on a grid of resolution={step:g}: the first few are "
            f"{exact[:6].tolist()}. Give the step in the units of y."
        )
    return replace(rows, resolution=float(step), origin=exact[0] if exact.size else 0.0)


def _range(model: Model, truncated: Any, y: Any, rows: Rows) -> tuple[float, float] | None:
    """The range of true values that would be recorded within the range given."""
    if np.shape(truncated) != (2,) or not all(isinstance(end, Real | None) for end in truncated):
        raise TypeError(
            f"truncated must be one pair (low, high), with None for an open side, not {truncated!r}."
        )
    low = -np.inf if truncated[0] is None else float(truncated[0])
    high = np.inf if truncated[1] is None else float(truncated[1])
    if not low < high:
        raise ValueError(f"truncated must have low < high, not {truncated!r}.")
    values, seen = rows.y[0], rows.weights[0] > 0
    remedy = "It is the range that could have been recorded, so it must hold every value."
    is_outside = (values < low) | (values > high)
    refuse(seen & is_outside, values, y, "y", f"outside truncated={tuple(truncated)}", remedy)
    if rows.censored is not None:
        remedy = (
            "Truncated values are never recorded, and censored ones are. For that limit, leave "
            "truncated= out."
        )
        is_muddled = (rows.censored[0] != 0) & (values == np.where(rows.censored[0] > 0, high, low))
        refuse(seen & is_muddled, values, y, "y", "censored at an end of the truncated range", remedy)
    if model.discrete:
        low, high = np.ceil(low) if low > 0 or values.min() < 0 else -np.inf, np.floor(high)
    if rows.resolution:  # out to the edges of the first and the last step within the range
        quarter = rows.resolution / 4
        low, high = rows.rounded(low + quarter) - 2 * quarter, rows.rounded(high - quarter) + 2 * quarter
    return None if low == -high == -np.inf else (float(low), float(high))
