"""The one search for a maximum: climb from every start, and keep the highest peak."""

import numpy as np

from ..numerics import Array, quietly, take
from ..numerics.climb import Peaks, climb, simplex
from .changepoints import change_points, in_each_gap
from .model import Model, factors
from .recording import log_likelihood
from .rows import Rows
from .soundness import EXACT, is_pointwise, mark_spikes
from .starts import by_trial, distinct, thinned, trials

TOLERANCE = 1e-9  # a climb has converged when it stands to gain less than this
TIE = 1e-6  # log-likelihoods that are closer than this are equal
STEPS = 300  # the budget of one climb
FEW = 300  # with over twice this many points, the wide search is done on this many


@quietly()
def search(
    model: Model, rows: Rows, tolerance: float = TOLERANCE, near: Array | None = None
) -> Peaks:
    """Where each climb on each set ended, (sets, climbs), with the best first.

    `near` is the estimate from similar data. The search then climbs from there alone, which keeps
    its labels, and looks widely only where that fails.
    """
    if factors(model, rows):
        return _one_by_one(model, rows, tolerance, near)
    rows = model.condensed(rows)
    theta = model.closed_form(rows) if rows.complete else None
    if theta is not None:
        height = np.fmax(log_likelihood(model, theta, rows), -np.inf)
        peaks = Peaks(theta, height, np.isfinite(height))
        return mark_spikes(model, rows, peaks, np.arange(len(rows)))[:, None]

    starts = _starts(model, rows) if near is None else near[None].repeat(len(rows), axis=0)
    peaks = ascend(model, rows, starts, tolerance)
    for i in np.flatnonzero(~peaks.converged[:, 0]):
        one = rows.select([i])
        if near is not None:
            peaks[i, 0] = search(model, one, tolerance)[0, 0]
        elif peaks.height[i, 0] == -np.inf:  # the model's own starts were impossible
            peaks[i, 0] = ascend(model, one, by_trial(model, one), tolerance)[0, 0]
    return peaks


def _one_by_one(model: Model, rows: Rows, tolerance: float, near: Array | None) -> Peaks:
    """Groups or columns that share nothing each find their own best peak."""
    found = Peaks(np.zeros((len(rows), 1, len(model.names))), 0, True)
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
    if is_long and (
        model.built_in or is_pointwise(model, trials(model, rows, 5), rows.select([0]))
    ):
        return np.array(
            [_shortlist(model, thinned(rows.select([i]), size)) for i in range(len(rows))]
        )
    starts = model.starts(rows)
    return by_trial(model, rows) if starts is None else starts


def _shortlist(model: Model, few: Rows) -> Array:
    peaks = search(model, few, 1e-4)[0]
    chosen = np.resize(np.append(0, distinct(peaks.height[None], 5)[0, 1:]), 5)
    has_hope = peaks.height[chosen] > peaks.height[0] - 2 - few.n / 500  # as the few may mislead
    return np.where(has_hope[:, None], peaks.theta[chosen], np.nan)


def ascend(model: Model, rows: Rows, starts: Array, tolerance: float, race: bool = True) -> Peaks:
    """Climb from each of the starts, (sets, starts, parameters), and rank the ends."""
    count, each, p = starts.shape
    sets = np.arange(count).repeat(each)
    ends = climb(
        model.surface(rows), starts.reshape(-1, p), sets, tolerance, STEPS, race and each > 1
    )
    peaks = mark_spikes(model, rows, ends, sets)[np.arange(len(sets)).reshape(count, each)]
    peaks = _ranked(peaks, starts[:, :1])
    for i in np.flatnonzero(~peaks.converged[:, 0] & (abs(peaks.height[:, 0]) < EXACT)):
        peaks[i, :1] = _finished(model, rows.select([i]), peaks[i, :1])
    for j in change_points(model, rows.select([0]), peaks.theta[0, 0]):
        for i in np.flatnonzero(peaks.converged[:, 0]):
            peaks[i, 0] = _in_best_gap(model, rows.select([i]), peaks[i, 0], j)
    peaks = _ranked(peaks, starts[:, :1])
    peaks.theta[:, 0] = model.tidy(peaks.theta[:, 0], rows)
    return peaks


def _finished(model: Model, rows: Rows, end: Peaks) -> Peaks:
    """Where Newton's method has stalled, the simplex takes over, until a fresh one gains nothing."""
    for _ in range(5):
        before = end.height[0]
        end[0] = simplex(model.surface(rows), end.theta[0], 0)
        if end.height < before + TIE:
            break
    end.converged[0] = False  # so that it is looked at for a spike
    end = mark_spikes(model, rows, end, np.array([0]))
    end.converged = abs(end.height - before) < 1e-3
    return end


def _in_best_gap(model: Model, rows: Rows, peak: Peaks, j: int) -> Peaks:
    thetas, heights = in_each_gap(model, rows, peak.theta, j)
    likeliest = thetas[np.argsort(-heights)[:10]]
    ends = climb(model.surface(rows), likeliest, np.zeros(len(likeliest), int), TOLERANCE, STEPS)
    best = ends[ends.height.argmax()]
    return best if best.converged and best.height > peak.height else peak


def _ranked(peaks: Peaks, first: Array) -> Peaks:
    """Highest first. Of those that tie for the top, the nearest to the `first` start leads."""
    if peaks.height.shape[1] == 1:
        return peaks
    merit = peaks.height + 1e-4 * peaks.converged  # a stalled climb may be higher by rounding alone
    is_tied = merit >= merit.max(axis=1, keepdims=True) - TIE
    return take(
        peaks, np.lexsort([-merit, np.where(is_tied, distance(peaks.theta, first), np.inf)])
    )


def distance(theta: Array, start: Array) -> Array:
    """Squared, and in logs, so that of two orders of the same values, the start's is the nearer."""
    return np.nansum((np.arcsinh(theta * 1e20) - np.arcsinh(start * 1e20)) ** 2, axis=-1)
