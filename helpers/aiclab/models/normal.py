"""The Normal distribution."""

import numpy as np
from numpy import pi
from scipy.special import log_ndtr

from ..core.model import Model
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array
from ..numerics.differences import Derivatives

SIGMA = Parameter("sigma", low=0, width=np.asarray, normal_noise=True)


def log_normal(z: Array, sigma: Array) -> Array:
    """The log-density at z standard deviations from the mean."""
    return z * z * -0.5 - np.log(np.sqrt(2 * pi) * sigma)


def mean_and_spread(rows: Rows, y: Array) -> tuple[Array, Array]:
    mean = rows.average(y)
    return mean, np.sqrt(rows.average((y - mean[:, None]) ** 2))


class Normal(Model):
    r"""Measurements that scatter round one value `mu`, with standard deviation `sigma`.

    The estimate of sigma is the maximum-likelihood one, which divides by n and not by n − 1.
    """

    parameters = (Parameter("mu"), SIGMA)
    trusted = built_in = True

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        mu, sigma = unpack(theta)
        return log_normal((rows.y - mu) / sigma, sigma)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        mu, sigma = unpack(theta)
        return log_ndtr((mu - rows.y if upper else rows.y - mu) / sigma)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta[:, :1]

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        mu, sigma = unpack(theta)
        return mu + sigma * rng.standard_normal((sets, rows.points))

    def guess(self, rows: Rows) -> Array:
        return np.column_stack(mean_and_spread(rows, rows.y))

    closed_form = guess

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu, sigma = unpack(theta)
        z = (rows.y - mu) / sigma

        def hessian(weights: Array) -> Array:
            """Its expectation, which it equals at the peak."""
            return weights.sum(axis=1)[:, None, None] * np.diag([-1, -2]) / sigma[:, None] ** 2

        scores = np.stack([z, z * z - 1], axis=1) / sigma[:, None]
        return Derivatives(log_normal(z, sigma), scores, hessian)
