"""Starts for a family that offers no guess: many trial values in the data's units, of which the best are climbed."""

import numpy as np

from ..numerics import Array
from ..numerics.exploration import distinct_peaks, explore, trial_values
from ..numerics.newton import Peaks, Surface, maximize
from .family import Family
from .rows import Rows
from .spikes import may_spike, without_spikes


def trial_thetas(family: Family, rows: Rows, count: int, of_y: float = 0.45) -> Array:
    """Plausible rows of theta. The first is the given start, with ones for what it omits."""
    low, high = family.ranges
    pool = trial_values(rows.y[0].ravel(), rows.predictors, low, high, count, of_y)
    default = np.where((low < 1) & (high > 1), 1, np.where(high - low < np.inf, (low + high) / 2, pool[0]))
    pool[0] = [
        one if given.start is None else np.clip(given.start, given.low, given.high)
        for given, one in zip(family.parameters, default, strict=True)
    ]
    return pool


def explored(family: Family, surface: Surface, rows: Rows, effort: int = 60) -> Array:
    """The highest peaks of a wide search, which scores about `effort` trials for each pair of parameters."""
    p = len(family.parameters)
    pool = trial_thetas(family, rows, effort * min(p, 5) ** 2)

    def score(trials: Array, sets: Array) -> Array:
        trials = np.broadcast_to(trials, (len(sets), *trials.shape[1:]))
        return surface.value(trials.reshape(-1, p), sets.repeat(trials.shape[1])).reshape(len(sets), -1)

    def climb(starts: Array, sets: Array) -> Peaks:
        peaks = maximize(surface, starts, sets, 1e-5, steps=40, spikes=may_spike(family))
        return without_spikes(family, peaks, rows, sets)

    starts, rounds = min(2 + p * effort // 30, 12), 2 + p * effort // 100
    return distinct_peaks(explore(score, climb, pool, pool[:1], len(rows), starts, rounds), count=5, within=np.inf)
