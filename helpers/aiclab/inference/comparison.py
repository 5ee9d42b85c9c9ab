"""Rank fits to one data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..criteria import CRITERIA, deltas_and_weights
from ..fitting import Fit, check_fit
from ..numerics import Array
from ..observations import Observations


def compare(fits: Mapping[Any, Fit], criterion: str = "aic") -> pd.DataFrame:
    """Rank fits to the same data, best first.

    Parameters
    ----------
    fits : dict
        A fit under each name. Their y, frequencies, censoring and truncation must agree, and a count model
        may not stand beside a density. They may differ in x, exposure and group.
    criterion : {"aic", "aicc", "bic"}

    Returns
    -------
    DataFrame
        A row per fit: `log_likelihood`, `n_params`, the criterion, its excess over the lowest (`delta`),
        and the `weight`. If any fit has notes, a column `note` holds them.
    """
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {list(CRITERIA)}, not {criterion!r}.")
    check_comparable(fits)
    log_likelihood = np.array([fit.log_likelihood for fit in fits.values()])
    n_params, values = (
        [fit.n_params for fit in fits.values()],
        [getattr(fit, criterion) for fit in fits.values()],
    )
    if np.isinf(min(values)):
        raise ValueError(
            "The AICc is infinite for every model: it needs n > p + 1. Get more data or fit less."
        )
    delta, weight = deltas_and_weights(np.array(values))
    columns = {"log_likelihood": log_likelihood, "n_params": n_params, criterion: values}
    table = columns | {"delta": delta, "weight": weight}
    notes = [" ".join(fit.notes) for fit in fits.values()]
    return by_model(table | {"note": notes} if any(notes) else table, fits)


def by_model(columns: dict[str, Any], fits: Mapping[Any, Fit]) -> pd.DataFrame:
    index = pd.Index(list(fits), name="model", tupleize_cols=False)
    return pd.DataFrame(columns, index).sort_values("delta", kind="stable")


def check_comparable(fits: Mapping[Any, Fit], paired: bool = False) -> None:
    """Likelihoods are on one scale only if they are of the same observations, and of the same kind.

    If the rows are to be `paired`, they must also come in the same order.
    """
    if not isinstance(fits, Mapping):
        raise TypeError("Pass the fits by name, as in {'single': one, 'mixture': two}.")
    if not fits:
        raise ValueError("There are no fits to compare: the dict is empty.")
    (first, a), *rest = [(name, check_fit(fit).data) for name, fit in fits.items()]
    for name, b in rest:
        if difference := _difference(a, b, paired):
            raise ValueError(
                f"{first!r} and {name!r} were fitted to different data: {difference}. Fit every model to the same "
                "rows of the same response, in the same units, censored, truncated and rounded alike. For log y, use a "
                "lognormal model of y itself."
            )
        if a.discrete != b.discrete:
            raise ValueError(
                f"Of {first!r} and {name!r}, one gives probabilities of counts and the other a density. "
                "Those are not on one scale, so compare count models only with count models."
            )


def _difference(a: Observations, b: Observations, paired: bool) -> str:
    if a.rows.n != b.rows.n:
        return f"one has {a.rows.n[0]:.0f} rows and the other {b.rows.n[0]:.0f}"
    if len(a.columns) != len(b.columns):
        return f"one has {len(a.columns) or 1} column(s) and the other {len(b.columns) or 1}"
    if a.rows.truncated != b.rows.truncated:
        return f"one has truncated={a.rows.truncated} and the other truncated={b.rows.truncated}"
    if a.rows.resolution != b.rows.resolution:
        steps = [one.rows.resolution or None for one in (a, b)]
        return f"one has resolution={steps[0]} and the other resolution={steps[1]}"
    first, second = _recorded(a, a.columns), _recorded(b, b.columns)
    if np.array_equal(first, second):
        return ""
    reordered = _recorded(b, a.columns) if set(a.columns) == set(b.columns) else second
    if np.array_equal(_tallied(first), _tallied(reordered)):
        return "they hold the same values in another order" if paired else ""
    if (a.name, a.columns) != (b.name, b.columns) and (a.columns or None not in (a.name, b.name)):
        return f"one is of {a.columns or a.name!r} and the other of {b.columns or b.name!r}"
    if first.shape != second.shape:
        return "their values or frequencies differ"
    field, row = np.argwhere(first != second)[0]
    what = {len(first) - 2: "censored=", len(first) - 1: "frequency="}.get(field, "")
    return f"at position {row}, one has {what}{first[field, row]:.15g} and the other {what}{second[field, row]:.15g}"


def _recorded(data: Observations, columns: tuple[Any, ...]) -> Array:
    """What was recorded, as lines of an array: y, with these columns in turn; its censoring; and its frequency."""
    rows = data.rows
    y = rows.y[0, [data.columns.index(column) for column in columns]] if columns else rows.y
    return np.vstack(
        [y, 0 * rows.weights if rows.censored is None else rows.censored, rows.weights]
    )


def _tallied(recorded: Array) -> Array:
    """The same, with the rows sorted and the repeated ones added up."""
    ordered = recorded[:, np.lexsort(recorded[:-1])]
    ordered = ordered[:, ordered[-1] > 0]
    first = np.flatnonzero(np.append(True, np.diff(ordered[:-1]).any(axis=0)))
    return np.vstack([ordered[:-1, first], np.add.reduceat(ordered[-1], first)])
