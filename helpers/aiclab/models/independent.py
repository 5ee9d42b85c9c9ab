"""A count model on a table: every column has parameters of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.model import Part
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..numerics import Array
from ..numerics.differences import Derivatives
from .wrapper import Wrapper


@dataclass(frozen=True)
class Independent(Wrapper):
    """One copy of `model` for each column. Theta is the copies' thetas, end to end."""

    columns: tuple[Any, ...]

    def __repr__(self) -> str:
        return repr(self.model)

    @cached_property
    def _places(self) -> dict[Any, Array]:
        p = len(self.model.names)
        return {name: np.arange(p) + i * p for i, name in enumerate(self.columns)}

    def _copies(self, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        places = self._places.items()
        return tuple(one.copy(at, where=(name,)) for name, at in places for one in parameters)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._copies(self.model.parameters)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        return self._copies(self.model.derived)

    def parts(self, rows: Rows) -> list[Part]:
        return [
            Part(self.model, places, replace(rows, y=rows.y[:, i], observed=None), (name,))
            for i, (name, places) in enumerate(self._places.items())
        ]

    def log_prob(self, theta: Array, rows: Rows) -> Any:
        return sum(self.each("log_prob", theta, rows))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        """For each column."""
        return np.stack(self.each("log_tail", theta, rows, upper), axis=1)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return np.stack(self.each("expected", theta, rows), axis=1)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return np.stack(self.each("draw", theta, rows, sets, rng), axis=1)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        values, scores, hessians = zip(*self.each("derivatives", theta, rows), strict=True)

        def hessian(weights: Array) -> Array:
            found = np.zeros((*theta.shape, len(self.names)))
            for places, own in zip(self._places.values(), hessians, strict=True):
                found[:, places[:, None], places] = own(weights)
            return found

        return Derivatives(sum(values), np.hstack(scores), hessian)

    def guess(self, rows: Rows) -> Array | None:
        each: Any = [self.model.guess(part.rows) for part in self.parts(rows)]
        return None if each[0] is None else np.hstack(each)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return np.hstack(self.each("tidy", theta, rows))
