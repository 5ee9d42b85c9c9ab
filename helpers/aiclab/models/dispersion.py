r"""Fit Negative Binomials with a mean for each group and one dispersion, phi = 1/alpha.

This is the commonest fit of all, and it needs no matrices: the means meet only through phi. With
m = mu × exposure, and `above[j]` the number of cells whose count is over j, ℓ is a constant plus

.. math:: \sum_j \text{above}_j \log(1 + j\phi)
    + \sum_\text{cells} y \log m - (y + 1/\phi) \log(1 + \phi m)
"""

from functools import partial

import numpy as np
from numpy import vecdot

from ..core.rows import Rows
from ..numerics import Array, histograms
from ..numerics.nbinom import c_and_slopes


def excess_spread(rows: Rows, m: Array) -> Array:
    """Each set's phi as a column, by moments: the variance of a count of mean m is m + phi m²."""
    return np.fmax(rows.total((rows.y - m) ** 2 - rows.y) / rows.total(m * m), 0)[:, None]


def one_dispersion(rows: Rows) -> tuple[Array, Array] | None:
    """Each set's means, (sets, groups), and its phi as a column; or None if they did not settle."""
    group = np.zeros(rows.points, int) if rows.group is None else rows.group
    by_group, dot = partial(histograms, group), partial(vecdot, keepdims=True)
    cells, counts = rows.weights, rows.weights * rows.y
    above = histograms(rows.y, cells)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    j = np.arange(above.shape[1])
    totals = by_group(counts)
    mu = totals / by_group(cells * rows.scale)
    m = mu[:, group] * rows.scale
    phi = excess_spread(rows, m)
    least = 0.1 / (m.max(axis=1, keepdims=True) + 0.01)  # a phi that hardly matters

    for _ in range(30):
        # Newton's step in log(phi + least), of at most one.
        t, q = j / (1 + j * phi), m / (1 + m * phi)
        _, c1, c2 = c_and_slopes(m * phi)
        slope = dot(above, t) - dot(counts, q) - dot(cells, m * m * c1)
        bend = dot(above, t * t) - dot(counts, q * q) + dot(cells, m * m * m * c2)
        step = slope / np.maximum(bend * (phi + least) - slope, abs(slope) + 1e-300)
        change = np.maximum((phi + least) * np.expm1(step), -phi)
        phi = phi + change
        gain = abs(slope * change)
        if rows.exposure is not None:  # then the best means depend on phi
            spread = 1 + m * phi
            ratio = by_group(counts / spread) / by_group(cells * m / spread + 1e-300)
            mu, m = mu * ratio, m * ratio[:, group]
            gain += dot(totals, (ratio - 1) ** 2)
        if gain.max() < 1e-7:
            return mu, phi
    return None
