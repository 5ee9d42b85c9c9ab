"""Least squares for a curve, by Golub and Pereyra's variable projection.

Parameters that enter a curve linearly, such as an amplitude or an offset, are solved for exactly at
every trial. So only the others, such as rates and midpoints, have to be searched for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import Array
from .climb import Slopes

Curves = Callable[[Array], Array]  # given rows of parameters, the curve of each at every point


def linear_parameters(curves: Curves, trials: Array) -> Array:
    """Some in which the curve is jointly linear: halfway between two trials, it is halfway."""
    here, there = trials[:16], trials[16:32]
    linear = np.zeros(trials.shape[1], dtype=bool)
    for j in range(len(linear)):
        linear[j] = True
        first, middle, last = (
            curves(here + share * linear * (there - here)) for share in (0, 0.5, 1)
        )
        size = np.max(abs(first) + abs(last), axis=1, keepdims=True)
        bends = abs(first + last - 2 * middle) > 1e-9 * size
        linear[j] = np.any(abs(first - last) > 0) and not bends.any()
    return linear


@dataclass(frozen=True)
class Projection:
    """Weighted least squares, as a function of the `others`: those parameters that are not linear."""

    curves: Curves
    y: Array  # (sets, points)
    root_weights: Array  # likewise
    linear: Array
    bounds: Array  # (2, parameters)

    def solve(self, others: Array, sets: Array) -> tuple[Array, Array]:
        """All the parameters, and the weighted residuals."""
        theta = np.zeros((len(others), len(self.linear)))
        theta[:, ~self.linear] = others
        # The curve with its linear parameters at zero, and then with each of them at one.
        probes = [theta, *(theta + one for one in np.diag(self.linear)[self.linear])]
        values = self.curves(np.vstack(probes)).reshape(len(probes), len(theta), -1)
        terms = np.vstack([values[1:], [self.y[sets]]]) - values[0]
        terms *= self.root_weights[sets]
        best = _coefficients(terms.copy()).clip(*self.bounds[:, self.linear, None])
        theta[:, self.linear] = best.T
        return theta, terms[-1] - np.einsum("jt,jtp->tp", best, terms[:-1])

    def height(self, others: Array, sets: Array) -> Array:
        return _height(self.solve(others, sets)[1])

    def slopes(self, others: Array, sets: Array) -> Slopes:
        """Gauss and Newton's, from a forward difference in each parameter."""
        count, p = others.shape
        step = 1e-7 * np.where(others == 0, 1, others)
        probes = others[:, None] + step[:, None] * np.eye(p + 1, p, -1)
        _, found = self.solve(probes.reshape(-1, p), sets.repeat(p + 1))
        residuals, moved = np.split(found.reshape(count, p + 1, -1), [1], axis=1)
        jacobian = (residuals - moved) / step[..., None]
        pulls = jacobian / (np.mean(residuals**2, axis=2, keepdims=True) + 1e-300)
        return _height(residuals[:, 0]), np.vecdot(pulls, residuals), -pulls @ jacobian.mT


def _height(residuals: Array) -> Array:
    """The log-likelihood with Normal noise of the best sigma, less a constant."""
    return -residuals.shape[1] / 2 * np.log(np.vecdot(residuals, residuals) + 1e-300)


def _coefficients(terms: Array) -> Array:
    """Regress the last of the terms, (terms, trials, points), on the rest, as Gram and Schmidt did.

    Each in turn is taken out of the later ones. One that adds nothing gets a coefficient of zero.
    """
    overlaps = np.zeros((len(terms) - 1, *terms.shape[:2]))
    for j, floor in enumerate(1e-24 * np.vecdot(terms, terms)[:-1]):
        size, later = np.vecdot(terms[j], terms[j]), slice(j + 1, None)
        overlaps[j, later] = np.where(size > floor, np.vecdot(terms[later], terms[j]) / size, 0)
        terms[later] -= overlaps[j, later, :, None] * terms[j]
    found = overlaps[:, -1]
    for j in reversed(range(len(found))):
        found[:j] -= overlaps[:j, j] * found[j]
    return found
