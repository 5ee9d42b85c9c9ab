"""Whether a maximum can be believed, and what to say if not."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from ..numerics import Array
from . import recording
from .family import Family, is_one
from .model import Model, Solution, leaves
from .rows import Rows
from .search import climb, quietly
from .spikes import fits_exactly, on_a_spike
from .totals import representatives, totals, wrong_total
from .trials import trial_thetas

_PARTIAL = (
    "Its probabilities total one on some rows and not on others, as when censoring is written by hand. So it has no "
    "CDF, mean or simulations. For those, write the likelihood of an exact value, and pass censored= to fit."
)


def check_data(model: Model, rows: Rows) -> None:
    """Raise a ValueError if no search could succeed."""
    if not model.discrete and rows.censored is None and (rows.y.min(axis=1) == rows.y.max(axis=1)).any():
        raise ValueError(
            f"The data have zero spread: every value is {rows.y.flat[0]:g}, so a density could grow "
            "without limit there. Check that this is the right column; a fit needs two different values."
        )
    model.check(rows)
    if not model.traits.trusted:
        _check_shape(model, rows.select(np.zeros(1, dtype=int)))


@quietly()
def _check_shape(model: Model, rows: Rows) -> None:
    """A new family's likeliest slip is to treat theta as a single row."""

    def shape(theta: Array) -> tuple[int, ...] | None:
        with suppress(Exception):  # the search forgives an error at some trials, and reports one at all
            return model.log_prob(theta, rows).shape
        return None

    theta, wanted = trial_thetas(model, rows, 1), (3, rows.points)
    if (found := shape(theta.repeat(3, axis=0))) != wanted and (found or shape(theta)):
        raise ValueError(
            f"Given 3 rows of theta and {rows.points} points, log_prob must have shape {wanted}, "
            f"{f'not {found}' if found else 'but it raised an error'}. "
            "Take the parameters as columns, with aiclab.core.parameters.unpack(theta)."
        )


def verified(model: Model, rows: Rows, solution: Solution) -> Solution:
    """One set's solution, if it is a maximum of a true likelihood. Otherwise a ValueError says why not."""
    if solution.converged[0] and wrong_total(model, solution.theta, rows) is None:
        return solution
    with quietly():
        theta = solution.theta
        total = wrong_total(model, theta, rows)
        if total is not None and total > 1 and (found := _sound_peak(model, rows)):
            return found
        if not solution.converged[0]:
            trials = trial_thetas(model, rows, 20)
            trials = trials[np.isfinite(model.surface(rows).value(trials, np.zeros(20, dtype=int)))][:3, None]
            if len(trials) and all(wrong_total(model, trial, rows) is not None for trial in trials):
                theta = trials[0]  # a wrong formula often has no maximum, and its total is clearer at ordinary values
                total = wrong_total(model, theta, rows)
            elif cause := _obstacle(model, theta, rows):
                raise ValueError(f"The fit of {model!r} did not converge. {cause}")
    if total is None:
        hint = "" if rows.x is None else " If x lies far from zero, as years do, subtract its first value."
        raise ValueError(
            f"The fit of {model!r} did not converge. It was still moving at {_where(model, theta)}. "
            f"Set bounds, or use fewer parameters.{hint}"
        )
    hint = " For counts, set discrete to True." if not model.discrete and (rows.y == rows.y.round()).all() else ""
    raise ValueError(
        f"The probabilities of {model!r} total {total:.4g} at {_where(model, theta)}, which is "
        f"{'more' if total > 1 else 'less'} than one, so its AIC would mean nothing. Look for a dropped constant such "
        "as -log(y!) or -½ log 2π, a missing 1/y, a missing log, a reversed sign, or a parameter that needs bounds. "
        "Work in logs, with gammaln, lest a term overflow. Outside the range that y can take, return -inf. For values "
        f"that lie at a limit, write the likelihood of an exact value, and pass censored= to fit.{hint}"
    )


def _sound_peak(model: Model, rows: Rows) -> Solution | None:
    """A formula may be a probability over only part of its parameters' range. This is its highest peak there."""
    trials = trial_thetas(model, rows, 200)
    heights = model.surface(rows).value(trials, np.zeros(200, dtype=int))
    heights[0] += np.inf if any(parameter.start is not None for parameter in model.parameters) else -np.inf
    best = trials[np.argsort(-heights)[: min(60, np.sum(heights > -np.inf))], None]
    starts = islice((trial for trial in best if wrong_total(model, trial, rows) is None), 6)
    ends = [climb(model, rows, start[None]) for start in starts]
    ends = [end for end in ends if end.converged[0] and wrong_total(model, end.theta, rows) is None]
    return max(ends, key=lambda end: recording.log_likelihood(model, end.theta, rows)[0].round(6), default=None)


def _where(model: Model, theta: Array) -> str:
    values = model.values(theta)
    return ", ".join(f"{name} = {values[name][0]:.4g}" for name in model.names)


def _obstacle(model: Model, theta: Array, rows: Rows) -> str | None:
    """What stopped a search that ended at theta, if it is something in the data."""
    for part in model.parts(rows):
        if part.where and (cause := _obstacle(part.model, theta[:, part.places], part.rows)):
            return f"In {part.where[0]}: {cause}"
    if fits_exactly(model, theta, rows)[0]:
        return "The fit passes through every point, so there is zero spread round it and no noise to estimate."
    hint = "" if rows.x is None else " Unless its noise is constant, a curve must be above zero, even at a blank."
    if np.isnan(theta).any():
        return f"No parameters that were tried allow every observation. Do the data lie in the model's range?{hint}"
    if not recording.log_likelihood(model, theta, rows)[0] > -np.inf:  # name a row that no ordinary value allows
        trials = np.vstack([theta, trial_thetas(model, rows, 20)])
        theta = trials[[(recording.log_recorded(model, trials, rows) > -np.inf).sum(axis=1).argmax()]]
    log_p, where = np.where(rows.weights > 0, recording.log_recorded(model, theta, rows), 0)[0], _where(model, theta)
    if (impossible := ~(log_p > -np.inf)).any():
        return (
            f"At {where}, the log-probability of y = {rows.y[0, ..., impossible.argmax()]} is {log_p[impossible][0]}, "
            "and nothing that was tried did better. Is that value possible under the model? A function of your own "
            f"should work in logs, lest it underflow.{hint}"
        )
    if not model.discrete and (log_p.max() == np.inf or on_a_spike(model, theta, rows)[0]):
        return (
            f"Its likelihood is unbounded: at {where}, the density is a spike on y = {rows.y[0, log_p.argmax()]:g}, "
            "and no finite peak was found. Bound whatever sets a width, use fewer components, or fix the ends of a "
            "SciPy family's range with loc= and scale=."
        )
    return None


def partial_total(model: Model, theta: Array, rows: Rows) -> str:
    """A note, if only some rows' probabilities total one."""
    whole = all(is_one(found).all() for _, found in totals(model, theta, rows))
    return "" if whole else _PARTIAL


@quietly()
def is_pointwise(model: Model, theta: Array, rows: Rows) -> bool:
    """Whether a curve's value at one row is the same whichever other rows it is given with."""
    for leaf, at, some in leaves(model, theta, rows):
        if not leaf.traits.pointwise and some.points > 1:
            inner = np.arange(1, max(2, 2 * some.points // 3))
            try:
                whole, part = leaf.expected(at, some), leaf.expected(at, some.at(inner))
            except Exception:  # it may be tied to an array of the whole length
                return False
            if (np.abs(whole[:, inner] - part) > 2e-3 * np.ptp(whole) + 1e-9 * np.abs(part)).any():
                return False
    return True


@quietly()
def extends_to(model: Model, theta: Array, rows: Rows, new: Rows) -> bool:
    """Whether a curve that depends on its other rows is unchanged at both, when the new x join the old.

    That is so for a differential equation solved from the first x, if both begin there.
    """
    if rows.group is not None or np.ndim(rows.x) > 1:
        return False
    x = np.union1d(rows.x, new.x)
    try:
        both, old, fresh = (model.expected(theta, Rows(at[None], at[None], at))[0] for at in (x, rows.x, new.x))
    except Exception:
        return False
    gaps = np.concatenate([both[x.searchsorted(rows.x)] - old, both[x.searchsorted(new.x)] - fresh])
    return bool(np.abs(gaps).max() <= 2e-3 * np.ptp(both))


@quietly()
def wrong_sampler(model: Model, theta: Array, rows: Rows) -> str:
    """What to say, if a sampler that is not our own disagrees with its family's `log_prob`."""
    for leaf, at, some in leaves(model, theta, rows):
        if (leaf.traits.smooth and leaf.traits.trusted) or not leaf.traits.pointwise or type(leaf).draw is Family.draw:
            continue
        some = replace(representatives(some, 3), truncated=None)
        each = max(20_000 // some.points, 4000)
        draws = leaf.draw(at, some.at(np.arange(some.points).repeat(each)), 1, np.random.default_rng(0))
        for i, y in enumerate(np.sort(draws.reshape(some.points, each))):
            marks = np.unique(y[np.linspace(0, each - 1, 32).astype(int)[1:-1]])
            one = some.at(np.full(len(marks), i)).with_y(marks[None])
            gap = np.abs(np.exp(Family.log_tail(leaf, at, one, False))[0] - y.searchsorted(marks, "right") / each)
            if gap.max() > 3 / np.sqrt(each):  # a true sampler fails this once in thirty million times
                return (
                    f"The sampler of {leaf!r} disagrees with its log_prob: their CDFs differ by {gap.max():.2f} at "
                    f"y = {marks[gap.argmax()]:.4g}. Look for a rate in place of a scale, or leave the sampler out."
                )
    return ""
