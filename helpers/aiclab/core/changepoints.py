"""A change point has no slope: the likelihood is level between rows, and jumps at each. No climb would move it."""

import numpy as np

from ..numerics import Array
from ..numerics.newton import maximize
from .model import Model
from .rows import Rows


def change_points(model: Model, rows: Rows, theta: Array) -> Array:
    """The positions in theta of any parameters that have no slope at all."""
    if not rows.predictors or model.traits.smooth or theta.shape[1] > 30:
        return np.zeros(0, dtype=int)
    nudged = np.clip(theta[:1] * (1 + 1e-9 * np.eye(theta.shape[1] + 1, theta.shape[1])), *model.ranges)
    log_p = model.log_prob(nudged, rows.select(np.zeros(1, dtype=int)))
    is_sizeable = np.abs(theta[0]) > 1e-4 * np.ptp(rows.predictors)
    return np.flatnonzero((log_p[:-1] == log_p[-1]).all(axis=1) & (nudged[:-1].diagonal() != theta[0]) & is_sizeable)


def profiled(model: Model, rows: Rows, theta: Array, j: int) -> tuple[Array, Array]:
    """One set's theta and log-likelihood with parameter j in each gap between rows, in order.

    The other parameters are refitted in a few of the gaps, and each gap borrows those of the nearest. Of very many
    gaps it takes those beside theta's, and a spread of the rest.
    """
    x, surface = np.unique(rows.predictors), model.surface(rows)
    outside = x[[0, -1]] + np.ptp(x) * np.array([-0.1, 0.1])  # where there is no change at all
    gaps = np.union1d((x[1:] + x[:-1]) / 2, [*outside, theta[j]])
    every, here = np.arange(len(gaps)), gaps.searchsorted(theta[j])

    def chosen(beside: int, spread: int) -> Array:
        is_outer = np.minimum(every, every[::-1]) < 5  # where one more row moves the other parameters most
        return every[(np.abs(every - here) < beside) | (every % (len(gaps) // spread + 1) == 0) | is_outer]

    few, many = chosen(3, 30), chosen(200, max(50_000_000 // rows.points, 200))
    held = np.where(np.arange(len(theta)) == j, gaps[few, None], np.nan)
    copies = surface.held(0 * few, held)
    refitted = maximize(copies, np.tile(theta, (len(few), 1)), np.arange(len(few)), 1e-2, steps=6).theta
    thetas = refitted[np.abs(many[:, None] - few).argmin(axis=1)]
    thetas[:, j] = gaps[many].clip(*model.ranges[:, j])
    return thetas, np.nan_to_num(surface.value(thetas, 0 * many), nan=-np.inf, neginf=-np.inf)
