"""Global least squares for a curve, by Golub and Pereyra's variable projection.

Parameters that enter the curve linearly, such as an amplitude or an offset, are found by probing, and are solved for
exactly at every trial. So only the others, such as rates and midpoints, have to be searched for.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from . import Array
from .exploration import distance, distinct_peaks, explore
from .newton import Peaks, Slopes, Surface, maximize

# Given an array of values for each parameter, which broadcast together, it returns the curves along a further axis.
Curves = Callable[[Sequence[Array] | Array], Array]


def least_squares(
    curves: Curves,
    y: Array,
    weights: Array,
    pool: Array,
    bounds: Array,
    has_start: bool,
    positive: bool,
    between: Curves | None,
) -> Array:
    """A few of the best fits to each row of y: (sets, fits, parameters), with NaN where there are fewer.

    `pool` holds trial parameters. If the first is a user's start, it is kept, and settles ties.
    A curve that must be `positive` is also tried nearer to a flat line.
    `between` gives the curve between the data, where equally good fits may differ.
    """
    weights = weights[:1] if (weights == weights[0]).all() else weights
    root_weights = np.sqrt(weights) if np.ptp(weights) else None
    projection = _Projection(curves, y, root_weights, linear_parameters(curves, pool), *bounds)
    each, free = np.arange(len(y)), ~projection.linear
    trials = _peaks(projection, pool[:, free], between) if free.any() else np.zeros((len(y), 1, 0))
    theta, height = projection.completed(trials, each), projection.heights(trials, each)

    # Fits tie if they differ by no more than rounding. The preferred one goes first.
    top = height.max(axis=1, keepdims=True)
    rounding = np.minimum(
        1e-13 * np.linalg.norm(projection.weighted(y[:, None], each), axis=2) * np.exp(top / y.shape[1]), 2
    )
    cost = distance(theta[..., free], pool[0, free]) if has_start else _awkwardness(theta, between)
    cost = np.where(height >= top - 1e-4 - rounding, cost, np.inf)
    first = np.nan_to_num(cost, nan=np.inf).argmin(axis=1)[:, None]
    height = np.hstack([top + 1e-6, np.where(np.isinf(cost), height, -np.inf)])
    found = distinct_peaks(
        Peaks(np.hstack([theta[each[:, None], first], theta]), height, height), 3, 30 if positive else 5
    )
    if positive:
        level = (np.vecdot(weights, y) / weights.sum(axis=1))[:, None]
        flatter = [replace(projection, y=level + part * (y - level)) for part in (0.5, 0)]
        found = np.hstack([found, *(other.completed(found[:, :1, free], each) for other in flatter)])
    return np.hstack([found, np.broadcast_to(pool[0], (len(y), 1, pool.shape[1]))]) if has_start else found


def _peaks(projection: "_Projection", pool: Array, between: Curves | None) -> Array:
    """The parameters that are not linear, at each peak that was found, and at what may be its equivalents."""
    (sets, p), each = (len(projection.y), pool.shape[1]), np.arange(len(projection.y))
    if len(pool) < 1000:  # each call is costly
        starts, rounds = 7, 2
    else:
        starts, rounds, pool = min(4 + 3 * p, 16), 2 if p < 3 else 8, pool[: 400 + 500 * p]
    peaks = explore(projection.heights, projection.climb, pool, pool[:1], sets, starts, rounds)
    found, best = [peaks.theta], np.nan_to_num(peaks.theta[each, peaks.height.argmax(axis=1), None])

    # A wave on evenly spaced x has aliases, which fit just as well. If the best is one, look among smooth curves.
    if between is not None and not projection.is_smooth(best, each, between).all():
        smooth = pool[projection.is_smooth(pool[None], each[:1], between)[0]]
        if len(smooth) > 20:
            found.append(explore(projection.heights, projection.climb, smooth, smooth[:1], sets, starts, 1).theta)

    # A sign may not matter, and two rates may trade places.
    orders = list(itertools.permutations(range(p))) if p <= 3 else [tuple(range(p))]
    equivalents = np.hstack([np.abs(best), best[:, 0, orders]])
    return np.hstack(
        [*found, equivalents.clip(projection.low[~projection.linear], projection.high[~projection.linear])]
    )


def _awkwardness(theta: Array, between: Curves | None) -> Array:
    """How much each fit wiggles between the data, and after that how many minus signs it has."""
    cost = (theta < 0).sum(axis=2) + 1e-3 * np.log(np.abs(theta) + 1e-300).clip(-30, 30).sum(axis=2)
    if between is not None and theta.shape[1] > 1:
        cost += 100 * np.fmin(np.log(_travel(between(theta.transpose(2, 0, 1))) + 1e-300), 1e3)
    return cost


def _travel(values: Array) -> Array:
    """How far a curve goes up and down in all."""
    return np.abs(np.diff(values)).sum(axis=-1)


def linear_parameters(curves: Curves, pool: Array) -> Array:
    """A set of parameters in which the curve is jointly linear: between two trials, it is halfway at halfway."""
    here, there, linear = pool[1:17], pool[17:33], np.zeros(pool.shape[1], dtype=bool)
    for j in range(len(linear)):
        linear[j] = True
        moved = np.where(linear, there, here)
        first, middle, last = curves(np.array([here, (here + moved) / 2, moved]).transpose(2, 0, 1))
        usable = np.isfinite(first + middle + last).all(axis=1)
        bend, size = np.abs(first + last - 2 * middle)[usable], (np.abs(first) + np.abs(last))[usable]
        linear[j] = (first != last)[usable].any() and (bend <= 1e-10 * size.max(axis=1, keepdims=True)).all()
    return linear


@dataclass(frozen=True)
class _Projection:
    """Least squares as a function of the parameters that are not linear."""

    curves: Curves
    y: Array
    root_weights: Array | None  # a row for each set, or one for all; None if all points count alike
    linear: Array
    low: Array
    high: Array

    def weighted(self, values: Array, sets: Array) -> Array:
        """For values (..., sets, trials, points)."""
        root = self.root_weights
        return values if root is None else values * (root if len(root) == 1 else root[sets])[:, None]

    @cached_property
    def _probes(self) -> tuple[Array, Array, Array]:
        """For each linear parameter: the nearest to zero that it may be, a step from there, and its values to try."""
        low, high = self.low[self.linear], self.high[self.linear]
        origin = np.clip(0, low, high)
        unit = np.where(origin < high, np.minimum(high - origin, 1), np.maximum(low - origin, -1))
        return origin, unit, (origin[:, None] + unit[:, None] * np.eye(len(unit), len(unit) + 1, 1))[..., None, None]

    def _solve(self, trials: Array, sets: Array) -> tuple[list[Array], Array]:
        """For trials (sets or 1, trials, others): the best value of each linear parameter, and the residuals."""
        # The linear parameters vary along an axis of their own, so the costly part of a formula is worked out once.
        (origin, unit, probes), others = self._probes, iter(trials.transpose(2, 0, 1)[:, None])
        linear = iter(probes)
        values = self.curves([next(linear if is_linear else others) for is_linear in self.linear])
        columns = self.weighted(values[1:] - values[0], sets)
        steps, residuals = _regress(columns, self.weighted(self.y[sets, None] - values[0], sets))
        found = []
        for j, (low, high) in enumerate(zip(self.low[self.linear], self.high[self.linear], strict=True)):
            found.append(best := origin[j] + steps[j] * unit[j])
            if low > -np.inf or high < np.inf:
                found[j] = np.clip(best, low, high)
                residuals = residuals + ((best - found[j]) / unit[j])[..., None] * columns[j]
        return found, residuals

    def completed(self, trials: Array, sets: Array) -> Array:
        """All the parameters, from those that are not linear."""
        theta = np.empty((len(sets), trials.shape[1], len(self.linear)))
        theta[..., ~self.linear] = trials
        for j, best in zip(np.flatnonzero(self.linear), self._solve(trials, sets)[0], strict=True):
            theta[..., j] = best
        return theta

    def _height(self, squares: Array) -> Array:
        """The log-likelihood with Normal noise of the best sigma, less a constant."""
        return np.fmax(-self.y.shape[1] / 2 * np.log(squares + 1e-300), -np.inf)  # NaN becomes -inf

    def heights(self, trials: Array, sets: Array) -> Array:
        size = max(20, 32_000 // (len(sets) * self.y.shape[1]))
        residuals = (self._solve(trials[:, i : i + size], sets)[1] for i in range(0, trials.shape[1], size))
        return self._height(np.concatenate([np.vecdot(part, part) for part in residuals], axis=1))

    def is_smooth(self, trials: Array, sets: Array, between: Curves) -> Array:
        """Whether each trial's curve travels little further between the data than the data themselves do."""
        return _travel(between(self.completed(trials, sets).transpose(2, 0, 1))) < 1.2 * _travel(self.y[sets, None])

    def climb(self, starts: Array, sets: Array) -> Peaks:
        """Gauss and Newton's method, with forward differences. The fit's own climb then finishes with finer ones."""
        low, high, p = self.low[~self.linear], self.high[~self.linear], starts.shape[1]
        moves = np.eye(p + 1, p, -1)

        def slopes(theta: Array, some: Array) -> Slopes:
            step = 1e-6 * np.where(theta == 0, 1, np.abs(theta))
            step = np.where(theta + step > high, -step, step)
            probed = self._solve(theta[:, None] + step[:, None] * moves, some)[1]
            residuals, jacobian = probed[:, :1], (probed[:, :1] - probed[:, 1:]) / step[..., None]
            squares = np.vecdot(residuals, residuals)
            pulls = jacobian * (self.y.shape[1] / (squares + 1e-300))[..., None]
            return self._height(squares[:, 0]), np.vecdot(pulls, residuals), -pulls @ jacobian.mT

        def value(theta: Array, some: Array) -> Array:
            return self.heights(theta[:, None], some)[:, 0]

        surface = Surface(value, slopes, np.tile(low, (len(self.y), 1)), np.tile(high, (len(self.y), 1)))
        return maximize(surface, starts, sets, 1e-5, steps=80, patience=10)


def _regress(columns: Array, target: Array) -> tuple[list[Array], Array]:
    """Coefficients and residuals by Gram and Schmidt's method. A column that adds nothing to the others gets zero."""
    axes: list[tuple[Array, Array]] = []  # each with the reciprocal of its squared length
    overlaps: list[list[Array]] = []
    steps = []
    for column in columns:
        size = left = np.vecdot(column, column)
        overlaps.append(along := [])
        for axis, inverse in axes:
            along.append(np.vecdot(axis, column) * inverse)
            column = column - along[-1][..., None] * axis
            left = np.vecdot(column, column)
        axes.append((column, np.where(left > 1e-24 * size, 1 / left, 0)))
        steps.append(np.vecdot(column, target) * axes[-1][1])
        target = target - steps[-1][..., None] * column
    for later in reversed(range(len(columns))):
        for j, overlap in enumerate(overlaps[later]):
            steps[j] = steps[j] - overlap * steps[later]
    return steps, target
