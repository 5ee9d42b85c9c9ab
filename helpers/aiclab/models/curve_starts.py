"""Where to start the search for a curve: at its best fits by weighted least squares."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.rows import Rows
from ..core.search import distance
from ..core.starts import distinct, explore, trials
from ..numerics import Array, take
from ..numerics.climb import Surface, climb, in_pieces
from ..numerics.projection import Projection, linear_parameters

if TYPE_CHECKING:
    from .regression import Regression


def curve_starts(model: "Regression", rows: Rows) -> Array:
    """Values of the curve's own parameters, (sets, starts, parameters), with the preferred first."""
    pool, curves = _pool(model, rows), partial(model.curves, rows=rows)
    y = rows.y / rows.scale
    variance = model.scatter.variance(abs(y) + model.discrete / 2 / rows.scale, 1, rows)
    linear = linear_parameters(curves, pool)
    bounds = model.ranges[:, : len(linear)]
    projection = Projection(curves, y, np.sqrt(rows.weights / abs(variance)), linear, bounds)

    theta, height = _peaks(projection, pool[:, ~linear], race=not model.has_start)
    top = height.max(axis=1, keepdims=True)
    rounding = np.minimum(
        1e-13 * np.exp(top / rows.points) * abs(y * projection.root_weights).max(), 2
    )
    is_tied = height > top - 1e-4 - rounding
    cost = distance(theta, pool[0]) if model.has_start else _awkwardness(model, theta, rows)
    preferred = take(theta, np.where(is_tied, cost, np.inf).argmin(axis=1)[:, None])
    theta[is_tied] = np.nan
    found = [preferred, take(theta, distinct(height, 6)), pool[:1] + 0 * preferred]
    if model.scatter.limits[0] == 0:  # least squares may stray below zero, so try a flatter fit too
        flatter = replace(projection, y=y / 2 + rows.average(y)[:, None] / 2)
        found.append(flatter.solve(preferred[:, 0, ~linear], np.arange(len(y)))[0][:, None])
    return np.hstack(found)


def _pool(model: "Regression", rows: Rows) -> Array:
    """Trial values. A function that takes one trial at a time, as an ODE's does, gets fewer.

    It gets them round its start, if it has one, as far-flung ones can be very slow to solve.
    """
    pool = trials(model, rows, 2400)[:, : len(model.curve.names)]
    if model.curve.at_once(pool[[0, 0]], rows.points, None, rows.x) is not None:
        return pool
    if model.has_start:
        nearby = pool[0] * np.random.default_rng(0).lognormal(0, 1.2, pool.shape)
        pool[1:] = np.where(nearby, nearby.clip(*model.ranges[:, : pool.shape[1]]), pool)[1:]
    return pool[:200]


def _peaks(projection: Projection, pool: Array, race: bool) -> tuple[Array, Array]:
    """Explore, and climb from the best trials: (sets, ends, parameters), and their heights."""
    (sets, n), p = projection.y.shape, pool.shape[1]
    bounds = projection.bounds[:, None, ~projection.linear].repeat(sets, axis=1)
    surface = Surface(
        in_pieces(projection.height, 2 * n), in_pieces(projection.slopes, 5 * n), *bounds
    )
    starts = pool[None, : 400 * p or 1].repeat(sets, axis=0)
    if p:
        starts = explore(surface, starts, min(4 * p, 16, len(pool) // 60))
    others, each = np.vstack(starts), np.arange(sets).repeat(starts.shape[1])
    if p:
        others = climb(surface, others, each, 1e-5, steps=80, race=race).theta
    theta, _ = projection.solve(others, each)
    height = np.fmax(surface.height(others, each), -np.inf)
    return theta.reshape(sets, -1, theta.shape[1]), height.reshape(sets, -1)


def _awkwardness(model: "Regression", theta: Array, rows: Rows) -> Array:
    """Of equally good fits, prefer one that wiggles least between the rows, as a wave's aliases
    do not; and after that, one with the fewest minus signs."""
    cost = np.sum(theta < 0, axis=2)
    if rows.x.ndim > 1:
        return cost
    x = np.linspace(rows.x.min(), rows.x.max(), 211)
    between = model.curve.many(np.vstack(theta), len(x), None, x)
    travel = abs(np.diff(between)).sum(axis=1).reshape(cost.shape)
    return cost + 100 * np.fmin(np.log(travel + 1e-300), 1000)
