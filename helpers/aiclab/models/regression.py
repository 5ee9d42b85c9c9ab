"""Measurements or counts that scatter round a curve."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.diagnosis import is_pointwise
from ..core.family import Traits
from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..core.thinning import thinned
from ..core.trials import trial_thetas
from ..numerics import Array
from ..numerics.differences import differentiate
from ..numerics.newton import Slopes, Surface
from ..numerics.projection import least_squares
from .counts import NegativeBinomial, Poisson
from .noise import CountNoise, NormalNoise
from .written import Bounds, Start, Written, read_parameters, required_arguments

_NOISES: dict[Any, NormalNoise | CountNoise] = {
    **{kind: NormalNoise(kind) for kind in ("constant", "proportional", "lognormal")},
    Poisson(): CountNoise(parameters=()),
    NegativeBinomial(): CountNoise(),
}


class Regression(Model):
    r"""A curve ``m = mean(x, a, b, ...)`` with noise round it, whose size is fitted and counted.

    The search looks for the global maximum, in any units, and needs no start.

    Parameters
    ----------
    mean : function
        Given x and the parameters, returns the curve at every x. One predictor arrives as a 1-D array. Several
        arrive as they were given to `fit`: an array with a column each, or a DataFrame, which may hold text.
    start : dict, optional
        Values to try besides the search's own. Among equally good solutions, the nearest to these is chosen.
    bounds : dict, optional
        ``(low, high)`` for any of the parameters; None leaves a side open.
    noise : {"constant", "proportional", "lognormal"}, Poisson() or NegativeBinomial()
        With z standard Normal, the first three are :math:`y = m + \sigma z`, :math:`y = m (1 + \sigma z)` and
        :math:`y = m e^{\sigma z}`. In the third the curve is the median, and the likelihood includes the Jacobian
        1/y, so that all are models of y and can be compared. The last two are for counts, whose mean is the curve
        times any exposure; the Negative Binomial adds one `alpha`.
    """

    def __init__(
        self,
        mean: Callable[..., Any],
        start: Start | None = None,
        bounds: Bounds | None = None,
        noise: str | Model = "constant",
    ) -> None:
        if not isinstance(noise, str | Model) or noise not in _NOISES:
            raise ValueError(f"noise must be one of {list(_NOISES)}, not {noise!r}.")
        arguments = required_arguments(mean)[1:]
        own = read_parameters(arguments, start, bounds)
        if "x" in arguments and start is None:
            raise TypeError("The predictor must be the first argument of mean, as in lambda x, v, k: v * x / (k + x).")
        self._given_noise, self._noise, self._q = noise, _NOISES[noise], len(own)
        self._parameters = (*own, *self._noise.parameters)
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"{self.names[-1]} names the size of the noise, which is fitted for you. Rename yours.")
        self._curve = Written(mean, "mean", ("x",), self.names[: self._q])

    def __repr__(self) -> str:
        return f"Regression({self._curve!r}, noise={self.noise!r})"

    @property
    def noise(self) -> str | Model:
        return self._given_noise

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._parameters

    @property
    def discrete(self) -> bool:
        return self._noise.discrete

    @cached_property
    def traits(self) -> Traits:
        # A user's curve gets all of its rows, in their order, as it may be the solution of a differential equation.
        return Traits(takes_x=True, takes_exposure=self.discrete, trusted=True, pointwise=False)

    def curves(self, theta: Array, rows: Rows) -> Array:
        """The curve for each row of theta, before any exposure."""
        return self._curve.many(theta, rows.points, None, rows.x)

    def jacobian(self, theta: Array, rows: Rows) -> tuple[Array, Array]:
        """The curves, and their derivatives by the curve's own parameters."""

        def probe(points: Array) -> Array:
            return self.curves(points.reshape(-1, self._q), rows).reshape(*points.shape[:2], -1)

        found = differentiate(probe, theta[:, : self._q], *self.ranges[:, : self._q])
        return found.value, found.scores

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self.curves(theta, rows) if rows.exposure is None else self.curves(theta, rows) * rows.scale

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._noise.log_prob(rows.y, self.expected(theta, rows), theta[:, self._q :])

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return self._noise.log_tail(rows.y, self.expected(theta, rows), theta[:, self._q :], upper)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        curve = np.broadcast_to(self.expected(theta, rows), (sets, rows.points))
        if self.noise != "constant" and not (curve >= 0).all():
            raise ValueError("The curve is below zero at some of these x, where this kind of noise has no meaning.")
        return self._noise.draw(curve, theta[:, self._q :], rng)

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """The curve's block of the Hessian is Gauss and Newton's, which needs only first derivatives."""
        if not rows.complete:
            return super().slopes(theta, rows)
        q, p = self._q, theta.shape[1]
        is_one_curve = len(theta) > 1 and (theta[1:, :q] == theta[0, :q]).all()  # as when replicates set out
        curve, jacobian = self.jacobian(theta[:1] if is_one_curve else theta, rows)
        if rows.exposure is not None:
            curve, jacobian = curve * rows.scale, jacobian * rows.scale[:, None]
        noise = self._noise.slopes(rows, curve, theta[:, q:])
        gradient, hessian = np.zeros((len(theta), q + 1)), np.zeros((len(theta), q + 1, q + 1))
        gradient[:, :q], gradient[:, q] = np.vecdot(jacobian, noise.by_curve[:, None]), noise.by_size
        hessian[:, :q, :q] = -np.vecdot((jacobian * noise.information[:, None])[:, None], jacobian[:, :, None])
        hessian[:, q, q] = noise.size_size
        if noise.curve_size is not None:
            hessian[:, q, :q] = hessian[:, :q, q] = np.vecdot(jacobian, noise.curve_size[:, None])
        return noise.value, gradient[:, :p], hessian[:, :p, :p]

    def surface(self, rows: Rows) -> Surface:
        """A Hessian made of first derivatives has twice the digits of one made by second differences.

        So the climb can go further, as it must: Gauss and Newton's method gains its last digits slowly.
        """
        surface = super().surface(rows)
        if surface.is_exact or not rows.complete:
            return surface
        return replace(surface, resolution=1e-11, tolerance=1e-10)

    def with_noise(self, curves: Array, rows: Rows) -> Array:
        """Starts for the whole of theta, from those for the curve: (sets, starts, parameters)."""
        flat, rows = curves.reshape(-1, self._q), rows.repeat(curves.shape[1])
        sizes = self._noise.guess(rows, self.expected(flat, rows))
        return np.hstack([flat, sizes]).reshape(*curves.shape[:2], -1)

    def starts(self, rows: Rows) -> Array:
        """The best fits by weighted least squares, which for constant noise are already the answer."""
        pool, few = trial_thetas(self, rows, 1400 if self._q < 5 else 2400, of_y=0.12)[:, : self._q], rows
        has_start, pointwise = any(one.start is not None for one in self.parameters), True
        if is_costly := self._curve.is_costly(pool, rows.points, rows.x):
            # It gets fewer trials. A differential equation gets them round its start, as far-flung ones can be stiff.
            pool = pool[:250]
            if has_start and rows.x.ndim == 1:
                nearby = pool[0] * 10 ** np.random.default_rng(0).normal(0, 0.5, pool.shape)
                pool[1:] = np.where(nearby == 0, pool, nearby.clip(*self.ranges[:, : self._q]))[1:]
        first, again = (self._curve.many(pool[:2], rows.points, None, rows.x, forgive=True) for _ in range(2))
        if (np.abs(first - again) > 1e-9 * np.abs(first)).any():
            raise ValueError("mean gave two results for the same parameters. Leave the noise out: it is added for you.")
        if rows.points > 400 or rows.x.ndim == 1:
            pointwise = all(is_pointwise(self, trial[None], rows) for trial in self._usable(pool, rows)[:2])
            few = thinned(rows, 200, self.discrete) if pointwise else rows

        at_once = not is_costly and self._curve.takes_grids(pool, few.points, few.x)
        scale, between = np.broadcast_to(few.scale, (1, few.points)), None
        if pointwise and rows.x.ndim == 1 and len(x := np.unique(few.x)) > 1:
            x = np.interp(np.sort(np.random.default_rng(0).uniform(0, len(x) - 1, 3 * len(x))), np.arange(len(x)), x)
            between = self._curve.on_grid(len(x), x, at_once)
        weights, bounds = few.weights * (scale / self._noise.spread(few.y)) ** 2, self.ranges[:, : self._q]
        positive = self.noise != "constant"
        curves = self._curve.on_grid(few.points, few.x, at_once)
        found = least_squares(curves, few.y / scale, weights, pool, bounds, has_start, positive, between)
        if np.isnan(found[:, 0]).all():
            self.curves(pool[:200], few)  # if the function fails everywhere, its own error says why
        return self.with_noise(found, rows)

    def _usable(self, trials: Array, rows: Rows) -> Array:
        """Those of the first few trials at which the curve is finite and not flat."""
        curves = self._curve.many(trials[:8], rows.points, None, rows.x, forgive=True)
        return trials[:8][np.isfinite(curves).all(axis=1) & (np.ptp(curves, axis=1) > 0)]

    def check(self, rows: Rows) -> None:
        if rows.n.min() < len(self.names):
            raise ValueError(f"{self!r} has {len(self.names)} parameters, so it needs at least that many rows.")
        if self.noise == "proportional" and not self.traits.smooth and (rows.y == 0).any():
            raise ValueError(
                "With proportional noise, a y of 0 makes the likelihood unbounded as the curve there goes to zero. "
                "Use constant noise, or if it is a blank that was set to 0, leave that row out."
            )
        if self.noise == "lognormal" and rows.y.min() <= 0:
            raise ValueError(f"Lognormal noise needs y above zero, but y holds {rows.y.min():g}. Use another noise.")
