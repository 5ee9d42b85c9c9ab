"""What all models that are built round another have in common."""

from dataclasses import dataclass, replace

from ..core.model import Model
from ..core.rows import Rows


@dataclass(frozen=True, repr=False)
class Wrapper(Model):
    """A model made of copies of `model`, or of it and something more."""

    model: Model

    @property
    def discrete(self) -> bool:
        return self.model.discrete

    def narrowed(self, rows: Rows) -> Model:
        return self if self.traits.trusted else replace(self, model=self.model.narrowed(replace(rows, group=None)))
