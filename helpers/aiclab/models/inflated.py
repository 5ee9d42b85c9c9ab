"""Any count model, with extra zeros."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.model import Model, Part
from ..core.parameters import EXTRA_ZEROS, Parameter
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array
from ..numerics.climb import Surface
from ..numerics.differences import Derivatives
from ..numerics.mixing import mixed
from .counts import NegativeBinomial, Poisson, condensed
from .wrapper import Wrapper, check_mixable

_NO_EXTRA = "so there are no more zeros than expected"
_ZERO_WEIGHT = Parameter("zero_weight", 0, 1, at_low=_NO_EXTRA, state=EXTRA_ZEROS)


@dataclass(frozen=True)
class ZeroInflated(Wrapper):
    r"""A count model, and a chance `zero_weight` that a cell reads zero whatever the model says.

    .. math:: P(y) = z \, [y = 0] + (1 - z) \, P_\text{model}(y)

    Parameters
    ----------
    model : any count model with no predictor, a Mixture included
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        check_mixable(self.model, "ZeroInflated")
        if not self.discrete or _ZERO_WEIGHT.name in self.model.names:
            raise TypeError(
                f"ZeroInflated takes a model of counts with no zero_weight yet, not {self.model!r}."
            )

    def __repr__(self) -> str:
        return f"ZeroInflated({self.model!r})"

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.model.parameters, _ZERO_WEIGHT)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        return self.model.derived

    def _inflated(self, theta: Array, log_p: Array, holds_zero: Array) -> Array:
        """The log-probability of an event, from the model's and from whether it holds zero."""
        counted = log_p + np.log1p(-theta[:, -1:])
        return np.where(holds_zero, np.logaddexp(np.log(theta[:, -1:]), counted), counted)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._inflated(theta, self.model.log_prob(theta[:, :-1], rows), rows.y == 0)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        tail = self.model.log_tail(theta[:, :-1], rows, upper)
        return self._inflated(theta, tail, (rows.y < 0) == upper)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return (1 - theta[:, -1:]) * self.model.expected(theta[:, :-1], rows)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        y = self.model.draw(theta[:, :-1], rows, sets, rng)
        return y * (rng.random(y.shape) >= theta[0, -1])

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """As for a mixture, of which the first state has no parameters."""
        inner = self.model.derivatives(theta[:, :-1], rows)
        log_f = np.stack(np.broadcast_arrays(np.log(rows.y == 0, dtype=float), inner.value), axis=1)
        return mixed(inner, log_f, np.column_stack([theta[:, -1], 1 - theta[:, -1]]))

    def check(self, rows: Rows) -> None:
        if rows.truncated is not None and rows.truncated[0] > 0:
            raise ValueError(
                f"With zeros truncated away, extra zeros cannot be seen. Fit {self.model!r} itself."
            )
        super().check(rows)

    def starts(self, rows: Rows) -> Array:
        """The inner model's fits with none, half and nearly all of the possible zeros set aside."""
        may_be_zero = rows.y == 0 if rows.censored is None else (rows.y == 0) | (rows.censored < 0)
        found = []
        for share in 0, 0.5, 0.99:
            aside = rows.weights * may_be_zero * share
            inner = search(self.model, rows.reweighted(rows.weights - aside)).theta[:, 0]
            found.append(np.column_stack([inner, aside.sum(axis=1) / rows.n]))
        return np.stack(found, axis=1)

    def surface(self, rows: Rows) -> Surface:
        can_condense = isinstance(self.model, Poisson | NegativeBinomial)
        return super().surface(condensed(rows) if can_condense else rows)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return np.hstack([self.model.tidy(theta[:, :-1], rows), theta[:, -1:]])

    def disorder(self, theta: Array, rows: Rows) -> Array:
        return self.model.disorder(theta[:, :-1], rows)

    def parts(self, rows: Rows) -> list[Part]:
        return [Part(self.model, np.arange(len(self.model.names)), rows)]

    def freeing(self, names: Collection[str]) -> Model:
        return ZeroInflated(self.model.freeing(names))
