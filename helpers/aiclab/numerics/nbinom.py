r"""The Negative Binomial with mean mu and burst size b, in forms that stay exact down to b = 0.

.. math:: \log p(y) = \sum_{j<y} \log(\mu + jb) - y \log(1 + b) - \mu\, c(b) - \log y!

Here c(b) = log(1 + b)/b, which tends to 1 at the Poisson limit. In every function the last axis runs
over counts, and `mu` and `b` have length 1 along it.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from . import Array, histograms

_HEAD = 32  # terms added one by one before an integral takes over the rest of a long sum
_SERIES = [(-1) ** k * (k + 1) * (k + 2) / (k + 3) for k in reversed(range(7))]  # c''(b) near 0


def log_pmf(y: Array, mu: Array, b: Array, exposure: Array | None = None) -> Array:
    """The log-probability of each count. An exposure multiplies both mu and b."""
    scale = 1.0 if exposure is None else exposure
    if not is_short(y):
        return _saddle_point(y, mu * scale, b * scale)
    j, b = np.arange(y.max()), np.maximum(b, 1e-100)
    log_p = _running_sums(np.log((mu + j * b) / (j + 1)), y) - (y + mu / b) * np.log1p(b * scale)
    return log_p if exposure is None else log_p + np.where(y > 0, y * np.log(exposure), 0)


def _saddle_point(y: Array, mu: Array, b: Array) -> Array:
    """A form for large counts, in which no large terms cancel."""
    count, mean = np.maximum(y, 1.0), np.maximum(mu, 1e-100)
    phi = np.maximum(b / mean, 1e-100)  # 1/alpha; at this floor the distribution is the Poisson
    gap, spread, widened = count - mean, 1 + mean * phi, 1 + count * phi
    positive = (
        count * _log_ratio(-gap, mean * widened, count * spread)
        + _log_ratio(gap * phi, widened, spread) / phi
        - 0.5 * np.log(2 * np.pi * count * widened)
        + (_stirling_error(count + 1 / phi) - _stirling_error(1 / phi) - _stirling_error(count))
    )
    return np.where(y == 0, -np.log1p(mu * phi) / phi, np.where(mu > 0, positive, -np.inf))


def _log_ratio(difference: Array, top: Array, bottom: Array) -> Array:
    return np.copysign(np.log1p(np.abs(difference) / np.minimum(top, bottom)), difference)


def _stirling_error(z: Array) -> Array:
    """log z! less Stirling's approximation to it."""
    t = 1 / np.maximum(z, 30)
    series = t * (1 / 12 - t * t * (1 / 360 - t * t / 1260))
    z = np.minimum(z, 30)
    direct = special.gammaln(z + 1) - (z + 0.5) * np.log(z) + z - 0.5 * np.log(2 * np.pi)
    return np.where(z < 30, direct, series)


def tail(y: Array, mu: Array, b: Array, upper: bool) -> Array:
    """The probability of a count no greater than y, or with `upper` of one that is greater."""
    top, b = np.floor(np.clip(y, 0, 1e300)) + 1, np.maximum(b, 1e-30)
    alpha = np.maximum(mu, 1e-100) / b
    found = special.betainc(top, alpha, b / (1 + b))
    if not upper:  # the complement is slower, and is needed only where the difference would lose digits
        small = found > 0.999
        found = 1 - found
        found[small] = special.betaincc(*(part[small] for part in np.broadcast_arrays(top, alpha, b / (1 + b))))
    return np.where(y < 0, float(upper), found)


def sample(mu: Array, b: Array, rng: np.random.Generator) -> Array:
    """One count for each mean: a Gamma-distributed rate, then a Poisson count at that rate."""
    b = np.maximum(b, 1e-100)
    return rng.poisson(rng.standard_gamma(mu / b) * b)


def c_and_slopes(b: Array) -> tuple[Array, Array, Array]:
    """c(b) = log(1 + b)/b and its first two derivatives."""
    p, safe = 1 / (1 + b), np.maximum(b, 0.01)
    c = np.log1p(safe) / safe
    c1 = (p - c) / safe
    c2 = -(p * p + 2 * c1) / safe
    if (small := b < 0.01).any():  # the same recurrence, run backwards from a series
        near, p = b[small], p[small]
        c2[small] = second = reduce(lambda total, term: total * near + term, _SERIES)
        c1[small] = first = -0.5 * (p * p + near * second)
        c[small] = p - near * first
    return c, c1, c2


def is_short(y: Array) -> bool:
    """Whether adding one term per whole number up to the largest count costs no more than the data do."""
    return bool(y.max() <= min(16 * y.shape[-1] + 4 * _HEAD, 4096))


def _running_sums(terms: Array, y: Array) -> Array:
    """The sum of terms[..., :y] for each y."""
    *shape, length = terms.shape
    sums = np.zeros((*shape, length + 1))
    np.add.accumulate(terms, axis=-1, out=sums[..., 1:])
    return sums.take(np.arange(0, sums.size, length + 1).reshape(*shape, 1) + y.astype(np.intp))


def slope_sums(y: Array, mu: Array, b: Array) -> tuple[Array, Array]:
    """The sums over j < y of t and of t², where t = j/(mu + jb), at a cost that does not grow with y."""
    short = is_short(y)
    length = int(y.max()) if short else _HEAD
    j, head = np.arange(float(length)), np.minimum(y, length)
    t = j / (mu + j * b)
    both = _running_sums(np.array([t, t * t]), head)
    if not short:
        both += _integrals(np.maximum(y, length) - 0.5, mu, b) - _integrals(np.array(length - 0.5), mu, b)
    return both[0], both[1]


def _integrals(end: Array, mu: Array, b: Array) -> Array:
    """Antiderivatives of t and t², each with its first Euler-Maclaurin correction."""
    u, rate = end * b / mu, mu + end * b
    _, c1, c2 = c_and_slopes(u)
    p = mu / rate
    first = end**2 / mu * (c1 + p) - p / rate / 24
    return np.stack([first, end**3 / mu**2 * (p * p - c2) - end * p / rate**2 / 12])


def slopes(
    y: Array, mu: Array, b: Array, exposure: Array | None
) -> tuple[Array, Array, Callable[[Array], tuple[Array, Array, Array]]]:
    """Derivatives of each log-probability by mu and by b, and a function for the second derivatives.

    That function takes a weight for each count, and gives the weighted sums by (mu, mu), (mu, b) and (b, b).
    """
    first, second = slope_sums(y, mu, b)
    if exposure is None:
        (c, c1, c2), p = c_and_slopes(b), 1 / (1 + b)
    else:
        (c, c1, c2), p = c_and_slopes(b * exposure), exposure / (1 + b * exposure)
        c, c1, c2 = c * exposure, c1 * (square := exposure * exposure), c2 * square * exposure

    def curvature(weights: Array) -> tuple[Array, Array, Array]:
        def total(terms: Array) -> Array:
            if terms.shape[-1] == 1:
                return weights.sum(axis=-1, keepdims=True) * terms
            return np.vecdot(weights, terms)[..., None]

        sum1, sum2 = total(first), total(second)
        cross = (sum1 - b * sum2) / mu  # the sum of j/(mu + jb)²
        by_mu = (b * cross - (total(y) - b * sum1) / mu) / mu
        return by_mu[..., 0], (-cross - total(c1))[..., 0], (total(y * p**2) - sum2 - mu * total(c2))[..., 0]

    return (y - b * first) / mu - c, first - y * p - mu * c1, curvature


def burst_size(y: Array, weights: Array, mu: Array, guess: Array) -> tuple[Array, Array]:
    """The most likely b for each row of counts, given its mean and b by moments, and whether it was found.

    The score has one root if the variance exceeds the mean, and otherwise b = 0.
    """
    b, found, wide = np.zeros(len(y)), np.ones(len(y), dtype=bool), guess > 1e-12
    if not wide.all():
        if wide.any():
            b[wide], found[wide] = burst_size(y[wide], weights[wide], mu[wide], guess[wide])
        return b, found
    totals, sum_y, b = _slope_totals(y, weights, mu[:, None]), np.vecdot(weights, y), guess
    for _ in range(60):
        (first, second), (_, c1, c2), p = totals(b[:, None]), c_and_slopes(b), 1 / (1 + b)
        score, bend = first - sum_y * (p + c1), second - sum_y * (p * p - c2)
        # Newton's method on (1 + b)² × score, which is close to a straight line in b.
        step = score / np.maximum(bend - 2 * p * score, np.abs(score) / (4 * b) + 1e-300)
        b = np.maximum(b + step, b / 5)
        if (found := np.abs(step) < 1e-4 * b + 1e-7).all():
            break
    return b, found


def cells_above(y: Array, weights: Array) -> Array:
    """For each row, the number of cells whose count is over 0, 1, 2, ..."""
    return histograms(y, weights)[:, :0:-1].cumsum(axis=1)[:, ::-1].copy()


def _slope_totals(y: Array, weights: Array, mu: Array) -> Callable[[Array], tuple[Array, Array]]:
    """`slope_sums` added over cells, as a function of b. Term j occurs once for each cell above j."""
    if not is_short(y):
        return lambda b: tuple(np.vecdot(weights, sums) for sums in slope_sums(y, mu, b))
    above = cells_above(y, weights)
    j = np.arange(float(above.shape[1]))

    def totals(b: Array) -> tuple[Array, Array]:
        t = j / (mu + j * b)
        return np.vecdot(above, t), np.vecdot(above, t * t)

    return totals
