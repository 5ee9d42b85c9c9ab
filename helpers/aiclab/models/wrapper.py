"""What all models that are built round another have in common."""

from dataclasses import dataclass
from typing import Any

from ..core.model import Model, Note, check_model
from ..core.rows import Rows
from ..numerics import Array


@dataclass(frozen=True, repr=False)
class Wrapper(Model):
    """A model whose parts are copies of `model`, or it and something more."""

    model: Model

    def __post_init__(self) -> None:
        for name in "discrete", "uses", "trusted", "built_in":
            vars(self)[name] = getattr(check_model(self.model), name)  # as it is frozen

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
