"""Measurements or counts that scatter round a curve."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy import matvec, nan, vecdot

from ..core.model import Model, set_once
from ..core.rows import Rows
from ..core.starts import trials
from ..numerics import Array, take
from ..numerics.climb import Slopes
from ..numerics.differences import parabolas
from .curve_starts import curve_starts
from .noise import NOISES
from .written import Written, arguments, read_parameters


class Regression(Model):
    r"""A curve ``m = mean(x, a, b, ...)`` with noise round it, whose size is fitted and counted.

    The search looks for the global maximum, in any units, and needs no start.

    Parameters
    ----------
    mean : function
        Given x and the parameters, returns the curve at every x. One predictor arrives as a 1-D
        array. Several arrive as they were given to `fit`: an array with a column each, or a
        DataFrame, which may hold text.
    start : dict, optional
        Values to try besides the search's own. Among equally good solutions, the nearest wins.
    bounds : dict, optional
        ``(low, high)`` for any of the parameters; None leaves a side open.
    noise : str, Poisson(), NegativeBinomial() or Binomial()
        With z standard Normal, "constant" is :math:`y = m + \sigma z`, "proportional" is
        :math:`y = m (1 + \sigma z)`, and "lognormal" is :math:`y = m e^{\sigma z}`. In the third
        the curve is the median, and the likelihood includes the Jacobian 1/y, so that all are
        models of y and can be compared. With "known", each row's σ is the `error` given to `fit`,
        and none is fitted. For counts, the mean is the curve times any exposure, and the Negative
        Binomial adds one `alpha`. For the Binomial, the curve is the chance of a success.
    """

    trusted = True
    __setattr__ = set_once

    def __init__(
        self,
        mean: Callable[..., Any],
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, Any] | None = None,
        noise: str | Model = "constant",
    ) -> None:
        if str(noise) not in NOISES:
            raise ValueError(f"noise must be one of {', '.join(NOISES)}, not {noise!r}.")
        names = arguments(mean, start)
        own = read_parameters(names, start, bounds)
        if "x" in names and start is None:
            raise TypeError(
                "The predictor must be the first argument of mean, as in "
                "lambda x, v, k: v * x / (k + x)."
            )
        self.noise, self.scatter = noise, NOISES[str(noise)]
        self._family = self.scatter.family()
        self.discrete = self._family.discrete
        self.uses = ("x", "error") if noise == "known" else ("x", *self._family.uses)
        self.parameters = (*own, *self.scatter.parameters)
        if len(set(self.names)) < self.n_params:
            raise ValueError(
                f"{self.names[-1]} names the size of the noise, which is fitted for you. "
                "Rename yours."
            )
        self.curve = Written(mean, "mean", self.names[: len(own)])
        self.has_start = start is not None and len(start)

    def __repr__(self) -> str:
        return f"Regression({self.curve!r}, noise={self.noise!r})"

    def curves(self, theta: Array, rows: Rows) -> Array:
        """The curve for each row of theta, before any exposure."""
        return self.curve.many(theta, rows.x)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self.curves(theta, rows) * rows.scale

    def _arguments(self, theta: Array, rows: Rows, curve: Array | None = None) -> Any:
        """The parameters of the noise's family, which are NaN where it does not allow the curve."""
        curve = self.curves(theta, rows) if curve is None else curve
        if self.scatter.power:
            curve = np.where(curve == curve.clip(*self.scatter.limits), curve, nan)
        return self.scatter.arguments(curve, theta[:, -1:] if rows.error is None else rows.error)

    def variance(self, curve: Array, rows: Rows) -> Any:
        """That of y for each unit of exposure, or roughly so, if any fitted size of noise is 1."""
        if power := self.scatter.power:
            return curve**power * (1 - curve / self.scatter.limits[1]) / rows.scale + 1e-300
        return 1 if rows.error is None else rows.error**2

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._family.log_prob(self._arguments(theta, rows), rows)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return self._family.log_tail(self._arguments(theta, rows), rows, upper)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        found = self._arguments(theta, rows)
        if np.isnan(sum(found)).any():
            raise ValueError(
                "At some of these x the curve has no value that its noise allows. It may be below "
                "zero, or a chance may be above one."
            )
        return self._family.draw(found, rows, sets, rng)

    # The search.

    def curve_slopes(self, theta: Array, rows: Rows) -> Any:
        """The curves, and their derivatives by each of their own parameters."""
        q = len(self.curve.names)
        return parabolas(lambda at, _: self.curves(at, rows), theta[:, :q], *self.ranges[:, :q])[:2]

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """Gauss and Newton's Hessian, J′ W J, needs only the curve's first derivatives, J."""
        if self.scatter.power > 1 or not rows.complete:
            return super().slopes(theta, rows)
        is_one_curve = (theta == theta[0]).all()  # as when replicates set out
        curve, jacobian = self.curve_slopes(theta[:1] if is_one_curve else theta, rows)
        height = rows.total(self._family.log_prob(self._arguments(theta, rows, curve), rows))
        y, size = rows.y, theta[:, -1:] ** (2 * self.sigmas)  # which is 1 if there is no sigma
        if self.discrete:
            y, curve = y / rows.scale, curve.clip(1e-14, self.scatter.limits[1] - 1e-14)
        weights, residuals = rows.weights / (self.variance(curve, rows) * size), y - curve
        pull = weights * residuals

        own = slice(len(self.curve.names))
        gradient, hessian = np.zeros(theta.shape), np.zeros((*theta.shape, self.n_params))
        gradient[:, own] = matvec(jacobian, pull)
        hessian[:, own, own] = jacobian * weights[:, None] @ jacobian.mT
        if self.sigmas:
            squares, sigma = vecdot(pull, residuals), theta[:, -1]
            gradient[:, -1] = (squares - rows.n) / sigma
            hessian[:, -1, -1] = (squares + rows.n) / sigma**2  # which is exact at the peak
        return np.resize(height, len(theta)), gradient, -hessian

    def starts(self, rows: Rows) -> Array:
        return np.array([self.with_noise(curve_starts(self, one), one) for one in rows])

    def with_noise(self, theta: Array, rows: Rows) -> Array:
        """Values of the curve's parameters, followed by a size of noise that suits them, if any."""
        curve = self.curves(theta, rows)
        squares = (rows.y / rows.scale - curve) ** 2 + (1e-16 * curve) ** 2  # never quite zero
        size = np.sqrt(rows.average(squares / self.variance(curve, rows)))
        return np.column_stack([theta, size])[:, : self.n_params]

    # The checks.

    def check(self, rows: Rows) -> None:
        if rows.n.min() < self.n_params:
            raise ValueError(
                f"{self!r} has {self.n_params} parameters, so it needs at least that many rows."
            )
        if self.noise == "proportional" and not (rows.y.all() or rows.resolution):
            raise ValueError(
                "With proportional noise, a y of 0 makes the likelihood unbounded as the curve "
                "there goes to zero. Use constant noise, or if it is a blank that was set to 0, "
                "leave that row out."
            )
        if not self.built_in:
            self.curve.check(trials(self, rows, 1), rows.x)

    def check_at(self, theta: Array, rows: Rows) -> None:
        """A curve can fit noise by a pole between two rows. One that the start has too is meant."""
        poles = self._poles(theta, rows) if rows.x.ndim == 1 else set()
        if poles and self.has_start:
            poles -= self._poles(trials(self, rows, 1), rows)
        if poles:
            raise ValueError(
                f"Every peak that was found for {self!r} puts a pole among the data, as just "
                f"after x = {min(poles):g}. Bound its parameters so that it stays finite. If the "
                "pole is meant, give a start that puts it there."
            )

    def _poles(self, theta: Array, rows: Rows) -> set[float]:
        """The x after which the curve is infinite. In each gap, close in on its steepest part."""
        x = np.unique(np.percentile(rows.x, range(101), method="lower"))
        ends = x, np.append(x[1:], x[-1])  # of each gap, left and right
        for _ in range(12):  # each narrows the gaps tenfold
            grid = np.linspace(*ends, 33, axis=1)
            size = abs(self.curve.many(theta, grid.ravel())).reshape(grid.shape)
            change = abs(np.diff(np.nan_to_num(size)))
            ends = take(grid, (change.argmax(axis=1, keepdims=True) + [-1, 2]).clip(0, 32)).T
        usual = abs(self.curves(theta, rows)).max()
        return set(x[size.max(axis=1) > 1e4 * usual])
