"""A mixture of copies of any model."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import inf

from ..core.model import Model, Note, Part, has_states
from ..core.parameters import Parameter, whole_number
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array, take
from .mixture_starts import grown
from .states import States

MAX_STATES = 12
MAX_WORK = 30_000_000  # states × columns × distinct rows

_EMPTY = "State {} holds almost no cells or rows, so its parameters mean little. Try fewer states."
_NARROWEST = (
    "State {} is at the least width allowed. It may be a chance cluster, or ties at some limit."
)
_SAME = "States {} and {} coincide: fewer states fit just as well."


def _last_weight(*others: Any) -> Any:
    return abs(1 - sum(others))


class Mixture(States):
    r"""Each row is in one of `k` hidden states, and each state has its own copy of a model.

    .. math:: P(y) = \sum_{s=1}^{k} w_s \, P(y \mid \theta_s)

    The parameters are numbered, as in ``mu1, b1, mu2, b2, ..., w1, ...``, with the states ordered
    by mean, if they have one. The last weight is derived. On a table of counts, a row's state is
    shared by all its columns, names read ``mu1[Rex1]``, and the order is that of the summed means.

    A density could shrink onto one value, so its width is bounded below: see `least_width`. For a
    family that declares no width, such solutions are discarded.

    Parameters
    ----------
    model : any model with no predictor
    k : int
        The number of states, from 1 to 12.
    """

    def __init__(self, model: Model, k: int = 2) -> None:
        super().__init__(model, whole_number(k, "The number of states", 1, MAX_STATES))
        if has_states(model):
            raise TypeError("A mixture of mixtures is a mixture with more states. Raise k instead.")
        found = self.copies([{"state": i + 1, "normal_noise": False} for i in range(k)])
        found += [Parameter("w", 0, 1, state=state) for state in range(1, k)]
        others = tuple(self.places.size + np.arange(k - 1))
        found.append(Parameter("w", int(k == 1), 1, state=k, formula=_last_weight, inputs=others))
        self.declare(found)
        if len(self.quantities) < len(found):
            raise ValueError(
                f"Once numbered, two parameters have one name among {self.names}. Rename yours."
            )

    def __repr__(self) -> str:
        return f"Mixture({self.model!r}, {self.k})"

    def parts(self, rows: Rows) -> list[Part]:
        return [Part(self.model, places, rows) for places in self.places]

    def freeing(self, names: Collection[str]) -> Model:
        stems = [quantity.name for label, quantity in self.quantities.items() if label in names]
        return Mixture(self.model.freeing(stems), self.k)

    def check(self, rows: Rows) -> None:
        if self.k * rows.y[0].size > MAX_WORK:
            raise ValueError(
                f"This mixture has {self.k * rows.y[0].size:,} states × columns × rows, and the "
                f"limit is {MAX_WORK:,}. Use fewer columns or states."
            )
        if np.any(self.model.bounds(rows) != self.model.ranges[:, None]):
            raise ValueError(
                f"An edge of {self.model!r} moves with its parameters, so a mixture of it has a "
                "peak at every row, and no search can be trusted. Fix that edge, as with loc=0."
            )
        super().check(rows)

    def starts(self, rows: Rows) -> Array:
        """Grow from the best fit with one state fewer."""
        smaller = Mixture(self.model, max(self.k - 1, 1))
        parent = search(smaller if self.k > 2 else self.model, rows).theta[:, 0]
        return grown(self, smaller, parent, rows) if self.k > 1 else parent[:, None]

    def bounds(self, rows: Rows) -> Array:
        bounds = super().bounds(rows)
        for one, places in zip(self.model.parameters, self.places.T):
            if one.width and self.k > 1:
                least = np.array([*map(least_width, one.width(rows.y), rows.weights)])
                if rows.resolution:  # then ties are no spike, and a state may be under a step wide
                    least /= 1 + 3 * rows.resolution / least_width(rows.y[0], rows.weights[0])
                bounds[0].T[places] = least
        return bounds

    def _centres(self, theta: Array, rows: Rows) -> Array:
        """What the states are ordered by, (sets, states): their means, which may be NaN."""
        row = replace(rows.select(0).at([0]), exposure=None)
        states = theta[:, self.places].reshape(-1, self.model.n_params)
        return self.model.expected(states, row).reshape(len(theta), self.k, -1).sum(axis=2)

    def join(self, states: Array, weights: Array, key: Array) -> Array:
        """Theta from states (sets, k, parameters) and weights (sets, k), in the order of `key`."""
        order = key.argsort(kind="stable")
        return np.hstack(
            [take(states, order).reshape(len(order), -1), take(weights, order)[:, :-1]]
        )

    def tidy(self, theta: Array, rows: Rows) -> Array:
        states = np.stack(self.each("tidy", theta, rows), axis=1)
        found = self.join(states, self.weights(theta).T, self._centres(theta, rows))
        return np.hstack([found, theta[:, self.n_params :]])  # any weight of extra zeros stays

    def disorder(self, theta: Array, rows: Rows) -> Array:
        excess = -np.diff(self._centres(theta, rows))
        return np.fmax(excess, 0) / (np.std(rows.y / rows.scale) or 1)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        log_f, found = self.each("log_prob", theta, rows), []
        is_narrow = (theta == self.bounds(rows)[0]) & (theta > self.ranges[0])
        is_empty = self.weights(theta) * rows.n < np.clip(rows.n / 10, 2, 5)
        for i, places in enumerate(self.places):
            found.append(Note(is_empty[i], _EMPTY.format(i + 1)))
            found.append(Note(is_narrow[:, places].any(axis=1), _NARROWEST.format(i + 1)))
            for j in range(i):
                coincide = rows.average(abs(log_f[i] - log_f[j])) < 1e-3
                found.append(Note(coincide, _SAME.format(j + 1, i + 1)))
        return found


def least_width(y: Array, weights: Array) -> Any:
    """The lower bound on a state's width: half the shortest interval that holds √n of the n rows.

    No value counts for more than a third of those, so the bound is never below the step to which
    the data were rounded. It is at most their standard deviation. It scales with their unit.
    """
    seen = (weights > 0) & np.isfinite(y)
    values, place = np.unique(y[seen], return_inverse=True)
    counts = np.bincount(place, weights[seen])
    needed = max(np.sqrt(counts.sum()), 3)
    held = np.append(0, np.minimum(counts, needed / 3).cumsum())
    last = held.searchsorted(held[:-1] + needed - 1e-9) - 1
    lengths = np.append(values, inf)[last] - values
    return min(lengths.min() / 2, np.sqrt(np.cov(values, aweights=counts, ddof=0)))
