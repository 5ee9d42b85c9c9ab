"""New rows at which to evaluate a fit, checked against the form of those that were fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
from pandas import DataFrame
from pandas.api.types import is_list_like

from .columns import check_same_rows, labels, numbers
from .core.rows import Rows
from .numerics import Array, quietly
from .observations import Observations, fields
lazy from .fitting import Fit

NOT_POINTWISE = (
    "The curve's value at one row depends on the other rows, as with x.mean(), x[0] or an array "
    "from outside, so {} would change what it computes. Work such numbers out beforehand, and pass "
    "what differs from row to row in x. Solve a differential equation from a fixed time, as in "
    "odeint(f, start, np.r_[0, x])[1:]."
)


def new_rows(fit: Fit, optional: tuple[str, ...] = (), **given: Any) -> Rows:
    """The fitted rows, or new ones in the same form, with all that those had but the `optional`.

    A single value of any argument serves for every row.
    """
    best, data, old = fit.maximum, fit.data, fit.data.rows
    needs_y = given.keys() & {"y"}  # a call that takes a y passes it, even if it is None
    given = {role: value for role, value in given.items() if value is not None}
    if not given:
        return old
    used = {*best.model.uses}
    if old.exposure is None:
        used -= {"exposure"}
    for role in given.keys() - {"y", "x", "group", *used}:
        raise ValueError(f"The fit used no {role}, so it can take none. Refit it with {role}=.")
    for role in (used | needs_y) - {*optional, *given}:
        raise ValueError(f"The fit used {role}, so new rows need their {role} too.")
    several = {role: value for role, value in given.items() if not _is_single(value, data)}
    check_same_rows(**several)
    n = max(map(len, several.values()), default=1)
    given = {role: several.get(role, [given[role]] * n) for role in given.keys() & {"y", *used}}

    rows = old.repeated(n)
    if "y" in given:
        rows = rows.with_y(_new_y(data, given["y"]))
    if "x" in used:
        given["x"] = _like(old.x, given["x"])
    rows = replace(replace(rows, exposure=None), **fields(given))
    if "group" in used:
        codes, found = labels(given["group"], "group", n)
        for label in {*found} - {*data.groups}:
            raise ValueError(f"The group {label!r} was not fitted. They are {[*data.groups]}.")
        rows = replace(rows, group=np.array([*map(data.groups.index, found)])[codes])
    if not (best.is_pointwise or np.array_equal(rows.x, old.x) or _extends(best, old, rows)):
        raise ValueError(NOT_POINTWISE.format("a new x"))
    return rows


def _is_single(value: Any, data: Observations) -> bool:
    return not is_list_like(value) or (isinstance(value, tuple) and value in data.groups)


def _new_y(data: Observations, y: Any) -> Array:
    if data.columns and hasattr(y, "loc"):
        y = _like(DataFrame(0, [0], data.columns), y)
    values = numbers(y, "y")
    if values[0].size != max(len(data.columns), 1):
        raise ValueError(f"y must have the columns that were fitted: {data.columns or 'just one'}.")
    return values.T[None] if data.columns else values.reshape(1, -1)


def _like(old: Any, new: Any) -> Any:
    """The new values, with the columns of the old, and no label that those lack."""
    if not isinstance(old, DataFrame):
        if np.shape(new)[1:] != old.shape[1:]:
            raise ValueError(f"x has shape {np.shape(new)}, but the fitted x had {old.shape}.")
        return np.asanyarray(new)
    if not (isinstance(new, DataFrame) and {*old} <= {*new}):
        raise ValueError(f"Pass a DataFrame with the columns that were fitted: {[*old]}.")
    for name, known in old.select_dtypes(exclude="number").items():
        for label in {*new[name]} - {*known}:
            raise ValueError(f"In x ({name}), {label!r} was not fitted. It knows {set(known)}.")
    return new[old.columns]


@quietly
def _extends(best: Any, old: Rows, new: Rows) -> bool:
    """Whether a curve that depends on its other rows is unchanged when the new x join the old.

    That is so for a differential equation that is solved from the first x, if both begin there.
    """
    if old.x.ndim > 1:
        return False
    x = np.union1d(old.x, new.x)
    both, *apart = (best.model.curve.many(best.theta, at)[0] for at in (x, old.x, new.x))
    gaps = both[x.searchsorted([*old.x, *new.x])] - np.hstack(apart)
    return abs(gaps).max() <= 2e-3 * np.ptp(both)
