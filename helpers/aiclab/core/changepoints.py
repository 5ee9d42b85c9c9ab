"""A change point has no slope: the likelihood is level between rows, and jumps at each.

No climb would move it, so it is tried in each gap between the rows.
"""

import numpy as np

from ..numerics import Array
from ..numerics.climb import Surface, climb
from .model import Model
from .rows import Rows
from .starts import trials


def change_points(model: Model, rows: Rows, theta: Array) -> Array:
    """The places in theta of any parameters that have no slope, here or at nearly any trial."""
    if not rows.predictors:
        return np.zeros(0, dtype=int)
    rows = rows.select([0])
    is_level = _is_level(model, rows, theta[0])
    if is_level.any():
        each = [_is_level(model, rows, trial) for trial in trials(model, rows, 10)]
        is_level &= np.mean(each, axis=0) > 0.8
    return np.flatnonzero(is_level)


def _is_level(model: Model, rows: Rows, theta: Array) -> Array:
    nudged = theta * (1 - 1e-7 * np.eye(len(theta) + 1, len(theta)))
    log_p = model.log_prob(nudged, rows)
    return ~(np.abs(log_p[:-1] - log_p[-1]) > 0).any(axis=1) & (theta != 0)


def in_each_gap(
    surface: Surface, rows: Rows, theta: Array, number: int, j: int
) -> tuple[Array, Array]:
    """The theta and the height of one set with parameter j in each gap between rows, in order.

    The other parameters are refitted in a few of the gaps, and each gap borrows those of the
    nearest. Of very many gaps it takes those beside theta's, and a spread of the rest.
    """
    x = np.unique(rows.predictors)
    outside = x[[0, -1]] + np.ptp(x) * np.array([-0.1, 0.1])  # where there is no change at all
    gaps = np.union1d((x[1:] + x[:-1]) / 2, [*outside, theta[j]])
    every = np.arange(len(gaps))
    from_here = np.abs(every - gaps.searchsorted(theta[j]))
    is_outer = np.minimum(every, every[::-1]) < 5  # where one more row moves the others most

    def chosen(beside: int, spread: int) -> Array:
        return every[(from_here < beside) | is_outer | (every % (len(gaps) // spread + 1) == 0)]

    few, many = chosen(3, 30), chosen(200, 50_000_000 // rows.points + 200)
    starts = np.tile(theta, (len(few), 1))
    starts[:, j] = gaps[few]
    refitted = climb(surface, starts, np.full(len(few), number), 1e-2, steps=8).theta
    thetas = refitted[np.abs(many[:, None] - few).argmin(axis=1)]
    thetas[:, j] = gaps[many].clip(surface.low[number, j], surface.high[number, j])
    return thetas, np.fmax(surface.height(thetas, np.full(len(many), number)), -np.inf)
