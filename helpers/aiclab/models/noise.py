"""How observations scatter round a curve. Here `size` is the noise's own parameter, as a column, if it has one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..core.parameters import Parameter
from ..core.rows import Rows
from ..numerics import Array, nbinom
from .counts import ALPHA
from .normal import SIGMA, log_normal


class NoiseSlopes(NamedTuple):
    """Each set's log-likelihood, and its derivatives by the size and by the curve at each point.

    Second derivatives by the curve are expected values.
    """

    value: Array
    by_curve: Array
    by_size: Array
    information: Array  # minus the second derivative by the curve
    curve_size: Array | None
    size_size: Array


@dataclass(frozen=True)
class NormalNoise:
    """Normal noise that is "constant", "proportional" to the curve, or on a log scale ("lognormal")."""

    kind: str
    parameters = (SIGMA,)
    discrete = False

    def _residuals(self, y: Array, curve: Array) -> Array:
        """What should be Normal(0, sigma)."""
        if self.kind == "constant":
            return y - curve
        curve = np.where(curve > 0, curve, np.nan)
        return y / curve - 1 if self.kind == "proportional" else np.log(np.maximum(y, 0) / curve)

    def _with_jacobian(self, log_p: Array, y: Array, curve: Array) -> Array:
        if self.kind == "constant":
            return log_p
        return log_p - np.log(curve) if self.kind == "proportional" else np.where(y > 0, log_p - np.log(y), -np.inf)

    def log_prob(self, y: Array, curve: Array, size: Array) -> Array:
        return self._with_jacobian(log_normal(self._residuals(y, curve) / size, size), y, curve)

    def log_tail(self, y: Array, curve: Array, size: Array, upper: bool) -> Array:
        return log_ndtr(self._residuals(y, curve) / (-size if upper else size))

    def draw(self, curve: Array, size: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal(curve.shape)
        noise *= size[0, 0]
        if self.kind == "constant":
            return curve + noise
        return curve * (1 + noise if self.kind == "proportional" else np.exp(noise))

    def guess(self, rows: Rows, curve: Array) -> Array:
        """The best size for each curve, but never quite zero."""
        least = 1e-16 * (np.abs(rows.y).max() if self.kind == "constant" else 1)
        return np.maximum(np.sqrt(rows.average(self._residuals(rows.y, curve) ** 2)), least)[:, None]

    def spread(self, y: Array) -> Array:
        """Roughly how the noise varies from point to point, judged by y alone."""
        if self.kind == "constant":
            return np.ones((1, 1))
        return np.maximum(np.abs(y), np.where(y > 0, y, np.inf).min(axis=1, keepdims=True))

    def slopes(self, rows: Rows, curve: Array, size: Array) -> NoiseSlopes:
        residuals, n, sigma = self._residuals(rows.y, curve), rows.n, size[:, 0]
        information = rows.weights * size**-2
        by_curve, curve_size = information * residuals, None
        squares = np.vecdot(by_curve, residuals)  # the sum of z²
        value = -squares / 2 - n * np.log(np.sqrt(2 * np.pi) * sigma)
        if self.kind == "proportional":
            by_curve = by_curve * (1 + residuals) - rows.weights
            information, curve_size = information + 2 * rows.weights, rows.weights * (-2 / size) / curve
        if self.kind != "constant":
            value -= rows.total(np.log(curve if self.kind == "proportional" else rows.y))
            by_curve, information = by_curve / curve, information / curve**2
        return NoiseSlopes(
            value, by_curve, (squares - n) / sigma, information, curve_size, (n - 3 * squares) / sigma**2
        )


@dataclass(frozen=True)
class CountNoise:
    """Counts whose mean is the curve. They are those of an NB with mu = 1 and b = 1/alpha, exposed by the curve."""

    parameters: tuple[Parameter, ...] = (ALPHA,)  # none for the Poisson
    discrete = True

    def _b(self, size: Array) -> Array:
        return size if self.parameters else np.zeros((len(size), 1))

    def log_prob(self, y: Array, curve: Array, size: Array) -> Array:
        b = self._b(size)
        return nbinom.log_pmf(y, np.ones(b.shape), b, np.where(curve >= 0, curve, np.nan))

    def log_tail(self, y: Array, curve: Array, size: Array, upper: bool) -> Array:
        return np.where(curve >= 0, np.log(nbinom.tail(y, curve, curve * self._b(size), upper)), np.nan)

    def draw(self, curve: Array, size: Array, rng: np.random.Generator) -> Array:
        return nbinom.sample(curve, curve * self._b(size), rng)

    def guess(self, rows: Rows, curve: Array) -> Array:
        excess = rows.total((rows.y - curve) ** 2 - rows.y) / rows.total(curve**2)
        return np.fmax(excess, 0)[:, None][:, : len(self.parameters)]

    def spread(self, y: Array) -> Array:
        return np.sqrt(y + y.mean(axis=1, keepdims=True) / 2 + 0.1)

    def slopes(self, rows: Rows, curve: Array, size: Array) -> NoiseSlopes:
        y, weights, b, value = rows.y, rows.weights, self._b(size), rows.total(self.log_prob(rows.y, curve, size))
        precision = 1 / (np.maximum(curve, 1e-10) * (1 + curve * b))
        by_curve = weights * np.where(y == 0, -1 / (1 + curve * b), (y - curve) * precision)
        by_size = size_size = np.zeros(len(value))
        if self.parameters:
            _, by_b, curvature = nbinom.slopes(y, np.ones(b.shape), b, curve)
            by_size, size_size = np.vecdot(weights, by_b), curvature(weights)[2]
        return NoiseSlopes(value, by_curve, by_size, weights * precision, None, size_size)
