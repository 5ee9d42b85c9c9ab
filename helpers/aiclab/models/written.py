"""Functions that users write: reading their parameters, and calling them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
from numpy import nan

from ..core.parameters import Parameter, ends, spelled, unpack
from ..numerics import Array

MAX_ARGUMENTS = 100


def arguments(function: Callable[..., Any], start: Mapping[str, float] | None) -> list[str]:
    """Those after the first, in order. One with a default keeps it, unless `start` names it."""
    if not callable(function):
        raise TypeError(
            f"Expected a function, such as lambda x, a, c: a + c * x, but got {function!r}."
        )
    function = getattr(function, "pyfunc", function)  # np.vectorize hides it
    others = [*signature(function).parameters.values()][1:]
    plain = [one for one in others if not str(one).startswith("*")]
    return [one.name for one in plain if one.default is one.empty or one.name in _named(start)]


def _named(given: Any) -> dict[str, Any]:
    if given is not None and not hasattr(given, "items"):
        raise TypeError(
            "Give start and bounds by name, as in start={'k': 1.0}, bounds={'k': (0, None)}."
        )
    return {} if given is None else dict(given)


def read_parameters(
    names: list[str], start: Mapping[str, float] | None, bounds: Mapping[str, Any] | None
) -> tuple[Parameter, ...]:
    """These parameters, and any others that `start` names, each with its start and bounds."""
    start, bounds = _named(start), _named(bounds)
    names = list(dict.fromkeys([*names, *start]))
    if not 1 <= len(names) <= MAX_ARGUMENTS:
        raise ValueError(
            f"A function must have from 1 to {MAX_ARGUMENTS} parameters to fit, not {len(names)}. "
            "They are its arguments after the data that have no default, and any that start names."
        )
    for name in bounds.keys() - names:
        raise ValueError(
            f"bounds names {[name]}, but the parameters are {names}. Check the spelling."
        )
    found = []
    for name in names:
        low, high = ends(bounds.get(name, (None, None)), f"The bounds of {name}")
        value = start.get(name)
        if name in start and not (isinstance(value, Real) and low <= float(value) <= high):
            raise ValueError(
                f"The start of {name} must be a number from {low:g} to {high:g}, not {value!r}."
            )
        found.append(Parameter(name, low, high, value))
    return tuple(found)


class _Columns(dict[Any, Array]):
    """A DataFrame's columns as plain arrays, which broadcast where a Series does not."""

    __getattr__ = dict.__getitem__


@dataclass(frozen=True)
class Written:
    """A user's function of the data and then of parameters, point by point."""

    function: Callable[..., Any]
    role: str
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        try:
            signature(self.function).bind_partial(**dict.fromkeys(self.names))
        except TypeError as error:
            raise TypeError(f"{self.role} {error}. Check the names in start.") from None

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", self.role)

    def once(self, theta: Array, *data: Any) -> Array:
        """Call it with one row of theta. If it raises, say where."""
        named = dict(zip(self.names, theta))
        try:
            result = self.function(*data, **named)
            if result is None:
                raise TypeError(f"{self.role} returned None. Does it end with a return?")
            return np.where(np.imag(result), nan, np.real(result)).astype(float)
        except Exception as error:
            error.add_note(
                f"Raised at {spelled(named)}. {self.role} is given arrays of floats, of any "
                "length, so use NumPy's functions, and pass anything that differs from row to row "
                "as x."
            )
            raise

    def each(self, i: int, theta: Array, x: Any, y: Any = None) -> Array:
        """The result for set i, which must have a number for each point."""
        data = _copies(x, y if y is None else y[i % len(y)])
        points = len(data[0])
        result = self.once(theta[i % len(theta)], *data)
        is_flat_curve = y is None and not result.ndim
        if result.shape != (points,) and not is_flat_curve:
            raise ValueError(
                f"{self.role} must return one number for each of the {points} values it is given, "
                f"but returned shape {result.shape}. Work element by element, and do not sum. "
                "From a DataFrame, take x['name']."
            )
        return result

    def many(self, theta: Array, x: Any, y: Any = None) -> Array:
        """The result for each row of theta and of y. It is NaN where the function raises."""
        found = theta[:, :1] + (np.zeros(len(x)) if y is None else y)
        if len(found) < 5 or not self.at_once(found, theta, x, y):
            found[:] = nan
            for i in range(len(found)):
                with suppress(Exception):
                    found[i] = self.each(i, theta, x, y)
        return found

    def at_once(self, found: Array, theta: Array, x: Any, y: Any = None) -> bool:
        """Try to fill `found` in one call, as most formulas allow. Do plain calls agree?"""
        data = _copies(x, y)
        if hasattr(x, "columns"):
            data[-1] = _Columns({name: column.to_numpy(copy=True) for name, column in x.items()})
        try:
            found[:] = self.function(*data, **dict(zip(self.names, unpack(theta).copy())))
            for i in np.flatnonzero(np.isfinite(found.sum(axis=1)))[[0, -1]]:
                plain = self.each(i, theta, x, y)
                if not abs(found[i] - plain).max() <= 1e-10 * abs(plain).max():
                    return False
        except Exception:
            return False
        return True

    def check(self, trials: Array, x: Any, y: Any = None) -> None:
        """A function may raise at a far-flung trial. If it always does, its error is the user's."""
        first, again = self.many(trials, x, y), self.many(trials, x, y)
        if np.isnan(first).all():
            self.each(0, trials, x, y)
        if np.any(abs(first - again) > 1e-9 * abs(first)):
            raise ValueError(
                f"{self.role} gave two results for the same parameters. "
                "Leave the noise out: it is added for you."
            )


def _copies(x: Any, y: Any) -> list[Any]:
    """The data, as the function takes them. It may then do as it likes with them."""
    return [part.copy() for part in (y, x) if part is not None]
