"""Nelder and Mead's search, for kinks, steps, edges and narrow ridges, where Newton's method stalls.

SciPy's takes one problem at a time. This one takes all of a bootstrap's replicates together.
"""

import numpy as np

from . import Array
from .newton import Peaks, Surface


@np.errstate(all="ignore")
def rounding_error(surface: Surface, theta: Array, sets: Array) -> Array:
    """How much each value changes when only the last digits of theta do."""
    nudges = 1 + 1e-15 * np.sin(np.outer(np.arange(5), np.arange(1, theta.shape[1] + 1)))
    points = np.clip(theta[:, None] * nudges, surface.low[sets, None], surface.high[sets, None])
    values = surface.value(points.reshape(-1, theta.shape[1]), sets.repeat(5)).reshape(-1, 5)
    changes = np.abs(values - values[:, :1])
    return np.where(np.isfinite(changes), changes, 0).max(axis=1)


@np.errstate(all="ignore")
def finish(surface: Surface, theta: Array, height: Array, sets: Array, tolerance: float) -> Peaks:
    """Take up climbs that stalled at these points and heights, and restart each until that gains nothing."""
    theta, height, converged, live = theta.copy(), height.copy(), np.zeros(len(sets), dtype=bool), np.arange(len(sets))
    for attempt in range(8):
        if not live.size:
            break
        found, value = _simplex(surface, theta[live], sets[live], 0.05 * (-0.3) ** (attempt % 4), tolerance / 100)
        # A gain no larger than the rounding error is no gain. The search must not be let to feed on it.
        noise = rounding_error(surface, found, sets[live])
        gained, settled = (
            value > height[live] + 2 * noise,
            ~(value > height[live] + (1e3 * tolerance if attempt < 2 else 3e-4) + 20 * noise),
        )
        theta[live[gained]], height[live[gained]] = found[gained], value[gained]
        converged[live] = settled & np.isfinite(height[live])
        live = live[~settled]
    return Peaks(theta, height, converged)


def _simplex(surface: Surface, start: Array, sets: Array, size: float, tolerance: float) -> tuple[Array, Array]:
    """The best corner of each simplex, and its value, once the corners are level."""
    count, p = start.shape

    def evaluate(points: Array, which: Array) -> Array:
        inside = np.clip(points, surface.low[sets[which]], surface.high[sets[which]])
        value = surface.value(inside, sets[which]) if len(which) else np.zeros(0)
        return np.where(np.isfinite(value), value, -np.inf)

    edges = size * np.where(start == 0, 1, start)
    edges *= np.where((start + edges > surface.high[sets]) | (start + edges < surface.low[sets]), -1, 1)
    corners = start[:, None] + edges[:, None] * np.eye(p + 1, p, -1)
    live = np.arange(count)
    values = evaluate(corners.reshape(-1, p), live.repeat(p + 1)).reshape(count, -1)
    for _ in range(250 * p):
        order = np.argsort(-values[live], axis=1, kind="stable")
        corners[live], values[live] = corners[live[:, None], order], values[live[:, None], order]
        has_width = (np.ptp(corners[live], axis=1) > 1e-15 * np.abs(corners[live, 0])).any(axis=1)
        live = live[(values[live, 0] - values[live, -1] > tolerance + 1e-15 * np.abs(values[live, 0])) & has_width]
        if not live.size:
            break
        centre = corners[live, :-1].mean(axis=1)
        away = centre - corners[live, -1]
        point = centre + away  # the worst corner, reflected
        value = evaluate(point, live)
        expand, contract = value > values[live, 0], value <= values[live, -2]
        again = np.flatnonzero(expand | contract)
        factor = np.where(expand, 2, np.where(value > values[live, -1], 0.5, -0.5))
        other = (centre + factor[:, None] * away)[again]
        other_value = evaluate(other, live[again])
        better = other_value > value[again]
        point[again[better]], value[again[better]] = other[better], other_value[better]
        moved = value > values[live, -1]
        corners[live[moved], -1], values[live[moved], -1] = point[moved], value[moved]
        if (shrink := live[~moved]).size:
            corners[shrink] = (corners[shrink] + corners[shrink, :1]) / 2
            values[shrink, 1:] = evaluate(corners[shrink, 1:].reshape(-1, p), shrink.repeat(p)).reshape(-1, p)
    best = corners[np.arange(count), values.argmax(axis=1)]
    return np.clip(best, surface.low[sets], surface.high[sets]), values.max(axis=1)
