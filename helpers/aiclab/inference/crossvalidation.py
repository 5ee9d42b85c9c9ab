"""Score models on rows that they were not fitted to."""

from collections.abc import Mapping
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..columns import labels, whole_number
from ..core.maximum import Maximum, cost
from ..core.recording import log_recorded
from ..core.rows import Rows
from ..fitting import Fit
from ..numerics import Array, quietly
from .comparison import by_model, check_comparable
from .runs import blocks, run

MAX_REFITS = 50_000


class _Held(NamedTuple):
    """Observations to be held out: each entry is some `number` of one row's, in one fold."""

    row: Array
    fold: Array
    number: Array


def cross_validate(
    fits: Mapping[Any, Fit], folds: Any = 10, rng: Any = None, n_jobs: int = 1
) -> pd.DataFrame:
    """Hold out each fold in turn, refit on the rest, and add up the held-out log-probabilities.

    Parameters
    ----------
    fits : dict
        Fits to the same rows, in the same order. All get the same folds.
    folds : int, or a label for each row
        A number of random folds, from 2 to the number of rows, which leaves one out at a time. Or labels, such as
        each cell's dish: all the rows with one label are left out together.
    rng, n_jobs
        As for `bootstrap`.

    Returns
    -------
    DataFrame
        Best first: the held-out `log_likelihood`; `delta`, how far it falls short of the best (double it for
        the AIC's scale); and `delta_se`, the standard error of that, from the differences row by row, or with labels
        fold by fold.
    """
    check_comparable(fits, paired=True)
    first = next(iter(fits.values()))
    held, names = _folds(first, folds, np.random.default_rng(rng))
    singly = isinstance(folds, Number) and folds == first.n_obs
    scores = np.array(
        [_held_out(name, fit, held, singly, names, n_jobs) for name, fit in fits.items()]
    )
    totals = scores @ held.number
    if np.isinf(totals.max()):
        raise ValueError(
            "Every model gave some held-out row no chance at all, so none can be ranked. Use compare."
        )
    error = np.full(len(fits), np.inf)
    for i in np.flatnonzero(np.isfinite(totals)):
        gaps, count = scores[i] - scores[totals.argmax()], held.number
        if names:
            gaps, count = np.bincount(held.fold, gaps * count), np.ones(len(names))
        error[i] = np.sqrt(
            count @ (gaps - np.average(gaps, weights=count)) ** 2 * count.sum() / (count.sum() - 1)
        )
    return by_model(
        {"log_likelihood": totals, "delta": totals.max() - totals, "delta_se": error}, fits
    )


def _folds(fit: Fit, folds: Any, rng: np.random.Generator) -> tuple[_Held, tuple[Any, ...]]:
    """What each fold holds, and the folds' labels if they have any."""
    weights, n = fit.data.rows.weights[0], fit.n_obs
    seen = np.flatnonzero(weights)
    if not isinstance(folds, Number):
        fold, names = labels(folds, "folds", MAX_REFITS)
        fit.data.check_paired(folds=folds)
        used, fold = np.unique(fold[seen], return_inverse=True)
        names = tuple(names[i] for i in used)
        if len(names) < 2:
            raise ValueError(
                "folds has one label, so nothing would be left to fit. It needs at least two."
            )
        return _Held(seen, fold, weights[seen]), names
    if (folds := whole_number(folds, "folds", 2, n)) == n:
        return _Held(seen, np.arange(len(seen)), weights[seen]), ()
    if folds > MAX_REFITS:
        raise ValueError(
            f"{folds:,} folds would take more than the limit of {MAX_REFITS:,} refits. Use folds=10."
        )
    if n <= max(1e6, 10 * len(weights)):
        row = np.arange(len(weights)).repeat(weights.astype(int))
        return _Held(row, rng.permutation(n) % folds, np.ones(n)), ()
    counts = rng.multinomial(weights.astype(np.int64), np.full(folds, 1 / folds))
    row, fold = np.nonzero(counts)
    return _Held(row, fold, counts[row, fold].astype(float)), ()


def _held_out(
    name: Any, fit: Fit, held: _Held, singly: bool, names: tuple[Any, ...], n_jobs: int
) -> Array:
    """The log-probability of each entry's row. If observations leave `singly`, those that are alike share a refit."""
    rows, removed, copy_of = fit.data.rows, held, np.arange(len(held.row))
    if singly:
        keys = [
            part.ravel()[held.row]
            for part in (rows.y, rows.censored, rows.group)
            if part is not None
        ]
        first = copy_of
        if rows.can_merge(fit.model.discrete):
            _, first, copy_of = np.unique(
                np.column_stack(keys), axis=0, return_index=True, return_inverse=True
            )
        if len(first) > MAX_REFITS:
            raise ValueError(
                f"Leaving one out would take more than the limit of {MAX_REFITS:,} refits. Use folds=10."
            )
        removed = _Held(held.row[first], np.arange(len(first)), np.ones(len(first)))
    _check_groups(name, fit, removed, names)

    parts = blocks(
        removed.fold.max() + 1, cost(fit.maximum.model, fit.maximum.rows) + rows.points / 5
    )
    order = np.argsort(removed.fold, kind="stable")
    entries = np.split(order, removed.fold[order].searchsorted([part.start for part in parts[1:]]))
    jobs = (
        (_Held(removed.row[some], removed.fold[some] - part.start, removed.number[some]), len(part))
        for part, some in zip(parts, entries, strict=True)
    )
    scores, sizes = np.empty(len(order)), [len(part) for part in parts]
    scores[order] = np.concatenate(
        run(
            partial(_score, fit.maximum, rows),
            jobs,
            sizes,
            n_jobs,
            f"Cross-validating {name}",
            "folds",
        )
    )
    if failed := len(np.unique(removed.fold[np.isnan(scores)])):
        raise ValueError(
            f"{name!r} could not be refitted and scored in {failed} of the folds, so it has no fair total. "
            "A fold may leave too few rows, or hold all that bear on some parameter, such as a whole level of a "
            "factor. Use more or other folds, or leave this model out."
        )
    return scores[copy_of.ravel()]


def _check_groups(name: Any, fit: Fit, removed: _Held, names: tuple[Any, ...]) -> None:
    if (group := fit.data.rows.group) is None:
        return
    taken = (
        pd.Series(removed.number)
        .groupby([removed.fold, group[removed.row]])
        .transform("sum")
        .to_numpy()
    )
    emptied = taken == np.bincount(group, fit.data.rows.weights[0])[group[removed.row]]
    if emptied.any():
        fold, label = int(removed.fold[emptied][0]), fit.data.groups[group[removed.row[emptied][0]]]
        raise ValueError(
            f"The fold {names[fold] if names else fold!r} holds all the rows of the group {label!r}, which leaves "
            f"{name!r} nothing to fit it on. Each group must lie in at least two folds."
        )


def _leaves_a_gap(best: Maximum, rows: Rows, weights: Array) -> Array:
    """Which folds take with them all that is known of some parameter. A refit would keep its full-data value."""
    weights = np.vstack([rows.weights, weights])
    theta, sets = best.theta.repeat(len(weights), axis=0), np.arange(len(weights))
    information = np.nan_to_num(
        -best.model.surface(rows.reweighted(weights)).slopes(theta, sets)[2], posinf=0, neginf=0
    )
    size = np.sqrt(np.abs(information[0].diagonal())) + 1e-150
    information /= np.outer(size, size)
    curvature, axes = np.linalg.eigh(information[0])
    known = axes[:, curvature > 1e-6] / np.sqrt(curvature[curvature > 1e-6])
    return (
        np.abs(np.linalg.eigvalsh(known.T @ information[1:] @ known)).min(axis=1, initial=1) < 1e-6
    )


@quietly()
def _score(best: Maximum, rows: Rows, held: _Held, folds: int) -> Array:
    weights = rows.weights.repeat(folds, axis=0)
    np.subtract.at(weights, (held.fold, held.row), held.number)
    found = best.refit(rows.reweighted(weights).merged(best.model.discrete), tolerance=1e-10)
    if rows.x is not None:
        found.converged[_leaves_a_gap(best, rows, weights)] = False
    theta = np.where(found.converged[:, None], found.theta, best.theta)
    points, place = (
        np.unique(held.row, return_inverse=True) if rows.x is None else (slice(None), held.row)
    )
    log_p = log_recorded(best.model, theta, rows.at(points))[held.fold, place]
    return np.where(found.converged[held.fold], np.where(np.isnan(log_p), -np.inf, log_p), np.nan)
