"""Functions that users write: reading their parameters, and calling them."""

import inspect
import itertools
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..core.parameters import Parameter, unpack
from ..numerics import Array
from ..numerics.projection import Curves

Start = Mapping[str, float]
Bounds = Mapping[str, tuple[float | None, float | None]]
MAX_ARGUMENTS = 100


def required_arguments(function: Callable[..., Any]) -> list[str]:
    """Those with no default. One that has a default keeps it, unless `start` names it."""
    if not callable(function):
        raise TypeError(f"Expected a function, such as lambda x, a, c: a + c * x, but got {function!r}.")
    given = inspect.signature(getattr(function, "pyfunc", function)).parameters.values()  # np.vectorize hides it
    return [
        one.name for one in given if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]


def read_parameters(names: list[str], start: Start | None, bounds: Bounds | None) -> tuple[Parameter, ...]:
    """The parameters that `start` names, then the rest of `names`, each with its checked start and bounds."""
    if not all(given is None or hasattr(given, "items") for given in (start, bounds)):
        raise TypeError("Give start and bounds by name, as in start={'k': 1.0}, bounds={'k': (0, None)}.")
    start, bounds = dict({} if start is None else start), dict({} if bounds is None else bounds)
    names = list(dict.fromkeys([*start, *names]))
    if not 1 <= len(names) <= MAX_ARGUMENTS:
        raise ValueError(
            f"A function must have from 1 to {MAX_ARGUMENTS} parameters to fit, not {len(names)}. They are its "
            "arguments after the data that have no default, and any that start names."
        )
    if unknown := [name for name in bounds if name not in names]:
        raise ValueError(f"bounds names {unknown}, but the parameters are {names}. Check the spelling.")
    parameters = []
    for name in names:
        pair: Any = bounds.get(name, (None, None))
        if np.shape(pair) != (2,):
            raise ValueError(f"The bounds of {name} must be a pair (low, high), not {pair!r}.")
        low, high = -np.inf if pair[0] is None else pair[0], np.inf if pair[1] is None else pair[1]
        if not low < high:
            raise ValueError(
                f"The bounds of {name} must have low < high, not {pair}. To fix a parameter, write its "
                "value into the function, so that the AIC does not count it."
            )
        value: Any = start.get(name)
        if name in start and not (
            isinstance(value, Real) and np.isfinite(float(value)) and low <= float(value) <= high
        ):
            raise ValueError(f"The start of {name} must be a number from {low} to {high}, not {value!r}.")
        parameters.append(Parameter(name, float(low), float(high), None if value is None else float(value)))
    return tuple(parameters)


class _Columns(dict[Any, Array]):
    """A DataFrame's columns as plain arrays, which broadcast where a Series does not."""

    def copy(self) -> "_Columns":
        return _Columns({name: column.copy() for name, column in self.items()})

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True)
class Written:
    """A user's function of some `leading` arguments, then of parameters by name, with a result for each point."""

    function: Callable[..., Any]
    role: str
    leading: tuple[str, ...]
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        try:
            inspect.signature(self.function).bind(*self.leading, **dict.fromkeys(self.names))
        except TypeError:
            wanted, has = (
                ", ".join([*self.leading, *self.names]),
                ", ".join(inspect.signature(self.function).parameters),
            )
            raise TypeError(
                f"{self.role} must be a function of ({wanted}), but it takes ({has}). Check the names in start."
            ) from None

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", self.role)

    def once(self, theta: Array, points: int, *data: Any) -> Array:
        """Call it on copies of the data, with one row of theta. If it raises, say at which parameters."""
        named = dict(zip(self.names, theta, strict=False))
        try:
            result = self.function(*(part.copy() if hasattr(part, "copy") else part for part in data), **named)
            if result is None:
                raise TypeError(f"{self.role} returned None. Does it end with a return?")
            result = np.where(np.imag(result) == 0, np.real(result), np.nan) if np.iscomplexobj(result) else result
            result = np.asarray(result, dtype=float)
        except Exception as error:
            where = ", ".join(f"{name} = {value:.4g}" for name, value in named.items())
            error.add_note(
                f"Raised at {where}. {self.role} is given arrays of floats, of any length, so use NumPy's "
                "functions, and pass anything that differs from row to row as x."
            )
            raise
        if result.shape != (points,) and not (result.ndim == 0 and self.role == "mean"):
            raise ValueError(
                f"{self.role} must return one number for each of the {points} values it is given, but returned shape "
                f"{result.shape}. Work element by element, and do not sum. From a DataFrame, take x['name']."
            )
        return result if result.ndim else np.full(points, result)

    def many(self, theta: Array, points: int, y: Array | None, x: Any, forgive: bool = False) -> Array:
        """The result for each row of theta and of y. An error gives NaN, unless all raise and it may not `forgive`."""
        sets = max(len(theta), 0 if y is None else len(y))
        # One call for all the sets is checked by two more, which repays only if they are many for their length.
        if sets > 4 + points // 500 and (found := self.broadcast(theta, points, y, x)) is not None:
            return found
        found, errors = np.full((sets, points), np.nan), []
        for i in range(sets):
            try:
                found[i] = self._for_set(i, theta, points, y, x)
            except Exception as error:
                errors.append(error)
        if len(errors) == sets and not forgive:
            raise errors[0]
        return found

    def broadcast(self, theta: Array, points: int, y: Array | None, x: Any) -> Array | None:
        """All the sets in one call, as most formulas allow; or None, unless two of them agree with plain calls."""
        named, shape = dict(zip(self.names, unpack(theta).copy(), strict=False)), (len(theta), points)
        with suppress(Exception):
            found = np.asarray(self.function(*[part.copy() for part in _present(y, _plain(x))], **named), dtype=float)
            if found.shape != shape:
                found = found + np.zeros(shape if y is None else np.broadcast_shapes(shape, y.shape))
            finite = np.flatnonzero(np.isfinite(found.sum(axis=1)))
            for i in finite[0], finite[-1]:
                plain = self._for_set(i, theta, points, y, x)
                if found.ndim != 2 or not np.abs(found[i] - plain).max() <= 1e-10 * np.abs(plain).max():
                    return None
            return found
        return None

    def on_grid(self, points: int, x: Any, at_once: bool) -> Curves:
        """A curve for a search to try, on arrays of parameters. It is NaN where the function raises."""
        plain_x = _plain(x)

        def curves(columns: Sequence[Array] | Array) -> Array:
            shape = (*np.broadcast_shapes(*(column.shape for column in columns)), points)
            if at_once:
                with suppress(Exception):
                    named = {name: column[..., None].copy() for name, column in zip(self.names, columns, strict=True)}
                    found = np.asarray(self.function(plain_x.copy(), **named), dtype=float)
                    return found if found.shape == shape else np.broadcast_to(found, shape)
            theta = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(columns))
            return self.many(theta, points, None, x, forgive=True).reshape(shape)

        return curves

    def takes_grids(self, trials: Array, points: int, x: Any) -> bool:
        """Whether a curve broadcasts over a grid of parameters, as an elementwise formula does."""
        grid = [column[:3, None] if j % 2 else column[None, :4] for j, column in enumerate(trials.T)]
        fast, plain = (self.on_grid(points, x, at_once)(grid) for at_once in (True, False))
        usable = np.isfinite(plain)
        return bool(usable.any() and (np.abs(fast - plain) <= 1e-10 * np.abs(plain))[usable].all())

    def is_costly(self, trials: Array, points: int, x: Any) -> bool:
        """Whether a curve must be called once for each trial, and makes hundreds of calls itself, as a solver does."""
        if self.broadcast(trials[[0] * 5], points, None, x) is not None:
            return False
        calls, before = itertools.count(), sys.getprofile()
        sys.setprofile(lambda *event: next(calls))  # a count is repeatable, where a time is not
        try:
            self.many(trials[:1], points, None, x, forgive=True)
        finally:
            sys.setprofile(before if callable(before) else None)
        return next(calls) > 1000

    def _for_set(self, i: int, theta: Array, points: int, y: Array | None, x: Any) -> Array:
        return self.once(theta[i % len(theta)], points, *_present(None if y is None else y[i % len(y)], x))


def _plain(x: Any) -> Any:
    return _Columns({name: column.to_numpy() for name, column in x.items()}) if hasattr(x, "columns") else x


def _present(*data: Any) -> list[Any]:
    return [part for part in data if part is not None]
