"""A few points with nearly the same likelihood as many, on which a search can begin."""

from dataclasses import replace

import numpy as np

from ..numerics import Array, histograms
from .rows import Rows


def thinned(rows: Rows, size: int, discrete: bool) -> Rows:
    """About `size` points, or the rows themselves if there is little to gain."""
    if rows.x is None and rows.y.ndim == 2 and rows.exposure is not None and rows.points > 100:
        few = _pooled(rows, _rate_classes(rows), discrete)
        return few if 2 * few.points < rows.points else rows
    if rows.points <= 2 * size:
        return rows
    if rows.x is not None or rows.y.ndim == 3:
        return _sampled(rows, size)
    return _pooled(rows, _rank_classes(rows, size, discrete), discrete)


def _sampled(rows: Rows, size: int) -> Rows:
    """A sample that is spread evenly but irregularly, so that a periodic x cannot hide from it."""
    keys = [*rows.y[0].reshape(-1, rows.points), *rows.predictors[::-1]]
    order = np.arange(rows.points) if (np.diff(keys[-1]) > 0).all() else np.lexsort(keys)
    ranks = (np.arange(size) + np.random.default_rng(0).random(size)) * rows.points / size
    if len(rows.predictors) == 1:
        ranks = np.append(ranks, _standing_out(rows.y[0, order], size // 5))
    few = rows.at(np.unique(order[ranks.astype(int)]))
    return replace(few, weights=few.weights * rows.points / few.points)


def _standing_out(y: Array, most: int) -> Array:
    """Where a series departs plainly from its surroundings, as at a peak so narrow that a sample might miss it."""
    sums, at = np.append(0, (y - y.mean()).cumsum()), np.arange(len(y))

    def running_mean(half: int) -> Array:
        reach = np.minimum(np.minimum(at, at[::-1]), half)
        return (sums[at + reach + 1] - sums[at - reach]) / (2 * reach + 1)

    excess = np.abs(running_mean(len(y) // 1000 + 1) - running_mean(len(y) // 20))
    plain = np.flatnonzero(excess > 6 * np.median(excess))  # for Normal noise, four standard deviations
    return np.union1d(plain[:: 2 * len(plain) // most + 1], plain[np.argsort(-excess[plain])[: most // 2]])


def _rank_classes(rows: Rows, size: int, discrete: bool) -> Array:
    """Runs of neighbouring values. They are short in the tails, and each small count has its own."""
    run = np.floor(size * np.arccos(np.linspace(1, -1, rows.points)) / np.pi)
    classes = np.empty(rows.y.shape)
    np.put_along_axis(classes, np.argsort(rows.y, axis=1), run[None], axis=1)
    return np.where((rows.y >= 0) & (rows.y < 50), -1 - rows.y, classes) if discrete else classes


def _rate_classes(rows: Rows) -> Array:
    """Cells of like count whose counts per unit of exposure are closer than counting noise could tell apart."""
    count = np.where(rows.y < 8, rows.y, np.round(2 ** (np.floor(2 * np.log2(rows.y + 1e-9)) / 2)))
    width = np.maximum(0.35 / np.sqrt(count + 1), 0.01)
    return 1e5 * count + np.floor(np.log(np.maximum(rows.y, 1) / rows.scale) / width)


def _pooled(rows: Rows, classes: Array, discrete: bool) -> Rows:
    """One point for each class and kind of censoring, at its mean."""
    censored = np.zeros(rows.y.shape) if rows.censored is None else rows.censored
    order = np.argsort(keys := 3 * classes + censored, axis=1)
    breaks = np.diff(np.take_along_axis(keys, order, 1), prepend=np.inf) != 0
    pool = np.empty(keys.shape, dtype=int)
    np.put_along_axis(pool, order, breaks.cumsum(axis=1) - 1, axis=1)

    weights = rows.weights + 1e-12
    total = histograms(pool, weights)
    last = np.minimum(np.arange(total.shape[1]), pool.max(axis=1, keepdims=True))  # a shorter set repeats its last

    def mean(values: Array) -> Array:
        return np.take_along_axis(histograms(pool, weights * values) / (total + 1e-300), last, 1)

    y = mean(rows.y)
    return Rows(
        y.round() if discrete else y,
        np.where(total > 1e-6, total, 0),
        exposure=None if rows.exposure is None else mean(rows.scale) * np.maximum(y.round(), 1) / np.maximum(y, 1),
        censored=None if rows.censored is None else mean(censored).round(),
        truncated=rows.truncated,
    )
