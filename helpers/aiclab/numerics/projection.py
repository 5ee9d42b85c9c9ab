"""Least squares for a curve, by Golub and Pereyra's variable projection.

Parameters that enter a curve linearly, such as an amplitude or an offset, are solved for exactly at
every trial. So only the others, such as rates and midpoints, have to be searched for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import Array
from .climb import Slopes, Surface, in_pieces

Curves = Callable[[Array], Array]  # given rows of parameters, the curve of each at every point


def linear_parameters(curves: Curves, trials: Array) -> Array:
    """Some in which the curve is jointly linear: halfway between two trials, it is halfway."""
    here, there = trials[1:17], trials[17:33]
    linear = np.zeros(trials.shape[1], dtype=bool)
    for j in range(len(linear)):
        linear[j] = True
        moved = np.where(linear, there, here)
        first, middle, last = np.split(curves(np.vstack([here, (here + moved) / 2, moved])), 3)
        size = (np.abs(first) + np.abs(last)).max(axis=1, keepdims=True)
        bends = np.abs(first + last - 2 * middle) > 1e-10 * size
        linear[j] = (np.abs(first - last) > 0).any() and not bends.any()
    return linear


@dataclass(frozen=True)
class Projection:
    """Weighted least squares, as a function of the parameters that are not linear."""

    curves: Curves
    y: Array  # (sets, points)
    root_weights: Array  # likewise
    linear: Array
    bounds: Array  # (2, parameters)

    def solve(self, others: Array, sets: Array) -> tuple[Array, Array]:
        """All the parameters, given those that are not linear; and the weighted residuals."""
        theta = np.zeros((len(others), len(self.linear)))
        theta[:, ~self.linear] = others
        # The curve with its linear parameters at zero, and then with each of them at one.
        probes = theta + np.vstack([0 * self.linear, np.diag(self.linear)[self.linear]])[:, None]
        values = self.curves(probes.reshape(-1, len(self.linear))).reshape(*probes.shape[:2], -1)
        root_weights = self.root_weights[sets]
        columns = (values[1:] - values[0]) * root_weights
        best, residuals = _regress(columns, (self.y[sets] - values[0]) * root_weights)
        allowed = best.clip(*self.bounds[:, self.linear, None])
        if (allowed != best).any():
            residuals += np.sum((best - allowed)[..., None] * columns, axis=0)
        theta[:, self.linear] = allowed.T
        return theta, residuals

    def surface(self) -> Surface:
        """The log-likelihood with Normal noise of the best sigma, less a constant."""
        sets, n = self.y.shape
        low, high = self.bounds[:, None, ~self.linear].repeat(sets, axis=1)
        p = low.shape[1]

        def height(others: Array, sets: Array) -> Array:
            _, residuals = self.solve(others, sets)
            return -n / 2 * np.log(np.vecdot(residuals, residuals) + 1e-300)

        def slopes(others: Array, sets: Array) -> Slopes:
            """Gauss and Newton's, from a forward difference in each parameter."""
            step = 1e-7 * np.where(others == 0, 1, np.abs(others))
            probes = others[:, None] + step[:, None] * np.eye(p + 1, p, -1)
            found = self.solve(probes.reshape(-1, p), sets.repeat(p + 1))[1].reshape(-1, p + 1, n)
            residuals = found[:, :1]
            jacobian = (residuals - found[:, 1:]) / step[..., None]
            squares = np.vecdot(residuals, residuals) + 1e-300
            pulls = jacobian * (n / squares)[..., None]
            return -n / 2 * np.log(squares[:, 0]), np.vecdot(pulls, residuals), -pulls @ jacobian.mT

        return Surface(in_pieces(height, 2 * n), in_pieces(slopes, 2 * n * p), low, high)


def _regress(columns: Array, target: Array) -> tuple[Array, Array]:
    """Coefficients and residuals, by Gram and Schmidt's method.

    `columns` is (columns, trials, points). Each in turn is taken out of the later ones and out of
    the target. One that adds nothing to the earlier ones gets a coefficient of zero.
    """
    left = np.concatenate([columns, target[None]])
    overlaps = np.zeros((len(columns), *left.shape[:2]))
    for j, floor in enumerate(1e-24 * np.vecdot(columns, columns)):
        size = np.vecdot(left[j], left[j])
        overlaps[j, j + 1 :] = np.vecdot(left[j + 1 :], left[j]) / np.where(size > floor, size, np.inf)
        left[j + 1 :] -= overlaps[j, j + 1 :, :, None] * left[j]
    coefficients = overlaps[:, -1]
    for j in reversed(range(len(columns))):
        coefficients[:j] -= overlaps[:j, j] * coefficients[j]
    return coefficients, left[-1]
