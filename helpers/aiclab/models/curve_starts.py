"""Where to start the search for a curve: at its best fits by weighted least squares."""

from functools import partial

import numpy as np
from numpy import inf, nan
from numpy.random import default_rng

from ..core.rows import Rows
from ..core.search import distance
from ..core.starts import distinct, explore, tail_heavy, trials
from ..numerics import Array
from ..numerics.climb import Surface, climb
from ..numerics.projection import Projection, linear_parameters
lazy from .regression import Regression

ALIAS = 1.5  # a wave on evenly spaced x has aliases, which fit just as well but wiggle more


def curve_starts(model: Regression, rows: Rows) -> Array:
    """For one set, rows of values of the curve's own parameters, with the preferred first."""
    pool, curves = _pool(model, rows), partial(model.curves, rows=rows)
    # A value at a limit of the curve, such as a count of zero, is moved a quarter step inside.
    low, high = model.scatter.limits
    margin = (1 if model.discrete else rows.resolution) / 4 / rows.scale
    y = np.clip((abs(rows.y) if low == 0 else rows.y) / rows.scale, low + margin, high - margin)
    root_weights = np.sqrt(rows.weights / model.variance(y, rows))
    linear = linear_parameters(curves, pool)
    projection = Projection(curves, y, root_weights, linear, model.ranges[:, : len(linear)])

    theta = _best_fits(projection, pool, race=not model.has_start)
    if _wiggle(model, theta[:1], rows) > ALIAS:  # then look again, among smooth curves alone
        smooth = pool[_wiggle(model, pool, rows) < ALIAS]
        theta = np.vstack([theta, _best_fits(projection, np.vstack([pool[0], smooth]), race=False)])

    height = np.fmax(projection.height(theta[:, ~linear]), -inf)
    # A height is −n log √RSS, so exp(height/n) is 1/√RSS. Rounding moves √RSS by some 10⁻¹³ of y,
    # and so moves the height by about that share of √RSS, which matters if the fit is very close.
    rounding = 1e-13 * np.exp(height.max() / y.size) * abs(y * root_weights).max()
    is_tied = height >= height.max() - 1e-4 - min(rounding, 2)
    # Of the fits that tie for the best, only one goes on. Nearness to the user's start weighs most,
    # then smoothness, and last the number of minus signs.
    tied = theta[is_tied]
    nearness = distance(tied, model.start[: len(linear)])
    cost = 1000 * nearness + 100 * _wiggle(model, tied, rows) + np.sum(tied < 0, axis=1)
    preferred = tied[[cost.argmin()]]
    # The six best heights follow. The first of those is the tie's, for which `preferred` stands in.
    # Every set needs as many starts, so it stays as a row of NaN, which a climb skips. Heights are
    # told apart thirty times as coarsely as usual, or points along one ridge would fill all six.
    theta[is_tied] = nan
    found = [preferred, theta[np.resize(distinct(height / 30, 6), 6)], pool[0]]
    if low == 0:  # least squares may stray past a limit, so try a flatter fit too
        flatter = projection._replace(y=(y + rows.average(y)) / 2)
        found.append(flatter.solve(preferred[:, ~linear])[0])
    return np.vstack(found)


def _pool(model: Regression, rows: Rows) -> Array:
    """Trial values. A function that takes one trial at a time, as an ODE's does, gets fewer.

    It gets them round its start, if it has one, as far-flung ones can be very slow to solve.
    """
    pool = trials(model, rows, 2400)[:, : len(model.curve.names)]
    if model.curve.at_once(np.empty((9, rows.points)), pool[:9], rows.x):
        return pool
    if model.has_start:
        nearby = pool[0] * default_rng(0).lognormal(0, 1.2, pool.shape)
        pool[1:] = np.where(nearby, nearby.clip(*model.ranges[:, : pool.shape[1]]), pool)[1:]
    return pool[:200]


def _best_fits(projection: Projection, pool: Array, race: bool) -> Array:
    """Explore the parameters that are not linear, then climb. The best end comes first."""
    others = pool[:1, ~projection.linear]
    bounds = projection.bounds[:, None, ~projection.linear]
    if p := others.size:
        surface = Surface(projection.height, projection.slopes, bounds, projection.y.size)
        keep = min(6 * p, 16, len(pool) // 60 + 1)
        starts = explore(surface, pool[: 400 * p, ~projection.linear], keep)
        ends = climb(surface, starts[None], 1e-5, steps=80, race=race)[0]
        others = ends.theta[np.argsort(-ends.height)]
        best = others[0]  # a sign may not matter, so try it without each minus, and without any
        others = np.vstack([others, np.where(np.eye(p), abs(best), best), abs(best)]).clip(*bounds)
    return projection.solve(others)[0]


def _wiggle(model: Regression, theta: Array, rows: Rows) -> Array:
    """How much further each curve goes up and down between the rows than it does at them."""
    if rows.x.ndim > 1:
        return np.ones(len(theta))
    x = np.unique(rows.x)
    between = x[0] + np.ptp(x) * tail_heavy(211)  # uneven, so that it has no aliases itself
    far, near = (abs(np.diff(model.curve.many(theta, at))).sum(axis=1) for at in (between, x))
    return np.fmin(far / near, 1e9)
