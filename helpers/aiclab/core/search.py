"""The one search for a maximum: climb from every start, and keep the highest peak."""

import numpy as np

from ..numerics import Array, quietly, take
from ..numerics.climb import Peaks, Surface, climb, simplex
from .changepoints import change_points, in_each_gap
from .model import Model, Part, factors
from .recording import log_likelihood
from .rows import Rows
from .spikes import EXACT, without_spikes
from .starts import distinct, explore, pools, thinned

TOLERANCE = 1e-8  # a climb has converged when it stands to gain less than this
TIE = 1e-6  # log-likelihoods that are closer than this are equal
STEPS = 300  # the budget of one climb


@quietly()
def search(model: Model, rows: Rows, tolerance: float = TOLERANCE) -> Peaks:
    """Where each climb on each set ended, (sets, climbs, ...), with the best first."""
    if parts := factors(model, rows):
        return joined(model, parts, [search(part.model, part.rows, tolerance) for part in parts])
    theta = model.closed_form(rows) if rows.complete else None
    if theta is not None:
        height = log_likelihood(model, theta, rows)
        ends = Peaks(theta, np.fmax(height, -np.inf), np.isfinite(height))
        ends = without_spikes(model, rows, ends, np.arange(len(rows)))
        return Peaks(*(part[:, None] for part in ends))

    starts = model.starts(rows)
    if starts is None:
        return ascend(model, rows, by_trial(model, rows), tolerance)
    peaks = ascend(model, rows, starts, tolerance)
    impossible = np.flatnonzero(peaks.height[:, 0] == -np.inf)
    if impossible.size:
        some = rows.select(impossible)
        mend(peaks, impossible, ascend(model, some, by_trial(model, some), tolerance))
    return peaks


@quietly()
def search_near(model: Model, rows: Rows, near: Array, tolerance: float) -> Peaks:
    """Climb from the estimate for similar data, which keeps its labels. If that fails, search."""
    if parts := factors(model, rows):
        each = [search_near(one.model, one.rows, near[:, one.places], tolerance) for one in parts]
        return joined(model, parts, each)
    peaks = ascend(model, rows, near[None].repeat(len(rows), axis=0), tolerance)
    failed = np.flatnonzero(~peaks.converged[:, 0])
    if failed.size:
        mend(peaks, failed, search(model, rows.select(failed), tolerance))
    return peaks


def by_trial(model: Model, rows: Rows) -> Array:
    """Starts for a model that offers none."""
    few, p = thinned(rows, 300) if rows.group is None else rows, len(model.parameters)
    starts = explore(model.surface(few), pools(model, few, 100 * min(p, 6)), min(2 * p + 2, 12))
    return starts if few is rows else shortlist(model, few, starts)


def shortlist(model: Model, few: Rows, starts: Array) -> Array:
    """The best peaks on a few rows that stand for many, from which to climb on all of them."""
    peaks = ascend(model, few, starts, 1e-4)
    chosen = distinct(peaks.height, 5)
    margin = 2 + few.n[:, None] / 500  # by about this much, the few rows may mislead
    has_hope = take(peaks.height, chosen) > peaks.height[:, :1] - margin
    others = np.where(has_hope[..., None], take(peaks.theta, chosen), np.nan)
    return np.hstack([peaks.theta[:, :1], others[:, 1:]])


def ascend(model: Model, rows: Rows, starts: Array, tolerance: float, race: bool = True) -> Peaks:
    """Climb from each of the starts, (sets, starts, parameters), and rank the ends."""
    surface = model.surface(rows)
    real = ~np.isnan(starts.sum(axis=2))
    peaks = Peaks(starts.copy(), np.full(real.shape, -np.inf), np.zeros(real.shape, dtype=bool))
    if not real.any():
        return peaks
    sets = np.nonzero(real)[0]
    ends = climb(surface, starts[real], sets, tolerance, STEPS, race and real.shape[1] > 1)
    for part, found in zip(peaks, without_spikes(model, rows, ends, sets), strict=True):
        part[real] = found
    peaks = _ranked(peaks, starts[:, :1])
    for i in np.flatnonzero(~peaks.converged[:, 0] & (np.abs(peaks.height[:, 0]) < EXACT)):
        end = Peaks(*map(np.array, zip(_finished(surface, peaks.theta[i, 0], i), strict=True)))
        for part, found in zip(peaks, without_spikes(model, rows, end, np.array([i])), strict=True):
            part[i, 0] = found[0]
    for j in change_points(model, rows, peaks.theta[:1, 0]):
        _move_change_point(rows, surface, peaks, j)
    peaks = _ranked(peaks, starts[:, :1])
    peaks.theta[:, 0] = model.tidy(peaks.theta[:, 0], rows)
    return peaks


def _finished(surface: Surface, theta: Array, number: int) -> Peaks:
    """Where Newton's method has stalled, the simplex takes over, until a fresh one gains nothing."""
    end = simplex(surface, theta, number, effort=200)
    for _ in range(4):
        before, end = end.height, simplex(surface, end.theta, number, effort=200)
        if end.height < before + TIE:
            break
    return end._replace(converged=end.height < before + 1e-3)


def _move_change_point(rows: Rows, surface: Surface, peaks: Peaks, j: int) -> None:
    """Put parameter j of each set's best peak in the gap between rows where it does best."""
    for i in np.flatnonzero(peaks.converged[:, 0]):
        thetas, heights = in_each_gap(surface, rows, peaks.theta[i, 0], i, j)
        likeliest = thetas[np.argsort(-heights)[:10]]
        ends = climb(surface, likeliest, np.full(len(likeliest), i), TOLERANCE, STEPS)
        best = ends.height.argmax()
        if ends.height[best] > peaks.height[i, 0]:
            peaks.theta[i, 0], peaks.height[i, 0] = ends.theta[best], ends.height[best]


def _ranked(peaks: Peaks, first: Array) -> Peaks:
    """Highest first. Of those that tie for the top, the nearest to the `first` start leads."""
    if peaks.height.shape[1] == 1:
        return peaks
    merit = peaks.height + 1e-4 * peaks.converged  # a stalled climb may be higher by rounding alone
    top = merit.max(axis=1, keepdims=True)
    is_tied = merit >= top - TIE - 1e-13 * np.abs(top)
    order = np.lexsort([-merit, np.where(is_tied, distance(peaks.theta, first), np.inf)])
    return Peaks(*(take(part, order) for part in peaks))


def distance(theta: Array, start: Array) -> Array:
    """Squared, and in logs, so that of two orders of the same values, the start's is the nearer."""
    unit = 1e-6 * np.where(start == 0, np.abs(theta), np.abs(start)) + 1e-300
    gaps = np.arcsinh(theta / unit) - np.arcsinh(start / unit)
    return np.nan_to_num(gaps**2).sum(axis=-1)


def mend(peaks: Peaks, sets: Array, better: Peaks) -> None:
    """Replace the best peak of each of these sets."""
    for old, new in zip(peaks, better, strict=True):
        old[sets, 0] = new[:, 0]


def joined(model: Model, parts: list[Part], each: list[Peaks]) -> Peaks:
    """The best peak of a whole model, from those of its groups or columns."""
    theta = np.empty((len(each[0].theta), 1, len(model.parameters)))
    for part, peaks in zip(parts, each, strict=True):
        theta[..., part.places] = peaks.theta[:, :1]
    height = np.sum([peaks.height[:, :1] for peaks in each], axis=0)
    return Peaks(theta, height, np.all([peaks.converged[:, :1] for peaks in each], axis=0))
