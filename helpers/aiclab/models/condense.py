"""Shrink counts with exposures to a few dozen points that have the same likelihood.

With exposures no two cells are alike, so counts do not reduce to their distinct values. But for
the Negative Binomial, with or without extra zeros, a cell with count y and exposure e adds

    Z(e) if y = 0,    and otherwise    f(y) + A(e) + y B(e),

where Z, A and B are smooth in log e. A smooth function's value at any e is a weighted sum of its
values at a few fixed exposures, the nodes. So the cells can be shared out among those.
"""

import numpy as np
from numpy.linalg import inv
from numpy.polynomial import chebyshev

from ..core.rows import Rows
from ..numerics import Array, histograms


def condense(rows: Rows) -> dict[str, Array]:
    """Counts and exposures that all sets share, and each set's weights, which may be negative."""
    y, weights = rows.y, rows.weights
    nodes, at_cells, to_nodes = _interpolation(rows.scale[0])
    table = histograms(y, weights)[:, 1:]
    values = np.arange(1.0, table.shape[1] + 1)
    zeros, cells, counts = (weights * term @ at_cells @ to_nodes for term in (y == 0, y > 0, y))

    # Every cell above zero is first put at one node, which gets f right.
    cells[:, 0] -= table.sum(axis=1)
    counts[:, 0] -= table @ values
    # Points with y = 1 and y = 2 then make up the right numbers of cells and counts at each node.
    ones, twos = 2 * cells - counts, counts - cells
    return {
        "y": np.tile([*np.repeat([0.0, 1, 2], len(nodes)), *values], (len(y), 1)),
        "exposure": np.array([[*nodes] * 3 + [nodes[0]] * len(values)]),
        "weights": np.hstack([zeros, ones, twos, table]),
    }


def _interpolation(exposure: Array) -> tuple[Array, Array, Array]:
    """Chebyshev's nodes in log e, and two matrices whose product is each cell's share at each."""
    log_e = np.log(exposure)
    middle, half = (log_e.max() + log_e.min()) / 2, np.ptp(log_e) / 2 + 1e-9
    degree = int(6 + 7 * half)  # enough for ten digits
    nodes = chebyshev.chebpts1(degree + 1)
    at_cells = chebyshev.chebvander((log_e - middle) / half, degree)
    at_nodes = chebyshev.chebvander(nodes, degree)
    return np.exp(middle + half * nodes), at_cells, inv(at_nodes)
