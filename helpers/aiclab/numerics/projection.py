"""Least squares for a curve, by Golub and Pereyra's variable projection.

Parameters that enter a curve linearly, such as an amplitude or an offset, are solved for exactly at
every trial. So only the others, such as rates and midpoints, have to be searched for.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import vecdot

from . import Array
from .climb import Slopes


def linear_parameters(curves: Callable[[Array], Array], trials: Array) -> Array:
    """Some in which the curve is jointly linear: halfway between two trials, it is halfway."""
    here, there = trials[:16], trials[16:32]
    linear = np.zeros(trials.shape[1], dtype=bool)
    for j in range(len(linear)):
        linear[j] = True
        move = linear * (there - here)
        first, middle, last = map(curves, [here, here + move / 2, here + move])
        size = np.max(abs(first) + abs(last), axis=1, keepdims=True)
        bends = abs(first + last - 2 * middle) > 1e-9 * size
        linear[j] = np.any(abs(first - last) > 0) and not bends.any()
    return linear


class Projection(NamedTuple):
    """Weighted least squares, as a function of the `others`: the parameters that are not linear."""

    curves: Callable[[Array], Array]  # given rows of parameters, the curve of each at every point
    y: Array  # (1, points)
    root_weights: Array  # likewise
    linear: Array
    bounds: Array  # (2, parameters)

    def solve(self, others: Array) -> tuple[Array, Array]:
        """For each row of others: all the parameters, and the weighted residuals."""
        theta = np.zeros((len(others), len(self.linear)))
        theta[:, ~self.linear] = others
        # The curve with each linear parameter at one in turn, and last with all of them at zero.
        probes = np.vstack([*(theta + np.diag(self.linear)[self.linear, None]), theta])
        terms = self.curves(probes).reshape(-1, len(theta), self.y.size) * self.root_weights
        terms[:-1] -= terms[-1]  # what each linear parameter adds
        terms[-1] = self.y * self.root_weights - terms[-1]  # and what they have to explain
        best = _coefficients(terms).clip(*self.bounds[:, self.linear, None])
        theta[:, self.linear] = best.T
        return theta, terms[-1] - np.einsum("jt,jtp->tp", best, terms[:-1])

    def height(self, others: Array, *_: Array) -> Array:
        return _height(self.solve(others)[1])

    def slopes(self, others: Array, _: Array) -> Slopes:
        """Gauss and Newton's, from a forward difference in each parameter."""
        count, p = others.shape
        step = 1e-7 * np.where(others == 0, 1, others)[..., None]
        probes = others[:, None] + step.mT * np.eye(p + 1, p, -1)  # the first is not moved
        found = self.solve(probes.reshape(-1, p))[1].reshape(count, p + 1, -1)
        residuals = found[:, :1]
        jacobian = (residuals - found[:, 1:]) / step
        pulls = jacobian / (np.mean(residuals**2, axis=2, keepdims=True) + 1e-300)
        return _height(found[:, 0]), vecdot(pulls, residuals), -pulls @ jacobian.mT


def _height(residuals: Array) -> Array:
    """The log-likelihood with Normal noise of the best sigma, less a constant."""
    return -residuals.shape[1] / 2 * np.log(vecdot(residuals, residuals) + 1e-300)


def _coefficients(terms: Array) -> Array:
    """Regress the last of the terms, (terms, trials, points), on the rest, after Gram and Schmidt.

    The first term is taken out of all the later ones, and the smaller problem that is left is
    solved in the same way. A term that adds nothing gets a coefficient of zero.
    """
    first, later = terms[0], terms[1:]
    if not len(later):
        return terms[:0, :, 0]
    overlaps = vecdot(later, first) / (vecdot(first, first) + 1e-300)
    found = _coefficients(later - overlaps[..., None] * first)
    return np.vstack([overlaps[-1] - np.sum(overlaps[:-1] * found, axis=0), found])
