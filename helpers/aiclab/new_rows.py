"""New rows at which to evaluate a fit, checked against the form of those that were fitted."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .columns import check_same_rows, labels, numbers, predictors
from .core.maximum import Maximum
from .core.rows import Rows
from .numerics import Array, quietly
from .observations import Observations, sizes

NOT_POINTWISE = (
    "The curve's value at one row depends on the other rows, as with x.mean(), x[0] or an array "
    "from outside, so {} would change what it computes. Work such numbers out beforehand, and pass "
    "what differs from row to row in x. Solve a differential equation from a fixed time, as in "
    "odeint(f, start, np.r_[0, x])[1:]."
)


def new_rows(best: Maximum, data: Observations, needs: tuple[str, ...], **given: Any) -> Rows:
    """The fitted rows, or new ones in the same form, which must have those arguments that it `needs`.

    A single value of any argument serves for every row.
    """
    old = data.rows
    given = {role: value for role, value in given.items() if value is not None}
    if not given:
        return old
    used = [role for role in best.model.uses if role != "exposure" or old.exposure is not None]
    for role in given.keys() - {"y", "x", "group", *used}:
        raise ValueError(f"The fit used no {role}, so it can take none. Refit it with {role}=.")
    for role in {*needs} & {*used} - given.keys():
        raise ValueError(f"The fit used {role}, so new rows need their {role} too.")
    several = {role: value for role, value in given.items() if not _is_single(value, data.groups)}
    check_same_rows(**several)
    n = len(next(iter(several.values()), [0]))
    given = {role: several.get(role, [value] * n) for role, value in given.items()}

    rows = replace(old.at(np.zeros(n, dtype=int)), weights=np.ones((1, n)), censored=None)
    rows = replace(rows, **{"exposure": None} | sizes(given))
    if "y" in given:
        rows = rows.with_y(_new_y(data, given["y"])[None])
    if old.group is not None:
        rows = replace(rows, group=_new_groups(data, given["group"]))
    if old.x is not None:
        rows = replace(rows, x=_new_x(old.x, given["x"]))
        if not (best.is_pointwise or np.array_equal(rows.x, old.x) or _extends(best, old, rows)):
            raise ValueError(NOT_POINTWISE.format("a new x"))
    return rows


def _is_single(value: Any, groups: tuple[Any, ...]) -> bool:
    is_label = isinstance(value, str) or (isinstance(value, tuple) and value in groups)
    return is_label or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def _new_y(data: Observations, y: Any) -> Array:
    columns = list(data.columns)
    is_named = bool(columns) and isinstance(y, pd.DataFrame)
    values = numbers(y[columns] if is_named and {*y} == {*columns} else y, "y")
    if values.size != len(values) * max(len(columns), 1) or (is_named and {*y} != {*columns}):
        raise ValueError(f"y must have the columns that were fitted: {columns or 'just one'}.")
    return values.T if columns else values.ravel()


def _new_x(old: Any, x: Any) -> Any:
    if not isinstance(old, pd.DataFrame):
        if np.shape(x)[1:] != old.shape[1:]:
            raise ValueError(
                f"x has shape {np.shape(x)}, but the fitted x had {old.shape}. "
                "Give it the same columns."
            )
        return numbers(x, "x")
    if not isinstance(x, pd.DataFrame) or not {*old} <= {*x}:
        raise ValueError(f"x must be a DataFrame with the columns that were fitted: {[*old]}.")
    for name in old.columns[old.dtypes == np.dtype(object)]:
        if unseen := {*x[name]} - {*old[name]}:
            raise ValueError(f"In x ({name}), {unseen} was not fitted. It knows {set(old[name])}.")
    return predictors(x[old.columns])


def _new_groups(data: Observations, group: Any) -> Array:
    codes, found = labels(group, "group", len(group))
    if unseen := [label for label in found if label not in data.groups]:
        raise ValueError(f"The group {unseen[0]!r} was not fitted. The groups are {[*data.groups]}.")
    return np.array([data.groups.index(label) for label in found])[codes]


@quietly()
def _extends(best: Maximum, old: Rows, new: Rows) -> bool:
    """Whether a curve that depends on its other rows is unchanged when the new x join the old.

    That is so for a differential equation that is solved from the first x, if both begin there.
    """
    if old.group is not None or old.x.ndim > 1:
        return False
    x = np.union1d(old.x, new.x)
    both, *apart = (
        best.model.expected(best.theta, Rows(at[None], at[None], at))[0] for at in (x, old.x, new.x)
    )
    gaps = both[x.searchsorted(np.append(old.x, new.x))] - np.concatenate(apart)
    return bool(np.abs(gaps).max() <= 2e-3 * np.ptp(both))
