"""Formulas for the four SciPy families that measurements use most, which make them far quicker.

Each is a function of z = (y − loc)/scale, for z above zero, and of its shape.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import nan
from scipy.special import digamma, gammaln, zeta

from ..core.rows import Rows
from ..numerics import Array
from .normal import log_normal, mean_and_spread


class Formulas(NamedTuple):
    log_density: Callable[..., Array]  # of z and any shape
    estimate: Callable[[Rows, Array], list[Array]]  # any shape and the scale, from y − loc


def _lognormal_density(z: Array, s: Array) -> Array:
    log_z = np.log(z)
    return log_normal(log_z / s, s) - log_z


def _lognormal_estimate(rows: Rows, y: Array) -> list[Array]:
    mean, spread = mean_and_spread(rows, np.log(y))
    return [spread, np.exp(mean)]


def _weibull_density(z: Array, c: Array) -> Array:
    log_z = np.log(z)
    return np.log(c) + (c - 1) * log_z - np.exp(c * log_z)


def _weibull_guess(rows: Rows, y: Array) -> list[Array]:
    """From the mean and the spread of log y."""
    mean, spread = mean_and_spread(rows, np.log(y))
    return [1.28 / spread, np.exp(mean + 0.45 * spread)]


def _gamma_density(z: Array, a: Array) -> Array:
    return (a - 1) * np.log(z) - z - gammaln(a)


def _gamma_estimate(rows: Rows, y: Array) -> list[Array]:
    """Solve log a − ψ(a) = log mean − mean log, by Newton's method on 1/a (Minka, 2002)."""
    mean = rows.average(y)
    ratio = y / mean[:, None]
    gap = rows.average(ratio - 1 - np.log(ratio))
    a = 0.5 / gap + 1 / 6
    for _ in range(5):
        step = (np.log(a) - digamma(a) - gap) / (a - a * a * zeta(2, a))
        a = np.where(a < 1e4, 1 / (1 / a + step), a)  # beyond that, the first value has more digits
    return [np.where(gap > 1e-14, a, nan), mean / a]


FORMULAS = {
    "expon": Formulas(np.negative, lambda rows, y: [rows.average(y)]),
    "gamma": Formulas(_gamma_density, _gamma_estimate),
    "lognorm": Formulas(_lognormal_density, _lognormal_estimate),
    "weibull_min": Formulas(_weibull_density, _weibull_guess),
}
