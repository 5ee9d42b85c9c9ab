"""A model is a family that can be fitted. These are the ways in which it may help the search."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..numerics import Array
from ..numerics.newton import Peaks, Slopes, Surface
from ..numerics.penalty import penalised
from . import recording
from .family import Family
from .pieces import in_pieces
from .rows import Rows
from .trials import explored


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

        from aiclab.core.model import Model
        from aiclab.core.parameters import Parameter, unpack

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

    # Where the search begins, if it is needed at all.

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        """The maxima, if they can be had without the general search, as from a closed form."""
        return None

    def guess(self, rows: Rows) -> Array | None:
        """A quick estimate for each set, such as one from `rows.average`, which then takes the place of a wide search.

        It must heed the weights, and may ignore censoring and truncation.
        """
        return None

    def starts(self, rows: Rows) -> Array:
        """Where the search begins: (sets, starts, parameters). Ties go to the end nearest the first; NaN is none."""
        guess = self.guess(rows)
        return explored(self, self.surface(rows), rows) if guess is None else guess[:, None]

    # What it climbs.

    def surface(self, rows: Rows) -> Surface:
        """The log-likelihood of each set, for the solver to climb."""
        value = in_pieces(self, lambda theta, some: (recording.log_likelihood(self, theta, some),), rows, order=0)
        slopes, (low, high) = in_pieces(self, self.slopes, rows, order=2), self.bounds(rows)
        return Surface(lambda theta, sets: value(theta, sets)[0], slopes, low, high, 0 if self.traits.smooth else 1e-6)

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """Each set's log-likelihood, with its gradient and Hessian."""
        return rows.summed(recording.derivatives(self, theta, rows))

    def bounds(self, rows: Rows) -> Array:
        """The parameters' lower and upper ends for each set, (2, sets, parameters). The data may narrow `ranges`."""
        return self.ranges[:, None].repeat(len(rows), axis=1)

    def narrowed(self, rows: Rows) -> "Model":
        """The same model, with any weight that a user left unbounded held from 0 to 1."""
        return self

    # How its result is read.

    def tidy(self, theta: Array, rows: Rows) -> Array:
        """The standard one among equivalent solutions, such as that with a mixture's states in order."""
        return theta

    def disorder(self, theta: Array, rows: Rows) -> Array:
        """For labels that could swap, numbers that are at most zero while they keep their order: (sets, any)."""
        return np.zeros((len(theta), 0))

    def parts(self, rows: Rows) -> list[Part]:
        """The models that this one is made of."""
        return []

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        """Doubts that only this model can raise. `core.notes` adds those that any fit can."""
        return [
            Note(note.applies, f"{part.where[0]}: {note.text}" if part.where else note.text)
            for part in self.parts(rows)
            for note in part.model.notes(theta[:, part.places], part.rows)
        ]

    # When groups share some of its parameters.

    def freeing(self, names: Collection[str]) -> "Model":
        """The same model, if possible with these derived quantities among its free parameters."""
        return self

    def solve_groups(self, rows: Rows, shared: Collection[str]) -> Array | None:
        """As `solve`, for groups that share these parameters: (sets, groups, parameters)."""
        return None


def in_order(model: Model, surface: Surface, rows: Rows) -> Surface:
    """The surface, with a steep penalty on any `disorder`."""
    shape = len(surface.low), model.disorder(np.full((1, len(model.parameters)), np.nan), rows).shape[1]
    if not shape[1]:
        return surface
    return penalised(surface, lambda at: model.disorder(at, rows), np.zeros(shape), np.full(shape, 1e-3), True)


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
