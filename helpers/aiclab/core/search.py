"""The one search for a maximum, which serves every model.

A model may skip it by `solve`, as the Normal does with a closed form and the NB with a search along one parameter.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ..numerics import Array, simplex
from ..numerics.exploration import distance, distinct_peaks
from ..numerics.newton import Peaks, Surface, maximize
from .changepoints import change_points, profiled
from .model import Model, Solution
from .recording import log_likelihood
from .rows import Rows
from .spikes import SPIKE, fits_exactly, may_spike, without_spikes
from .thinning import thinned
from .totals import wrong_total
from .trials import explored

TIE = 1e-6  # log-likelihoods closer than this are equal
CONVERGED_BONUS = 1e-4  # a stalled climb must be higher than a converged one by this, or it may be so by rounding


@contextmanager
def quietly() -> Iterator[None]:
    """Trial points overflow and raise warnings. They are judged by their values, and the winner is checked."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


@quietly()
def search(model: Model, rows: Rows, near: Array | None = None, tolerance: float = 1e-5) -> Solution:
    """The highest finite peak of each set's likelihood: by the model's own formula, or by climbing from its starts.

    `near` is the estimate from similar data, as in a bootstrap. The search then climbs from there to within the
    `tolerance`, which keeps its labels, and looks widely only if that fails. But a mixture of built-in families is
    cheap enough to look widely always.
    """
    if (solution := model.solve(rows, near)) is not None:
        return solution
    traits = model.traits
    is_cheap_mixture = traits.smooth and rows.complete and not traits.one_peak
    if near is not None and not is_cheap_mixture and not change_points(model, rows, near).size:
        starts = np.broadcast_to(near[:, None], (len(rows), 1, near.shape[1]))
        theta, converged, _ = climb(model, rows, starts, tolerance)
        if (failed := np.flatnonzero(~converged)).size:
            theta[failed], converged[failed], _ = search(model, rows.select(failed))
        return Solution(theta, converged)

    # With many rows, most of the work is done on a few that stand for them.
    worth_thinning = traits.pointwise and not traits.takes_group and not (traits.one_peak and rows.complete)
    if traits.moving_edge and model.parts(rows):  # a state's edge may rest on any row
        worth_thinning = False
    few = thinned(rows, 1000 if rows.y.ndim == 3 else 300, model.discrete) if worth_thinning else rows
    if few is rows:
        return _past_jumps(model, rows, _from_starts(model, rows))
    solved = model.solve(few, None)
    peaks = solved.peaks if solved and solved.peaks else _from_starts(model, few, 1e-4).peaks
    assert peaks is not None
    found = climb(model, rows, distinct_peaks(peaks, count=5, within=2 + rows.n / 1000))
    return _past_jumps(model, rows, found._replace(peaks=peaks))


def _from_starts(model: Model, rows: Rows, tolerance: float | None = None) -> Solution:
    """Climb from the model's starts. If they come from a guess that proves impossible, search widely instead."""
    found = climb(model, rows, model.starts(rows), tolerance)
    assert found.peaks is not None
    if np.isneginf(found.peaks.height).all(axis=1).any() and model.guess(rows) is not None:
        return climb(model, rows, np.hstack([found.peaks.theta, explored(model, model.surface(rows), rows)]), tolerance)
    return found


def _past_jumps(model: Model, rows: Rows, found: Solution) -> Solution:
    """Move any change point to the likeliest gaps between rows, and climb from those, until that gains nothing."""
    sets = np.flatnonzero(found.converged)
    jumping = change_points(model, rows.select(sets[:1]), found.theta[sets]) if sets.size else sets
    for i in sets if jumping.size else []:
        one = rows.select(np.array([i]))
        for _ in range(10):
            before = log_likelihood(model, found.theta[[i]], one)
            for j in jumping:
                thetas, heights = profiled(model, one, found.theta[i], int(j))
                starts = np.vstack([found.theta[i], thetas[np.argsort(-heights)[:3]]])
                better = climb(model, one, starts[None])
                found.theta[i] = better.theta[0] if better.converged[0] else found.theta[i]
            if not log_likelihood(model, found.theta[[i]], one) > before + TIE:
                break
    return found


def climb(model: Model, rows: Rows, starts: Array, tolerance: float | None = None) -> Solution:
    """Climb from each of `starts`, (sets, starts, parameters), by Newton's method, and keep each set's best end."""
    surface = model.surface(rows)
    tolerance = tolerance or surface.tolerance
    real = ~np.isnan(starts.sum(axis=2))
    peaks = Peaks(np.array(starts), np.full(real.shape, -np.inf), np.zeros(real.shape, dtype=bool))
    if real.any():
        ends = maximize(surface, starts[real], np.nonzero(real)[0], tolerance, spikes=may_spike(model))
        _store(peaks, real, without_spikes(model, ends, rows, np.nonzero(real)[0]))
    if not peaks.converged.all():
        peaks = _rescue_stalled(model, rows, surface, peaks, tolerance)
    best, converged = peaks.theta[:, 0], peaks.converged[:, 0]
    if peaks.height.shape[1] > 1:
        best, converged = _winners(surface, peaks, starts[:, 0])
    best = model.tidy(best.copy(), rows)
    return Solution(best, converged & ~fits_exactly(model, best, rows), peaks)


def _store(peaks: Peaks, where: Array, ends: Peaks) -> None:
    peaks.theta[where], peaks.height[where], peaks.converged[where] = ends


def _rescue_stalled(model: Model, rows: Rows, surface: Surface, newton: Peaks, tolerance: float) -> Peaks:
    """Where Newton's method stalled above every converged end, the simplex takes over from the highest two."""
    peaks, untried = Peaks(*(part.copy() for part in newton)), ~newton.converged
    for _ in range(3):  # those two may turn out to be spikes
        to_beat = np.where(peaks.converged, peaks.height, SPIKE).max(axis=1, keepdims=True)
        stalled = np.where(untried, peaks.height, -np.inf)
        second_highest = np.sort(stalled, axis=1)[:, [-min(2, stalled.shape[1])]]
        wanted = (stalled > to_beat + (CONVERGED_BONUS if surface.is_exact else TIE)) & (stalled >= second_highest)
        untried &= ~wanted
        if len(rows) == 1:  # a formula that has ceased to be a probability is not worth following
            for start in np.flatnonzero(wanted):
                wanted[0, start] = wrong_total(model, peaks.theta[:, start], rows) is None
        if not wanted.any():
            break
        sets = np.nonzero(wanted)[0]
        ends = simplex.finish(surface, peaks.theta[wanted], peaks.height[wanted], sets, tolerance)
        _store(peaks, wanted, without_spikes(model, ends, rows, sets))
    if not (peaks.height > newton.height + TIE).any():
        return peaks
    # Where the simplex set out is kept too, as it shows a profile which way a ridge runs.
    started = newton._replace(height=np.minimum(newton.height, peaks.height))
    return Peaks(*(np.hstack(pair) for pair in zip(peaks, started, strict=True)))


def _winners(surface: Surface, peaks: Peaks, first: Array) -> tuple[Array, Array]:
    """Each set's highest end, and if it is a maximum. Among ties it is the nearest to the first start."""
    each, height = np.arange(len(first)), peaks.height + CONVERGED_BONUS * peaks.converged
    best = height.argmax(axis=1)
    top = height[each, best]
    margin = TIE + 1e-13 * np.abs(top)
    behind = (top - margin)[:, None] - height
    if not surface.is_exact and ((behind > 0) & (behind < 2)).any():  # it may be behind by rounding alone
        margin += np.minimum(10 * simplex.rounding_error(surface, peaks.theta[each, best], each), 2)
    tied = height >= (top - margin)[:, None]
    winner = np.where(tied, np.nan_to_num(distance(peaks.theta, first[:, None])), np.inf).argmin(axis=1)
    return peaks.theta[each, winner], (tied & peaks.converged).any(axis=1)
