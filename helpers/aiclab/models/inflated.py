"""Any count model, with extra zeros."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..core.model import Model, Part
from ..core.parameters import EXTRA_ZEROS, Parameter
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array
from ..numerics.differences import Derivatives
from .states import States

_NO_EXTRA = "so there are no more zeros than expected"
_ZERO_WEIGHT = Parameter("zero_weight", 0, 1, at_low=_NO_EXTRA, state=EXTRA_ZEROS)


class _Zeros(Model):
    """The state that gives nothing but zeros."""

    parameters = ()
    discrete = trusted = True

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return np.log(np.zeros((len(theta), 1)) + (rows.y == 0))

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return np.log(1.0 * ((rows.y < 0) == upper))

    def expected(self, *_: Any) -> Array:
        return np.zeros((1, 1))

    draw: Any = expected

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        value = self.log_prob(theta, rows)
        return Derivatives(value, value[:, None][:, :0], lambda _: 0)


class ZeroInflated(States):
    r"""A count model, and a chance `zero_weight` that a cell reads zero whatever the model says.

    .. math:: P(y) = z \, [y = 0] + (1 - z) \, P_\text{model}(y)

    Parameters
    ----------
    model : any count model with no predictor, a Mixture included
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model, 2)
        if not self.discrete or _ZERO_WEIGHT.name in model.names:
            raise TypeError(
                f"ZeroInflated takes a model of counts with no zero_weight yet, not {model!r}."
            )
        self.parameters, self.derived = (*model.parameters, _ZERO_WEIGHT), model.derived
        # The inner model's parameters come first in theta, so its own methods serve.
        vars(self).update(condensed=model.condensed, tidy=model.tidy, disorder=model.disorder)

    def __repr__(self) -> str:
        return f"ZeroInflated({self.model!r})"

    def parts(self, rows: Rows) -> list[Part]:
        places = np.arange(self.model.n_params)
        return [Part(_Zeros(), places[:0], rows), Part(self.model, places, rows)]

    def check(self, rows: Rows) -> None:
        if rows.truncated and rows.truncated[0] > 0:
            raise ValueError(
                f"With zeros truncated away, extra zeros cannot be seen. Fit {self.model!r} itself."
            )
        super().check(rows)

    def starts(self, rows: Rows) -> Array:
        """The inner model's fits with none, half and nearly all of the possible zeros set aside."""
        may_be_zero = (rows.y == 0) | (rows.side < 0)
        found = []
        for share in 0, 0.5, 0.99:
            aside = share * may_be_zero
            inner = search(self.model, rows.reweighted(rows.weights * (1 - aside)), 1e-3)
            found.append(np.column_stack([inner.theta[:, 0], rows.average(aside)]))
        return np.stack(found, axis=1)

    def freeing(self, names: Collection[str]) -> Model:
        return ZeroInflated(self.model.freeing(names))
