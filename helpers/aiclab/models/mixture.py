"""A mixture of copies of any model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Integral

import numpy as np

from ..core.model import Model, Note, Part
from ..core.parameters import MAX_PARAMETERS, Parameter
from ..core.recording import log_seen
from ..core.rows import Rows
from ..core.search import search, shortlist
from ..core.simulation import quantile
from ..core.starts import thinned
from ..numerics import Array, log_sum
from ..numerics.differences import Derivatives
from ..numerics.mixing import mixed
from .mixture_starts import grown
from .wrapper import Wrapper, check_mixable

MAX_STATES = 12
MAX_WORK = 30_000_000  # states × columns × distinct rows

_EMPTY = "State {} holds almost no {}, so its parameters mean little. Try fewer states."
_NARROWEST = (
    "State {} is at the least width allowed. It may be a chance cluster, or ties at some limit."
)
_ZEROS = "State {} gives only zeros. ZeroInflated says so with fewer parameters."


def _last_weight(*others: Array) -> Array:
    return np.maximum(1 - np.sum(others, axis=0), 0)


@dataclass(frozen=True)
class Mixture(Wrapper):
    r"""Each row is in one of `k` hidden states, and each state has its own copy of a model.

    .. math:: P(y) = \sum_{s=1}^{k} w_s \, P(y \mid \theta_s)

    The parameters are numbered, as in ``mu1, b1, mu2, b2, ..., w1, ...``, with the states ordered
    by mean. The last weight is derived. On a table of counts, a row's state is shared by all its
    columns, names read ``mu1[Rex1]``, and the states are ordered by the sum of their means.

    A density could shrink onto one value, so its width is bounded below: see `least_width`. For a
    family that declares no width, such solutions are discarded.

    Parameters
    ----------
    model : any model with no predictor
    k : int
        The number of states, from 1 to 12.
    """

    k: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_mixable(self.model, "Mixture")
        if any(parameter.state for parameter in self.model.parameters):
            raise TypeError("A mixture of mixtures is a mixture with more states. Raise k instead.")
        if isinstance(self.k, bool) or not isinstance(self.k, Integral) or not 0 < self.k <= MAX_STATES:
            raise ValueError(
                f"The number of states must be a whole number from 1 to {MAX_STATES}, "
                f"not {self.k!r}."
            )
        if len(self.quantities) < len(self.parameters) + len(self.derived):
            raise ValueError(
                f"Once numbered, two parameters have one name among {self.names}. Rename yours."
            )

    def __repr__(self) -> str:
        return f"Mixture({self.model!r}, {self.k})"

    # Theta holds each state's parameters in turn, and then all the weights but the last.

    @cached_property
    def _places(self) -> Array:
        return np.arange(self.k * len(self.model.names)).reshape(self.k, -1)

    def _copies(self, parameters: tuple[Parameter, ...]) -> list[Parameter]:
        return [
            parameter.copy(places, state=state, normal_noise=False)
            for state, places in enumerate(self._places, 1)
            for parameter in parameters
        ]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        weights = [Parameter("w", 0, 1, state=state) for state in range(1, self.k)]
        return (*self._copies(self.model.parameters), *weights)

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        weights = tuple(range(self._places.size, len(self.names)))
        last = Parameter("w", 0, 1, state=self.k, formula=_last_weight, inputs=weights)
        if self.k == 1:
            last = replace(last, low=1, formula=np.ones_like, inputs=(0,))
        return (*self._copies(self.model.derived), last)

    def split(self, theta: Array, sets: int = 1) -> tuple[Array, Array]:
        """The states' parameters, with a row for each state of each set; and the weights."""
        theta = theta.repeat(sets, axis=0) if len(theta) < sets else theta
        weights = theta[:, self._places.size :]
        last = 1 - weights.sum(axis=1, keepdims=True)
        last = np.where(last > -1e-14, np.maximum(last, 0), np.nan)
        states = theta[:, : self._places.size].reshape(-1, len(self.model.names))
        return states, np.hstack([weights, last])

    @staticmethod
    def join(states: Array, weights: Array, key: Array) -> Array:
        """Theta from states (..., k, parameters) and weights (..., k), in the order of `key`."""
        order = np.argsort(key, axis=-1, kind="stable")
        states = np.take_along_axis(states, order[..., None], -2).reshape(*order.shape[:-1], -1)
        return np.concatenate([states, np.take_along_axis(weights, order, -1)[..., :-1]], axis=-1)

    def _weighted(self, weights: Array, log_f: Array) -> Array:
        """log(w f) as (sets, states, ...), from a log f for each state of each set."""
        log_f = log_f.reshape(len(weights), self.k, *log_f.shape[1:])
        return (log_f.T + np.log(weights).T).T

    def log_shares(self, theta: Array, rows: Rows) -> Array:
        """The log-probability of being in each state and recorded so: (sets, states, points)."""
        states, weights = self.split(theta, len(rows))
        return self._weighted(weights, log_seen(self.model, states, rows.repeat(self.k)))

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.split(theta, len(rows))
        log_f = self.model.log_prob(states, rows.repeat(self.k))
        return log_sum(self._weighted(weights, log_f), axis=1)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        states, weights = self.split(theta, len(rows))
        tails = self.model.log_tail(states, rows.repeat(self.k), upper)
        return log_sum(self._weighted(weights, tails), axis=1)

    def expected(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.split(theta)
        means = self.model.expected(states, rows)
        means = means.reshape(len(theta), self.k, *means.shape[1:])
        return np.where(weights.T > 0, weights.T * means.T, 0).T.sum(axis=1)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        states, weights = self.split(theta)
        chosen = rng.choice(self.k, (sets, rows.points), p=weights[0])
        y = np.empty((sets, rows.points, *rows.y.shape[1:-1]))
        for state in np.unique(chosen):
            where = np.nonzero(chosen == state)
            y[where] = self.model.draw(states[[state]], rows.at(where[1]), 1, rng)[0].T
        return np.moveaxis(y, 1, -1)

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        states, weights = self.split(theta)
        inner = self.model.derivatives(states, rows.repeat(self.k))
        return mixed(inner, inner.value.reshape(len(theta), self.k, -1), weights)

    # The search.

    def check(self, rows: Rows) -> None:
        work = self.k * rows.y[0].size
        if len(self.names) > MAX_PARAMETERS or work > MAX_WORK:
            raise ValueError(
                f"This mixture has {len(self.names):,} parameters and {work:,} states × columns × "
                f"rows. The limits are {MAX_PARAMETERS:,} and {MAX_WORK:,}. "
                "Use fewer columns or states."
            )
        if self.k > 1 and (self.model.bounds(rows) != self.model.ranges[:, None]).any():
            raise ValueError(
                f"An edge of {self.model!r} moves with its parameters, so a mixture of it has a "
                "peak at every row, and no search can be trusted. Fix that edge, as with loc=0."
            )
        super().check(rows)

    def starts(self, rows: Rows) -> Array:
        """Grow from the best fit with one state fewer. That is a start too, so more never do worse."""
        if self.k == 1:
            return search(self.model, rows).theta[:, :1]
        few = thinned(rows, 1000 if rows.y.ndim == 3 else 300)
        if few is not rows:
            return shortlist(self, few, self.starts(few))
        smaller = Mixture(self.model, self.k - 1)
        parent = search(smaller if self.k > 2 else self.model, rows).theta[:, 0]
        states, weights = grown(smaller, parent, rows, self._lows(rows))
        return self.join(states, weights, key=weights)  # the heaviest goes last: it takes up slack

    def _lows(self, rows: Rows) -> Array:
        """The lower bounds of a state's parameters, for each set."""
        low = np.tile(self.model.ranges[0], (len(rows), 1))
        for j, parameter in enumerate(self.model.parameters):
            if parameter.width is not None and self.k > 1:
                low[:, j] = list(map(least_width, parameter.width(rows.y), rows.weights))
        return low

    def bounds(self, rows: Rows) -> Array:
        bounds = super().bounds(rows)
        bounds[0, :, : self._places.size] = np.tile(self._lows(rows), self.k)
        return bounds

    # The order of the states.

    def _centres(self, states: Array, rows: Rows) -> Array:
        """What the states are ordered by: their means, or their medians if they have none."""
        one = replace(rows.select([0]).at(slice(1)), exposure=None, truncated=None)
        centres = self.model.expected(states, one).reshape(len(states), -1).sum(axis=1)
        if not self.discrete and not np.isfinite(centres).all():
            centres = quantile(self.model, states, one, np.full((len(states), 1), 0.5))
        return centres.reshape(-1, self.k)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        states, weights = self.split(theta)
        states = self.model.tidy(states, rows.repeat(self.k))
        return self.join(states.reshape(*weights.shape, -1), weights, self._centres(states, rows))

    def disorder(self, theta: Array, rows: Rows) -> Array:
        centres = self._centres(self.split(theta)[0], rows)
        spread = np.ptp(rows.y / rows.scale) or 1
        size = np.abs(centres[:, 1:]) + np.abs(centres[:, :-1])
        return np.fmax(-np.diff(centres), 0) / size.clip(1e-9 * spread, spread)

    def parts(self, rows: Rows) -> list[Part]:
        return [Part(self.model, places, rows) for places in self._places]

    def freeing(self, names: Collection[str]) -> Model:
        stems = [quantity.name for label, quantity in self.quantities.items() if label in names]
        return Mixture(self.model.freeing(stems), self.k)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        states, weights = self.split(theta)
        log_f = self.model.log_prob(states, rows.repeat(self.k)).reshape(*weights.shape, -1)
        is_lowest = states.reshape(*weights.shape, -1) <= self._lows(rows)[:, None] * (1 + 1e-7)
        is_width = [parameter.width is not None for parameter in self.model.parameters]
        is_narrowest = is_lowest @ is_width
        is_empty = (weights.T * rows.n < np.clip(rows.n / 10, 2, 5)).T
        is_zero = (rows.y == 0).reshape(len(rows), -1, rows.points).all(axis=1, keepdims=True)
        gives_zeros = (is_zero & (log_f > -1e-7)).any(axis=2) & ~is_empty & self.discrete
        kind, found = "cells" if self.discrete else "rows", []
        for i in range(self.k if self.k > 1 else 0):
            found.append(Note(is_empty[:, i], _EMPTY.format(i + 1, kind)))
            found.append(Note(is_narrowest[:, i], _NARROWEST.format(i + 1)))
            found.append(Note(gives_zeros[:, i], _ZEROS.format(i + 1)))
        for i, j in combinations(range(self.k), 2):
            text = f"States {i + 1} and {j + 1} coincide: fewer states fit just as well."
            found.append(Note(rows.average(np.abs(log_f[:, i] - log_f[:, j])) < 1e-3, text))
        return found


def least_width(y: Array, weights: Array) -> float:
    """The lower bound on a state's width: half the shortest interval that holds √n of the n rows.

    No value counts for more than a third of those, so the bound is never below the step to which
    the data were rounded. It is at most their standard deviation. It scales with their unit.
    """
    seen = (weights > 0) & np.isfinite(y)
    values, place = np.unique(y[seen], return_inverse=True)
    counts = np.bincount(place, weights[seen])
    needed = max(np.sqrt(counts.sum()), 3)
    held = np.append(0, np.minimum(counts, needed / 3).cumsum())
    last = held.searchsorted(held[:-1] + needed * (1 - 1e-9)) - 1
    lengths = np.append(values, np.inf)[last] - values
    return min(lengths.min() / 2, np.sqrt(np.cov(values, aweights=counts, ddof=0)))
