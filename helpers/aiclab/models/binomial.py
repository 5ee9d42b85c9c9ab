"""So many successes out of so many trials. The trials are the rows' exposure."""

import numpy as np
lazy from scipy.stats import binom

from ..core.model import Model
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array
from .counts import mean_rate


class Binomial(Model):
    r"""y successes in n trials, each with the chance `p`. Fit it with ``fit(model, y, trials=n)``.

    .. math:: P(y) = \binom{n}{y} p^y (1 - p)^{n - y}

    As the noise of a `Regression`, its p is the curve.
    """

    parameters = (Parameter("p", 0, 1),)
    discrete = trusted = built_in = True
    uses = ("trials",)
    guess = closed_form = staticmethod(mean_rate)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return binom.logpmf(rows.y, rows.scale, *unpack(theta))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return (binom.logsf if upper else binom.logcdf)(rows.y, rows.scale, *unpack(theta))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return theta * rows.scale

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return rng.binomial(np.int64(rows.scale), unpack(theta)[0], (sets, rows.points))
