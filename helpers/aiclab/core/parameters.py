"""A small record that says what a parameter is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy import inf

from ..numerics import Array

MAX_PARAMETERS = 1000
EXTRA_ZEROS = 0  # the state that `ZeroInflated` adds; a mixture's are numbered from 1


@dataclass(frozen=True)
class Parameter:
    """A parameter's name and range. The other fields are optional.

    Attributes
    ----------
    start : float
        A value for the search to try.
    at_low : str
        What it means if the estimate is `low`.
    reciprocal : bool
        theta holds 1/value, so that the search can reach infinity. `at_low` is of that.
    width : function
        It is the distribution's width, on the scale ``width(y)``. A mixture bounds it below.
    normal_noise : bool
        It is the standard deviation of Normal noise, for which exact intervals are known.
    formula, inputs
        It is not free, but follows from the free ones at these positions in theta, as in
        ``formula=lambda a, b: a / (a + b), inputs=(0, 1)``.
    state, where
        The mixture's state, and the column or group, that this copy belongs to.
    """

    name: str
    low: float = -inf
    high: float = inf
    start: float | None = None
    at_low: str = ""
    reciprocal: bool = False
    width: Callable[[Array], Array] | None = None
    normal_noise: bool = False
    formula: Callable[..., Array] | None = None
    inputs: tuple[Any, ...] = ()
    state: int | None = None
    where: tuple[Any, ...] = ()

    @property
    def label(self) -> str:
        """The name that users see, such as ``mu1[treated]``."""
        label = f"{self.name}{self.state or ''}"
        return f"{label}[{self.where[0]}]" if self.where else label

    def copy(self, places: Array, **changes: Any) -> Parameter:
        """The same in a larger model, whose theta holds this model's at `places`."""
        return replace(self, inputs=tuple(places[[*self.inputs]]), **changes)

    def value(self, theta: Array) -> Array:
        """For each row of theta."""
        columns = theta.T[list(self.inputs)]
        if self.formula:
            return np.resize(self.formula(*columns), len(theta))  # a lone weight is just 1
        return 1 / columns[0] if self.reciprocal else columns[0]


def unpack(theta: Any) -> Any:
    """Each parameter as a column with a row for each set, ready to broadcast against ``rows.y``.

    A `Regression` passes its noise a tuple that is so already, with a curve in place of a column.
    """
    return theta if isinstance(theta, tuple) else theta.T[..., None]


def spelled(values: dict[str, Any]) -> str:
    """Named values, for a message."""
    return ", ".join(f"{name} = {np.squeeze(value):.4g}" for name, value in values.items())


def ends(pair: Any, role: str) -> tuple[float, float]:
    """A user's (low, high), in which None leaves a side open."""
    if np.shape(pair) != (2,) or not all(isinstance(end, Real | None) for end in pair):
        raise TypeError(
            f"{role} must be one pair (low, high), with None for an open side, not {pair!r}."
        )
    low = float(-inf if pair[0] is None else pair[0])
    high = float(inf if pair[1] is None else pair[1])
    if not low < high:
        raise ValueError(
            f"{role} must have low < high, not {pair!r}. To fix a parameter, write its value into "
            "the function, so that the AIC does not count it."
        )
    return low, high


def whole_number(value: Any, role: str, low: int, high: int) -> int:
    """An argument that counts something, checked against its stated limits."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and low <= int(value) <= high):
        raise ValueError(f"{role} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)
