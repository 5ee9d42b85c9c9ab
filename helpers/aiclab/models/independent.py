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
    def _places(self) -> Array:
        return np.arange(len(self.columns) * len(self.model.names)).reshape(len(self.columns), -1)

    def _copies(self, parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
        pairs = zip(self.columns, self._places, strict=True)
        return tuple(one.copy(at, where=(column,)) for column, at in pairs for one in parameters)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._copies(self.model.parameters)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        return self._copies(self.model.derived)

    def parts(self, rows: Rows) -> list[Part]:
        return [
            Part(self.model, self._places[i], replace(rows, y=rows.y[:, i], observed=None), (name,))
            for i, name in enumerate(self.columns)
        ]

    def _by_column(self, theta: Array, rows: Rows) -> tuple[Array, Rows]:
        """Each column of each set as a set of its own."""
        sets = max(len(theta), len(rows))
        y = np.broadcast_to(rows.y, (sets, *rows.y.shape[1:])).reshape(-1, rows.points)
        weights = rows.weights.repeat(len(y) // len(rows), axis=0)
        theta = np.broadcast_to(theta, (sets, theta.shape[1])).reshape(len(y), -1)
        return theta, replace(rows, y=y, weights=weights)

    def _by_set(self, found: Array) -> Array:
        return found.reshape(-1, len(self.columns), *found.shape[1:])

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._by_set(self.model.log_prob(*self._by_column(theta, rows))).sum(axis=1)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        """For each column."""
        return self._by_set(self.model.log_tail(*self._by_column(theta, rows), upper))

    def expected(self, theta: Array, rows: Rows) -> Array:
        each = [self.model.expected(theta[:, one.places], one.rows) for one in self.parts(rows)]
        return np.stack(each, axis=1)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        each = [self.model.draw(theta[:, one.places], one.rows, sets, rng) for one in self.parts(rows)]
        return np.stack(each, axis=1)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        inner = self.model.derivatives(*self._by_column(theta, rows))

        def hessian(weights: Array) -> Array:
            blocks = inner.hessian(weights.repeat(len(inner.value) // len(weights), axis=0))
            found = np.zeros((*theta.shape, theta.shape[1]))
            found[:, self._places[:, :, None], self._places[:, None]] = self._by_set(blocks)
            return found

        value = self._by_set(inner.value).sum(axis=1)
        return Derivatives(value, inner.scores.reshape(*theta.shape, -1), hessian)

    def check(self, rows: Rows) -> None:
        for part in self.parts(rows):
            self.model.check(part.rows)

    def guess(self, rows: Rows) -> Array | None:
        found = self.model.guess(self._by_column(np.zeros((1, len(self.names))), rows)[1])
        return None if found is None else found.reshape(len(rows), -1)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return self.model.tidy(*self._by_column(theta, rows)).reshape(theta.shape)
