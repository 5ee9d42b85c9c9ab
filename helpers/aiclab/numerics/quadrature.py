"""Sum or integrate probabilities, by cutting the line into cells on which they are nearly level.

Given values, the function `density` returns each set's density at them: (sets, values).
"""

from collections.abc import Callable

import numpy as np

from . import Array

BOOLE = np.array([7, 32, 12, 32, 7]) / 90  # the weights of five evenly spaced values
NOTHING = 1e-25  # a mass that is not worth following
VAST = 100  # and one that shows that the formula is no probability
MOST = 2e5  # sets × cells at which splitting stops, for a function that is too rough to integrate


def with_tails(density: Callable, knots: Array, support: tuple[float, float]) -> Array:
    """The sorted knots, with more that lead outward until the density dies or the support ends.

    Going further than need be could break a user's function.
    """
    found = [*knots, 0]
    span = np.ptp(knots) or abs(knots[0]) or 1
    for edge, side in (knots[0], -1), (knots[-1], 1):
        for reach in span * 4.0 ** np.arange(40):
            found.append(np.clip(edge + side * reach, *support))
            if (
                found[-1] in support
                or not NOTHING < density(np.array(found[-1:])).max() * reach < VAST
            ):
                break
    return np.unique(np.clip(found, *support))


def tabulate(density: Callable, edges: Array, discrete: bool) -> tuple[Array, Array]:
    """The edges of the cells, and each set's masses. A cell of counts omits its upper edge.

    Any cell on which the density is uneven is cut in four, until none is or the budget is spent.
    """
    for _ in range(17):
        at = np.linspace(edges[:-1], edges[1:], 5, axis=1)
        if discrete:
            at = np.floor(at).clip(max=at[:, -1:] - 1)
        values = density(at.ravel()).reshape(-1, *at.shape)
        mass = values @ BOOLE * np.diff(edges)
        unevenness = np.ptp(values, axis=2) * np.diff(edges)
        size = np.maximum(mass.sum(axis=1, keepdims=True), 1)  # a wrong formula may total anything
        allowed = np.minimum(size * (1e-8 if discrete else 1e-4), mass / 2) + size * NOTHING
        table, is_uneven = (edges, mass), np.any(unevenness > allowed, axis=0)
        if not is_uneven.any() or mass.size > MOST:
            break
        edges = np.union1d(edges, at[is_uneven])
    return table
