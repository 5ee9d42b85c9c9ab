"""The Poisson and the Negative Binomial."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..core.model import Model
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array, nbinom
from ..numerics.climb import Surface
from ..numerics.condense import condense
from ..numerics.differences import Derivatives

_LIMIT = "the Poisson limit: no spread beyond counting noise"
_ZEROS = "which gives only zeros"
_MU = Parameter("mu", low=0, at_low=f"{_ZEROS}, so any shape of its own is undetermined")
ALPHA = Parameter("alpha", low=0, reciprocal=True, at_low=_LIMIT)  # theta holds 1/alpha


def mean_rate(rows: Rows) -> Array:
    """Each set's counts for each unit of exposure."""
    return rows.total(rows.y) / (rows.n if rows.exposure is None else rows.total(rows.exposure))


def condensed(rows: Rows) -> Rows:
    """Many cells with exposures as a few points with the same NB likelihood, if that repays."""
    if rows.exposure is None or len(rows.exposure) > 1 or not rows.complete:
        return rows
    if rows.points < 100 + 2 * rows.y.max() or len(rows) * rows.points < 2000:
        return rows
    y, exposure, weights = condense(rows.y, rows.weights, rows.exposure[0])
    return Rows(y[None], weights[:1], exposure=exposure[None]).reweighted(weights)


def _off_zero(mu: Array, rows: Rows) -> Array:
    """Derivatives at mu = 0 are limits, which are taken just beside it."""
    return np.maximum(mu, 1e-12 if rows.exposure is None else 1e-12 / rows.exposure[0].max())


@dataclass(frozen=True)
class Poisson(Model):
    r"""Counts whose variance equals their mean, `mu`.

    .. math:: P(y) = \mu^y e^{-\mu} / y!
    """

    parameters = (Parameter("mu", low=0, at_low=_ZEROS),)
    discrete = trusted = True
    uses = ("exposure",)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return nbinom.log_pmf(rows.y, theta, 0 * theta, rows.scale)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        tail = special.pdtrc if upper else special.pdtr
        return np.log(np.where(rows.y < 0, upper, tail(np.floor(rows.y), theta * rows.scale)))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return rng.poisson(theta * rows.scale, (sets, rows.points))

    def guess(self, rows: Rows) -> Array:
        return mean_rate(rows)[:, None]

    closed_form = guess

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu = _off_zero(theta, rows)

        def hessian(weights: Array) -> Array:
            return -np.vecdot(weights, rows.y)[:, None, None] / mu[:, None] ** 2

        return Derivatives(self.log_prob(mu, rows), (rows.y / mu - rows.scale)[:, None], hessian)


def _inverse_alpha(mu: Array, b: Array) -> Array:
    return np.where(b == 0, 0, b / mu)


@dataclass(frozen=True)
class NegativeBinomial(Model):
    r"""Counts made in bursts, with mean `mu`, burst size `b` and variance mu (1 + b).

    .. math:: P(y) = \frac{\Gamma(y + \alpha)}{\Gamma(\alpha)\, y!} \frac{b^y}{(1 + b)^{y + \alpha}}

    The burst frequency ``alpha = mu / b`` is derived. At b = 0 the distribution is the Poisson.
    """

    parameters = (_MU, Parameter("b", low=0, at_low=_LIMIT))
    derived = (Parameter("alpha", low=0, reciprocal=True, formula=_inverse_alpha, inputs=(0, 1)),)
    discrete = trusted = True
    uses = ("exposure",)

    def _mu_and_b(self, theta: Array) -> Array:
        return unpack(theta)

    def _theta(self, mu: Array, b: Array) -> Array:
        return np.column_stack([mu, b])

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        mu, b = self._mu_and_b(theta)
        return nbinom.log_pmf(rows.y, mu, b, rows.scale)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        mu, b = self._mu_and_b(theta) * rows.scale
        return np.log(nbinom.tail(rows.y, mu, b, upper))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta[:, :1] * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        mu, b = self._mu_and_b(theta) * rows.scale
        return nbinom.sample(np.broadcast_to(mu, (sets, rows.points)), b, rng)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu, b = self._mu_and_b(theta)
        return nbinom.derivatives(rows.y, _off_zero(mu, rows), b, rows.scale)

    def guess(self, rows: Rows) -> Array:
        """From the mean and the variance."""
        mu = mean_rate(rows)
        excess = rows.total((rows.y - mu[:, None] * rows.scale) ** 2 - rows.y)
        squares = rows.n if rows.exposure is None else rows.total(rows.exposure**2)
        return self._theta(mu, np.fmax(excess / (mu * squares), 0))

    def starts(self, rows: Rows) -> Array:
        """With exposures, a small sample can have a second peak, at a much larger b."""
        guess = self.guess(condensed(rows))
        if rows.exposure is None or rows.n.min() > 200:
            return guess[:, None]
        mu, unit = guess[:, 0], 1 / rows.exposure.mean()
        return np.stack([guess, self._theta(mu, 0 * mu), self._theta(mu, 3 * mu + unit * (mu > 0))], 1)

    def surface(self, rows: Rows) -> Surface:
        return super().surface(condensed(rows))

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

    def _theta(self, mu: Array, b: Array) -> Array:
        return np.column_stack([mu, _inverse_alpha(mu, b)])

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """By the chain rule, with b = mu/alpha."""
        inner = super().derivatives(theta, rows)
        jacobian = np.zeros((len(theta), 2, 2))
        jacobian[:, 0, 0], jacobian[:, 0, 1], jacobian[:, 1, 1] = 1, theta[:, 1], theta[:, 0]

        def hessian(weights: Array) -> Array:
            by_b = np.vecdot(weights, inner.scores[:, 1])[:, None, None]
            return jacobian @ inner.hessian(weights) @ jacobian.mT + by_b * [[0, 1], [1, 0]]

        return Derivatives(inner.value, jacobian @ inner.scores, hessian)
