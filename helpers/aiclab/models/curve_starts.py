"""Where to start the search for a curve: at its best fits by weighted least squares."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.rows import Rows
from ..core.search import distance
from ..core.starts import distinct, explore, thinned, trials
from ..numerics import Array, take
from ..numerics.climb import climb
from ..numerics.projection import Projection, linear_parameters

if TYPE_CHECKING:
    from .regression import Regression


def curve_starts(model: "Regression", rows: Rows) -> Array:
    """Values of the curve's own parameters, (sets, starts, parameters), with the preferred first."""
    pool = _pool(model, rows)
    if rows.points > 400 and all(model.is_pointwise(trial[None], rows) for trial in pool[:5]):
        rows = thinned(rows, 200)
    curves = partial(model.curves, rows=rows)
    y = rows.y / rows.scale
    root_weights = np.sqrt(rows.weights) / model.scatter.spread(rows)
    bounds = model.ranges[:, : pool.shape[1]]
    projection = Projection(curves, y, root_weights, linear_parameters(curves, pool), bounds)

    others, height = _peaks(projection, pool[:, ~projection.linear])
    theta = _completed(projection, others)
    is_tied = height > height.max(axis=1, keepdims=True) - 1e-4
    cost = distance(theta, pool[0]) if model.has_start else _awkwardness(model, theta, rows)
    preferred = np.where(is_tied, cost, np.inf).argmin(axis=1)[:, None]
    found = [take(theta, preferred), take(theta, distinct(height, 8))]
    if model.scatter.limits[0] == 0:  # least squares may stray below zero, so try flatter fits too
        level = rows.average(y)[:, None]
        for share in 0.5, 0:
            flatter = replace(projection, y=level + share * (y - level))
            found.append(_completed(flatter, take(others, preferred)))
    if model.has_start:
        found.append(np.tile(pool[0], (len(rows), 1, 1)))
    return np.hstack(found)


def _pool(model: "Regression", rows: Rows) -> Array:
    """Trial values. A function that takes one trial at a time, as an ODE's does, gets fewer.

    It gets them round its start, if it has one, as far-flung ones can be very slow to solve.
    """
    pool = trials(model, rows, 2400)[:, : len(model.curve.names)]
    if model.curve.at_once(pool[[0, 0]], rows.points, None, rows.x) is not None:
        return pool
    pool = pool[:250]
    if model.has_start and rows.x.ndim == 1:
        nearby = pool[0] * 10 ** np.random.default_rng(0).normal(0, 0.5, pool.shape)
        pool[1:] = np.where(nearby == 0, pool, nearby.clip(*model.ranges[:, : pool.shape[1]]))[1:]
    return pool


def _peaks(projection: Projection, pool: Array) -> tuple[Array, Array]:
    """Explore, and climb from the best trials: (sets, ends, parameters) and their heights."""
    sets, p = len(projection.y), pool.shape[1]
    if not p:
        return np.zeros((sets, 1, 0)), np.zeros((sets, 1))
    surface = projection.surface()
    keep = min(4 * p, 16) if len(pool) > 250 else 3
    pool = pool[: 400 * p]
    starts = explore(surface, np.broadcast_to(pool, (sets, *pool.shape)), keep)
    each = np.arange(sets).repeat(starts.shape[1])
    ends = climb(surface, starts.reshape(-1, p), each, 1e-5, steps=80, race=True)
    return ends.theta.reshape(starts.shape), ends.height.reshape(sets, -1)


def _completed(projection: Projection, others: Array) -> Array:
    sets, count, p = others.shape
    theta, _ = projection.solve(others.reshape(sets * count, p), np.arange(sets).repeat(count))
    return theta.reshape(sets, count, -1)


def _awkwardness(model: "Regression", theta: Array, rows: Rows) -> Array:
    """Which of equally good fits to prefer: one that wiggles least between the rows, as a wave's
    aliases do not; and after that, one with the fewest minus signs."""
    cost = np.sum(theta < 0, axis=2)
    if rows.x.ndim > 1:
        return cost
    x = np.sort(np.random.default_rng(0).uniform(rows.x.min(), rows.x.max(), 100))
    between = model.curves(theta.reshape(-1, theta.shape[2]), Rows(x[None], x[None], x))
    travel = np.abs(np.diff(between)).sum(axis=1).reshape(cost.shape)
    return cost + 100 * np.fmin(np.log(travel + 1e-300), 1000)
