"""A change point has no slope: the likelihood is level between rows, and jumps at each. No climb would move it."""

import numpy as np

from ..numerics import Array
from .model import Model
from .rows import Rows


def change_points(model: Model, rows: Rows, theta: Array) -> Array:
    """The positions in theta of any parameters that have no slope at all."""
    if not rows.predictors or model.traits.smooth or theta.shape[1] > 30:
        return np.zeros(0, dtype=int)
    nudged = np.clip(theta[:1] * (1 + 1e-5 * np.eye(theta.shape[1] + 1, theta.shape[1])), *model.ranges)
    heights = model.surface(rows).value(nudged, np.zeros(len(nudged), dtype=int))
    is_sizeable = np.abs(theta[0]) > 1e-4 * np.ptp(rows.predictors)
    return np.flatnonzero((heights[:-1] == heights[-1]) & (nudged[:-1].diagonal() != theta[0]) & is_sizeable)


def scanned(model: Model, rows: Rows, theta: Array, j: int) -> tuple[Array, Array]:
    """One set's theta with parameter j moved to the gaps between rows, in order, and the log-likelihood gained.

    Of very many gaps it takes the nearest thousand, and a spread of the rest.
    """
    x = np.unique(rows.predictors)
    gaps = np.append((x[1:] + x[:-1]) / 2, theta[j])
    places = np.union1d(gaps[np.argsort(np.abs(gaps - theta[j]))[:1000]], gaps[:: len(gaps) // 200 + 1])
    moved = np.where(np.arange(len(theta)) == j, places[:, None], theta).clip(*model.ranges)
    heights = model.surface(rows).value(np.vstack([theta, moved]), np.zeros(len(moved) + 1, dtype=int))
    return moved, heights[1:] - heights[0]
