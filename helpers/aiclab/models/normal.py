"""The Normal distribution."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from ..core.family import Traits
from ..core.model import Model, Solution
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array, histograms
from ..numerics.differences import Derivatives

SIGMA = Parameter("sigma", low=0, width=np.asarray, normal_noise=True)


def log_normal(z: Array, sigma: Array) -> Array:
    """The log-density at z standard deviations from the mean."""
    return z * z * -0.5 - np.log(np.sqrt(2 * np.pi) * sigma)


@dataclass(frozen=True)
class Normal(Model):
    r"""Measurements that scatter round one value `mu`, with standard deviation `sigma`.

    The estimate of sigma is the maximum-likelihood one, which divides by n and not by n − 1.
    """

    parameters = (Parameter("mu"), SIGMA)
    traits = Traits(trusted=True, smooth=True, one_peak=True)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        mu, sigma = unpack(theta)
        return log_normal((rows.y - mu) / sigma, sigma)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        mu, sigma = unpack(theta)
        return log_ndtr((mu - rows.y if upper else rows.y - mu) / sigma)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta[:, :1]

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return rng.normal(theta[0, 0], theta[0, 1], (sets, rows.points))

    def guess(self, rows: Rows) -> Array:
        mu = rows.average(rows.y)
        return np.column_stack([mu, np.sqrt(rows.average((rows.y - mu[:, None]) ** 2))])

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        theta = self.guess(rows)
        return Solution(theta, theta[:, 1] > 2e-14 * np.abs(theta[:, 0])) if rows.complete else None

    def solve_groups(self, rows: Rows, shared: Collection[str]) -> Array | None:
        """With one sigma, each group's mu is its mean, and sigma is the spread round those."""
        if set(shared) != {"sigma"} or not rows.complete or rows.group is None:
            return None
        group = np.broadcast_to(rows.group, rows.y.shape)
        mu = histograms(group, rows.weights * rows.y) / histograms(group, rows.weights)
        sigma = np.sqrt(rows.average((rows.y - mu[:, rows.group]) ** 2))[:, None]
        has_spread = (sigma > 2e-14 * np.abs(mu)).all()
        return np.stack(np.broadcast_arrays(mu, sigma), axis=2) if has_spread else None

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        mu, sigma = unpack(theta)
        z = (rows.y - mu) / sigma
        squares = z * z

        def hessian(weights: Array) -> Array:
            n, cross = weights.sum(axis=1) + 0 * mu[:, 0], -2 * np.vecdot(weights, z)
            return np.array([[-n, cross], [cross, n - 3 * np.vecdot(weights, squares)]]).T / sigma[:, None] ** 2

        return Derivatives(log_normal(z, sigma), np.stack([z, squares - 1], axis=1) / sigma[:, None], hessian)
