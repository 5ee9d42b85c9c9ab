"""The one search for a maximum: climb from every start, and keep the highest peak."""

import numpy as np
from numpy import inf

from ..numerics import Array, take
from ..numerics.climb import Peaks, climb, simplex
from .changepoints import change_points, in_each_gap
from .model import Model, factors
from .recording import log_likelihood
from .rows import Rows
from .soundness import is_ordinary, is_pointwise, mark_spikes
from .starts import distinct, thinned, trials

TOLERANCE = 1e-9  # a climb has converged when it stands to gain less than this
TIE = 1e-6  # log-likelihoods that are closer than this are equal
STEPS = 300  # the budget of one climb
FEW = 300  # a long column is thinned to this many points; a curve or table to four times that


def search(
    model: Model, rows: Rows, tolerance: float = TOLERANCE, near: Array | None = None
) -> Peaks:
    """Where each climb on each set ended, (sets, climbs), with the best first.

    `near` is the estimate from similar data. The search then climbs from there alone, so that two
    rates do not trade places, and looks widely only where that fails.
    """
    if factors(model, rows):
        return _one_by_one(model, rows, tolerance, near)
    rows = model.condensed(rows)
    theta = model.closed_form(rows) if rows.complete else None
    if theta is not None:
        height = np.fmax(log_likelihood(model, theta, rows), -inf)  # and not NaN
        return mark_spikes(model, rows, Peaks(theta, height, np.isfinite(height))[:, None])

    if near is None:
        return ascend(model, rows, _starts(model, rows), tolerance)
    peaks = ascend(model, rows, np.tile(near, (len(rows), 1, 1)), tolerance)
    for i in np.flatnonzero(~peaks.converged):
        peaks[i] = search(model, rows.select(i), tolerance)[0, 0]
    return peaks


def _one_by_one(model: Model, rows: Rows, tolerance: float, near: Array | None) -> Peaks:
    """Groups or columns that share nothing each find their own best peak."""
    found = Peaks(np.zeros((len(rows), 1, model.n_params)), 0, True)
    for part in factors(model, rows):
        start = None if near is None else near[:, part.places]
        own = search(part.model, part.rows.merged(model.discrete), tolerance, start)[:, :1]
        found.theta[..., part.places] = own.theta
        found.height += own.height
        found.converged &= own.converged
    return found


def _starts(model: Model, rows: Rows) -> Array:
    """The model's own, or else trials. If the rows are many, the best peaks on a few of them."""
    size = FEW if rows.y.ndim == 2 and rows.x is None else 4 * FEW  # one column says it in fewer
    is_long = rows.points > 2 * size and rows.group is None and model.guess(rows) is None
    if is_long and is_pointwise(model, trials(model, rows, 5), rows.select(0)):
        return np.array([_shortlist(model, thinned(one, size)) for one in rows])
    return model.starts(rows)


def _shortlist(model: Model, few: Rows) -> Array:
    """Five starts: the best peak on a few rows, and its rivals, repeated if need be."""
    peaks = search(model, few, 1e-4)[0]
    return peaks.theta[np.resize([0, *distinct(peaks.height, 5)[1:]], 5)]


def ascend(model: Model, rows: Rows, starts: Array, tolerance: float, race: bool = True) -> Peaks:
    """Climb from each of the starts, (sets, starts, parameters), and rank the ends."""
    peaks = climb(model.surface(rows), starts, tolerance, STEPS, race)
    peaks = _ranked(mark_spikes(model, rows, peaks), starts[:, :1])
    has_stalled = ~peaks.converged[:, 0] & is_ordinary(peaks.height[:, 0])
    for i in np.flatnonzero(has_stalled):
        peaks[i, 0] = _finished(model, rows.select(i), peaks[i, 0])
    for j in change_points(model, rows.select(0), peaks.theta[0, 0]):
        for i in np.flatnonzero(peaks.converged[:, 0]):
            peaks[i, 0] = _in_best_gap(model, rows.select(i), peaks.theta[i, 0], j)
    peaks = _ranked(peaks, starts[:, :1])
    peaks.theta[:, 0] = model.tidy(peaks.theta[:, 0], rows)
    return peaks


def _finished(model: Model, rows: Rows, end: Peaks) -> Peaks:
    """The simplex takes over. It can collapse too soon, so more follow until one gains nothing."""
    for _ in range(8):
        before, end = end, simplex(model.surface(rows), end.theta, TOLERANCE)
        end.converged = end.height - before.height < 1e-3
        if end.converged:
            break
    return mark_spikes(model, rows, end[None, None], always=True)[0, 0]


def _in_best_gap(model: Model, rows: Rows, theta: Array, j: int) -> Peaks:
    """Climb again, from theta and from the likeliest gaps for the change point j."""
    thetas, heights = in_each_gap(model, rows, theta, j)
    starts = np.vstack([theta, thetas[np.argsort(-heights)[:10]]])
    return _ranked(climb(model.surface(rows), starts[None], TOLERANCE, STEPS), theta)[0, 0]


def _ranked(peaks: Peaks, first: Array) -> Peaks:
    """Highest first. Of those that tie for the top, the nearest to the `first` start leads."""
    merit = peaks.height + 1e-4 * peaks.converged  # a stalled climb may be higher by rounding alone
    is_tied = merit >= merit.max(axis=1, keepdims=True) - TIE
    nearness = np.where(is_tied, distance(peaks.theta, first), inf)
    return take(peaks, np.lexsort([-merit, nearness]))  # the last key counts first


def distance(theta: Array, start: Array) -> Array:
    """Squared, and in logs. Of two rates that could trade places, it favours the start's order."""
    signed_logs = np.arcsinh(theta * 1e20) - np.arcsinh(start * 1e20)
    return np.nansum(signed_logs**2, axis=-1)
