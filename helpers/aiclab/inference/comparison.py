"""Rank fits to one data set."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np
from numpy import inf
from pandas import DataFrame, Index, Series

from ..criteria import CRITERIA, deltas_and_weights
from ..fitting import Fit, check_fit
from ..numerics import Array
from ..observations import Observations


def compare(fits: Mapping[Any, Fit], criterion: str = "aic") -> DataFrame:
    """Rank fits to the same data, best first.

    Parameters
    ----------
    fits : dict
        A fit under each name. Their y, frequencies, censoring and truncation must agree, and a
        count model may not stand beside a density. They may differ in x, exposure and group.
    criterion : {"aic", "aicc", "bic"}

    Returns
    -------
    DataFrame
        A row per fit: `log_likelihood`, `n_params`, the criterion, its excess over the lowest
        (`delta`), and the `weight`. If any fit has notes, a column `note` holds them.
    """
    if criterion not in CRITERIA:
        raise ValueError(f"criterion must be one of {list(CRITERIA)}, not {criterion!r}.")
    check_comparable(fits)
    columns = ["log_likelihood", "n_params", criterion]
    table = DataFrame(map(attrgetter(*columns), fits.values()), columns=columns)
    values = table[criterion].to_numpy()
    if values.min() == inf:
        raise ValueError(
            "The AICc is infinite for every model: it needs n > p + 1. Get more data or fit less."
        )
    table["delta"], table["weight"] = deltas_and_weights(values)
    notes = [" ".join(fit.notes) for fit in fits.values()]
    if any(notes):
        table["note"] = notes
    return best_first(table, fits)


def best_first(table: DataFrame, fits: Mapping[Any, Fit]) -> DataFrame:
    """A table with a row for each fit, given their names and sorted by `delta`."""
    table.index = Index(list(fits), name="model", tupleize_cols=False)
    return table.sort_values("delta", kind="stable")


def check_comparable(fits: Mapping[Any, Fit], paired: bool = False) -> None:
    """Likelihoods are on one scale only if they are of the same observations, and of the same kind.

    If the rows are to be `paired`, they must also come in the same order.
    """
    if not isinstance(fits, Mapping):
        raise TypeError("Pass the fits by name, as in {'single': one, 'mixture': two}.")
    if not fits:
        raise ValueError("There are no fits to compare: the dict is empty.")
    (first, a), *rest = [(name, check_fit(fit).data) for name, fit in fits.items()]
    tried = [fit.data.rows for fit in fits.values() if "trials" in fit.model.uses]
    if len({rows.total(rows.scale).item() for rows in tried}) > 1:
        raise ValueError("These fits have different trials=. Fit every model to the same y of n.")
    for name, b in rest:
        if difference := _difference(a, b, paired):
            raise ValueError(
                f"{first!r} and {name!r} were fitted to different data: {difference}. Fit every "
                "model to the same rows of the same response, in the same units, censored, "
                "truncated and rounded alike. For log y, use a lognormal model of y itself."
            )
        if a.discrete != b.discrete:
            raise ValueError(
                f"Of {first!r} and {name!r}, one gives probabilities of counts and the other a "
                "density. Those are not on one scale, so compare count models only with count "
                "models."
            )


def _difference(a: Observations, b: Observations, paired: bool) -> str:
    """How two data sets differ, in words, or "" if they do not."""
    for one, other in zip(_outline(a), _outline(b)):
        if one != other:
            return f"one has {one} and the other {other}"
    first, second = _recorded(a), _recorded(b)
    if np.array_equal(first, second):
        return ""
    if _tallied(first) == _tallied(second):
        return "they hold the same values in another order" if paired else ""
    name, other_name = a.columns or a.name, b.columns or b.name
    if name != other_name and None not in (name, other_name):
        return f"one is of {name!r} and the other of {other_name!r}"
    if first.shape != second.shape:
        return "their values or frequencies differ"
    line, row = np.argwhere(first != second)[0]
    return (
        f"at position {row}, one has {first[line, row]:.15g} and the other "
        f"{second[line, row]:.15g} as its value, censoring or frequency"
    )


def _outline(data: Observations) -> list[str]:
    return [
        f"{data.rows.n[0]:.0f} rows",
        f"{len(data.columns) or 1} column(s)",
        f"truncated={data.rows.truncated}",
        f"resolution={data.rows.resolution or None}",
    ]


def _recorded(data: Observations) -> Array:
    """What was recorded, as lines of an array: each column of y, the censoring, the frequency."""
    rows = data.rows
    return np.vstack([rows.y[0], rows.side + 0 * rows.weights, rows.weights])


def _tallied(recorded: Array) -> dict[Any, float]:
    """How often each distinct row was seen."""
    *values, frequency = recorded[:, recorded[-1] > 0]
    return Series(frequency).groupby(values).sum().to_dict()
