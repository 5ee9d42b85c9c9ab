"""The Poisson and the Negative Binomial."""

from collections.abc import Collection

import numpy as np
from numpy import inf

from ..core.model import Model
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array, nbinom
from ..numerics.differences import Derivatives
from .condense import condense
from .dispersion import excess_spread, one_dispersion

FEW = 100  # with fewer cells than this, the likelihood may well have two peaks
_LIMIT = "the Poisson limit: no spread beyond counting noise"
_ZEROS = (
    "which gives only zeros, so any shape of its own is undetermined. For one state of a mixture, "
    "ZeroInflated says the same with fewer parameters"
)
_MU = Parameter("mu", low=0, at_low=_ZEROS)
ALPHA = Parameter("alpha", low=0, reciprocal=True, at_low=_LIMIT)  # theta holds 1/alpha


def mean_rate(rows: Rows) -> Array:
    """Each set's counts for each unit of exposure, as a column."""
    exposure = rows.n if rows.exposure is None else rows.total(rows.exposure)
    return (rows.total(rows.y) / exposure)[:, None]


class _Bursts(Model):
    """Counts with a mean mu and a burst size b. A subclass says how those follow from theta."""

    discrete = trusted = built_in = True
    uses = ("exposure",)

    def _mu_and_b(self, theta: Array) -> tuple[Array, Array]:
        return unpack(theta)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return nbinom.log_pmf(rows.y, *self._mu_and_b(theta), rows.scale)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        mu, b = self._mu_and_b(theta)
        return np.log(nbinom.tail(rows.y, mu * rows.scale, b * rows.scale, upper))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta[:, :1] * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        """A Gamma-distributed rate, and then a Poisson count at that rate."""
        mu, b = self._mu_and_b(theta)
        b = np.maximum(b, 1e-100)
        return rng.poisson(rng.gamma(mu / b, b * rows.scale, (sets, rows.points)))

    def condensed(self, rows: Rows) -> Rows:
        has_exposure = rows.exposure is not None and rows.complete
        pays = has_exposure and rows.y.size > 20_000 and rows.points > 200 + 2 * rows.y.max()
        return rows.shrunk(condense) if pays else rows

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return theta * (theta[:, :1] != 0)  # with a mean of zero, b means nothing


class Poisson(_Bursts):
    r"""Counts whose variance equals their mean, `mu`.

    .. math:: P(y) = \mu^y e^{-\mu} / y!
    """

    parameters = (_MU,)
    guess = closed_form = staticmethod(mean_rate)

    def _mu_and_b(self, theta: Array) -> tuple[Array, Array]:
        (mu,) = unpack(theta)
        return mu, 0 * mu


def _frequency(mu: Array, b: Array) -> Array:
    return np.where(b == 0, inf, mu / b)


class NegativeBinomial(_Bursts):
    r"""Counts made in bursts, with mean `mu`, burst size `b` and variance mu (1 + b).

    .. math:: P(y) = \frac{\Gamma(y + \alpha)}{\Gamma(\alpha)\, y!} \frac{b^y}{(1 + b)^{y + \alpha}}

    The burst frequency ``alpha = mu / b`` is derived. At b = 0 the distribution is the Poisson.
    """

    parameters = (_MU, Parameter("b", low=0, at_low=_LIMIT))
    derived = (Parameter("alpha", low=0, formula=_frequency, inputs=(0, 1)),)

    def _theta(self, mu: Array, phi: Array) -> Array:
        """From the mean and phi = 1/alpha."""
        return np.hstack([mu, mu * phi])

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        if not nbinom.is_short(rows.y):
            return super().derivatives(theta, rows)
        mu, b = unpack(theta)
        mu = mu.clip(1e-12 / np.max(rows.scale))  # at mu = 0 they are limits
        return nbinom.derivatives(rows.y, mu, b, rows.scale)

    def guess(self, rows: Rows) -> Array:
        """From the mean and the variance."""
        mu = mean_rate(rows)
        return self._theta(mu, excess_spread(rows, mu * rows.scale + 0 * rows.y))

    def starts(self, rows: Rows) -> Array:
        """With exposures, a small sample can have two peaks: one at b = 0, and one at a large b."""
        found = [self.guess(rows)]
        if rows.exposure is not None and rows.n.min() < FEW:
            mu = mean_rate(rows)
            found += [self._theta(mu, phi + 0 * mu) for phi in (0, 5)]
        return np.stack(found, axis=1)

    def closed_form(self, rows: Rows) -> Array | None:
        """Nearly so. A small sample with exposures or groups is left to the search."""
        has_one_peak = rows.n.min() >= FEW or (rows.exposure is None and rows.group is None)
        found = has_one_peak and nbinom.is_short(rows.y) and one_dispersion(rows)
        return self._theta(*found) if found else None

    def freeing(self, names: Collection[str]) -> Model:
        return _ByFrequency() if "alpha" in names else self


class _ByFrequency(NegativeBinomial):
    """The same distribution with `mu` and `alpha` free, so that groups can share alpha."""

    parameters = (_MU, ALPHA)
    derived = (Parameter("b", low=0, formula=np.multiply, inputs=(0, 1)),)

    def _mu_and_b(self, theta: Array) -> tuple[Array, Array]:
        mu, phi = unpack(theta)
        return mu, mu * phi

    def _theta(self, mu: Array, phi: Array) -> Array:
        return np.hstack([mu, phi])

    derivatives = Model.derivatives
