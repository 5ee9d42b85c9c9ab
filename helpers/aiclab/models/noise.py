"""How observations scatter round a curve.

In each method `curve` is (sets, points), and `size` holds the noise's own parameter as a column,
if it has one.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_ndtr

from ..core.parameters import Parameter
from ..core.rows import Rows
from ..numerics import Array, nbinom
from .binomial import Binomial
from .counts import ALPHA, NegativeBinomial, Poisson
from .normal import SIGMA, log_normal


class NoiseSlopes(NamedTuple):
    """Each point's log-probability, and its derivatives by the curve; and each set's by the size."""

    log_p: Array
    by_curve: Array
    information: Array  # minus the second derivative by the curve, on average
    by_size: Any = 0
    size_information: Any = 0


@dataclass(frozen=True)
class NormalNoise:
    """Normal noise of a "constant" or "known" size, "proportional" to the curve, or "lognormal"."""

    kind: str
    parameters: tuple[Parameter, ...] = (SIGMA,)
    uses: tuple[str, ...] = ()
    discrete = False

    @property
    def limits(self) -> tuple[float, float]:
        return (0 if self.kind in ("proportional", "lognormal") else -np.inf), np.inf

    def _standardised(self, rows: Rows, curve: Array, size: Array) -> tuple[Array, Any]:
        """The z that should be standard Normal, and the change in y for each unit of it."""
        if self.kind == "lognormal":
            curve = np.where(curve > 0, curve, np.nan)
            return np.log(np.maximum(rows.y, 0) / curve) / size, size * np.abs(rows.y) + 1e-320
        sd = self._sd(rows, curve, size)
        return (rows.y - curve) / sd, sd

    def _sd(self, rows: Rows, curve: Array, size: Array) -> Any:
        if self.kind in ("constant", "known"):
            return size if self.parameters else rows.error
        return size * np.where(curve > 0, curve, np.nan)

    def log_prob(self, rows: Rows, curve: Array, size: Array) -> Array:
        return log_normal(*self._standardised(rows, curve, size))

    def log_tail(self, rows: Rows, curve: Array, size: Array, upper: bool) -> Array:
        z, _ = self._standardised(rows, curve, size)
        return log_ndtr(-z if upper else z)

    def draw(self, rows: Rows, curve: Array, size: Array, rng: np.random.Generator) -> Array:
        z = rng.standard_normal(curve.shape)
        if self.kind == "lognormal":
            return curve * np.exp(size * z)
        return curve + self._sd(rows, curve[:1], size) * z

    def guess(self, rows: Rows, curve: Array) -> Array:
        """The best size for each curve, but never quite zero."""
        z, _ = self._standardised(rows, curve, np.ones((1, 1)))
        least = 1e-16 * (np.abs(rows.y).max() if self.kind == "constant" else 1)
        return np.maximum(np.sqrt(rows.average(z * z)), least)[:, None]

    def spread(self, rows: Rows) -> Any:
        """Roughly how the noise varies from point to point, judged by y alone."""
        least = np.where(rows.y > 0, rows.y, np.inf).min(axis=1, keepdims=True)
        return self._sd(rows, np.maximum(np.abs(rows.y), least), np.ones((1, 1)))

    def slopes(self, rows: Rows, curve: Array, size: Array) -> NoiseSlopes:
        z, width = self._standardised(rows, curve, size)
        sd = self._sd(rows, curve, size)
        by_curve, information = z / sd, sd**-2
        if self.kind == "proportional":  # the curve sets the width too
            by_curve += (z * z - 1) / curve
            information += 2 / curve**2
        squares, sigma = rows.total(z * z), size.sum(axis=1)
        by_size = (squares - rows.n) / sigma, np.abs(3 * squares - rows.n) / sigma**2
        return NoiseSlopes(log_normal(z, width), by_curve, information, *by_size)


@dataclass(frozen=True)
class CountNoise:
    """Counts with the curve as their rate: an NB with mu = 1 and b = 1/alpha, exposed by it."""

    parameters: tuple[Parameter, ...] = (ALPHA,)  # none for the Poisson
    uses = ("exposure",)
    discrete = True
    limits = 0, np.inf

    def _nb(self, rows: Rows, curve: Array, size: Array) -> tuple[Array, Array, Array]:
        """That NB's mu, b and exposure."""
        b = size.sum(axis=1, keepdims=True)
        return np.ones(b.shape), b, np.where(curve >= 0, curve * rows.scale, np.nan)

    def log_prob(self, rows: Rows, curve: Array, size: Array) -> Array:
        return nbinom.log_pmf(rows.y, *self._nb(rows, curve, size))

    def log_tail(self, rows: Rows, curve: Array, size: Array, upper: bool) -> Array:
        _, b, mean = self._nb(rows, curve, size)
        return np.log(nbinom.tail(rows.y, mean, mean * b, upper))

    def draw(self, rows: Rows, curve: Array, size: Array, rng: np.random.Generator) -> Array:
        _, b, mean = self._nb(rows, curve, size)
        return nbinom.sample(mean, mean * b, rng)

    def guess(self, rows: Rows, curve: Array) -> Array:
        mean = curve * rows.scale
        excess = rows.total((rows.y - mean) ** 2 - rows.y) / rows.total(mean**2)
        return np.fmax(excess, 0)[:, None]

    def spread(self, rows: Rows) -> Array:
        return np.sqrt(rows.y + rows.y.mean(axis=1, keepdims=True) / 2 + 0.1) / rows.scale

    def slopes(self, rows: Rows, curve: Array, size: Array) -> NoiseSlopes:
        one, b, mean = self._nb(rows, curve, size)
        found = nbinom.derivatives(rows.y, one, b, mean)
        scale = rows.scale / (1 + mean * b)
        by_curve = scale * (rows.y / (mean + 1e-300) - 1)
        information = scale * rows.scale / np.maximum(mean, 1e-10)
        by_size = rows.total(found.scores[:, 1]), -found.hessian(rows.weights)[:, 1, 1]
        return NoiseSlopes(found.value, by_curve, information, *by_size)


class BinomialNoise:
    """Successes, with the curve as the chance of each."""

    parameters = ()
    uses = ("trials",)
    discrete = True
    limits = 0, 1

    def log_prob(self, rows: Rows, curve: Array, size: Array) -> Array:
        return Binomial().log_prob(curve, rows)

    def log_tail(self, rows: Rows, curve: Array, size: Array, upper: bool) -> Array:
        return Binomial().log_tail(curve, rows, upper)

    def draw(self, rows: Rows, curve: Array, size: Array, rng: np.random.Generator) -> Array:
        return Binomial().draw(curve, rows, len(curve), rng)

    def spread(self, rows: Rows) -> Array:
        return np.sqrt((rows.y + 1) * (rows.scale - rows.y + 1) / rows.scale**3)

    def slopes(self, rows: Rows, curve: Array, size: Array) -> NoiseSlopes:
        by_curve = rows.y / (curve + 1e-300) - (rows.scale - rows.y) / (1 - curve + 1e-300)
        information = rows.scale / (curve * (1 - curve) + 1e-10)
        return NoiseSlopes(self.log_prob(rows, curve, size), by_curve, information)


NOISES: dict[Any, Any] = {
    "constant": NormalNoise("constant"),
    "proportional": NormalNoise("proportional"),
    "lognormal": NormalNoise("lognormal"),
    "known": NormalNoise("known", parameters=(), uses=("error",)),
    Poisson(): CountNoise(parameters=()),
    NegativeBinomial(): CountNoise(),
    Binomial(): BinomialNoise(),
}
