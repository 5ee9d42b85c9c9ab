"""Users' columns of numbers and of labels, checked one at a time."""

from decimal import Decimal
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from .core.rows import MAX_VALUES
from .numerics import Array

MAX_COUNT = 1e10
MAX_GROUPS = 1000


def numbers(given: Any, role: str) -> Array:
    """A private, read-only array of floats, from finite numbers and nothing else."""
    if hasattr(given, "nnz"):
        raise TypeError(f"{role} is a sparse matrix. To fit each of its columns, use compare_each.")
    if isinstance(given, str | bytes | dict | set) or not hasattr(given, "__len__"):
        raise TypeError(
            f"{role} must be a list, array, Series or DataFrame of numbers, not {type(given).__name__}. Pass a value "
            "for each row, as in table['Rex1']."
        )
    if (size := getattr(given, "size", None) or len(given)) > MAX_VALUES:
        raise ValueError(f"{role} has {size:,} values, and the limit is {MAX_VALUES:,}. Take a random sample.")
    try:
        array = np.ma.filled(given.astype(float), np.nan) if np.ma.isMA(given) else np.asarray(given)
    except ValueError:
        raise ValueError(f"The rows of {role} have unequal lengths. Give every row the same columns.") from None
    if array.size == 0:
        raise ValueError(f"{role} is empty. Check any filter that you applied to it.")
    if array.ndim not in (1, 2):
        raise ValueError(f"{role} must be a column or a table, but it has {array.ndim} dimensions.")
    if array.dtype.kind in "OUST":
        array = np.asarray(given, dtype=object)
        missing = pd.isna(array)
        text = ~missing & ~np.vectorize(lambda item: isinstance(item, Real | Decimal | np.bool_))(array)
        remedy = "Correct any typing slip. Labels go in group=, or in a DataFrame x."
        refuse(text, array, given, role, "not a number", remedy, TypeError)
        array = np.where(missing, np.nan, array)
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"{role} holds {array.dtype} values. Convert them to real numbers first.")
    values = array.astype(float)
    if array.dtype.kind not in "biu" and not np.isfinite(values).all():
        remedy = "Drop them from this column alone, as in column.dropna(), and the same rows from what goes with it."
        if values.ndim == 2 and role == "y":
            remedy = "If the columns are separate samples, use compare_each, which leaves blanks out column by column."
        refuse(np.isnan(values), values, given, role, "missing", remedy)
        refuse(np.isinf(values), values, given, role, "infinite", "Look for a division by zero or a log of zero.")
    values.flags.writeable = False
    return values


def one_column(given: Any, role: str) -> Array:
    values = numbers(given, role)
    if values.size != len(values):
        raise ValueError(f"{role} must be one column, with a value for each row, not of shape {values.shape}.")
    return values.ravel()


def refuse(
    bad: Array, values: Array, given: Any, role: str, fault: str, remedy: str, error: type = ValueError
) -> None:
    """If any value is bad, say how many are, and where the first few lie."""
    if not bad.any():
        return
    places = []
    for at in np.argwhere(bad)[:3]:
        place = f"position {at[0]}"
        if isinstance(given, pd.Series | pd.DataFrame):
            place = f"{given.index.name or 'row'} {given.index[at[0]]}"
        if len(at) == 2:
            place += f" of column {given.columns[at[1]] if isinstance(given, pd.DataFrame) else at[1]}"
        value = values[tuple(at)]
        places.append(f"{value:.15g} at {place}" if isinstance(value, float) else f"{value!r} at {place}")
    if bad.sum() > 3:
        places.append("...")
    count = "1 value is" if bad.sum() == 1 else f"{bad.sum():,} values are"
    raise error(f"In {role}, {count} {fault}: {', '.join(places)}. {remedy}")


def check_counts(values: Array, given: Any, role: str, may_be_negative: bool = False) -> None:
    remedy = (
        "Counts must be whole numbers. If these were normalised or logged, go back to the raw counts. "
        "If they are measurements, fit a density such as Normal()."
    )
    refuse(values != np.floor(values), values, given, role, "fractional", remedy)
    if not may_be_negative:
        remedy = "Counts cannot be negative. Drop any code for a missing value, and do not subtract background."
        refuse(values < 0, values, given, role, "negative", remedy)
    refuse(values > MAX_COUNT, values, given, role, f"above the limit of {MAX_COUNT:g}", "Use a density instead.")


def predictors(x: Any) -> Any:
    """A private copy of x. A DataFrame stays one, so that a function can ask for columns by name, and may hold text."""
    if not isinstance(x, pd.DataFrame):
        return None if x is None else numbers(x, "x")
    if x.columns.has_duplicates or x.empty:
        raise ValueError(f"x must have rows, and columns with different names. It has {list(x.columns)}.")
    found = {}
    for name, column in x.items():
        if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(column) == "string":
            column = column.astype(object)
        if pd.api.types.infer_dtype(column) == "string":
            labels(column, f"x ({name})", len(column))
            found[name] = pd.Series(column.to_numpy(copy=True), dtype=object)
        else:
            found[name] = pd.Series(numbers(column, f"x ({name})"))
    return pd.DataFrame(found)


def labels(given: Any, role: str, limit: int) -> tuple[Array, tuple[Any, ...]]:
    """The number of each row's label, and the labels: in a Categorical's order, or else sorted if they can be."""
    if (
        isinstance(given, str | dict | set | pd.DataFrame)
        or not hasattr(given, "__len__")
        or getattr(given, "ndim", 1) != 1
    ):
        raise TypeError(f"{role} must be one column with a label for each row, as in table['condition'].")
    column = (
        given
        if isinstance(given, pd.Series)
        else pd.Series(given.to_flat_index() if isinstance(given, pd.MultiIndex) else given)
    )
    try:
        codes, found = pd.factorize(column, sort=True)
    except TypeError:
        codes, found = pd.factorize(column)
    if len(found) > limit:
        raise ValueError(
            f"{role} has {len(found):,} different labels, and the limit is {limit:,}. Is it the right column?"
        )
    names = [str(label).strip() for label in found]
    blank = (codes < 0) | (codes == names.index("") if "" in names else False)
    if blank.any():
        refuse(blank, column.to_numpy(object), given, role, "missing", "Give every row its label.")
    if len(set(names)) < len(names):
        alike = [label for label, name in zip(found, names, strict=True) if names.count(name) > 1]
        raise ValueError(
            f"In {role}, the labels {alike} differ but print alike. Make them the same, or tell them apart."
        )
    return codes, tuple(found.tolist())


def check_same_rows(**given: Any) -> None:
    """Arguments are paired by position, so they must agree in length, and in row labels if they have them."""
    sized = [
        (role, values)
        for role, values in given.items()
        if hasattr(values, "shape") or isinstance(values, list | tuple | range)
    ]
    for (first, a), (role, b) in combinations(sized, 2):
        sizes = [values.shape[0] if getattr(values, "ndim", 0) else len(values) for values in (a, b)]
        if sizes[0] != sizes[1]:
            remedy = "Take both from the same rows of a table."
            if role == "x" and np.ndim(b) == 2:
                remedy += " Give several predictors as the columns of a DataFrame."
            raise ValueError(f"{first} has {sizes[0]} values but {role} has {sizes[1]}. {remedy}")
        if all(isinstance(values, pd.Series | pd.DataFrame) for values in (a, b)) and not a.index.equals(b.index):
            if a.index.is_unique and a.index.isin(b.index).all():
                raise ValueError(
                    f"{first} and {role} have the same row labels in another order. Reorder one by the other's "
                    f"labels: {role}.loc[{first}.index]."
                )
            raise ValueError(
                f"{first} and {role} have different row labels, so they may not be the same rows. Take both from "
                "one table; if they come from two, merge those on the column that identifies a row."
            )


def whole_number(value: Any, role: str, low: int, high: int) -> int:
    """An argument that counts something, checked against its stated limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{role} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)
