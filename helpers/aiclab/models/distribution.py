"""A family from scipy.stats as a model."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from ..core.family import Traits
from ..core.model import Model, Solution
from ..core.parameters import Parameter, unpack
from ..core.recording import log_recorded
from ..core.rows import Rows
from ..core.search import climb, search
from ..numerics import Array
from ..numerics.newton import Slopes
from .formulas import FORMULAS
from .matching import matched


class Distribution(Model):
    """A scipy.stats family, with SciPy's names for its parameters.

    Parameters
    ----------
    family : scipy.stats distribution
        The family itself, such as ``scipy.stats.gamma``, not a frozen ``gamma(2)``. It may be a subclass of your own.
    **fixed : float
        Parameters to hold, such as ``loc=0``. The rest are fitted and counted. For a discrete family,
        `loc` is 0 unless given, and any parameter that must be a whole number has to be fixed.
    """

    def __init__(self, family: Any, **fixed: float) -> None:
        from scipy import stats

        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise TypeError("Pass a scipy.stats family itself, as in Distribution(scipy.stats.gamma, loc=0).")
        self._family, self._discrete = family, isinstance(family, stats.rv_discrete)
        self._generic = stats.rv_discrete if self._discrete else stats.rv_continuous
        self._fixed = {"loc": 0} | fixed if self._discrete else fixed
        self._shapes = _shapes(family, self._fixed)
        every = [*self._shapes, Parameter("loc"), *([] if self._discrete else [Parameter("scale", low=0)])]
        for name, value in fixed.items():
            if name not in (names := [one.name for one in every]) or not isinstance(value, Real):
                raise ValueError(f"Cannot fix {name}={value!r}: {family.name} takes numbers for {names}.")
        self._parameters = tuple(self._with_width(one) for one in every if one.name not in self._fixed)
        if not self._parameters:
            raise ValueError(f"Every parameter of {family.name} is fixed. Leave at least one to be fitted.")
        self._support = (-np.inf, np.inf) if self._discrete else (family.a, family.b)
        self._is_scipys = type(family).__module__.startswith("scipy.")
        formulas = FORMULAS.get(family.name) if self._is_scipys else None
        self._formulas = formulas if formulas and set(fixed) == set(formulas.fixed) else None

    def _with_width(self, parameter: Parameter) -> Parameter:
        """`scale` is a width unless it also sets where a shaped density lies. A lognormal's width is that of log y."""
        if parameter.name == "scale" and ("loc" not in self._fixed or not self._shapes):
            return replace(parameter, width=np.asarray)
        if parameter.name == "s" and self._family.name == "lognorm" and "loc" in self._fixed:
            return replace(parameter, width=partial(_log_above, self._fixed["loc"]))
        return parameter

    def __repr__(self) -> str:
        return f"Distribution({', '.join([self._family.name, *(f'{k}={v:g}' for k, v in self._fixed.items())])})"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._parameters

    @property
    def discrete(self) -> bool:
        return self._discrete

    @cached_property
    def traits(self) -> Traits:
        known = self._formulas is not None
        ends = [end for end in self._support if np.isfinite(end)]
        moves = bool(ends) and ("loc" in self.names or (any(ends) and "scale" in self.names))
        return Traits(negative_counts=True, trusted=self._is_scipys, smooth=known, one_peak=known, moving_edge=moves)

    def _offers(self, *methods: str) -> bool:
        """Whether the family defines one of the methods that SciPy lets it. SciPy's stand-ins are slow or inexact."""
        return any(getattr(type(self._family), name) is not getattr(self._generic, name) for name in methods)

    def _named(self, theta: Array) -> dict[str, Any]:
        return self._fixed | dict(zip(self.names, unpack(theta), strict=True))

    def _standard(self, theta: Array, y: Array) -> tuple[Array, list[Array], Any]:
        """z = (y − loc)/scale, the shapes, and the scale."""
        named = self._named(theta)
        shapes = [np.asarray(named[one.name], dtype=float) for one in self._shapes]
        return (y - named["loc"]) / named["scale"], shapes, named["scale"]

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        if self.discrete:
            return self._family.logpmf(rows.y, **self._named(theta))
        family, (z, shapes, scale) = self._family, self._standard(theta, rows.y)
        if self._formulas:
            log_p, (low, high) = self._formulas.log_density(z, *shapes) - np.log(scale), self._formulas.support
            if z.min() > low and (high == np.inf or z.max() < high):
                return log_p
            return np.where((z > low) & (z < high) if shapes else z >= low, log_p, -np.inf)
        # SciPy's `logpdf` copies each parameter for each value. Its own `fit` calls the formula beneath, and so do we.
        if self._is_scipys:
            with suppress(Exception):  # a few formulas take only flat arrays
                z = z.repeat(len(theta), axis=0) if len(z) < len(theta) else z
                log_p, inside = family._logpdf(z, *shapes), family._support_mask(z, *shapes)
                log_p = log_p if inside.all() else np.where(inside, log_p, -np.inf)
                return log_p - np.where(family._argcheck(*shapes), np.log(scale), np.nan)
        return family.logpdf(rows.y, **self._named(theta))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        if self._formulas:
            z, shapes, _ = self._standard(theta, rows.y)
            return self._formulas.log_tail(upper, z.clip(*self._formulas.support), *shapes)
        if not (self._is_scipys and self._offers("_cdf")):
            return super().log_tail(theta, rows, upper)
        y, named = np.floor(rows.y) if self.discrete else rows.y, self._named(theta)
        if not upper:
            return np.log(self._family.cdf(y, **named))
        found = np.log(self._family.sf(y, **named))
        return found if self._offers("_sf") else np.where(found < -12, -np.inf, found)  # 1 − cdf has lost its digits

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self._family.mean(**self._named(theta)) if self._is_scipys else super().expected(theta, rows)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        if not self._offers("_rvs", "_ppf"):
            return super().draw(theta, rows, sets, rng)
        named = self._fixed | dict(zip(self.names, theta[0], strict=True))
        return self._family.rvs(**named, size=(sets, rows.points), random_state=rng)

    def check(self, rows: Rows) -> None:
        if not self._formulas:
            return
        loc, scale = self._fixed.get("loc", 0), self._fixed.get("scale", 1)
        for side, end in zip((-1, 1), self._formulas.support, strict=True):
            if abs(end) < np.inf:
                end, known = loc + scale * end, rows.y if rows.censored is None else rows.y[rows.censored != -side]
                extreme = known.max(initial=-np.inf) if side > 0 else known.min(initial=np.inf)
                if side * extreme > side * end or (extreme == end and self._shapes):
                    allowed, beyond = ("above", "below") if side < 0 else ("below", "above")
                    raise ValueError(
                        f"{self!r} allows only values {allowed} {end:g}, but there is y = {extreme:g}. If that means "
                        f"{beyond} a detection limit, give the limit as its value, with censored={side}. Otherwise "
                        "use another family."
                    )

    def bounds(self, rows: Rows) -> Array:
        """The support must hold the data. Where one of its ends depends on a single parameter, that bounds it."""
        bounds, loc = super().bounds(rows), self._fixed.get("loc")
        for side, end in zip((-1, 1), self._support, strict=True):
            by_loc = loc is None and end == 0 and not np.isfinite(self._support).all()
            if by_loc or (loc is not None and 0 < abs(end) < np.inf and "scale" in self.names):
                known = rows.weights > 0 if rows.censored is None else (rows.weights > 0) & (rows.censored != -side)
                extreme = side * np.where(known, side * rows.y, -np.inf).max(axis=1)
                if by_loc:
                    bounds[int(side < 0), :, self.names.index("loc")] = extreme
                else:
                    bounds[int(side * end < 0), :, -1] = np.maximum((extreme - loc) / end, bounds[0, :, -1])
        return bounds

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """By differences within those bounds. The unit of `loc` is the scale, or its distance from the data."""
        units, (low, high) = np.abs(theta), self.bounds(rows)
        if "loc" in self.names:
            j = self.names.index("loc")
            room = np.minimum(theta - low, high - theta)[:, j]
            units[:, j] = np.maximum(self._fixed.get("scale", theta[:, -1]), np.where(room < np.inf, room, 0))
        return rows.summed(self.differences(partial(log_recorded, self), theta, rows, low, high, units))

    def guess(self, rows: Rows) -> Array | None:
        if not self._formulas:
            return None
        y = rows.y - self._fixed["loc"] if self._fixed.get("loc") else rows.y
        y, (low, high) = y / self._fixed["scale"] if "scale" in self._fixed else y, self._formulas.support
        rows = rows if rows.censored is None else replace(rows, weights=rows.weights * ((y > low) & (y < high)))
        return np.array(self._formulas.estimate(rows, y)).T

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        """A formula; or else the two best starts, if Newton's method takes both to one peak."""
        if rows.complete and (theta := self.guess(rows)) is not None:
            shapes, scale = theta[:, : len(self._shapes)], theta[:, -1]
            least = 1e-14 * np.abs(theta[:, 0]) if "loc" not in self._fixed else 0
            has_spread = ((shapes > 1e-14) & (shapes < 1e14)).all(axis=1) & (scale > least)
            return Solution(theta, has_spread & (rows.y.min(axis=1) >= self._fixed.get("loc", -np.inf)))
        if self._is_scipys and not self._fixed and (found := self._along_edge(rows, near)) is not None:
            return found
        if self._formulas or near is not None or rows.points > 600 or (starts := self._matched(rows)) is None:
            return None
        found = climb(self, rows, starts[:, :2], 1e-5)
        assert found.peaks is not None
        heights = found.peaks.height
        agree = heights.shape[1] == 2 and (np.abs(heights[:, 0] - heights[:, 1]) < 0.02).all()
        return found if agree and found.converged.all() else None

    def _along_edge(self, rows: Rows, near: Array | None) -> Solution | None:
        """A support that ends at loc + scale is a slanting wall, along which a search only crawls. Two can avoid it."""
        if self._family.name == "pareto":  # it is a Lomax whose loc is that end
            from scipy.stats import lomax

            shift = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 1]])
            theta, converged, _ = search(Distribution(lomax), rows, None if near is None else near @ shift)
            theta[:, 1] -= theta[:, 2] + 2 * np.spacing(np.abs(theta[:, 1]) + theta[:, 2])  # clear of rounding
            return Solution(theta, converged)
        if self._family.name == "uniform" and rows.complete:
            low, high = rows.quantiles([0, 1]).T
            return Solution(np.column_stack([low, high - low]), high > low)
        return None

    def starts(self, rows: Rows) -> Array:
        starts = self._matched(rows)
        return super().starts(rows) if starts is None else starts

    def _matched(self, rows: Rows) -> Array | None:
        """The likeliest trials of those that match the data's quantiles, if the family has a formula for its own."""
        if self._formulas or self.discrete or not self._offers("_ppf") or {"loc", "scale"} <= {*self._fixed}:
            return None
        named = matched(self._family, self._shapes, self._fixed, rows)
        trials = np.stack([named[name] for name in self.names], axis=2)
        (sets, count, p), each = trials.shape, np.arange(len(rows))
        heights = self.surface(rows).value(trials.reshape(-1, p), each.repeat(count)).reshape(sets, count)
        if not np.isfinite(heights).any(axis=1).all():
            return None
        best = np.argsort(-np.where(np.isfinite(heights), heights, -np.inf), axis=1)
        return trials[each[:, None], best[:, : 2 * p]]


def _log_above(loc: float, y: Array) -> Array:
    return np.log(y - loc)


def _shapes(family: Any, fixed: dict[str, float]) -> list[Parameter]:
    """The family's shape parameters, with their ranges."""
    names = (family.shapes or "").replace(",", " ").split()
    if not hasattr(family, "_shape_info"):  # a user's subclass: its shapes are positive, unless it takes -0.5
        tried = np.where(np.eye(len(names)), -0.5, 1.0)
        return [
            Parameter(name, low=0 if np.isnan(family.support(*at)[0]) else -np.inf)
            for name, at in zip(names, tried, strict=True)
        ]
    found = []
    for shape in family._shape_info():  # SciPy's own `stats.fit` takes the ranges from here; nothing public gives them
        if shape.integrality and shape.name not in fixed and family.name != "nbinom":  # which takes any positive n
            raise ValueError(f"{shape.name} must be a whole number, which cannot be fitted. Fix it by keyword.")
        # SciPy nudges an open end inward by one float. That is undone: the solver rejects an invalid end anyway.
        low, high = (float(f"{end:.12g}") if abs(end) < 1e300 else end * np.inf for end in map(float, shape.domain))
        found.append(Parameter(shape.name, 0.0 if abs(low) < 1e-300 else low, high))
    return found
