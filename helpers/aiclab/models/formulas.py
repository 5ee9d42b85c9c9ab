"""Formulas for the SciPy families that measurements use most, which make them many times quicker.

Each is in standard form, z = (y − loc)/scale, for z inside its support.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from ..core.rows import Rows
from ..numerics import Array
from .normal import log_normal


class Formulas(NamedTuple):
    log_density: Callable[..., Array]  # of z and any shape
    log_tail: Callable[..., Array]  # of upper, z and any shape
    estimate: Callable[[Rows, Array], list[Array]]  # the free parameters, from y with what is fixed taken out
    fixed: tuple[str, ...] = ("loc",)  # the formulas serve if just these are fixed
    support: tuple[float, float] = (0, np.inf)


def _from_hazard(upper: bool, total_hazard: Array) -> Array:
    return -total_hazard if upper else np.log(-np.expm1(-total_hazard))


def _gumbel_density(z: Array) -> Array:
    return z - np.exp(z)


def _logistic_density(z: Array) -> Array:
    return -(distance := np.abs(z)) - 2 * np.log1p(np.exp(-distance))


def _logistic_tail(upper: bool, z: Array) -> Array:
    return special.log_expit(-z if upper else z)


def _moments(rows: Rows, y: Array) -> tuple[Array, Array, Array]:
    """The mean, each value's distance from it, and their standard deviation."""
    present = rows.weights > 0
    centred = y - (mean := rows.average(y))[:, None]
    centred = centred if present.all() else np.where(present, centred, 0)
    return mean, centred, np.sqrt(rows.average(centred * centred))


def _lognormal_estimate(rows: Rows, y: Array) -> list[Array]:
    mean, _, spread = _moments(rows, np.log(y))
    return [spread, np.exp(mean)]


def _gamma_estimate(rows: Rows, y: Array) -> list[Array]:
    """Solve log a − ψ(a) = log mean − mean log, by Newton's method on 1/a (Minka, 2002)."""
    mean = rows.average(y)
    ratio = y / mean[:, None]
    gap = rows.average(ratio - 1 - np.log(ratio))
    a = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    for _ in range(4):
        better = 1 / (1 / a + (np.log(a) - special.digamma(a) - gap) / (a - a * a * special.zeta(2, a)))
        a = np.where(a < 1e4, better, a)  # beyond that, the first approximation has more digits
    return [a, mean / a]


def _beta_estimate(rows: Rows, y: Array) -> list[Array]:
    """Solve ψ(a) − ψ(a + b) = mean log y, and its mirror image, by Newton's method from the moments."""
    (mean, _, spread), logs = _moments(rows, y), np.array([rows.average(np.log(y)), rows.average(np.log1p(-y))])
    shapes = np.array([mean, 1 - mean]) * (mean * (1 - mean) / spread**2 - 1)
    for _ in range(60):
        total, own = shapes[0] + shapes[1], 1 / special.zeta(2, shapes)
        step = own * (logs - special.digamma(shapes) + special.digamma(total))
        step += own * (step[0] + step[1]) / (1 / special.zeta(2, total) - own[0] - own[1])
        shapes = np.maximum(shapes + step, shapes / 5)
        if not (np.abs(step) > 1e-5 * shapes).any():
            break
    return list(shapes)


def _logistic_estimate(rows: Rows, y: Array) -> list[Array]:
    """With u the centred y, the log-likelihood is concave in a and c, where z = a + c u. Newton's method climbs it."""
    mean, u, spread = _moments(rows, y)
    a, c, weights, squares = 0 * mean, 1.85 / spread, rows.weights / rows.n[:, None], u * u
    for _ in range(200):
        pull = np.tanh((a / 2)[:, None] + (c / 2)[:, None] * u)
        pulls = weights * pull
        bends = (weights - pulls * pull) / 2
        by_a, by_c = -pulls.sum(axis=1), 1 / c - np.vecdot(pulls, u)
        aa, ac, cc = bends.sum(axis=1), np.vecdot(bends, u), np.vecdot(bends, squares) + c**-2
        step_c = (by_c - ac * by_a / aa) / (cc - ac * ac / aa)
        step_a = (by_a - ac * step_c) / aa
        gain = step_a * by_a + step_c * by_c
        a, c = a + step_a / (1 + gain), c + step_c / (1 + gain)  # a long step is shortened
        if not (gain > 1e-8).any():
            break
    return [mean - a / c, 1 / c]


def _gumbel_estimate(rows: Rows, y: Array) -> list[Array]:
    """With u the centred y, the mean of u weighted by exp(c u) is 1/c, the scale. Newton's method solves for log c."""
    mean, u, spread = _moments(rows, y)
    c, top = 1.28 / spread, u.max(axis=1)
    below_top, squares = u - top[:, None], u * u
    for _ in range(60):
        tilted = rows.weights * np.exp(c[:, None] * below_top)
        total = tilted.sum(axis=1)
        first, second = np.vecdot(tilted, u) / total, np.vecdot(tilted, squares) / total
        step = np.clip(-np.log(c * first) / (1 + c * (second - first**2) / first), -1, 1)
        loc = mean + top + (np.log(total / rows.n) + (first - top) * c * np.expm1(step)) / (c * np.exp(step))
        c = c * np.exp(step)
        if not (np.abs(step) > 1e-5).any():
            break
    return [loc, 1 / c]


def _of_logs(inner: Formulas) -> Formulas:
    """The family in which log y follows the `inner` one. Its shape c is the reciprocal of that one's scale."""

    def estimate(rows: Rows, y: Array) -> list[Array]:
        loc, scale = inner.estimate(rows, np.log(y))
        return [1 / scale, np.exp(loc)]

    return Formulas(
        lambda z, c: inner.log_density(c * (log_z := np.log(z))) - log_z + np.log(c),
        lambda upper, z, c: inner.log_tail(upper, c * np.log(z)),
        estimate,
    )


def _mirrored(inner: Formulas) -> Formulas:
    """The family in which −y follows the `inner` one."""

    def estimate(rows: Rows, y: Array) -> list[Array]:
        loc, scale = inner.estimate(rows, -y)
        return [-loc, scale]

    return Formulas(
        lambda z: inner.log_density(-z), lambda upper, z: inner.log_tail(not upper, -z), estimate, (), _LINE
    )


_LINE = -np.inf, np.inf
_GUMBEL = Formulas(_gumbel_density, lambda upper, z: _from_hazard(upper, np.exp(z)), _gumbel_estimate, (), _LINE)
_LOGISTIC = Formulas(_logistic_density, _logistic_tail, _logistic_estimate, (), _LINE)
FORMULAS = {
    "expon": Formulas(np.negative, _from_hazard, lambda rows, y: [rows.average(y)]),
    "gumbel_l": _GUMBEL,
    "gumbel_r": _mirrored(_GUMBEL),
    "weibull_min": _of_logs(_GUMBEL),
    "logistic": _LOGISTIC,
    "fisk": _of_logs(_LOGISTIC),
    "gamma": Formulas(
        lambda z, a: (a - 1) * np.log(z) - z - special.gammaln(a),
        lambda upper, z, a: np.log((special.gammaincc if upper else special.gammainc)(a, z)),
        _gamma_estimate,
    ),
    "lognorm": Formulas(
        lambda z, s: log_normal((log_z := np.log(z)) / s, s) - log_z,
        lambda upper, z, s: special.log_ndtr(np.log(z) / (-s if upper else s)),
        _lognormal_estimate,
    ),
    "beta": Formulas(
        lambda z, a, b: (a - 1) * np.log(z) + (b - 1) * np.log1p(-z) - special.betaln(a, b),
        lambda upper, z, a, b: np.log((special.betaincc if upper else special.betainc)(a, b, z)),
        _beta_estimate,
        ("loc", "scale"),
        (0, 1),
    ),
}
