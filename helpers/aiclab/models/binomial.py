"""So many successes out of so many trials. The trials are the rows' exposure."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..numerics import Array
from .counts import mean_rate


@dataclass(frozen=True)
class Binomial(Model):
    r"""y successes in n trials, each with the chance `p`. Fit it with ``fit(model, y, trials=n)``.

    .. math:: P(y) = \binom{n}{y} p^y (1 - p)^{n - y}

    As the noise of a `Regression`, its p is the curve.
    """

    parameters = (Parameter("p", 0, 1),)
    discrete = trusted = True
    uses = ("trials",)

    # In these, `p` is a column of theta, or a curve with a value for each point.

    def log_prob(self, p: Array, rows: Rows) -> Array:
        y, n = rows.y, rows.scale
        ways = -np.log(n + 1) - special.betaln(y + 1, n - y + 1)
        log_p = ways + special.xlogy(y, p) + special.xlog1py(n - y, -p)
        return np.where((p >= 0) & (p <= 1), np.where(y <= n, log_p, -np.inf), np.nan)

    def log_tail(self, p: Array, rows: Rows, upper: bool) -> Array:
        y, n = np.floor(rows.y), rows.scale
        tail = (special.betainc if upper else special.betaincc)(y + 1, n - y, p)
        return np.log(np.where(y < 0, upper, np.where(y >= n, not upper, tail)))

    def expected(self, p: Array, rows: Rows) -> Array:
        return p * rows.scale

    def draw(self, p: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return rng.binomial(np.int64(rows.scale), p, (sets, rows.points))

    def guess(self, rows: Rows) -> Array:
        return mean_rate(rows)[:, None]

    closed_form = guess
