"""What all models that are built round another have in common."""

from typing import Any

import numpy as np

from ..core.model import Model, Note, check_model, set_once
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..numerics import Array


class Wrapper(Model):
    """A model whose parts are copies of `model`, or it and something more."""

    __setattr__ = set_once

    def __init__(self, model: Model, *also_uses: str) -> None:
        self.model = check_model(model)
        self.discrete, self.trusted, self.built_in = model.discrete, model.trusted, model.built_in
        self.uses = model.uses + also_uses

    def declare(self, quantities: list[Parameter]) -> None:
        """Take these as the free parameters, in order, and the derived ones."""
        self.parameters = tuple(one for one in quantities if not one.formula)
        self.derived = tuple(one for one in quantities if one.formula)

    def copies(self, marks: list[dict[str, Any]]) -> list[Parameter]:
        """The model's quantities, with each of the marks in turn. They lie end to end in theta."""
        self.places = np.arange(len(marks) * self.model.n_params).reshape(len(marks), -1)
        inner = self.model.quantities.values()
        return [one.copy(at, **mark) for at, mark in zip(self.places, marks) for one in inner]

    def each(self, method: str, theta: Array, rows: Rows, *more: Any) -> list[Any]:
        """What a method gives for each part, with that part's own parameters and rows."""
        parts = self.parts(rows)
        return [getattr(one.model, method)(theta[:, one.places], one.rows, *more) for one in parts]

    def check(self, rows: Rows) -> None:
        for part in self.parts(rows):
            part.model.check(part.rows)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        found = []
        for part, own in zip(self.parts(rows), self.each("notes", theta, rows)):
            prefix = f"{part.where[0]}: " if part.where else ""
            found += [Note(applies, prefix + text) for applies, text, _ in own]
        return found
