"""Sum or integrate a probability that is known only by its log.

The line is cut into cells. A cell is split until Clenshaw and Curtis's rules of 9 and of 17 nodes
agree on it, and a cell of 17 counts or fewer is simply summed. Several distributions are done
together, and each is called an owner.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from . import Array, log_sum

LogDensity = Callable[[Array, Array], Array]  # of values y, and of the owner of each

_NODES = (1 - np.cos(np.arange(17) * np.pi / 16)) / 2
_SPLITS = np.array([0, 0.02, 0.25, 0.5, 0.75, 0.98, 1])  # finer at the ends, which may be singular
_RUNGS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)  # a tail is tried at 4**rung times the range
_MOST_CELLS = 20_000  # splitting stops here, for a function that is too rough to integrate


def _rule(nodes: Array) -> Array:
    """The weights at these nodes that integrate a polynomial from 0 to 1 exactly."""
    integrals = [0 if degree % 2 else 1 / (1 - degree**2) for degree in range(len(nodes))]
    return np.linalg.solve(chebyshev.chebvander(2 * nodes - 1, len(nodes) - 1).T, integrals)


_FINE, _COARSE = _rule(_NODES), _rule(_NODES[::2])


class Table(NamedTuple):
    """Small pieces of probability, in order of owner and then of position."""

    owner: Array
    at: Array
    width: Array
    log_mass: Array

    def totals(self, values: Array | float = 1.0) -> Array:
        """For each owner, the sum of its masses times these values."""
        return np.bincount(self.owner, np.exp(self.log_mass) * values)


def with_tails(log_density: LogDensity, knots: Array, support: Array, power: int) -> Array:
    """Each owner's knots, (owners, knots), with more that lead outward by factors of four.

    They go on until y**power times the probability has died away, or the support ends. Going
    further than need be could break a user's function.
    """
    owners, span = np.arange(len(knots)), np.ptp(knots) or np.abs(knots).max() or 1.0
    found = [knots, np.zeros((len(knots), 1))]
    for edge, step in (knots.min(axis=1), -span), (knots.max(axis=1), span):
        at_edge = np.fmax(log_density(edge, owners), -1e300)
        for rung in _RUNGS:
            y = np.clip(edge + step * 4.0**rung, *support)
            height = log_density(y, owners) + (1 + power) * rung * np.log(4)
            if not (height > np.minimum(at_edge, -np.log(span)) - 24)[~np.isin(y, support)].any():
                break
        found.append(edge[:, None] + step * 4.0 ** np.arange(-1, rung + 1))
    lowest, highest = found[-2][:, -1:], found[-1][:, -1:]
    return np.sort(np.hstack(found).clip(lowest, highest).clip(*support), axis=1)


def tabulate(log_density: LogDensity, knots: Array, discrete: bool) -> Table:
    """Each owner's distribution between its sorted knots. A count's cell omits its upper end."""
    knots = np.floor(knots) if discrete else knots
    owner = np.arange(len(knots)).repeat(knots.shape[1] - 1)
    left, right = knots[:, :-1].ravel(), knots[:, 1:].ravel()
    negligible = np.full(len(owner), -np.inf)  # the log of an error that would not matter
    most, pieces = _MOST_CELLS + 6 * len(owner), []
    for depth in range(60):
        at, width, log_mass, log_error = _cells(log_density, owner, left, right, discrete)
        # Each stretch between knots gets eight digits of its own, so that a far tail does too.
        negligible = np.fmax(negligible, log_sum(log_mass[:, 1:-1], axis=1) - 18)
        split = (log_error > negligible) & (right - left > 1e-14 * np.abs(left))
        split &= depth < 59 and len(owner) < most
        each = np.broadcast_to(owner[:, None], at.shape)
        pieces.append([part[~split].ravel() for part in (each, at, width, log_mass)])
        if not split.any():
            break
        edges = left[split, None] + (right - left)[split, None] * _SPLITS
        edges = edges.round() if discrete else edges
        left, right = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        owner, negligible = (part[split].repeat(len(_SPLITS) - 1) for part in (owner, negligible))
    table = Table(*map(np.concatenate, zip(*pieces, strict=True)))
    order = np.lexsort([table.at, table.owner])
    return Table(*(part[order] for part in table))


def _cells(
    log_density: LogDensity, owner: Array, left: Array, right: Array, discrete: bool
) -> tuple[Array, Array, Array, Array]:
    """Each cell's nodes, the width and the log mass that each stands for, and the log error."""
    length = (right - left)[:, None]
    at = left[:, None] + length * _NODES.clip(1e-13, 1 - 1e-13)
    at = np.minimum(at, np.nextafter(right, left)[:, None])  # so that no node lies on a knot above
    width = length * _FINE
    summed = discrete & (length <= len(_NODES))
    if discrete:
        counts = left[:, None] + np.arange(len(_NODES))
        width = np.where(summed, counts < right[:, None], width)
        at = np.where(summed, counts, np.floor(at))
    log_p = np.full(at.shape, -np.inf)
    used = width > 0
    log_p[used] = log_density(at[used], owner.repeat(used.sum(axis=1)))
    log_p[~np.isfinite(log_p)] = -np.inf
    top = np.maximum(log_p.max(axis=1, keepdims=True), -1e300)
    heights = np.exp(log_p - top) * length * ~summed
    error = np.abs(heights @ _FINE - heights[:, ::2] @ _COARSE)
    return at, width, log_p + np.log(width), np.log(error) + top[:, 0]
