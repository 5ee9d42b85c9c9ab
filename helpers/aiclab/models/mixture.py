"""A mixture of copies of any model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from ..core.family import Traits
from ..core.model import Model, Note, Part, Solution, check_model
from ..core.parameters import EXTRA_ZEROS, MAX_PARAMETERS, Parameter
from ..core.rows import Rows, tally
from ..core.search import search
from ..core.simulation import quantile
from ..numerics import Array, log_sum
from ..numerics.differences import Derivatives
from ..numerics.mixing import mixed
from . import splits
from .wrapper import Wrapper

MAX_STATES = 12
MAX_WORK = 30_000_000  # states × columns × distinct rows


def check_mixable(model: Model, wrapper: str) -> None:
    if check_model(model).traits.takes_group:
        raise TypeError(f"Put ByGroup on the outside, as in ByGroup({wrapper}(...)).")
    if model.traits.takes_x:
        raise TypeError(f"{wrapper} takes a model with no predictor, and {model!r} has one. Write it as a Likelihood.")


def _last_weight(*others: Array) -> Array:
    return np.maximum(1 - np.sum(others, axis=0), 0)


def _whole_weight(anything: Array) -> Array:
    return np.ones(len(anything))


@dataclass(frozen=True)
class Mixture(Wrapper):
    r"""Each row is in one of `k` hidden states, and each state has its own copy of a model.

    .. math:: P(y) = \sum_{s=1}^{k} w_s \, P(y \mid \theta_s)

    The parameters are numbered, as in ``mu1, b1, mu2, b2, ..., w1, ...``, with the states ordered by mean. The last
    weight is derived. On a table of counts, a row's state is shared by all its columns, names read ``mu1[Rex1]``,
    and the states are ordered by the sum of their means.

    A density could shrink onto one value, so its width is bounded below: see `least_width`. For a family that
    declares no width, such solutions are discarded.

    Parameters
    ----------
    model : any model with no predictor
    k : int
        The number of states, from 1 to 12.
    """

    k: int = 2

    def __post_init__(self) -> None:
        check_mixable(self.model, "Mixture")
        if any(parameter.state not in (None, EXTRA_ZEROS) for parameter in self.model.parameters):
            raise TypeError("A mixture of mixtures is a mixture with more states. Raise k instead.")
        if isinstance(self.k, bool) or not isinstance(self.k, Integral) or not 1 <= self.k <= MAX_STATES:
            raise ValueError(f"The number of states must be a whole number from 1 to {MAX_STATES}, not {self.k!r}.")
        if len(self.quantities) < len(self.parameters) + len(self.derived):
            raise ValueError(f"Once numbered, two parameters have one name among {self.names}. Rename one of yours.")

    def __repr__(self) -> str:
        return f"Mixture({self.model!r}, {self.k})"

    # Theta holds each state's parameters in turn, and then all the weights but the last.

    @cached_property
    def _places(self) -> Array:
        return np.arange(self.k * len(self.model.parameters)).reshape(self.k, -1)

    def _copies(self, parameters: tuple[Parameter, ...]) -> list[Parameter]:
        states = enumerate(self._places, 1)
        return [one.copy(places, state=state, normal_noise=False) for state, places in states for one in parameters]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        weights = [Parameter("w", 0, 1, state=state) for state in range(1, self.k)]
        return (*self._copies(self.model.parameters), *weights)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        weights = tuple(range(self._places.size, len(self.parameters)))
        last = Parameter("w", 0, 1, state=self.k, formula=_last_weight, inputs=weights)
        if self.k == 1:
            last = replace(last, low=1, formula=_whole_weight, inputs=(0,))
        return (*self._copies(self.model.derived), last)

    @cached_property
    def traits(self) -> Traits:
        bounded = self.discrete or any(parameter.width for parameter in self.model.parameters)
        return replace(self.model.traits, smooth=self.model.traits.smooth and bounded, one_peak=False)

    def states_and_weights(self, theta: Array, sets: int = 1) -> tuple[Array, Array]:
        """The states' parameters, with a row for each state of each set; and the weights, (sets, states)."""
        theta = np.broadcast_to(theta, (sets, theta.shape[1])) if len(theta) < sets else theta
        weights = theta[:, self._places.size :]
        last = 1 - weights.sum(axis=1, keepdims=True)
        last = np.where(last > -1e-14, np.maximum(last, 0), np.nan)
        return theta[:, : self._places.size].reshape(-1, self._places.shape[1]), np.hstack([weights, last])

    @staticmethod
    def join(states: Array, weights: Array, key: Array) -> Array:
        """Theta from states (..., k, parameters) and weights (..., k), with the states in the order of `key`."""
        order = np.argsort(key, axis=-1, kind="stable")
        states = np.take_along_axis(states, order[..., None], -2).reshape(*order.shape[:-1], -1)
        return np.concatenate([states, np.take_along_axis(weights, order, -1)[..., :-1]], axis=-1)

    def _weighted(self, weights: Array, by_state: Array) -> tuple[Array, Array]:
        """A result for each state of each set as (sets, states, ...), and the weights shaped to match."""
        by_state = by_state.reshape(-1, self.k, *by_state.shape[1:])
        return weights.reshape(weights.shape + (1,) * (by_state.ndim - 2)), by_state

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.states_and_weights(theta, len(rows))
        weights, log_f = self._weighted(weights, self.model.log_prob(states, rows.repeat(self.k)))
        return log_sum(log_f + np.log(weights), axis=1)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        states, weights = self.states_and_weights(theta, len(rows))
        weights, tails = self._weighted(weights, self.model.log_tail(states, rows.repeat(self.k), upper))
        return log_sum(tails + np.log(weights), axis=1)

    def expected(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.states_and_weights(theta)
        weights, means = self._weighted(weights, self.model.expected(states, rows))
        return np.where(weights > 0, weights * means, 0).sum(axis=1)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        states, weights = self.states_and_weights(theta)
        chosen = rng.choice(self.k, (sets, rows.points), p=weights[0])
        y = np.empty((sets, rows.points, *rows.y.shape[1:-1]))
        for state in np.unique(chosen):
            where = np.nonzero(chosen == state)
            y[where] = self.model.draw(states[[state]], rows.at(where[1]), 1, rng)[0].T
        return np.moveaxis(y, 1, -1)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        states, weights = self.states_and_weights(theta)
        inner = self.model.derivatives(states, rows.repeat(self.k))
        return mixed(inner, inner.value.reshape(len(theta), self.k, -1), weights)

    # The search.

    def check(self, rows: Rows) -> None:
        work = self.k * rows.y[0].size
        if len(self.names) > MAX_PARAMETERS or work > MAX_WORK:
            raise ValueError(
                f"This mixture has {len(self.names):,} parameters and {work:,} states × columns × rows. "
                f"The limits are {MAX_PARAMETERS:,} and {MAX_WORK:,}. Use fewer columns or states."
            )
        self.model.check(rows)

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        return search(self.model, rows, near)._replace(peaks=None) if self.k == 1 else None

    def starts(self, rows: Rows) -> Array:
        """Grow from the best fit with one state fewer. That fit is the first start, so more states never do worse."""
        smaller = Mixture(self.model, self.k - 1)
        parent = search(smaller, rows).theta
        states, weights = smaller.states_and_weights(parent)
        grown = splits.grown(self.model, states.reshape(len(rows), smaller.k, -1), weights, rows, self._lows(rows))
        return self.join(*grown, key=grown[1])  # the heaviest goes last, as its weight takes up the slack

    def _lows(self, rows: Rows) -> Array:
        """The lower bounds of a state's parameters, for each set."""
        low = np.tile(self.model.ranges[0], (len(rows), 1))
        for j, parameter in enumerate(self.model.parameters):
            if parameter.width is not None and self.k > 1:
                low[:, j] = least_width(parameter.width(rows.y), rows.weights)
        return low

    def bounds(self, rows: Rows) -> Array:
        bounds = super().bounds(rows)
        bounds[0, :, : self._places.size] = np.tile(self._lows(rows), self.k)
        return bounds

    def _centres(self, states: Array, rows: Rows) -> Array:
        """What the states are ordered by: their means, or their medians if they have none."""
        one = replace(rows.select(np.zeros(1, dtype=int)).at(slice(1)), exposure=None, truncated=None)
        centres = self.model.expected(states, one).reshape(len(states), -1).sum(axis=1).reshape(-1, self.k)
        meanless = ~np.isfinite(centres).all(axis=1).repeat(self.k)
        if meanless.any() and not self.discrete:  # a median takes a bisection, so it is spent only on sound states
            meanless &= self.model.log_prob(states, one)[:, 0] > -np.inf
            halves = np.full((meanless.sum(), 1), 0.5)
            centres.ravel()[meanless] = quantile(self.model, states[meanless], one, halves)[:, 0] if halves.size else 0
        return centres

    def tidy(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.states_and_weights(theta)
        states = self.model.tidy(states, rows.repeat(self.k))
        return self.join(states.reshape(len(theta), self.k, -1), weights, self._centres(states, rows))

    def disorder(self, theta: Array, rows: Rows) -> Array:
        centres, spread = self._centres(self.states_and_weights(theta)[0], rows), np.ptp(rows.y / rows.scale) or 1
        return -np.diff(centres) / np.minimum(np.abs(centres[:, 1:]) + np.abs(centres[:, :-1]) + 1e-9 * spread, spread)

    def parts(self, rows: Rows) -> list[Part]:
        return [Part(self.model, places, rows) for places in self._places]

    def freeing(self, names: Collection[str]) -> Model:
        stems = [quantity.name for label, quantity in self.quantities.items() if label in names]
        return Mixture(self.model.freeing(stems), self.k)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        (states, weights), found = self.states_and_weights(theta), []
        log_f = self.model.log_prob(states, rows.repeat(self.k)).reshape(len(theta), self.k, -1)
        on_bound: Any = states.reshape(len(theta), self.k, -1) <= self._lows(rows)[:, None] * (1 + 1e-7)
        for state in range(self.k if self.k > 1 else 0):
            name, few = f"State {state + 1}", weights[:, state] * rows.n < np.clip(rows.n / 10, 2, 5)
            kind = "cells" if self.discrete else "rows"
            found.append(Note(few, f"{name} holds almost no {kind}, so its parameters mean little. Try fewer states."))
            if not self.discrete and any(parameter.width for parameter in self.model.parameters):
                text = f"{name} is at the least width allowed. It may be a chance cluster, or ties at some limit."
                found.append(Note(on_bound[:, state].any(axis=1), text))
            elif self.discrete and rows.y.ndim == 2:
                zeros = ((rows.y == 0) & (log_f[:, state] > -1e-7)).any(axis=1) & ~few
                found.append(Note(zeros, f"{name} gives only zeros. ZeroInflated says so with fewer parameters."))
        for i, j in combinations(range(self.k), 2):
            same = rows.average(np.abs(log_f[:, i] - log_f[:, j])) < 1e-3
            found.append(Note(same, f"States {i + 1} and {j + 1} coincide: fewer states fit just as well."))
        return found


def least_width(y: Array, weights: Array) -> Array:
    """The lower bound on a state's width: half the shortest interval that holds √n of the n rows.

    No value counts for more than a third of those, so the bound is never below the step to which the data were
    rounded. It is at most the data's standard deviation. Like them, it scales with their unit.
    """
    found = []
    for values, counts in zip(*tally(y, weights, whole=False), strict=True):
        values, counts = values[(counts > 0) & np.isfinite(values)], counts[(counts > 0) & np.isfinite(values)]
        needed = max(np.sqrt(counts.sum()), 3)
        held = np.append(0, np.minimum(counts, needed / 3).cumsum())
        last = held.searchsorted(held[:-1] + needed * (1 - 1e-9)) - 1
        lengths = values[last[last < len(values)]] - values[last < len(values)]
        spread = np.sqrt(np.cov(values, aweights=counts, ddof=0)) if len(values) > 1 else np.nan
        found.append(np.minimum(lengths.min(initial=np.inf) / 2, spread))
    return np.array(found)
