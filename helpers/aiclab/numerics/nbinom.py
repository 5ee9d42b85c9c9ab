r"""The Negative Binomial with mean mu and burst size b, in forms that stay exact down to b = 0.

.. math:: \log p(y) = \sum_{j<y} \log(\mu + jb) - y \log(1 + b) - \mu\, c(b) - \log y!

Here c(b) = log(1 + b)/b, which tends to 1 at the Poisson limit. An exposure multiplies both mu
and b. The counts are (sets, points), and `mu` and `b` are columns, or else curves.
"""

from typing import Any

import numpy as np
from numpy import inf, pi, vecdot
from scipy.special import betainc, betaincc, gammaln, hyp2f1

from . import Array, take
from .differences import Derivatives


def is_short(y: Array) -> Any:
    """Whether a term for each whole number up to the largest count costs about what the data do."""
    return y.max() <= min(16 * y.shape[-1] + 128, 4096)


def _running_sums(terms: Array, y: Array) -> Array:
    """The sum of terms[..., :y] for each y."""
    return take(np.cumulative_sum(terms, axis=1, include_initial=True), y.astype(np.intp))


def log_pmf(y: Array, mu: Array, b: Array, exposure: Any = 1.0) -> Array:
    """The log-probability of each count."""
    if mu.shape[1:] > (1,) or not is_short(y):
        return _saddle_point(y, mu * exposure, b * exposure)
    j, b = np.arange(y.max()), np.maximum(b, 1e-100)
    rising = _running_sums(np.log((mu + j * b) / (j + 1)), y)
    return rising + y * np.log(exposure) - (y + mu / b) * np.log1p(b * exposure)


def _saddle_point(y: Array, mu: Array, b: Array) -> Array:
    """Loader's form for large counts, in which no large terms cancel."""
    count, mean = np.maximum(y, 1.0), np.maximum(mu, 1e-100)
    alpha = mean / np.maximum(b, 1e-100 * mean)  # at this floor the distribution is the Poisson
    gap, spread, widened = count - mean, 1 + mean / alpha, 1 + count / alpha
    positive = (
        count * _log_ratio(-gap, mean * widened, count * spread)
        + alpha * _log_ratio(gap / alpha, widened, spread)
        - 0.5 * np.log(2 * pi * count * widened)
        + (_stirling_error(count + alpha) - _stirling_error(alpha) - _stirling_error(count))
    )
    return np.where(y == 0, -alpha * np.log1p(mu / alpha), np.where(mu > 0, positive, -inf))


def _log_ratio(difference: Array, top: Array, bottom: Array) -> Array:
    """log(top/bottom), with all its digits even if the two are close."""
    return np.copysign(np.log1p(abs(difference) / np.minimum(top, bottom)), difference)


def _stirling_error(z: Array) -> Array:
    """log z! less Stirling's approximation to it."""
    direct = gammaln(z + 1) - (z + 0.5) * np.log(z) + z - 0.5 * np.log(2 * pi)
    return np.where(z < 100, direct, (1 - 1 / (30 * z * z)) / (12 * z))


def tail(y: Array, mu: Array, b: Array, upper: bool) -> Array:
    """The probability of a count no greater than y, or with `upper` of one that is greater."""
    b = np.maximum(b, 1e-30)
    shapes = np.floor(y.clip(0, 1e300)) + 1, np.maximum(mu, 1e-100) / b
    found = betainc(*shapes, b / (1 + b))
    if not upper:  # the complement is slower, so it is used only where 1 − found would lose digits
        found = betaincc(*shapes, b / (1 + b), out=1 - found, where=found > 0.999)
    return np.where(y < 0, float(upper), found)


def derivatives(y: Array, mu: Array, b: Array, exposure: Any = 1.0) -> Derivatives:
    """The log-probability of each count that `is_short`, with its derivatives by mu and by b."""
    j = np.arange(y.max())
    t = j / (mu + j * b)
    first, second = _running_sums(t, y), _running_sums(t * t, y)
    c0, c1, c2 = c_and_slopes(b * exposure)
    c1, c2 = c1 * exposure**2, c2 * exposure**3
    p = exposure / (1 + b * exposure)
    reciprocals = (y - b * first) / mu  # the sum of 1/(mu + jb)
    scores = np.stack([reciprocals - c0 * exposure, first - y * p - mu * c1], axis=1)

    def hessian(weights: Array) -> Array:
        cross = (first - b * second) / mu  # the sum of j/(mu + jb)²
        by_mu = vecdot(weights, (b * cross - reciprocals) / mu)
        by_both = vecdot(weights, -cross - c1)
        by_b = vecdot(weights, y * p**2 - second - mu * c2)
        return np.array([[by_mu, by_both], [by_both, by_b]]).T

    return Derivatives(log_pmf(y, mu, b, exposure), scores, hessian)


def c_and_slopes(b: Array) -> tuple[Array, Array, Array]:
    """c(b) = log(1 + b)/b and its first two derivatives."""
    p, c0 = 1 / (1 + b), np.log1p(b) / b
    c1 = (p - c0) / b
    c2 = -(p * p + 2 * c1) / b
    small = b < 0.01
    if small.any():  # the same recurrence, run backwards, so that no digits are lost
        b, p = b[small], p[small]
        c2[small] = 2 / 3 * hyp2f1(3, 3, 4, -b)
        c1[small] = -(p * p + b * c2[small]) / 2
        c0[small] = p - b * c1[small]
    return c0, c1, c2
