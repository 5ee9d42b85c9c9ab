"""A family from scipy.stats as a model."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy import inf
lazy from scipy import stats

from ..core.model import Model
from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array
from .formulas import FORMULAS


class Distribution(Model):
    """A scipy.stats family, with SciPy's names for its parameters.

    Parameters
    ----------
    family : scipy.stats distribution
        The family itself, such as ``scipy.stats.gamma``, not a frozen ``gamma(2)``. It may be a
        subclass of your own.
    **fixed : float
        Parameters to hold, such as ``loc=0``. The rest are fitted and counted. For a discrete
        family, `loc` is 0 unless given, and any parameter that must be whole has to be fixed.
    """

    def __init__(self, family: Any, **fixed: float) -> None:
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise TypeError(
                "Pass a scipy.stats family itself, as in Distribution(stats.gamma, loc=0). It must "
                "be one of the classic kind, with a small letter: stats.norm, not stats.Normal."
            )
        if family.name == "vonmises" and fixed.get("scale") != 1:
            raise ValueError(
                "A von Mises distribution lies on a circle, so give the angles in radians, and fix "
                "the scale: Distribution(stats.vonmises, scale=1)."
            )
        self.discrete = isinstance(family, stats.rv_discrete)
        self._family, self._fixed = family, {"loc": 0} | fixed if self.discrete else fixed
        self._shapes = _shapes(family, fixed)
        every = {one.name: one for one in [*self._shapes, Parameter("loc")]}
        if not self.discrete:
            every["scale"] = Parameter("scale", low=0)
        for name, value in fixed.items():
            if name not in every or not isinstance(value, Real):
                raise ValueError(
                    f"Cannot fix {name}={value!r}: {family.name} takes numbers for {list(every)}."
                )
        free = [self._with_width(one) for one in every.values() if one.name not in self._fixed]
        if not free:
            raise ValueError(f"Every parameter of {family.name} is fixed. Leave one to be fitted.")
        self.parameters = tuple(free)
        is_scipys = type(family).__module__.startswith("scipy.") and family.name != "vonmises"
        if not is_scipys:  # SciPy's general methods are very slow, and on a circle they are wrong
            for method in "log_tail", "expected", "draw":
                setattr(self, method, partial(getattr(Model, method), self))
        self.trusted = is_scipys and not self.discrete
        self._formulas = FORMULAS.get(family.name) if self.trusted and [*fixed] == ["loc"] else None
        self.built_in = bool(self._formulas)

    def _with_width(self, parameter: Parameter) -> Parameter:
        """`scale` is a width, unless it also sets where a shaped density lies."""
        if parameter.name == "scale" and ("loc" not in self._fixed or not self._shapes):
            return replace(parameter, width=np.asarray)
        if parameter.name == "s" and self._family.name == "lognorm" and "loc" in self._fixed:
            return replace(parameter, width=lambda y: np.log(y - self._fixed["loc"]))
        return parameter

    def __repr__(self) -> str:
        fixed = "".join(f", {name}={value:g}" for name, value in self._fixed.items())
        return f"Distribution({self._family.name}{fixed})"

    def _named(self, theta: Array) -> dict[str, Any]:
        return self._fixed | dict(zip(self.names, unpack(theta)))

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        if self._formulas and rows.y.min() > self._fixed["loc"]:
            *shapes, scale = unpack(theta)
            z = (rows.y - self._fixed["loc"]) / scale
            return self._formulas.log_density(z, *shapes) - np.log(scale)
        log_prob = self._family.logpmf if self.discrete else self._family.logpdf
        return log_prob(rows.y, **self._named(theta))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        if self._formulas:  # the methods by which SciPy defines a family skip its slow checks
            *shapes, scale = unpack(theta)
            z = np.maximum(rows.y - self._fixed["loc"], 0) / scale
            return (self._family._logsf if upper else self._family._logcdf)(z, *shapes)
        tail = self._family.logsf if upper else self._family.logcdf
        return tail(np.floor(rows.y) if self.discrete else rows.y, **self._named(theta))

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self._family.mean(**self._named(theta))

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return self._family.rvs(**self._named(theta), size=(sets, rows.points), random_state=rng)

    def _lowest(self, rows: Rows) -> Array:
        """The least value that each set's support must hold."""
        is_seen = rows.weights * (rows.side < 1)
        return np.where(is_seen, rows.y, inf).min(axis=1) + rows.resolution / 2

    def check(self, rows: Rows) -> None:
        if self._family.a == 0 and "loc" in self._fixed and not self.discrete:
            lowest, end = self._lowest(rows).min(), self._fixed["loc"]
            if lowest < end or (lowest == end and self._shapes):
                raise ValueError(
                    f"{self!r} allows only values above {end:g}, but there is y = {lowest:g}. If "
                    "that means below a detection limit, give the limit as its value, with "
                    "censored=-1. Otherwise use another family."
                )

    def check_at(self, theta: Array, rows: Rows) -> None:
        """An end at loc + scale is a slanting wall, along which no search can be trusted."""
        if {"loc", "scale"} <= {*self.names} and (self._shapes or not rows.complete):
            ends = np.ravel(self._family.support(**self._named(theta)))
            is_pressed = abs(ends - rows.y.T).min(axis=0) < 1e-7 * theta[0, -1]
            if np.any(is_pressed & (ends != theta[0, -2])):
                raise ValueError(
                    f"An end of {self!r} moves with both loc and scale, and rests on the data, "
                    "where its maximum cannot be found for sure. Fix one of them, as with loc=0."
                )

    def bounds(self, rows: Rows) -> Array:
        """The support must hold the data, which bounds `loc` or `scale` if it sets the start."""
        bounds, first = super().bounds(rows), self._family.a
        if first == 0 and "loc" in self.names:
            bounds[1, :, self.names.index("loc")] = self._lowest(rows)
        elif first > 0 and "scale" in self.names and "loc" in self._fixed:
            bounds[1, :, -1] = (self._lowest(rows) - self._fixed["loc"]) / first
        return bounds

    def guess(self, rows: Rows) -> Array | None:
        if not self._formulas:
            return None
        y = rows.y - self._fixed["loc"]
        if not rows.complete:  # a value that is censored or rounded may be zero
            y = np.where(y > 0, y, y.mean() / 20)
        return np.column_stack(self._formulas.estimate(rows, y))

    def closed_form(self, rows: Rows) -> Array | None:
        if self._family.name == "uniform" and not self._fixed:
            low, high = self._lowest(rows), np.where(rows.weights, rows.y, -inf).max(axis=1)
            return np.column_stack([low, high - low])
        return None if self._family.name == "weibull_min" else self.guess(rows)


def _shapes(family: Any, fixed: dict[str, float]) -> list[Parameter]:
    """The family's shape parameters, with their ranges."""
    if not hasattr(family, "_shape_info"):  # a user's subclass
        return [*map(Parameter, (family.shapes or "").replace(",", " ").split())]
    found = []
    for shape in family._shape_info():  # SciPy's `stats.fit` reads this; nothing public gives it
        if shape.integrality and shape.name not in fixed and family.name != "nbinom":
            raise ValueError(
                f"{shape.name} must be a whole number, which cannot be fitted. Fix it by keyword."
            )
        # SciPy nudges an open end inward by one float, and rounding puts it back.
        low, high = (round(float(end), 12) for end in shape.domain)
        found.append(Parameter(shape.name, low, high))
    return found
