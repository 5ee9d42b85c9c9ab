"""Any count model, with extra zeros."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.family import Traits
from ..core.model import Model, Part
from ..core.parameters import EXTRA_ZEROS, Parameter
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array
from ..numerics.differences import Derivatives
from ..numerics.mixing import mixed
from .mixture import check_mixable
from .wrapper import Wrapper

_ZERO_WEIGHT = Parameter("zero_weight", 0, 1, at_low="so there are no more zeros than expected", state=EXTRA_ZEROS)


@dataclass(frozen=True)
class ZeroInflated(Wrapper):
    r"""A count model, and a chance `zero_weight` that a cell reads zero whatever the model says.

    .. math:: P(y) = z \, [y = 0] + (1 - z) \, P_\text{model}(y)

    Parameters
    ----------
    model : any count model with no predictor, a Mixture included
    """

    def __post_init__(self) -> None:
        check_mixable(self.model, "ZeroInflated")
        if not self.model.discrete or _ZERO_WEIGHT.name in self.model.names:
            raise TypeError(f"ZeroInflated takes a model of counts that has no zero_weight yet, not {self.model!r}.")

    def __repr__(self) -> str:
        return f"ZeroInflated({self.model!r})"

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.model.parameters, _ZERO_WEIGHT)

    @property
    def derived(self) -> tuple[Parameter, ...]:
        return self.model.derived

    @cached_property
    def traits(self) -> Traits:
        return replace(self.model.traits, one_peak=False)

    def _inflated(self, theta: Array, log_p: Array, holds_zero: Array) -> Array:
        """The log-probability of an event, from the model's and from whether it holds zero."""
        counted = log_p + np.log1p(-theta[:, -1:])
        return np.where(holds_zero, np.logaddexp(np.log(theta[:, -1:]), counted), counted)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._inflated(theta, self.model.log_prob(theta[:, :-1], rows), rows.y == 0)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return self._inflated(theta, self.model.log_tail(theta[:, :-1], rows, upper), (rows.y < 0) == upper)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return (1 - theta[:, -1:]) * self.model.expected(theta[:, :-1], rows)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        y = self.model.draw(theta[:, :-1], rows, sets, rng)
        return y * (rng.random(y.shape) >= theta[0, -1])

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """As for a mixture, of which the first state has no parameters."""
        inner = self.model.derivatives(theta[:, :-1], rows)
        log_f = np.stack(np.broadcast_arrays(np.where(rows.y == 0, 0.0, -np.inf), inner.value), axis=1)
        return mixed(inner, log_f, np.column_stack([theta[:, -1], 1 - theta[:, -1]]))

    def check(self, rows: Rows) -> None:
        if rows.truncated is not None and rows.truncated[0] > 0:
            raise ValueError(f"With zeros truncated away, extra zeros cannot be seen. Fit {self.model!r} itself.")
        self.model.check(rows)

    def starts(self, rows: Rows) -> Array:
        """The inner model's fits with none, half and nearly all of the zeros, or possible zeros, set aside."""
        zeros = rows.weights * (rows.y == 0 if rows.censored is None else (rows.y == 0) | (rows.censored == -1))
        aside = zeros[:, None] * np.array([0, 0.5, 0.99])[:, None]
        near = None if self.traits.smooth else search(self.model, rows).theta.repeat(3, axis=0)
        inner = search(
            self.model, rows.reweighted((rows.weights[:, None] - aside).reshape(-1, rows.points)), near
        ).theta
        return np.dstack([inner.reshape(len(rows), 3, -1), aside.sum(axis=2) / rows.n[:, None]])

    def tidy(self, theta: Array, rows: Rows) -> Array:
        return np.hstack([self.model.tidy(theta[:, :-1], rows), theta[:, -1:]])

    def disorder(self, theta: Array, rows: Rows) -> Array:
        return self.model.disorder(theta[:, :-1], rows)

    def parts(self, rows: Rows) -> list[Part]:
        return [Part(self.model, np.arange(len(self.model.parameters)), rows)]

    def freeing(self, names: Collection[str]) -> Model:
        return ZeroInflated(self.model.freeing(names))
