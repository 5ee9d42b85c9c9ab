"""Measurements or counts that scatter round a curve."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..core.starts import trials
from ..numerics import Array, take
from ..numerics.climb import Slopes
from ..numerics.differences import parabolas
from .curve_starts import curve_starts
from .noise import NOISES
from .written import Bounds, Start, Written, arguments, read_parameters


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

    def __init__(
        self,
        mean: Callable[..., Any],
        start: Start | None = None,
        bounds: Bounds | None = None,
        noise: str | Model = "constant",
    ) -> None:
        if not isinstance(noise, str | Model) or noise not in NOISES:
            raise ValueError(f"noise must be one of {list(NOISES)}, not {noise!r}.")
        names = arguments(mean, start)
        own = read_parameters(names, start, bounds)
        if "x" in names and start is None:
            raise TypeError(
                "The predictor must be the first argument of mean, as in "
                "lambda x, v, k: v * x / (k + x)."
            )
        self._noise, self.scatter = noise, NOISES[noise]
        self.discrete, self.uses = self.scatter.discrete, ("x", *self.scatter.uses)
        self._parameters = (*own, *self.scatter.parameters)
        if len(set(self.names)) < len(self.names):
            raise ValueError(
                f"{self.names[-1]} names the size of the noise, which is fitted for you. "
                "Rename yours."
            )
        self.curve = Written(mean, "mean", ("x",), self.names[: len(own)])
        self.has_start = any(parameter.start is not None for parameter in own)

    def __repr__(self) -> str:
        return f"Regression({self.curve!r}, noise={self.noise!r})"

    @property
    def noise(self) -> str | Model:
        return self._noise

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._parameters

    def curves(self, theta: Array, rows: Rows) -> Array:
        """The curve for each row of theta, before any exposure."""
        return self.curve.many(theta, rows.points, None, rows.x)

    def _size(self, theta: Array) -> Array:
        """The noise's own parameter, which comes last, as a column."""
        return theta[:, len(self.curve.names) :]

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self.curves(theta, rows) * rows.scale

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self.scatter.log_prob(rows, self.curves(theta, rows), self._size(theta))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return self.scatter.log_tail(rows, self.curves(theta, rows), self._size(theta), upper)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        curve = self.curves(theta, rows)
        if (curve != curve.clip(*self.scatter.limits)).any():
            raise ValueError(
                "At some of these x the curve has no value that its noise allows. It may be below "
                "zero, or a chance may be above one."
            )
        curve = np.broadcast_to(curve, (sets, rows.points))
        return self.scatter.draw(rows, curve, self._size(theta), rng)

    # The search.

    def curve_slopes(self, theta: Array, rows: Rows) -> tuple[Array, Array, Array | None]:
        """The curves, and their first and second derivatives by each of their own parameters."""
        q = len(self.curve.names)
        return parabolas(lambda at, _: self.curves(at, rows), theta[:, :q], *self.ranges[:, :q])[:3]

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """Gauss and Newton's Hessian needs only the curve's first derivatives, J′ W J."""
        if not rows.complete:
            return super().slopes(theta, rows)
        is_one_curve = (theta == theta[0]).all()  # as when replicates set out
        curve, jacobian, bend = self.curve_slopes(theta[:1] if is_one_curve else theta, rows)
        noise = self.scatter.slopes(rows, curve, self._size(theta))
        pull = (rows.weights * noise.by_curve)[:, None]
        (sets, p), q = theta.shape, jacobian.shape[1]
        gradient, hessian = np.zeros((sets, q + 1)), np.zeros((sets, q + 1, q + 1))
        gradient[:, :q], gradient[:, q] = np.vecdot(jacobian, pull), noise.by_size
        hessian[:, :q, :q] = (jacobian * (rows.weights * noise.information)[:, None]) @ jacobian.mT
        hessian[:, q, q] = noise.size_information
        if bend is not None:  # where the curve has gone flat in a parameter, J′ W J would leap
            own = np.arange(q)
            hessian[:, own, own] = np.maximum(hessian[:, own, own], np.abs(np.vecdot(bend, pull)))
        return rows.total(noise.log_p), gradient[:, :p], -hessian[:, :p, :p]

    def starts(self, rows: Rows) -> Array:
        return self.with_noise(curve_starts(self, rows), rows)

    def with_noise(self, starts: Array, rows: Rows) -> Array:
        """Starts for the whole of theta, from those for the curve: (sets, starts, parameters)."""
        if not self.scatter.parameters:
            return starts
        sizes = [self.scatter.guess(rows, self.curves(one, rows)) for one in starts.swapaxes(0, 1)]
        return np.concatenate([starts, np.stack(sizes, axis=1)], axis=2)

    # The checks.

    def check(self, rows: Rows) -> None:
        if rows.n.min() < len(self.names):
            raise ValueError(
                f"{self!r} has {len(self.names)} parameters, so it needs at least that many rows."
            )
        if self.noise == "proportional" and (rows.y == 0).any() and not rows.resolution:
            raise ValueError(
                "With proportional noise, a y of 0 makes the likelihood unbounded as the curve "
                "there goes to zero. Use constant noise, or if it is a blank that was set to 0, "
                "leave that row out."
            )
        if self.noise == "lognormal" and rows.y.min() + rows.resolution / 2 <= 0:
            raise ValueError(
                f"Lognormal noise needs y above zero, but y holds {rows.y.min():g}. "
                "Use another noise."
            )
        self.check_curve(rows)

    def check_curve(self, rows: Rows) -> None:
        self.curve.check(trials(self, rows, 100), rows.points, rows.x)

    def is_pointwise(self, theta: Array, rows: Rows) -> bool:
        inner = np.arange(rows.points)[1 : max(2, 2 * rows.points // 3)]
        whole, part = self.curves(theta, rows), self.curves(theta, rows.at(inner))
        allowed = 2e-3 * np.ptp(whole) + 1e-9 * np.abs(part)  # an ODE's solver may differ by this
        return bool((np.abs(whole[:, inner] - part) <= allowed).all() or np.isnan(whole).any())

    def check_at(self, theta: Array, rows: Rows) -> None:
        """A curve can fit noise by a pole between two rows. One that the start has too is meant."""
        if len(rows.predictors) != 1 or hasattr(rows.x, "columns"):
            return
        poles = self._poles(theta, rows)
        if poles and self.has_start:
            poles -= self._poles(trials(self, rows, 1), rows)
        if poles and self.is_pointwise(theta, rows):
            raise ValueError(
                f"Every peak that was found for {self!r} puts a pole among the data, as just "
                f"after x = {min(poles):g}. Bound its parameters so that it stays finite. If the "
                "pole is meant, give a start that puts it there."
            )

    def _poles(self, theta: Array, rows: Rows) -> set[float]:
        """The x after which the curve goes to infinity. In each gap, close in on its largest value."""
        x = np.unique(rows.x)
        x = x[np.unique(np.linspace(0, len(x) - 1, 200).astype(int))]
        left, right = x[:-1], x[1:]
        for turn in range(8 if len(left) else 0):
            grid = np.linspace(left, right, 33, axis=1)
            at = grid.reshape(-1, *rows.x.shape[1:])
            size = np.abs(self.curves(theta, Rows(grid.reshape(1, -1), grid[:1], at)))
            size = np.nan_to_num(size.reshape(grid.shape))
            beside = size.argmax(axis=1, keepdims=True) + [-1, 1]
            left, right = take(grid, beside.clip(0, 32)).T
            if turn == 0:
                usual = max(size[:, [0, -1]].max(), np.abs(rows.y / rows.scale).max())
        return set(x[:-1][size.max(axis=1) > 1e4 * usual]) if len(left) else set()
