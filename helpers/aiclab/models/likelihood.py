"""A model given as nothing more than a log-probability function."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..core.model import Model
from ..core.rows import Rows
from ..core.soundness import is_pointwise
from ..core.starts import trials
from ..numerics import Array
from .written import Written, arguments, read_parameters


class Likelihood(Model):
    """Any model whose log-probability you can write.

    Its CDF, mean and simulations follow by summing or integrating. At the estimate its
    probabilities must total one, or `fit` refuses it.

    Parameters
    ----------
    log_prob : function
        ``log_prob(y, a, b, ...)`` or ``log_prob(y, x, a, b, ...)``: the log-probability of each
        value in the array y, with every constant included, and not summed. A predictor must be
        called x. Each result may depend only on its own y and x.
    start : dict, optional
        Values to try besides the search's own. Among equally good solutions, the nearest wins.
    bounds : dict, optional
        ``(low, high)`` for any of the parameters; None leaves a side open.
    discrete : bool
        True for probabilities of counts, False for a density.
    sample : function, optional
        ``sample(rng, size, a, b, ...)`` or ``sample(rng, size, x, a, b, ...)``: an array of `size`
        simulated observations, drawn with the NumPy generator `rng`. It can make simulation
        quicker. It is checked against `log_prob` when first used.
    """

    def __init__(
        self,
        log_prob: Callable[..., Any],
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, Any] | None = None,
        *,
        discrete: bool,
        sample: Callable[..., Any] | None = None,
    ) -> None:
        names = arguments(log_prob, start)
        self.uses = ("x",) if names[:1] == ["x"] else ()
        self.discrete = bool(discrete)
        self.parameters = read_parameters(names[len(self.uses) :], start, bounds)
        self._log_prob = Written(log_prob, "log_prob", self.names)
        self._sampler = sample and Written(sample, "sample", self.names)

    def __repr__(self) -> str:
        return f"Likelihood({self._log_prob!r})"

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._log_prob.many(theta, rows.x, rows.y)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        if not self._sampler:
            return super().draw(theta, rows, sets, rng)
        data = rng, rows.points, *[rows.x] * len(self.uses)
        return np.array([self._sampler.once(theta[0], *data) for _ in range(sets)])

    def check(self, rows: Rows) -> None:
        """Rows are sorted, merged and resampled, so the function must not care which it gets."""
        rows = rows.select(0)
        theta = trials(self, rows, 20)
        if not is_pointwise(self, theta, rows):
            raise ValueError(
                f"In {self!r}, the result for one row changes with the other rows or their order. "
                "If it uses an array from outside, such as a depth for each cell, pass that as x: "
                "log_prob(y, x, ...), and fit(model, y, x=depth). Work out anything like x.mean() "
                "beforehand."
            )
        self._log_prob.check(theta, rows.x, rows.y)
