"""The Poisson and the Negative Binomial."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..core.family import Traits
from ..core.model import Model, Solution
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array, nbinom
from ..numerics.condense import condense
from ..numerics.differences import Derivatives
from ..numerics.dispersion import common_dispersion
from ..numerics.newton import Surface

_TRAITS = Traits(takes_exposure=True, trusted=True, smooth=True, one_peak=True, well_determined=True)
_POISSON_LIMIT = "the Poisson limit: no spread beyond counting noise"
_MU = Parameter("mu", low=0, at_low="which gives only zeros, so any shape of its own is undetermined")
ALPHA = Parameter("alpha", low=0, reciprocal=True, at_low=_POISSON_LIMIT)  # theta holds 1/alpha, which is 0 there


def _mean(rows: Rows) -> Array:
    """Counts for each unit of exposure."""
    return np.vecdot(rows.weights, rows.y) / (rows.n if rows.exposure is None else np.vecdot(rows.weights, rows.scale))


def _exposure(rows: Rows) -> Array | None:
    return None if rows.exposure is None else rows.scale


def _off_zero(mu: Array, rows: Rows) -> Array:
    """Derivatives at mu = 0 are limits, which are taken just beside it."""
    return np.maximum(mu, 1e-12 if rows.exposure is None else 1e-12 / rows.exposure.max())


@dataclass(frozen=True)
class Poisson(Model):
    r"""Counts whose variance equals their mean, `mu`.

    .. math:: P(y) = \mu^y e^{-\mu} / y!
    """

    parameters = (Parameter("mu", low=0, at_low="which gives only zeros"),)
    discrete, traits = True, _TRAITS

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        y, mu = rows.y, theta * rows.scale
        if y.max() > 10_000:  # the terms below would cancel, and lose digits
            return nbinom.log_pmf(y, theta, 0 * theta, _exposure(rows))
        return special.xlogy(y, mu) - mu - special.gammaln(y + 1)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        tail = special.pdtrc if upper else special.pdtr
        return np.log(np.where(rows.y < 0, upper, tail(np.floor(rows.y), theta * rows.scale)))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return rng.poisson(theta * rows.scale, (sets, rows.points))

    def guess(self, rows: Rows) -> Array:
        return _mean(rows)[:, None]

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        return Solution(theta := self.guess(rows), np.isfinite(theta[:, 0])) if rows.complete else None

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu = _off_zero(theta, rows)
        return Derivatives(
            self.log_prob(mu, rows),
            (rows.y / mu - rows.scale)[:, None],
            lambda weights: -np.vecdot(weights, rows.y)[:, None, None] / mu[:, None] ** 2,
        )


def _inverse_alpha(mu: Array, b: Array) -> Array:
    return np.where(b == 0, 0, b / mu)


def _with_one_alpha(rows: Rows) -> Array | None:
    """Each group's mu, and the 1/alpha that they share: (sets, groups, 2). None leaves it to the general search."""
    if not (rows.complete and nbinom.is_short(rows.y)):
        return None
    mu, phi = common_dispersion(rows.y, rows.weights, rows.exposure, rows.members())
    return None if np.isnan(phi).any() else np.stack([mu, phi.repeat(mu.shape[1], axis=1)], axis=2)


@dataclass(frozen=True)
class NegativeBinomial(Model):
    r"""Counts made in bursts, with mean `mu`, burst size `b` and variance mu (1 + b).

    .. math:: P(y) = \frac{\Gamma(y + \alpha)}{\Gamma(\alpha)\, y!} \frac{b^y}{(1 + b)^{y + \alpha}}

    The burst frequency ``alpha = mu / b`` is derived. At b = 0 the distribution is the Poisson.
    """

    parameters = (_MU, Parameter("b", low=0, at_low=_POISSON_LIMIT))
    derived = (Parameter("alpha", low=0, reciprocal=True, formula=_inverse_alpha, inputs=(0, 1)),)
    discrete, traits = True, _TRAITS

    def _mu_and_b(self, theta: Array) -> Array:
        return unpack(theta)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        mu, b = self._mu_and_b(theta)
        return nbinom.log_pmf(rows.y, mu, b, _exposure(rows))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        mu, b = self._mu_and_b(theta) * rows.scale
        return np.log(nbinom.tail(rows.y, mu, b, upper))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta[:, :1] * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        mu, b = self._mu_and_b(theta) * rows.scale
        return nbinom.sample(np.broadcast_to(mu, (sets, rows.points)), b, rng)

    def guess(self, rows: Rows) -> Array:
        """From the mean and the variance."""
        mu, scale = _mean(rows), rows.scale
        excess = np.vecdot(rows.weights, (rows.y - mu[:, None] * scale) ** 2 - rows.y)
        squares = rows.n if rows.exposure is None else np.vecdot(rows.weights, scale * scale)
        return np.column_stack([mu, np.fmax(excess / (mu * squares), 0)])

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        """Only b takes a search. With no exposure, the best mu is the sample's mean."""
        if not rows.complete:
            return None
        if rows.exposure is not None:
            if (found := _with_one_alpha(rows)) is None:
                return None
            mu, inverse_alpha = found[:, 0].T
            return Solution(np.column_stack([mu, mu * inverse_alpha]), np.isfinite(mu))
        theta = NegativeBinomial.guess(self, rows)
        theta[:, 1], found = nbinom.burst_size(rows.y, rows.weights, *theta.T)
        return Solution(theta, found)

    def starts(self, rows: Rows) -> Array:
        """With exposures, a sample that is not plainly overdispersed can have two peaks, so it tries more b."""
        (mu, b), unit = NegativeBinomial.guess(self, rows).T, 1 / np.mean(rows.scale)
        is_large = rows.n >= 100
        in_doubt = (mu > 0) & ~(is_large & (b / unit * np.sqrt(rows.n / 2) > 6))  # b is under six standard errors
        may_hide_bursts = in_doubt & ~(is_large & (b > 0))
        tries = [
            b,
            np.where(in_doubt & (b > 0), 0, np.nan),
            np.where(may_hide_bursts & (mu >= unit / 20), mu / 2, np.nan),
            np.where(may_hide_bursts, 20 * (mu + unit / 4), np.nan),
        ]
        return np.stack([np.column_stack([mu, tried]) for tried in tries], axis=1)

    def surface(self, rows: Rows) -> Surface:
        long = rows.points > 100 and rows.points > 150 + 2 * rows.y.max()
        if rows.exposure is not None and rows.complete and long and nbinom.is_short(rows.y):
            y, weights, exposure = condense(rows.y, rows.weights, rows.exposure)
            rows = Rows(y[None], weights[:1], exposure=exposure[None]).reweighted(weights)
        return super().surface(rows)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu, b = unpack(theta)
        mu, exposure = _off_zero(mu, rows), _exposure(rows)
        by_mu, by_b, curvature = nbinom.slopes(rows.y, mu, b, exposure)

        def hessian(weights: Array) -> Array:
            return np.array(curvature(weights))[[0, 1, 1, 2]].T.reshape(-1, 2, 2)

        return Derivatives(nbinom.log_pmf(rows.y, mu, b, exposure), np.stack([by_mu, by_b], axis=1), hessian)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return theta * (theta[:, :1] != 0)  # with a mean of zero, b means nothing

    def freeing(self, names: Collection[str]) -> Model:
        return _ByFrequency() if "alpha" in names else self


class _ByFrequency(NegativeBinomial):
    """The same distribution with `mu` and `alpha` free, so that groups can share alpha."""

    parameters = (_MU, ALPHA)
    derived = (Parameter("b", low=0, formula=np.multiply, inputs=(0, 1)),)

    def __repr__(self) -> str:
        return "NegativeBinomial()"

    def _mu_and_b(self, theta: Array) -> Array:
        mu, inverse_alpha = unpack(theta)
        return np.array([mu, mu * inverse_alpha])

    @staticmethod
    def _converted(bursts: Array) -> Array:
        return np.stack([bursts[..., 0], _inverse_alpha(bursts[..., 0], bursts[..., 1])], axis=-1)

    def guess(self, rows: Rows) -> Array:
        return self._converted(super().guess(rows))

    def starts(self, rows: Rows) -> Array:
        return np.nan_to_num(self._converted(super().starts(rows)), nan=np.nan, posinf=np.nan)

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        found = super().solve(rows, near)
        return None if found is None else found._replace(theta=self._converted(found.theta))

    def solve_groups(self, rows: Rows, shared: Collection[str]) -> Array | None:
        return _with_one_alpha(rows) if set(shared) == {"alpha"} else None

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """By the chain rule, with b = mu/alpha."""
        mu, inverse_alpha = _off_zero(theta[:, 0], rows), theta[:, 1]
        inner = super().derivatives(np.column_stack([mu, mu * inverse_alpha]), rows)
        jacobian = np.zeros((len(theta), 2, 2))
        jacobian[:, 0, 0], jacobian[:, 0, 1], jacobian[:, 1, 1] = 1, inverse_alpha, mu

        def hessian(weights: Array) -> Array:
            by_b = np.vecdot(weights, inner.scores[:, 1])[:, None, None]
            return jacobian @ inner.hessian(weights) @ jacobian.mT + by_b * [[0, 1], [1, 0]]

        return Derivatives(inner.value, jacobian @ inner.scores, hessian)
