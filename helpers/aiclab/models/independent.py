"""A count model on a table: every column has parameters of its own."""

from dataclasses import replace
from functools import partialmethod
from typing import Any

import numpy as np

from ..core.model import Model, Part
from ..core.rows import Rows
from ..numerics import Array
from ..numerics.differences import Derivatives
from .wrapper import Wrapper


class Independent(Wrapper):
    """One copy of `model` for each column. Theta is the copies' thetas, end to end."""

    def __init__(self, model: Model, columns: tuple[Any, ...]) -> None:
        super().__init__(model)
        self.columns = columns
        self.declare(self.copies([{"where": (name,)} for name in columns]))

    def __repr__(self) -> str:
        return repr(self.model)

    def parts(self, rows: Rows) -> list[Part]:
        return [
            Part(self.model, places, replace(rows, y=y, observed=None), (name,))
            for places, y, name in zip(self.places, rows.y.swapaxes(0, 1), self.columns)
        ]

    def log_prob(self, theta: Array, rows: Rows) -> Any:
        return sum(self.each("log_prob", theta, rows))

    def _stacked(self, method: str, *arguments: Any) -> Array:
        """What a method gives for each column, laid out as y is."""
        return np.stack(self.each(method, *arguments), axis=1)

    log_tail = partialmethod(_stacked, "log_tail")
    expected = partialmethod(_stacked, "expected")
    draw = partialmethod(_stacked, "draw")

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        values, scores, hessians = zip(*self.each("derivatives", theta, rows))

        def hessian(weights: Array) -> Array:
            found = np.zeros((*theta.shape, self.n_params))
            for places, own in zip(self.places, hessians):
                found[:, places[:, None], places] = own(weights)
            return found

        return Derivatives(sum(values), np.hstack(scores), hessian)  # type: ignore[arg-type]

    def guess(self, rows: Rows) -> Array | None:
        each: Any = [self.model.guess(part.rows) for part in self.parts(rows)]
        return None if each[0] is None else np.hstack(each)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return np.hstack(self.each("tidy", theta, rows))
