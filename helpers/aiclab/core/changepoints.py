"""A change point has no slope: the likelihood is level between rows, and jumps at each.

No climb would move it, so it is tried in each gap between the rows.
"""

import numpy as np

from ..numerics import Array
from ..numerics.climb import climb, heights
from .model import Model
from .rows import Rows
from .starts import tail_heavy, trials


def change_points(model: Model, rows: Rows, theta: Array) -> Array:
    """Where the parameters lie that have no slope, both at this theta and at ordinary values."""

    def is_level(theta: Array) -> Array:
        # All the parameters are nudged, lest a change point sit exactly on an x. The last try has
        # only that, and each other try has one parameter nudged twice as far.
        nudges = 1e-7 * (1 + np.eye(theta.size + 1, theta.size))
        log_p = model.log_prob(theta * (1 - nudges), rows)
        return ~np.any(abs(log_p[:-1] - log_p[-1]) > 0, axis=1)

    if not model.built_in and rows.predictors and is_level(theta).any():
        return np.flatnonzero(is_level(theta) & is_level(trials(model, rows, 1)))
    return np.arange(0)


def in_each_gap(model: Model, rows: Rows, theta: Array, j: int) -> tuple[Array, Array]:
    """One set's theta and height with parameter j in each gap between rows, and outside them.

    The other parameters are refitted in some forty gaps, and each gap borrows those of the
    nearest. Of very many gaps it takes those beside theta's, and a spread of the rest.
    """
    surface = model.surface(rows)
    x = np.pad(np.unique(rows.predictors), 1, "reflect", reflect_type="odd")
    gaps = np.clip((x[1:] + x[:-1]) / 2, *model.ranges[:, j])
    beside = gaps[abs(gaps - theta[j]).argsort()[:200]]
    gaps = np.union1d(gaps[:: len(gaps) // 7000 + 1], beside)
    few = np.r_[beside[:5], np.quantile(gaps, tail_heavy(40), method="lower")]
    starts = np.array([theta] * len(few))
    starts[:, j] = few
    refitted = climb(surface, starts[None], 0.01, steps=8).theta[0]
    thetas = refitted[abs(gaps[:, None] - few).argmin(axis=1)]
    thetas[:, j] = gaps
    return thetas, heights(surface, thetas)
