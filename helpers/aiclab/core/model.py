"""A model is a family that can be fitted. These are the ways in which it may help the search."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from ..numerics import Array
from ..numerics.exploration import distinct_peaks, explore, trial_values
from ..numerics.newton import Peaks, Slopes, Surface, maximize
from ..numerics.penalty import penalised
from . import recording
from .family import Family
from .rows import Rows
from .spikes import may_spike, without_spikes

_PIECE = 48_000  # array elements worked on at a time, so that they fit the processor's cache


class Solution(NamedTuple):
    """The maximum for each set."""

    theta: Array
    converged: Any  # an array, True for each set whose maximum was reached
    peaks: Peaks | None = None  # where each start ended: (sets, starts, ...)


class Part(NamedTuple):
    """A model inside another: a column's, a group's or a state's."""

    model: "Model"
    places: Array  # of its parameters in the outer theta
    rows: Rows
    where: tuple[Any, ...] = ()


class Note(NamedTuple):
    """Something that a reader of a fit should be told."""

    applies: Array  # to which sets
    text: str
    subject: str = ""  # a parameter, if the text goes on from its name: "is at its bound"


class Model(Family):
    """Subclass this to add a family. Every method here has a default that works for any `log_prob`::

        class Geometric(Model):
            discrete = True
            parameters = (Parameter("p", low=0, high=1),)

            def log_prob(self, theta, rows):
                (p,) = unpack(theta)
                return rows.y * np.log1p(-p) + np.log(p)

    For a single analysis, `Likelihood` or `Distribution` does the same in one line.
    """

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def check(self, rows: Rows) -> None:
        """Raise a ValueError if the model cannot be fitted to these data."""

    def guess(self, rows: Rows) -> Array | None:
        """A quick estimate for each set, such as one from its moments. It may ignore censoring and truncation."""
        return None

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        """The maxima, if they can be had without the general search, as from a closed form."""
        return None

    def solve_groups(self, rows: Rows, shared: Collection[str]) -> Array | None:
        """Likewise for groups that share these parameters: (sets, groups, parameters)."""
        return None

    def starts(self, rows: Rows) -> Array:
        """Where the search begins: (sets, starts, parameters). Ties go to the end nearest the first; NaN is none."""
        guess = self.guess(rows)
        return self.explored(rows, 60) if guess is None else guess[:, None]

    def bounds(self, rows: Rows) -> Array:
        """The parameters' lower and upper ends for each set, (2, sets, parameters). The data may narrow `ranges`."""
        return self.ranges[:, None].repeat(len(rows), axis=1)

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """Each set's log-likelihood, with its gradient and Hessian."""
        return rows.summed(recording.derivatives(self, theta, rows))

    def surface(self, rows: Rows) -> Surface:
        """The log-likelihood of each set, for the solver to climb."""

        def value(theta: Array, some: Rows) -> tuple[Array]:
            return (recording.log_likelihood(self, theta, some),)

        values, p = self._in_pieces(value, rows, 1, 1), len(self.parameters)
        low, high = self.bounds(rows)
        resolution = 0 if self.traits.smooth else 1e-6
        return Surface(lambda *at: values(*at)[0], self._in_pieces(self.slopes, rows, 3, p), low, high, resolution)

    def tidy(self, theta: Array, rows: Rows) -> Array:
        """The standard one among equivalent solutions, such as that with a mixture's states in order."""
        return theta

    def disorder(self, theta: Array, rows: Rows) -> Array:
        """For labels that could swap, numbers that are at most zero while they keep their order: (sets, any)."""
        return np.zeros((len(theta), 0))

    def ordered(self, surface: Surface, rows: Rows) -> Surface:
        """The surface, with a steep penalty on any `disorder`."""
        shape = len(surface.low), self.disorder(np.full((1, len(self.parameters)), np.nan), rows).shape[1]
        if not shape[1]:
            return surface
        return penalised(surface, lambda at: self.disorder(at, rows), np.zeros(shape), np.full(shape, 1e-3), True)

    def parts(self, rows: Rows) -> list[Part]:
        """The models that this one is made of."""
        return []

    def narrowed(self, rows: Rows) -> "Model":
        """The same model, with any weight that a user left unbounded held from 0 to 1."""
        return self

    def freeing(self, names: Collection[str]) -> "Model":
        """The same model, if possible with these derived quantities among its free parameters."""
        return self

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        """Doubts that only this model can raise. `diagnosis` adds those that any fit can."""
        return [
            Note(note.applies, f"{part.where[0]}: {note.text}" if part.where else note.text)
            for part in self.parts(rows)
            for note in part.model.notes(theta[:, part.places], part.rows)
        ]

    def trial_thetas(self, rows: Rows, count: int, of_y: float = 0.45) -> Array:
        """Plausible rows of theta in the data's units. The first is the given start, with ones for what it omits."""
        low, high = self.ranges
        pool = trial_values(rows.y[0].ravel(), rows.predictors, low, high, count, of_y)
        default = np.where((low < 1) & (high > 1), 1, np.where(high - low < np.inf, (low + high) / 2, pool[0]))
        pool[0] = [
            one if given.start is None else np.clip(given.start, given.low, given.high)
            for given, one in zip(self.parameters, default, strict=True)
        ]
        return pool

    def explored(self, rows: Rows, effort: int) -> Array:
        """Starts from a wide search, which scores about `effort` trials for each pair of parameters."""
        surface, p = self.surface(rows), len(self.parameters)
        pool = self.trial_thetas(rows, effort * min(p, 5) ** 2)

        def score(trials: Array, sets: Array) -> Array:
            trials = np.broadcast_to(trials, (len(sets), *trials.shape[1:]))
            return surface.value(trials.reshape(-1, p), sets.repeat(trials.shape[1])).reshape(len(sets), -1)

        def climb(starts: Array, sets: Array) -> Peaks:
            peaks = maximize(surface, starts, sets, 1e-5, steps=40, spikes=may_spike(self))
            return without_spikes(self, peaks, rows, sets)

        starts, rounds = min(2 + p * effort // 30, 12), 2 + p * effort // 100
        return distinct_peaks(explore(score, climb, pool, pool[:1], len(rows), starts, rounds), count=5, within=np.inf)

    def _in_pieces(self, work: Callable[[Array, Rows], Any], rows: Rows, results: int, cost: int) -> Any:
        """`work` as a function of theta and sets, which takes a few sets and a run of points at a time."""
        cost, p = max((cost + 1) // 2, rows.y[0].size // rows.points), len(self.parameters)
        run = max(_PIECE // cost, 500) if self.traits.pointwise else rows.points
        runs = [rows] if rows.points <= run else [rows.at(slice(i, i + run)) for i in range(0, rows.points, run)]
        size = max(1, _PIECE // (cost * min(run, rows.points)))

        def evaluate(theta: Array, sets: Array) -> Any:
            if len(sets) > size:
                found = [evaluate(theta[i : i + size], sets[i : i + size]) for i in range(0, len(sets), size)]
                return tuple(np.concatenate(parts) for parts in zip(*found, strict=True))
            try:
                found = [work(theta, some.select(sets)) for some in runs]
            except Exception:
                if self.traits.smooth:
                    raise
                # A user's function may raise at a far-flung trial point. That loses the point, and not the fit.
                if len(sets) == 1:
                    return tuple(np.full((1, *[p] * order), np.nan) for order in range(results))
                found = [evaluate(theta[i : i + 1], sets[i : i + 1]) for i in range(len(sets))]
                return tuple(np.concatenate(parts) for parts in zip(*found, strict=True))
            return found[0] if len(runs) == 1 else tuple(sum(parts) for parts in zip(*found, strict=True))

        return evaluate


def check_model(model: Any) -> Model:
    if not isinstance(model, Model):
        found = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise TypeError(f"Expected a model such as NegativeBinomial(), with its parentheses, but got {found}.")
    return model


def leaves(model: Model, theta: Array, rows: Rows) -> list[tuple[Model, Array, Rows]]:
    """The innermost models, each with its own parameters and rows."""
    parts = model.parts(rows)
    return [leaf for part in parts for leaf in leaves(part.model, theta[:, part.places], part.rows)] or [
        (model, theta, rows)
    ]


def factors(model: Model, rows: Rows) -> list[Part]:
    """The columns or groups, if they share no parameter and so can be studied one by one."""
    parts = model.parts(rows)
    apart = all(part.where for part in parts) and sum(len(part.places) for part in parts) == len(model.parameters)
    return [part._replace(rows=part.rows.merged(model.discrete)) for part in parts] if apart else []
