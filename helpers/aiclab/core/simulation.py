"""Repeat the experiment in the computer: the same design, recorded in the same way."""

from dataclasses import replace

import numpy as np
from numpy import inf
lazy from scipy.stats import CensoredData, ecdf

from ..numerics import Array, quietly
from .model import Model
from .recording import cdf, log_recordable
from .rows import Rows


@quietly
def draw(model: Model, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
    """`sets` true values at each point, from among those that truncation lets through."""
    y = np.asarray(model.draw(theta, rows, sets, rng), float)
    if rows.truncated is None:
        return y
    if log_recordable(model, theta, rows).min() < np.log(0.1):  # too few would pass
        return quantile(model, theta, rows, rng.random(y.shape))
    low, high = rows.truncated
    while (missed := (y < low) | (y > high)).any():
        y[missed] = model.draw(theta, rows, sets, rng)[missed]
    return y


def quantile(model: Model, theta: Array, rows: Rows, levels: Array) -> Array:
    """The lowest value at which the CDF reaches each level, by bisection."""

    def value(u: Array) -> Array:
        y = rows.real.mean() + (np.ptp(rows.real) or 1) * np.sinh(u)  # fine near the data
        return np.floor(y) if model.discrete else y

    high = np.full(levels.shape, 32.0)
    for step in 32 / 2.0 ** np.arange(44):
        reached = cdf(model, theta, rows, value(high - step)) >= levels
        high -= step * reached
    return value(high)


@quietly
def simulate_merged(
    model: Model, theta: Array, rows: Rows, sets: int, rng: np.random.Generator
) -> Rows:
    """Data sets like `rows`, in as few points as will do."""
    counts = np.arange(min(8 * rows.y.max() + 60, 2 * rows.n[0], 1e6))[None]
    if rows.can_merge(model.discrete) and rows.complete and rows.group is None:
        p = np.exp(model.log_prob(theta, rows.with_y(counts))[0])
        if abs(1 - p.sum()) < 1e-4 / rows.n[0] + 1e-11:  # then draw how many cells have each count
            cells = rng.multinomial(int(rows.n[0]), p / p.sum(), sets)
            return rows.with_y(counts).reweighted(cells).merged(True)
    return simulate(model, theta, rows, sets, rng).merged(model.discrete)


def simulate(model: Model, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Rows:
    """Data sets with a new value for each observation, censored and rounded as those were."""
    rows = rows.expanded()
    true = draw(model, theta, rows, sets, rng)
    y = rows.rounded(true)
    if rows.censored is None:
        return rows.with_y(y)
    censored = np.zeros(y.shape)
    for side in 1, -1:  # censoring on the left is censoring of −y on the right
        limits = np.empty(y.shape)
        for points in rows.members():
            was_cut = rows.censored[0, points] == side
            limits[:, points] = side * _limits(side * rows.y[0, points], was_cut, sets, rng)
        past = (side * true >= side * limits) & (censored == 0)
        y[past], censored[past] = limits[past], side
    return replace(rows.with_y(y), censored=censored)


def _limits(y: Array, was_cut: Array, sets: int, rng: np.random.Generator) -> Array:
    """Where each row would have been cut off.

    A censored row keeps its limit. An exact row's lies beyond its value, and is drawn from the
    reverse Kaplan-Meier estimate, in which being cut off is the event.
    """
    uncut = ecdf(CensoredData.right_censored(y, ~was_cut)).sf  # the chance of passing each value
    level = uncut.evaluate(y) * (1 - rng.random((sets, len(y))))
    passed = np.searchsorted(-uncut.probabilities, -level, "right")
    return np.where(was_cut, y, np.append(uncut.quantiles, inf)[passed])


def resample(rows: Rows, sets: int, rng: np.random.Generator) -> Rows:
    """Rows drawn with replacement, within each group."""
    weights = np.empty((sets, rows.points))
    for points in rows.members():
        seen = rows.weights[0, points]
        weights[:, points] = rng.multinomial(int(seen.sum()), seen / seen.sum(), sets)
    return rows.reweighted(weights)
