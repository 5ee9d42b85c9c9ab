"""The arguments of a fit, checked against each other and turned into rows of our own."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy import inf
from pandas import DataFrame, Series

from .columns import (
    MAX_GROUPS,
    check_counts,
    check_same_rows,
    labels,
    numbers,
    predictors,
    refuse,
)
from .core.model import Model, check_model
from .core.parameters import ends
from .core.rows import Rows
from .numerics import Array

MAX_OBSERVATIONS = 1e12  # the total of the frequencies

# What to say if a model is given an argument that it cannot use.
_UNUSED = {
    "x": "does not use x. If x labels conditions, fit ByGroup(model) with group=. If the mean "
    "follows a curve in x, fit a Regression. In a Likelihood, call the second argument x",
    "group": "pools all rows, so it takes no group. To split them, fit ByGroup(model)",
    "exposure": "takes no exposure; only the Poisson and the Negative Binomial do. A Binomial "
    "takes trials=. In a model of your own, use x",
    "trials": "takes no trials. For y of n, fit Binomial(), or a Regression with that as its noise",
    "error": 'takes no error. For known error bars, fit a Regression with noise="known"',
}

# For each argument that is a column of numbers: its field, which values are bad, and what to say.
_COLUMNS = {
    "exposure": ("exposure", lambda v: v <= 0, "zero or negative", "Give the size, not its log."),
    "error": (
        "error",
        lambda v: v <= 0,
        "zero or negative",
        "If it is unknown, fit sigma instead.",
    ),
    "trials": (
        "exposure",
        lambda v: (v < 1) | (v % 1 > 0),
        "not a whole number above zero",
        "Leave out any row in which nothing was tried.",
    ),
    "frequency": (
        "weights",
        lambda v: (v < 0) | (v % 1 > 0),
        "negative or fractional",
        "Give how many times each row was seen, not a share or a weight.",
    ),
    "censored": (
        "censored",
        lambda v: v != np.sign(v),
        "not 0, 1 or -1",
        "Give 0 or False for an exact value, 1 or True if the true value is at least y, and -1 if "
        "it is at most y.",
    ),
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

    def check_paired(self, **given: Any) -> None:
        """Raise a ValueError unless these have an entry for each row."""
        y = self.rows.weights[0] if self.index is None else Series(0, self.index)
        check_same_rows(y=y, **given)

    @classmethod
    def of(
        cls, model: Model, y: Any, truncated: Any = None, resolution: Any = None, **given: Any
    ) -> Observations:
        """`given` holds the other arguments of `fit`, each with a value for each row."""
        given = {role: column for role, column in given.items() if column is not None}
        values, name, columns = _response(check_model(model), y)
        check_uses(model, given)
        if columns and (truncated or not model.discrete or given.keys() & {"group", "censored"}):
            raise ValueError(
                f"Here {model!r} describes one column, but the data have {len(columns)}. Pass a "
                "single column, or use compare_each to fit each in turn. Only counts with no "
                "group, censoring or truncation go as a table."
            )
        if np.isscalar(given.get("trials")):
            given["trials"] = [given["trials"]] * len(y)
        found: Any = {"weights": np.ones((1, len(y))), **fields(given)}
        groups: tuple[Any, ...] = ()
        check_same_rows(y=y, **given)
        if "group" in given:
            found["group"], groups = labels(given["group"], "group", MAX_GROUPS)
        rows = Rows(values[None], **found)
        if "trials" in given:
            remedy = "y counts the successes, and trials all the tries. Are the two swapped?"
            refuse((values > rows.scale[0]).T, y, "y", "more than the trials", remedy)
        if resolution is not None:
            rows = _on_grid(model, rows, resolution)
        if truncated is not None:
            rows = replace(rows, truncated=_range(truncated, y, rows))
        index = y.index if hasattr(y, "loc") else None
        return cls(rows, model.discrete, index, name, _name(given.get("x")), columns, groups)


def _name(column: Any) -> Any:
    return column.name if isinstance(column, Series) else None


def _response(model: Model, y: Any) -> tuple[Array, Any, tuple[Any, ...]]:
    """The values, with a row for each column of a table; one column's name; those of several."""
    role = f"y ({_name(y)})".removesuffix(" (None)")
    values = numbers(y, role)
    check_counts(model, values, y, role)
    if values.ndim == 1:
        return values, _name(y), ()
    columns = tuple(DataFrame(y))
    if len({*map(str, columns)}) < len(columns):
        raise ValueError(f"y has repeated column names among {columns}. Rename them to differ.")
    return (values.T.copy(), None, columns) if columns[1:] else (values[:, 0], columns[0], ())


def check_uses(model: Model, given: dict[str, Any]) -> None:
    for role, advice in _UNUSED.items():
        if role in given and role not in model.uses:
            raise ValueError(f"{model!r} {advice}.")
        if role in model.uses and role not in {*given, "exposure"}:
            raise ValueError(
                f"{model!r} needs {'a predictor' if role == 'x' else role}: pass {role}=."
            )


def fields(given: dict[str, Any]) -> dict[str, Any]:
    """Those of the arguments that are columns of numbers, checked, as fields of `Rows`."""
    found = {"x": predictors(given["x"])} if "x" in given else {}
    for role, (field, is_bad, fault, remedy) in _COLUMNS.items():
        if role in given:
            values = numbers(given[role], role, columns=False)
            refuse(is_bad(values), given[role], role, fault, remedy)
            if role == "frequency" and not 0 < values.sum() <= MAX_OBSERVATIONS:
                raise ValueError(
                    f"The frequencies total {values.sum():g}. They must total from 1 to "
                    f"{MAX_OBSERVATIONS:g}."
                )
            if values.any():  # or else nothing is censored
                found[field] = values[None]
    return found


def _on_grid(model: Model, rows: Rows, step: Any) -> Rows:
    if model.discrete or not (isinstance(step, Real) and 0 < float(step) < inf):
        raise ValueError(
            "resolution must be one number above zero, the step to which measurements were "
            f"rounded. Counts take none. It is {step!r}, for {model!r}."
        )
    exact = np.unique(rows.y[rows.side == 0])
    gaps = np.diff(exact) / step
    if np.any(abs(gaps - np.maximum(gaps.round(), gaps > 1e-6)) > 0.25):
        raise ValueError(
            f"The exact values do not lie on a grid of resolution={step:g}: the first few are "
            f"{exact[:6].tolist()}. Give the step in the units of y."
        )
    return replace(rows, resolution=float(step), origin=[*exact, 0][0])


def _range(truncated: Any, y: Any, rows: Rows) -> tuple[float, float] | None:
    """The range of true values that would be recorded within the range given."""
    low, high = ends(truncated, "truncated")
    remedy = (
        "It is the range that could have been recorded, so it must hold every value. One that "
        "is censored at an end of that range lies outside it: for that limit, leave truncated= out."
    )
    is_outside = (rows.y < low) | (rows.y > high)
    is_outside |= (rows.side != 0) & (rows.y == np.where(rows.side > 0, high, low))
    refuse((rows.weights * is_outside)[0] > 0, y, "y", f"outside truncated={truncated}", remedy)
    half = rows.resolution / 2  # go out to the edges of the first and the last step in the range
    low, high = rows.rounded(low + half / 2) - half, rows.rounded(high - half / 2) + half
    return None if low == -high == -inf else (float(low), float(high))
