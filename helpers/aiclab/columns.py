"""Users' columns of numbers and of labels, checked one at a time."""

from decimal import Decimal
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy import nan
from pandas.api.types import infer_dtype, is_list_like

from .core.model import Model
from .core.rows import MAX_VALUES
from .numerics import Array

MAX_COUNT = 1e10
MAX_GROUPS = 1000


def refuse(bad: Array, given: Any, role: str, fault: str, remedy: str) -> None:
    """If any of the given values is bad, say how many are, and where the first few lie."""
    if not bad.any():
        return
    table, places = pd.DataFrame(given), []
    kind = table.index.name or ("row" if hasattr(given, "loc") else "position")
    for i, j in np.argwhere(bad.reshape(table.shape))[:3]:
        (value,) = table.iloc[[i], j].to_numpy(object, na_value=nan)
        column = f" of column {table.columns[j]}" * (bad.ndim == 2)
        places.append(f"{value!r} at {kind} {table.index[i]}{column}".replace(".0 at", " at"))
    raise ValueError(
        f"In {role}, {'1 value is' if bad.sum() == 1 else f'{bad.sum():,} values are'} {fault}: "
        f"{', '.join(places)}{', ...' if bad.sum() > 3 else ''}. {remedy}"
    )


def numbers(given: Any, role: str, columns: bool = True) -> Array:
    """A private array of floats, from finite numbers and nothing else: one column, or several."""
    if hasattr(given, "nnz"):
        raise TypeError(f"{role} is a sparse matrix. To fit each of its columns, use compare_each.")
    try:
        shape = np.shape(given)
    except ValueError:
        raise ValueError(f"The rows of {role} have unequal lengths. Give each the same.") from None
    if not (len(shape) == 1 or (len(shape) == 2 and (columns or shape[1] == 1))):
        raise TypeError(
            f"{role} must be a list, array or Series of numbers{', or a table' * columns}, not "
            f"{type(given).__name__} of shape {shape}. Pass a value for each row, as in "
            "table['Rex1']."
        )
    if not 0 < np.size(given) <= MAX_VALUES:
        raise ValueError(
            f"{role} has {np.size(given):,} values, and the limit is {MAX_VALUES:,}. Take a sample."
            if np.size(given)
            else f"{role} is empty. Check any filter that you applied to it."
        )
    array = np.ma.filled(given.astype(float), nan) if np.ma.isMA(given) else np.asarray(given)
    if array.dtype.kind not in "biuf":
        array = np.asarray(given, dtype=object)
        is_number = np.vectorize(isinstance, excluded=[1])(array, Real | Decimal | np.bool_)
        remedy = "Correct any typing slip. Labels go in group=, or in a DataFrame x."
        refuse(~(is_number | pd.isna(array)), given, role, "not a number", remedy)
        array = np.where(is_number, array, nan)
    values = array.astype(float)
    remedy = (
        "Drop them from this column alone, as in column.dropna(), and the same rows from what goes "
        "with it."
        if values.ndim == 1 or role != "y"
        else "If the columns are separate samples, use compare_each, which leaves blanks out."
    )
    refuse(np.isnan(values), given, role, "missing", remedy)
    refuse(np.isinf(values), given, role, "infinite", "Look for a division by 0 or a log of 0.")
    return values if columns else values.ravel()


def check_counts(model: Model, values: Array, given: Any, role: str) -> None:
    """If the model is of counts, so must the values be. A user's own may allow negative ones."""
    if not model.discrete:
        return
    remedy = (
        "Counts must be whole numbers. If these were normalised or logged, go back to the raw "
        "counts. If they are measurements, fit a density such as Normal(), or use the "
        "measurements or the curves worksheet."
    )
    refuse(values != np.floor(values), given, role, "fractional", remedy)
    remedy = "Drop any code for a missing value, and do not subtract background from counts."
    refuse((values < 0) & model.trusted, given, role, "negative", remedy)
    refuse(values > MAX_COUNT, given, role, "above the limit of 1e+10", "Use a density instead.")


def predictors(x: Any) -> Any:
    """A private copy of x. A DataFrame stays one, so its columns keep names and may hold text."""
    if not isinstance(x, pd.DataFrame):
        return numbers(x, "x")
    if x.columns.has_duplicates or x.empty:
        raise ValueError(f"x must have rows, and columns with different names. It has {[*x]}.")
    found = x.reset_index(drop=True).astype(object)
    for name, column in found.items():
        if infer_dtype(column) == "string":
            labels(column, f"x ({name})", len(x))
        else:
            found[name] = numbers(x[name], f"x ({name})")
    return found


def labels(given: Any, role: str, limit: int) -> tuple[Array, tuple[Any, ...]]:
    """The number of each row's label, and the labels: in a Categorical's order, or else sorted."""
    if (
        not is_list_like(given, allow_sets=False)
        or isinstance(given, dict)
        or getattr(given, "ndim", 1) > 1
    ):
        raise TypeError(
            f"{role} must be one column with a label for each row, as in table['dish']."
        )
    column = pd.Series(list(given) if isinstance(given, pd.Index) else given)
    try:
        codes, found = column.factorize(sort=True)
    except TypeError:  # labels of several types may have no order
        codes, found = column.factorize()
    if len(found) > limit:
        raise ValueError(
            f"{role} has {len(found):,} different labels, and the limit is {limit:,}. "
            "Is it the right column?"
        )
    names = [str(label).strip() for label in found]
    refuse(np.array([*names, ""])[codes] == "", given, role, "missing", "Give every row its label.")
    if len({*names}) < len(names):
        raise ValueError(
            f"In {role}, some of the labels {[*found]!s:.200} differ but print alike. "
            "Make them the same, or tell them apart."
        )
    return codes, tuple(found.tolist())


def check_same_rows(**given: Any) -> None:
    """Arguments are paired by position, so they must agree in length, and in any row labels."""
    lists = [(role, values) for role, values in given.items() if is_list_like(values)]
    for (first, a), (role, b) in combinations(lists, 2):
        sizes = [one.shape[0] if hasattr(one, "shape") else len(one) for one in (a, b)]
        if sizes[0] != sizes[1]:
            raise ValueError(
                f"{first} has {sizes[0]} values but {role} has {sizes[1]}. Take both from the same "
                "rows of a table. Give several predictors as the columns of a DataFrame."
            )
        if hasattr(a, "loc") and hasattr(b, "loc") and not a.index.equals(b.index):
            raise ValueError(
                f"{first} and {role} have different row labels, or the same in another order. Take "
                f"both from one table, or reorder one by the other's: {role}.loc[{first}.index]."
            )
