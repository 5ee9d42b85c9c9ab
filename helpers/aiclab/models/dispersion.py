r"""Fit Negative Binomials with a mean for each group and one dispersion, phi = 1/alpha.

This is the commonest fit of all, and it needs no matrices: the means meet only through phi. With
m = mu × exposure, and `above[j]` the number of cells whose count is over j, ℓ is a constant plus

.. math:: \sum_j \text{above}_j \log(1 + j\phi) + \sum_\text{cells} y \log m - (y + 1/\phi) \log(1 + \phi m)
"""

import numpy as np

from ..core.rows import Rows
from ..numerics import Array, histograms
from ..numerics.nbinom import c_and_slopes


def one_dispersion(rows: Rows) -> tuple[Array, Array] | None:
    """Each set's means, (sets, groups), and its phi as a column; or None if they did not settle."""
    group = np.zeros(rows.points, int) if rows.group is None else rows.group
    cells, counts = rows.weights, rows.weights * rows.y
    above = histograms(rows.y, cells)[:, :0:-1].cumsum(axis=1)[:, ::-1]
    j = np.arange(above.shape[1])
    totals = histograms(group, counts)
    mu = totals / histograms(group, cells * rows.scale)
    m = mu[:, group] * rows.scale
    phi = np.fmax(rows.total((rows.y - m) ** 2 - rows.y) / rows.total(m * m), 0)
    least = 0.1 / (mu.max(axis=1) * np.max(rows.scale) + 0.01)  # a phi that hardly matters

    for _ in range(30):
        t, q = j / (1 + j * phi[:, None]), m / (1 + m * phi[:, None])
        _, c1, c2 = c_and_slopes(m * phi[:, None])
        slope = np.vecdot(above, t) - np.vecdot(counts, q) - np.vecdot(cells, m * m * c1)
        bend = np.vecdot(above, t * t) - np.vecdot(counts, q * q) + np.vecdot(cells, m * m * m * c2)
        # Newton's step in log(phi + least), of at most one. Then the means that suit this phi.
        step = slope / np.maximum(bend * (phi + least) - slope, abs(slope) + 1e-300)
        change = np.maximum((phi + least) * np.expm1(step), -phi)
        phi = phi + change
        shift = 0
        if rows.exposure is not None:
            precision = 1 / (1 + m * phi[:, None])
            ratio = histograms(group, counts * precision) / histograms(
                group, cells * m * precision + 1e-300
            )
            mu, m = mu * ratio, m * ratio[:, group]
            shift = np.vecdot(totals, (ratio - 1) ** 2)
        if np.all(abs(slope * change) + shift < 1e-7):
            return mu, phi[:, None]
    return None
