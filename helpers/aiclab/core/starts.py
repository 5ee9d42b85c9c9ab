"""Where to start a search, by trial and error, if nothing is known of the parameters' units.

A parameter is usually a pure number, a place among the data, or a simple power of their scales.
So trial values are drawn round all of those. The draws are always the same, and so is the result.
"""

from dataclasses import replace

import numpy as np

from ..numerics import Array, take
from ..numerics.climb import Surface
from .model import Model
from .rows import Rows


def trials(model: Model, rows: Rows, count: int) -> Array:
    """Plausible values of theta for one set. The first is the user's start, with ones for the rest."""
    rng, shape = np.random.default_rng(0), (count, len(model.parameters))
    columns = [*rows.predictors, rows.y[0].ravel()]
    decades = rng.normal(0, rng.choice([0.6, 0.6, 1.5], shape))
    found = rng.choice(_scales(columns), shape) * 10**decades * rng.choice([1, 1, 1, -1], shape)
    places = np.concatenate([_places(column, rng) for column in [columns[0], *columns]])
    kind = rng.random(shape)
    found = np.where(kind < 0.3, rng.choice(places, shape), found)
    found = np.where(kind < 0.07, rng.random(shape), found)
    found[0] = 1

    # A value that is out of bounds is measured from its bound instead, or put between the two.
    low, high = model.bounds(rows)[:, 0]
    inside = np.where(np.isfinite(low), low + np.abs(found), high - np.abs(found))
    inside = np.where(np.isfinite(high - low), low + (high - low) * rng.random(shape), inside)
    found = np.where((found > low) & (found < high), found, inside)
    for j, parameter in enumerate(model.parameters):
        found[0, j] = found[0, j] if parameter.start is None else parameter.start
    return found


def _scales(columns: list[Array]) -> Array:
    """One; the size and the spread of each column, and their reciprocals; and a slope of y on x."""
    sizes = [size or 1.0 for column in columns for size in (np.abs(column).mean(), column.std())]
    return np.array([1, 1, *sizes, *np.reciprocal(sizes), sizes[-1] / sizes[0]])


def _places(column: Array, rng: np.random.Generator) -> Array:
    """Values among those of a column, as dense as they are."""
    return np.interp(rng.uniform(0, len(column) - 1, 500), np.arange(len(column)), np.sort(column))


def pools(model: Model, rows: Rows, count: int) -> Array:
    """The trials of every set: (sets, count, parameters)."""
    return np.array([trials(model, rows.select([i]), count) for i in range(len(rows))])


def heights(surface: Surface, tries: Array) -> Array:
    """The height of each of a set's tries, (sets, tries, parameters), or -inf if it has none."""
    sets, count, p = tries.shape
    found = surface.height(tries.reshape(sets * count, p), np.arange(sets).repeat(count))
    return np.where(np.isfinite(found), found, -np.inf).reshape(sets, count)


def distinct(height: Array, count: int) -> Array:
    """Which of each set's heights are the `count` greatest. Those that are level count as one."""
    order = np.argsort(-height, axis=1, kind="stable")
    is_repeat = ~(np.diff(take(height, order), prepend=np.inf) < -1e-3)
    return take(order, np.argsort(is_repeat, axis=1, kind="stable")[:, :count])


def explore(surface: Surface, pool: Array, keep: int, options: int = 16) -> Array:
    """The first trial; the best ones; and those again, improved one parameter at a time."""
    sets, count, p = pool.shape
    first = best = take(pool, distinct(heights(surface, pool), keep))
    rng = np.random.default_rng(0)
    for j in [*range(p), *range(p)] if p > 1 else []:
        tries = best[:, :, None].repeat(options, axis=2)
        tries[:, :, 1:, j] = pool[:, rng.integers(count, size=(keep, options - 1)), j]
        tries = tries.reshape(sets, -1, p)
        chosen = heights(surface, tries).reshape(sets, keep, options).argmax(axis=2)
        best = take(tries, chosen + options * np.arange(keep))
    return np.hstack([pool[:, :1], best, first[:, : keep // 2 * (p > 1)]])


def thinned(rows: Rows, size: int) -> Rows:
    """About `size` points with nearly the likelihood of all, on which a wide search costs less.

    The points are ranked by y, and one stands for each run of them. The runs are short in the
    tails, so that an outlier or a narrow peak is not lost.
    """
    if rows.points <= 2 * size:
        return rows
    level = rows.y.sum(axis=1) if rows.y.ndim == 3 else rows.y
    key = (level + 1e-9 * (rows.exposure is not None)) / rows.scale  # zeros rank by their exposure
    is_shared = rows.x is not None or rows.y.ndim == 3  # then all sets must keep the same points
    order = np.argsort(key[:1] if is_shared else key, axis=1, kind="stable")
    edges = np.unique((rows.points * np.sin(np.linspace(0, np.pi / 2, size)) ** 2).round())
    firsts, middles = edges[:-1].astype(int), ((edges[:-1] + edges[1:]) // 2).astype(int)
    weights = np.add.reduceat(take(rows.weights, order), firsts, axis=1)
    chosen = order[:, middles]
    return replace(rows.at(chosen[0] if is_shared else chosen), weights=weights)
