"""A density that closes in on an observation can grow without limit. That is not a maximum."""

import numpy as np

from ..numerics import Array
from ..numerics.climb import Peaks
from .family import Family
from .rows import Rows

SPIKE = -1e300  # the height given to a spike: below any peak, but above an impossible start
EXACT = 1e300  # and to a curve through every point, for which no lower peak can stand in


def without_spikes(family: Family, rows: Rows, ends: Peaks, sets: Array) -> Peaks:
    """The ends of climbs on these sets, with any that is on a spike marked down.

    A climb up a spike does not converge, unless the whole density is about as narrow as rounding.
    So only those two kinds are looked at.
    """
    if family.discrete or rows.resolution:
        return ends
    narrowness = ends.height / rows.n[sets] + np.log(np.abs(rows.y[..., :50]).max())
    suspect = np.flatnonzero((ends.height > -np.inf) & (~ends.converged | (narrowness > 20)))
    if suspect.size:
        spiked = suspect[on_a_spike(family, ends.theta[suspect], rows.select(sets[suspect]))]
        has_sigma = any(parameter.normal_noise for parameter in family.parameters)
        ends.height[spiked] = EXACT if has_sigma else SPIKE
        ends.converged[spiked] = False
    return ends


def on_a_spike(family: Family, theta: Array, rows: Rows) -> Array:
    """Whether the density falls on both sides of its densest row, well short of the next value."""
    exact = rows.weights > 0 if rows.censored is None else (rows.weights > 0) & (rows.censored == 0)
    log_p = np.where(exact, family.log_prob(theta, rows), np.nan)
    y = np.broadcast_to(rows.y, log_p.shape)
    densest = np.arange(len(theta)), np.fmax(log_p, -np.inf).argmax(axis=1)
    at = y[densest][:, None]

    gap = np.where(y == at, np.inf, np.abs(y - at)).min(axis=1, keepdims=True)
    usual_width = np.exp(-np.nanmean(log_p, axis=1, keepdims=True))
    size = np.where(at == 0, np.inf, np.abs(at))  # a density of sizes may be steep near zero
    nudge = np.maximum(1e-4 * np.fmin(np.minimum(gap, size), usual_width), 1e-14 * np.abs(at))
    below, above = (family.log_prob(theta, rows.with_y(y + step)) for step in (-nudge, nudge))
    falls = ~(np.fmax(below, above)[densest] > log_p[densest] - 0.1)
    return falls & ~np.isnan(log_p[densest])
