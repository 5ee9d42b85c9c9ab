"""Where to start a search, by trial and error, if nothing is known of the parameters' units.

A parameter is usually a pure number, a place among the data, or a simple power of their scales.
So trial values are drawn round all of those. The draws are always the same, and so is the result.
"""

from dataclasses import replace

import numpy as np
from numpy import inf, pi
from numpy.random import default_rng

from ..numerics import Array
from ..numerics.climb import Surface, heights
from .rows import Rows
lazy from .model import Model


def trials(model: Model, rows: Rows, count: int) -> Array:
    """Plausible values of theta for one set. The first is the user's start, or 1s if allowed."""
    rng, shape = default_rng(0), (count, model.n_params)
    columns = [*rows.predictors, rows.y[0].ravel()]
    sizes = [size or 1.0 for column in columns for size in (abs(column).mean(), column.std())]
    scales = [1, 1, *sizes, *np.reciprocal(sizes), sizes[-1] / sizes[0]]
    decades = rng.normal(0, rng.choice([0.6, 0.6, 1.5], shape))
    found = rng.choice(scales, shape) * 10**decades * rng.choice([1, 1, 1, -1], shape)
    kind, fraction = rng.random((2, *shape))
    places = np.interp(fraction, np.linspace(0, 1, len(columns[0])), np.sort(columns[0]))
    # Now 7% become fractions, and 23% places among the data. The rest stay near a scale.
    found = np.where(kind < 0.07, fraction, np.where(kind < 0.3, places, found))
    found[0] = 1

    # A value that is out of bounds is measured from its bound instead, or put between the two.
    low, high = model.bounds(rows)[:, 0]
    inside = np.where(np.isfinite(low), low + abs(found), high - abs(found))
    inside = np.where(np.isfinite(high - low), low + (high - low) * fraction, inside)
    found = np.where((found > low) & (found < high), found, inside)
    np.copyto(found[0], model.start, where=np.isfinite(model.start))
    return found


def distinct(height: Array, count: int) -> Array:
    """Which heights are the `count` greatest. Those that are level count as one."""
    order = np.argsort(-height, kind="stable")
    is_new = np.diff(height[order], prepend=inf) < -1e-3
    return order[is_new][:count]


def explore(surface: Surface, pool: Array, keep: int) -> Array:
    """Of one set's trials: the first, and the best ones, improved one parameter at a time."""
    best = pool[np.resize(distinct(heights(surface, pool), keep), keep)]  # repeated, if too few
    rng = default_rng(0)
    for j in 2 * [*range(pool.shape[1])]:
        tries = np.array([best] * 16)  # each as it is, and with 15 other values of parameter j
        tries[1:, :, j] = rng.choice(pool[:, j], (15, keep))
        best = tries[heights(surface, tries).argmax(axis=0), range(keep)]
    return np.vstack([pool[0], best])


def by_trial(model: Model, rows: Rows) -> Array:
    """One set's starts, for a model that offers none."""
    if not model.trusted:  # its tails are integrals, which are too slow for so many trials
        rows = rows.as_exact()
    return explore(model.surface(rows), trials(model, rows, 100 * model.n_params), keep=6)


def tail_heavy(count: int) -> Array:
    """Fractions from 0 to 1, which lie closer together toward both ends."""
    return np.sin(np.linspace(0, pi / 2, count)) ** 2


def thinned(rows: Rows, size: int) -> Rows:
    """About `size` points of one set, with nearly the likelihood of all.

    The points are ranked by y, and one stands for each run of them. The runs are short in the
    tails, so that an outlier or a narrow peak is not lost.
    """
    level = rows.y.reshape(-1, rows.points).sum(axis=0) + 1e-300  # so zeros rank by exposure
    order = np.argsort(level / rows.scale, axis=None)
    edges = np.unique(np.int64(rows.points * tail_heavy(size)))
    weights = np.add.reduceat(rows.weights[:, order], edges[:-1], axis=1)
    return replace(rows.at(order[(edges[:-1] + edges[1:]) // 2]), weights=weights)
