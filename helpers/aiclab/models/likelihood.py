"""A model given as nothing more than a log-probability function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.family import Traits
from ..core.model import Model
from ..core.parameters import Parameter
from ..core.rows import Rows
from ..core.search import quietly
from ..core.thinning import thinned
from ..core.trials import explored, trial_thetas
from ..numerics import Array
from .written import Bounds, Start, Written, read_parameters, required_arguments


def _has_predictor(arguments: list[str], start: Start | None) -> bool:
    """The predictor comes just after y. It is called x, or else it is the only argument that start leaves out."""
    named = dict(start) if start is not None and hasattr(start, "items") else {}
    unnamed = [name for name in arguments if name not in named]
    if not unnamed or unnamed[0] != arguments[0]:
        return False
    return unnamed[0] == "x" or (len(named) > 0 and len(unnamed) == 1)


class Likelihood(Model):
    """Any model whose log-probability you can write.

    Its CDF, mean and simulations follow by summing or integrating. At the estimate its probabilities must total
    one, or `fit` refuses it.

    Parameters
    ----------
    log_prob : function
        ``log_prob(y, a, b, ...)`` or ``log_prob(y, x, a, b, ...)``: the log-probability of each value in the array
        y, with every constant included, and not summed. Each result may depend only on its own y and x.
    start : dict, optional
        Values to try besides the search's own. Among equally good solutions, the nearest to these is chosen.
    bounds : dict, optional
        ``(low, high)`` for any of the parameters; None leaves a side open.
    discrete : bool
        True for probabilities of counts, False for a density.
    sample : function, optional
        ``sample(rng, size, a, b, ...)`` or ``sample(rng, size, x, a, b, ...)``: an array of `size` simulated
        observations, drawn with the NumPy generator `rng`. It can make simulation quicker. It is checked against
        `log_prob` when first used.
    """

    def __init__(
        self,
        log_prob: Callable[..., Any],
        start: Start | None = None,
        bounds: Bounds | None = None,
        *,
        discrete: bool,
        sample: Callable[..., Any] | None = None,
    ) -> None:
        arguments = required_arguments(log_prob)[1:]
        x = ("x",) if _has_predictor(arguments, start) else ()
        self._parameters, self._discrete = read_parameters(arguments[len(x) :], start, bounds), bool(discrete)
        self._log_prob = Written(log_prob, "log_prob", ("y", *x), self.names)
        self._sampler = None if sample is None else Written(sample, "sample", ("rng", "size", *x), self.names)

    def __repr__(self) -> str:
        return f"Likelihood({self._log_prob!r})"

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self._parameters

    @property
    def discrete(self) -> bool:
        return self._discrete

    @property
    def traits(self) -> Traits:
        return Traits(takes_x="x" in self._log_prob.leading)

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._log_prob.many(theta, rows.points, rows.y, rows.x)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        if self._sampler is None:
            return super().draw(theta, rows, sets, rng)
        data = (rng, rows.points) if rows.x is None else (rng, rows.points, rows.x)
        y = np.array([self._sampler.once(theta[0], rows.points, *data) for _ in range(sets)])
        if not np.isfinite(y).all() or (self.discrete and (y != np.abs(np.floor(y))).any()):
            raise ValueError(f"sample must return {'counts' if self.discrete else 'finite numbers'}, but did not.")
        return y

    def starts(self, rows: Rows) -> Array:
        return explored(self, self.surface(rows), rows, self._effort(rows))

    @quietly()
    def narrowed(self, rows: Rows) -> Model:
        """A weight with no bounds can pass 0 or 1, to where the formula totals more than one and lures the search.

        So the weights are held from 0 to 1. They are the parameters in which the probability is linear.
        """
        if np.isfinite(self.ranges).all():
            return self
        trials = trial_thetas(self, few := thinned(rows, 25, self.discrete), 2 * self._effort(rows))
        trials = trials[np.argsort(-few.total(self.log_prob(trials, few)))[:4]]
        trials = np.vstack([trials, np.clip(np.abs(trials), *self.ranges)])
        bounds = dict(zip(self.names, self.ranges.T.tolist(), strict=True))
        for j, (name, (low, high)) in enumerate(bounds.items()):
            low, high, moved = max(low, 0), min(high, 1), np.repeat(trials, 3, axis=0)
            moved[:, j] = np.tile(low + (high - low) * np.array([0.25, 0.5, 0.75]), len(trials))
            if low < high:
                first, middle, last = np.exp(self.log_prob(moved, few)).reshape(len(trials), 3, -1).swapaxes(0, 1)
                varies = (np.abs(first - last) > 1e-3 * middle) & (middle > 1e-200)
                if varies.any() and (np.abs(first + last - 2 * middle) <= 1e-6 * np.abs(first - last))[varies].all():
                    bounds[name] = [low, high]
        if [*bounds.values()] == self.ranges.T.tolist():
            return self
        start = {one.name: np.clip(one.start, *bounds[one.name]) for one in self.parameters if one.start is not None}
        sample = self._sampler.function if self._sampler else None
        return Likelihood(self._log_prob.function, start, bounds, discrete=self.discrete, sample=sample)

    def _effort(self, rows: Rows) -> int:
        """A function that has to be called once for each trial gets fewer of them."""
        few, trials = rows.at(slice(50)), trial_thetas(self, rows, 40)
        return 20 if self._log_prob.broadcast(trials, few.points, few.y[:1], few.x) is None else 60

    @quietly()
    def check(self, rows: Rows) -> None:
        """Rows are sorted, merged and resampled, so the function must not care which it is given, or in what order."""
        trials, others = trial_thetas(self, rows, 20), np.append(np.arange(rows.points)[::-1], rows.y[0].argmax())
        whole = self.log_prob(trials, rows)
        try:
            agree = np.allclose(self.log_prob(trials, rows.at(others)), whole[:, others], 1e-6, 1e-9, equal_nan=True)
        except (ValueError, IndexError):
            agree = False
        if not agree:
            raise ValueError(
                f"In {self!r}, the result for one row changes with the other rows or their order. If it uses an array "
                "from outside, such as a depth for each cell, pass that as x: log_prob(y, x, ...), and "
                "fit(model, y, x=depth). Work out anything like x.mean() beforehand."
            )
