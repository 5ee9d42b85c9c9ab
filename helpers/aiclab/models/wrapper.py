"""What all models that are built round another have in common."""

from dataclasses import dataclass

from ..core.model import Model, check_model
from ..core.rows import Rows


@dataclass(frozen=True, repr=False)
class Wrapper(Model):
    """A model made of copies of `model`, or of it and something more."""

    model: Model

    def __post_init__(self) -> None:
        for name in "discrete", "uses", "trusted":
            object.__setattr__(self, name, getattr(check_model(self.model), name))

    def check(self, rows: Rows) -> None:
        self.model.check(rows)


def check_mixable(model: Model, wrapper: str) -> None:
    if "group" in model.uses:
        raise TypeError(f"Put ByGroup on the outside, as in ByGroup({wrapper}(...)).")
    if "x" in model.uses:
        raise TypeError(
            f"{wrapper} takes a model with no predictor, and {model!r} has one. "
            "Write it as a Likelihood."
        )
