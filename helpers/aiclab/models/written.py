"""Functions that users write: reading their parameters, and calling them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..core.parameters import Parameter, ends, unpack
from ..numerics import Array

Start = Mapping[str, float]
Bounds = Mapping[str, tuple[float | None, float | None]]
MAX_ARGUMENTS = 100


def arguments(function: Callable[..., Any], start: Start | None) -> list[str]:
    """Those after the first, in order. One with a default keeps it, unless `start` names it."""
    if not callable(function):
        raise TypeError(
            f"Expected a function, such as lambda x, a, c: a + c * x, but got {function!r}."
        )
    function = getattr(function, "pyfunc", function)  # np.vectorize hides it
    found = []
    for one in list(inspect.signature(function).parameters.values())[1:]:
        is_starred = one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        if not is_starred and (one.default is one.empty or one.name in _named(start)):
            found.append(one.name)
    return found


def _named(given: Any) -> dict[str, Any]:
    if given is not None and not hasattr(given, "items"):
        raise TypeError(
            "Give start and bounds by name, as in start={'k': 1.0}, bounds={'k': (0, None)}."
        )
    return {} if given is None else dict(given)


def read_parameters(
    names: list[str], start: Start | None, bounds: Bounds | None
) -> tuple[Parameter, ...]:
    """These parameters, and any others that `start` names, each with its start and bounds."""
    start, bounds = _named(start), _named(bounds)
    names = list(dict.fromkeys([*names, *start]))
    if not 1 <= len(names) <= MAX_ARGUMENTS:
        raise ValueError(
            f"A function must have from 1 to {MAX_ARGUMENTS} parameters to fit, not {len(names)}. "
            "They are its arguments after the data that have no default, and any that start names."
        )
    if unknown := [name for name in bounds if name not in names]:
        raise ValueError(
            f"bounds names {unknown}, but the parameters are {names}. Check the spelling."
        )
    found = []
    for name in names:
        low, high = ends(bounds.get(name, (None, None)), f"The bounds of {name}")
        value = start.get(name)
        if name in start and not (isinstance(value, Real) and low <= float(value) <= high):
            raise ValueError(
                f"The start of {name} must be a number from {low:g} to {high:g}, not {value!r}."
            )
        found.append(Parameter(name, low, high, start.get(name)))
    return tuple(found)


class _Columns(dict[Any, Array]):
    """A DataFrame's columns as plain arrays, which broadcast where a Series does not."""

    __getattr__ = dict.__getitem__


@dataclass(frozen=True)
class Written:
    """A user's function of some `leading` arguments and then of parameters, point by point."""

    function: Callable[..., Any]
    role: str
    leading: tuple[str, ...]
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        signature = inspect.signature(self.function)
        try:
            signature.bind(*self.leading, **dict.fromkeys(self.names))
        except TypeError:
            raise TypeError(
                f"{self.role} must be a function of ({', '.join([*self.leading, *self.names])}), "
                f"but it takes ({', '.join(signature.parameters)}). Check the names in start."
            ) from None

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", self.role)

    def once(self, theta: Array, points: int, *data: Any) -> Array:
        """Call it on copies of the data, with one row of theta. If it raises, say where."""
        named = dict(zip(self.names, theta, strict=False))
        copies = [
            part.copy() if hasattr(part, "copy") else part for part in data if part is not None
        ]
        try:
            result = self.function(*copies, **named)
            if result is None:
                raise TypeError(f"{self.role} returned None. Does it end with a return?")
            result = np.where(np.imag(result), np.nan, np.real(result)).astype(float)
        except Exception as error:
            where = ", ".join(f"{name} = {value:.4g}" for name, value in named.items())
            error.add_note(
                f"Raised at {where}. {self.role} is given arrays of floats, of any length, so use "
                "NumPy's functions, and pass anything that differs from row to row as x."
            )
            raise
        if result.shape != (points,) and (
            result.ndim or self.role != "mean"
        ):  # a curve may be flat
            raise ValueError(
                f"{self.role} must return one number for each of the {points} values it is given, "
                f"but returned shape {result.shape}. Work element by element, and do not sum. "
                "From a DataFrame, take x['name']."
            )
        return np.broadcast_to(result, points)

    def many(self, theta: Array, points: int, y: Array | None, x: Any) -> Array:
        """The result for each row of theta and of y. It is NaN where the function raises."""
        sets = len(theta) if y is None else max(len(theta), len(y))
        found = self.at_once(theta, points, y, x) if sets > 4 + points // 500 else None
        if found is None:
            found = np.array([self._forgiving(i, theta, points, y, x) for i in range(sets)])
        return found

    def at_once(self, theta: Array, points: int, y: Array | None, x: Any) -> Array | None:
        """All the sets in one call, as most formulas allow; or None, if plain calls disagree."""
        data = [part.copy() for part in (y, x) if part is not None]
        if hasattr(x, "columns"):
            data[-1] = _Columns({name: column.to_numpy(copy=True) for name, column in x.items()})
        named = dict(zip(self.names, unpack(theta).copy(), strict=False))
        try:
            found = np.asarray(self.function(*data, **named), dtype=float)
            found = found + np.zeros((len(theta), points))
        except Exception:
            return None
        finite = np.flatnonzero(np.isfinite(found.sum(axis=1)))
        for i in finite[[0, -1]] if finite.size else [0]:
            plain = self._forgiving(i, theta, points, y, x)
            if found.ndim != 2 or not abs(found[i] - plain).max() <= 1e-10 * abs(plain).max():
                return None
        return found

    def _forgiving(self, i: int, theta: Array, points: int, y: Array | None, x: Any) -> Array:
        try:
            return self.once(theta[i % len(theta)], points, y if y is None else y[i % len(y)], x)
        except Exception:
            return np.full(points, np.nan)

    def check(self, trials: Array, points: int, y: Array | None, x: Any) -> None:
        """A function may raise at a far-flung trial. If it raises at all, its error is the user's."""
        first, again = (self.many(trials, points, y, x) for _ in range(2))
        if np.isnan(first).all():
            self.once(trials[0], points, y if y is None else y[0], x)
        if np.any(abs(first - again) > 1e-9 * abs(first)):
            raise ValueError(
                f"{self.role} gave two results for the same parameters. "
                "Leave the noise out: it is added for you."
            )
