"""Score models on rows that they were not fitted to."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np
from numpy import inf
from numpy.linalg import matrix_rank
from numpy.random import default_rng
from pandas import DataFrame, factorize
from scipy.sparse import csr_array, eye_array

from ..columns import MAX_GROUPS, labels
from ..core.maximum import Maximum, cost
from ..core.parameters import whole_number
from ..core.recording import log_recorded
from ..core.rows import Rows
from ..fitting import Fit
from ..numerics import Array, quietly
from .comparison import best_first, check_comparable
from .runs import blocks, run

MAX_REFITS = 50_000


@quietly
def cross_validate(
    fits: Mapping[Any, Fit], folds: Any = 10, rng: Any = None, n_jobs: int = 1
) -> DataFrame:
    """Hold out each fold in turn, refit on the rest, and add up the held-out log-probabilities.

    Parameters
    ----------
    fits : dict
        Fits to the same rows, in the same order. All get the same folds.
    folds : int, or a label for each row
        A number of random folds, from 2 to the number of rows, which leaves one out at a time. Or
        labels, such as each cell's dish: all the rows with one label are left out together.
    rng, n_jobs
        As for `bootstrap`.

    Returns
    -------
    DataFrame
        Best first: the held-out `log_likelihood`; `delta`, how far it falls short of the best
        (double it for the AIC's scale); and `delta_se`, the standard error of that, from the
        differences row by row, or with labels fold by fold.
    """
    check_comparable(fits, paired=True)
    first, *_ = fits.values()
    weights = first.data.rows.present().weights[0].astype(int)
    # Each model gets a score for each unit: a labelled fold, or else a row, which may be repeated.
    scores: Any
    if not isinstance(folds, Number):
        held = _labelled(first, folds, weights)
        each = [_held_out(*named, held, n_jobs) for named in fits.items()]
        scores = np.add.reduceat(each * held.data, held.indptr[:-1], axis=1)
        repeats = np.ones(held.shape[0])
    elif whole_number(folds, "folds", 2, first.n_obs) == first.n_obs:
        scores, repeats = [_left_out_singly(*named, n_jobs) for named in fits.items()], weights
    else:
        held = _random(folds, weights, default_rng(rng))
        scores, repeats = [_held_out(*named, held, n_jobs) for named in fits.items()], held.data
    totals = np.dot(scores, repeats)
    if totals.max() == -inf:
        raise ValueError(
            "Every model gave some held-out row no chance at all, so none can be ranked. "
            "Use compare."
        )
    gaps = scores - scores[totals.argmax()]
    error = [np.sqrt(repeats.sum() * np.cov(own, fweights=repeats)) for own in gaps]
    table = {"log_likelihood": totals, "delta": totals.max() - totals, "delta_se": error}
    return best_first(DataFrame(table).fillna(inf), fits)


def _labelled(fit: Fit, folds: Any, weights: Array) -> csr_array:
    """How many of each row's observations each fold holds: (folds, rows)."""
    codes, _ = labels(folds, "folds", MAX_REFITS)
    fit.data.check_paired(folds=folds)
    fold, used = factorize(codes[fit.data.rows.weights[0] > 0])
    if len(used) < 2:
        raise ValueError(
            "folds has one label, so nothing would be left to fit. It needs at least two."
        )
    return csr_array((weights, (fold, range(len(fold)))))


def _random(folds: Any, weights: Array, rng: np.random.Generator) -> csr_array:
    """The same for random folds. They are dealt like cards, unless the frequencies are vast."""
    if folds > MAX_REFITS:
        raise ValueError(
            f"{folds:,} folds would take more than the limit of {MAX_REFITS:,} refits. "
            "Use folds=10."
        )
    n = weights.sum()
    if n > max(1e6, 10 * len(weights)):
        return csr_array(rng.multinomial(weights, [1 / folds] * folds).T)
    row = np.arange(len(weights)).repeat(weights)
    return csr_array((np.ones(n), (rng.permutation(n) % folds, row)))


def _left_out_singly(name: Any, fit: Fit, n_jobs: int) -> Array:
    """Each row's score when one observation of it is left out. Equal counts share a refit."""
    rows = fit.data.rows.present()
    kinds = np.arange(rows.points)
    if rows.can_merge(fit.model.discrete):
        kinds = rows.y[0] if rows.group is None else rows.y[0] * MAX_GROUPS + rows.group
    _, first, copy_of = np.unique(kinds, return_index=True, return_inverse=True)
    if len(first) > MAX_REFITS:
        raise ValueError(
            f"Leaving one out would take more than the limit of {MAX_REFITS:,} refits. "
            "Use folds=10."
        )
    return _held_out(name, fit, eye_array(rows.points, format="csr")[first], n_jobs)[copy_of]


def _held_out(name: Any, fit: Fit, held: csr_array, n_jobs: int) -> Array:
    """The log-probability of each row that each fold holds, in the order of ``held.data``."""
    best, rows, groups = fit.maximum, fit.data.rows.present(), fit.data.groups

    def work(block: csr_array) -> Array:
        kept = rows.weights - block.toarray()
        for group, points in zip(groups, rows.members()):
            if not kept[:, points].any(axis=1).all():
                raise ValueError(
                    f"A fold holds all the rows of the group {group!r}, which leaves {name!r} "
                    "nothing to fit it on. Each group must lie in at least two folds."
                )
        found = best.refit(rows.reweighted(kept).merged(best.model.discrete), tolerance=1e-10)
        if not all(found.converged) or (rows.x is not None and _leaves_a_gap(best, rows, kept)):
            raise ValueError(
                f"{name!r} could not be refitted and scored in every fold, so it has no fair "
                "total. A fold may leave too few rows, or hold all that bear on some parameter, "
                "such as a whole level of a factor. Use more or other folds, or leave this model "
                "out."
            )
        log_p = log_recorded(best.model, found.theta, rows)[block.nonzero()]
        return np.fmax(log_p, -inf)  # NaN is no chance

    parts = blocks(held.shape[0], cost(best.model, best.rows) + rows.points / 5)
    jobs = ((held[part],) for part in parts)
    return np.hstack(run(work, jobs, len(parts), n_jobs, f"Cross-validating {name}"))


def _leaves_a_gap(best: Maximum, rows: Rows, kept: Array) -> Any:
    """Whether a fold takes all that is known of some parameter, so that a refit would not move it.

    Then the information in the rows that are kept has a lower rank than that in all the rows. Its
    tolerance is the finer, so that a direction which was always faint is not taken for a gap.
    """
    rows = rows.reweighted(np.vstack([rows.weights, kept]))
    theta, sets = best.theta.repeat(len(rows), axis=0), np.arange(len(rows))
    _, _, hessian = best.model.surface(rows).slopes(theta, sets)
    information = np.nan_to_num(hessian, posinf=0, neginf=0)
    size = np.sqrt(abs(information[0].diagonal())) + 1e-150
    information /= np.outer(size, size)
    return matrix_rank(information, 1e-8).min() < matrix_rank(information[0], 1e-5)
