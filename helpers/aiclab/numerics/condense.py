"""Shrink counts with exposures to a few dozen points that have the same Negative Binomial likelihood.

With exposures no two cells are alike, so counts do not reduce to distinct values. But the log-likelihood is

    the sum over cells of  f(y) + y log e - (y + alpha) log(1 + b e),

whose first term ignores the exposure e, and whose others are linear in y and smooth in log e. Polynomial
interpolation moves those, to within rounding, onto a few fixed exposures, the nodes.

Here `exposure` has a row for each set, or fewer rows, which the sets then take in turn.
"""

import numpy as np
from numpy.polynomial import chebyshev

from . import Array, histograms


def at_nodes(y: Array, weights: Array, exposure: Array) -> tuple[Array, Array, Array]:
    """Each set's number of cells at each node, their total count, and the nodes. Some of the numbers are negative."""
    log_e = np.log(exposure)
    middle, half = (log_e.max() + log_e.min()) / 2, np.ptp(log_e) / 2 + 1e-9
    degree = int(12 + 9 * half)
    nodes = chebyshev.chebpts1(degree + 1)
    moments = np.zeros((2, len(y) // len(log_e), len(log_e), degree + 1))
    for i in range(0, y.shape[1], 4096):
        some = slice(i, i + 4096)
        basis = chebyshev.chebvander((log_e[:, some] - middle) / half, degree)
        for moment, terms in zip(moments, (weights[:, some], weights[:, some] * y[:, some]), strict=True):
            moment += (terms.reshape(-1, len(log_e), terms.shape[1]).swapaxes(0, 1) @ basis).swapaxes(0, 1)
    # On these nodes the polynomials are orthogonal, so the inverse of their matrix is its transpose, rescaled.
    inverse = np.cos(np.outer(np.arange(degree + 1), np.arccos(nodes))) * (2 / len(nodes))
    inverse[0] /= 2
    cells, counts = moments.reshape(2, len(y), -1) @ inverse
    return cells, counts, np.exp(middle + half * nodes)


def condense(y: Array, weights: Array, exposure: Array) -> tuple[Array, Array, Array]:
    """Counts and exposures that all sets share, and each set's weights for them.

    Every cell is first placed at one node, which gets f right. Points with y = 1 and y = 0 then carry the counts and
    the cells from there to the nodes where they belong.
    """
    cells, counts, nodes = at_nodes(y, weights, exposure)
    table, home = histograms(y, weights, least=2), len(nodes) // 2
    counts[:, home] -= table @ np.arange(table.shape[1])
    cells[:, home] -= table.sum(axis=1)
    values = np.concatenate([np.ones(len(nodes)), np.zeros(len(nodes)), np.arange(table.shape[1])])
    places = np.concatenate([nodes, nodes, np.full(table.shape[1], nodes[home])])
    return values, np.hstack([counts, cells - counts, table]), places
