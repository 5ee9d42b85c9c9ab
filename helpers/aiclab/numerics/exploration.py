"""Look for the highest peak of a function whose parameters come in unknown units.

A parameter is usually a pure number, a place among the data, or a simple power of their scales. So trial values
are drawn round all of those. The best trials are varied a parameter at a time, and the best distinct ones are climbed.
The random numbers are always the same, so the result is too.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from . import Array
from .newton import Peaks

Score = Callable[[Array, Array], Array]  # of trials (sets or 1, trials, parameters) on some sets: (sets, trials)
Climb = Callable[[Array, Array], Peaks]  # from starts (starts, parameters), each on its set


class _Dice(NamedTuple):
    """The random numbers behind a pool of trials. Each has a row for each trial, and a column for each parameter."""

    kind: Array
    factor: Array  # a few decades either side of one, and at times negative
    level: Array  # from 0 to 1
    coin: Array
    power: Array
    column: Array


@lru_cache(maxsize=32)
def _dice(count: int, p: int, of_y: float) -> _Dice:
    rng, shape = np.random.default_rng(0), (count, p)
    chances = [*(0.75 - of_y) * np.array([0.3, 0.3, 0.3, 0.1]), *of_y * np.array([0.3, 0.35, 0.15, 0.2]), 0.2, 0.05]
    factor = 10 ** rng.normal(0, rng.choice([0.6, 1.5], shape, p=[0.65, 0.35])) * rng.choice([1, 1, 1, -1], shape)
    level, coin, power = rng.random(shape), rng.random(shape) < 0.6, rng.choice([-3.0, -2, -2, 2], shape)
    return _Dice(rng.choice(len(chances), shape, p=chances), factor, level, coin, power, rng.integers(1000, size=shape))


def _at_rank(ranked: Array, rank: Array) -> Array:
    """Interpolate among sorted values, with none of the searching that `np.interp` would do."""
    rank = np.minimum(np.maximum(rank, 0), len(ranked) - 1)
    below = rank.astype(int)
    return ranked[below] + (rank - below) * np.append(np.diff(ranked), 0)[below]


def _sizes_and_places(values: Array, dice: _Dice) -> tuple[Array, Array]:
    """The range of the values, or the size of one of them; and a place among them, by rank or by distance."""
    ranked = np.sort(values)
    span, by_rank = ranked[-1] - ranked[0], _at_rank(ranked, dice.level * (len(ranked) - 1))
    sizes = np.where(dice.coin | (by_rank == 0), span or abs(ranked[0]) or 1.0, np.abs(by_rank))
    return sizes, np.where(dice.coin, by_rank, ranked[0] + span * (1.4 * dice.level - 0.2))


def trial_values(y: Array, predictors: Sequence[Array], low: Array, high: Array, count: int, of_y: float) -> Array:
    """`count` rows of plausible parameters within their bounds. A share `of_y` follow y's scale and not x's."""
    dice = _dice(count, len(low), of_y)
    factor, (y_size, y_place) = dice.factor, _sizes_and_places(y, dice)
    x_size, x_place = y_size, y_place
    for i, x in enumerate(predictors):
        chosen = i == 0 or dice.column % len(predictors) == i
        x_size, x_place = np.where(chosen, _sizes_and_places(x, dice), (x_size, x_place))
    with_x = [x_place, x_size / 5 * factor, 5 / x_size * factor, x_size**dice.power * factor]
    with_y = [
        y_place,
        y_size / 3 * factor,
        3 / y_size * factor,
        y_size * np.where(dice.column & 1, x_size, 1 / x_size) * factor,
    ]
    values = np.take_along_axis(np.array([*with_x, *with_y, factor, dice.level]), dice.kind[None], 0)[0]

    # A value out of bounds is mirrored, or else measured from the bound, or else put anywhere between the two.
    with np.errstate(all="ignore"):
        from_bound = np.where(np.isfinite(low), low + np.abs(values), high - np.abs(values))
        for instead in (-values, from_bound, low + (high - low) * dice.level):
            values = np.where((values > low) & (values < high), values, instead)
    return values


def explore(score: Score, climb: Climb, pool: Array, given: Array, sets: int, starts: int, rounds: int) -> Peaks:
    """Climbs from the `given` rows of parameters and from the best trials of the `pool`: (sets, climbs, ...).

    While a set's highest peak has been reached by fewer than three, the search goes on round it, up to `rounds` times.
    """
    rng, ranked, p = np.random.default_rng(1), np.sort(pool, axis=0), pool.shape[1]

    def bred(trials: Array, todo: Array, count: int) -> Array:
        """The best `count` of these trials, once the best have been varied a few times."""
        heights = score(trials[None], todo)
        trials = np.broadcast_to(trials, (len(todo), *trials.shape))
        for _ in range(min(p, 3)):
            trials, heights = _distinct_best(trials, heights, ranked, count + 2 if p < 3 else 2 * count)
            varied = _varied(trials, ranked, len(pool) // 4, np.zeros((len(todo), p), dtype=bool), rng)
            trials, heights = np.hstack([trials, varied]), np.hstack([heights, score(varied, todo)])
        return _distinct_best(trials, heights, ranked, count)[0]

    todo, found = np.arange(sets), []
    trials = np.hstack([np.broadcast_to(given, (sets, *given.shape)), bred(pool, todo, starts)])
    for _ in range(rounds):
        peaks = climb(trials.reshape(-1, p), todo.repeat(trials.shape[1]))
        count = trials.shape[1]
        new = Peaks(
            np.full((sets, count, p), np.nan), np.full((sets, count), -np.inf), np.zeros((sets, count), dtype=bool)
        )
        for whole, part in zip(new, peaks, strict=True):
            whole[todo] = part.reshape(len(todo), *whole.shape[1:])
        found.append(new)
        peaks = Peaks(*(np.hstack(parts) for parts in zip(*found, strict=True)))
        reached = (peaks.height > peaks.height.max(axis=1, keepdims=True) - 1e-3).sum(axis=1)
        earlier = [old.height.max(axis=1) for old in found[: -1 if p < 4 else -2]]  # with many, it waits two rounds
        improved = peaks.height.max(axis=1) > np.max(earlier or -np.inf, axis=0) + 1e-3
        best = peaks.theta[todo, peaks.height[todo].argmax(axis=1)]
        influence = _influence(score, best, ranked, todo)
        again = ((reached < 3) | (improved & (p > 2)))[todo] | (influence.min(axis=1) < 1e-3)
        # A parameter that hardly matters or has gone to an extreme may belong to a term that has all but vanished.
        todo, idle = todo[again], ((influence < 12) | (np.abs(_ranks(best, ranked) - 0.5) > 0.48))[again]
        if not todo.size or len(found) == rounds:
            break
        parents = _distinct_best(peaks.theta[todo], peaks.height[todo], ranked, starts // 2)[0]
        varied = _varied(parents, ranked, len(pool) // 2, idle, rng)
        trials = _distinct_best(varied, score(varied, todo), ranked, starts)[0]
        if p > 3:  # with so many, the first trials may all have lain in the wrong valleys
            trials = np.hstack([trials, bred(rng.permuted(pool, axis=0)[: len(pool) // 2], todo, starts)])
    return peaks


def _ranks(trials: Array, ranked: Array) -> Array:
    """Where each value stands among the pool's, from 0 to 1. That measures distance in any unit."""
    return np.stack([column.searchsorted(trials[..., j]) for j, column in enumerate(ranked.T)], -1) / len(ranked)


def _varied(parents: Array, ranked: Array, count: int, idle: Array, rng: np.random.Generator) -> Array:
    """Copies of the parents, each with a parameter or two moved a little or drawn afresh.

    Two in three are instead copies of the best with its `idle` parameters drawn afresh, if it has any.
    """
    p, chosen = ranked.shape[1], np.arange(count) % parents.shape[1]
    changed = (rng.random((count, p)) < 0.7 / p) | (np.arange(p) == rng.integers(p, size=(count, 1)))
    nearby = _ranks(parents, ranked)[:, chosen] + rng.normal(size=(count, p)) * 10 ** rng.uniform(-2.5, -1, (count, p))
    rank = np.where(rng.random((count, p)) < 0.5, nearby, rng.random((count, p))) * len(ranked)
    values = np.stack([_at_rank(ranked[:, j], rank[..., j]) for j in range(p)], axis=-1)
    fresh = ranked[rng.integers(len(ranked), size=(count, p)), np.arange(p)]
    revived = (idle.any(axis=1, keepdims=True) & (np.arange(count) % 3 > 0))[..., None]
    return np.where(
        revived, np.where(idle[:, None], fresh, parents[:, :1]), np.where(changed, values, parents[:, chosen])
    )


def _influence(score: Score, best: Array, ranked: Array, sets: Array) -> Array:
    """How much the height changes when each parameter in turn is given some other value."""
    p = best.shape[1]
    heights = score(np.where(np.eye(p + 1, p, dtype=bool), ranked[len(ranked) * 3 // 4], best[:, None]), sets)
    return np.nan_to_num(np.abs(heights[:, :-1] - heights[:, -1:]), nan=np.inf)


def _distinct_best(trials: Array, heights: Array, ranked: Array, count: int) -> tuple[Array, Array]:
    """The highest trials, passing over any that lies next to a higher one, or level with it on a plateau."""
    each, heights = np.arange(len(trials))[:, None], np.where(np.isfinite(heights), heights, -np.inf)
    order = np.argsort(-heights, axis=1)[:, : 20 * count]
    trials, heights = trials[each, order], heights[each, order]
    ranks, crowding, chosen = _ranks(trials, ranked).mT, np.where(heights > -np.inf, 0, 500), []
    marks = np.hstack([ranks / (0.02 * ranked.shape[1]), 1e6 * heights[:, None]])  # within one of these is close
    for _ in range(count):
        chosen.append(best := crowding.argmin(axis=1)[:, None])
        close = np.abs(marks - marks[each, :, best].mT) < 1
        crowding += close[:, :-1].all(axis=1) | close[:, -1]
        crowding[each, best] += 1000
    return trials[each, np.hstack(chosen)], heights[each, np.hstack(chosen)]


def distinct_peaks(peaks: Peaks, count: int, within: Array | float) -> Array:
    """As starts: where the first climb ended, then the highest ends that differ and lie `within` so much of the top."""
    each, order = np.arange(len(peaks.height))[:, None], np.argsort(-peaks.height, axis=1, kind="stable")
    height = peaks.height[each, order]
    wanted = (np.diff(height, prepend=np.inf) < -1e-3) & (height >= height[:, :1] - np.reshape(within, (-1, 1)))
    wanted[:, 0] = True
    wanted &= ~(np.abs(height - peaks.height[:, :1]) < 1e-3) & (order > 0)
    chosen = np.argsort(~wanted, axis=1, kind="stable")[:, :count]
    others = np.where(wanted[each, chosen, None], peaks.theta[each, order[each, chosen]], np.nan)
    return np.hstack([peaks.theta[:, :1], others])


def distance(theta: Array, start: Array) -> Array:
    """Squared, and in logs, so that of two orders of the same values, the start's own order is the nearer."""
    unit = 1e-6 * np.where(start == 0, np.abs(theta), np.abs(start)) + 1e-300
    return ((np.arcsinh(theta / unit) - np.arcsinh(start / unit)) ** 2).sum(axis=-1)
