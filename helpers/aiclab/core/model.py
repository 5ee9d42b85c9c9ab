"""A model is a family that can be fitted. These are the ways in which it may help the search."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy import matvec

from ..numerics import Array, runs
from ..numerics.climb import Slopes, Surface, with_springs
from ..numerics.differences import Derivatives, differentiate
from .family import Family
from .recording import log_likelihood, log_recorded
from .rows import Rows
from .starts import by_trial

RUN = 8000  # long rows are taken this many at a time, to fit the processor's cache


class Part(NamedTuple):
    """A model inside another: a column's, a group's or a state's."""

    model: Model
    places: Array  # of its parameters in the outer theta
    rows: Rows
    where: tuple[Any, ...] = ()  # the label of its column or group

    def at(self, theta: Array) -> tuple[Model, Array, Rows]:
        """The model, its own share of the outer theta, and its rows."""
        return self.model, theta[:, self.places], self.rows


class Note(NamedTuple):
    """Something that a reader of a fit should be told."""

    applies: Array  # to which sets
    text: str
    subject: str = ""  # a parameter, if the text goes on from its name: "is at its bound"


class Model(Family):
    """Subclass this to add a family. Every method has a default that works for any `log_prob`::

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

    def guess(self, rows: Rows) -> Array | None:
        """A quick estimate for each set, which spares a wide search.

        It must heed the weights, as `rows.average` does, and may ignore censoring and truncation.
        """
        return None

    def closed_form(self, rows: Rows) -> Array | None:
        """Each set's maximum, if a formula gives it. It is asked only of complete rows."""
        return None

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """Each point's log-probability, with its first and second derivatives by theta.

        This takes differences. A subclass's formulas are asked only of complete rows.
        """

        def probe(points: Array, sets: Array) -> Array:
            some = rows.select(sets)
            return np.where(some.weights, log_recorded(self, points, some), 0)

        return differentiate(probe, theta, *self.bounds(rows))

    # The rest serves the built-in curves and wrappers. A new family needs none of it.

    def starts(self, rows: Rows) -> Array:
        """Where to climb from, (sets, starts, parameters): the guess, or else the best of trials.

        A start of NaN is skipped. Among equal peaks, the nearest to the first start wins.
        """
        guess = self.guess(rows)
        return np.array([by_trial(self, one) for one in rows]) if guess is None else guess[:, None]

    def check_at(self, theta: Array, rows: Rows) -> None:
        """Raise a ValueError if a peak at this one theta could not be believed."""

    def condensed(self, rows: Rows) -> Rows:
        """Fewer points that have the same likelihood, if the model knows of any."""
        return rows

    def bounds(self, rows: Rows) -> Array:
        """The parameters' ends, (2, sets, parameters). The data may narrow their ranges."""
        return self.ranges[:, None].repeat(len(rows), axis=1)

    def slopes(self, theta: Array, rows: Rows) -> Slopes:
        """Each set's log-likelihood, with its gradient and Hessian."""
        kind = type(self) if rows.complete else Model
        found = kind.derivatives(self, theta, rows)
        gradient = matvec(found.scores, rows.weights)
        return rows.total(found.value), gradient, found.hessian(rows.weights)

    def surface(self, rows: Rows) -> Surface:
        """The log-likelihood of each set, ready to be climbed."""

        def height(theta: Array, sets: Array) -> Array:
            return log_likelihood(self, theta, rows.select(sets))

        def slopes(theta: Array, sets: Array) -> Any:
            each = [self.slopes(theta, run.select(sets)) for run in few]
            return tuple(map(sum, zip(*each)))

        few = [*map(rows.at, runs(rows.points, RUN))] if self.built_in else [rows]
        return Surface(height, slopes, self.bounds(rows), rows.y[0].size)

    def parts(self, rows: Rows) -> list[Part]:
        """The models that this one is made of."""
        return []

    def tidy(self, theta: Array, rows: Rows) -> Array:
        """The standard one among equivalent solutions, such as that with its states in order."""
        return theta

    def disorder(self, theta: Array, rows: Rows) -> Array:
        """How far each pair of neighbouring states is out of order: (sets, pairs)."""
        return theta[:, :0]

    def freeing(self, names: Collection[str]) -> Model:
        """The same model, if possible with these derived quantities among its free parameters."""
        return self

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        """Doubts that only this model can raise. `core.notes` adds those that any fit can."""
        return []


def set_once(model: Model, name: str, value: Any) -> None:
    """A `__setattr__` for a model that works other things out from its arguments."""
    if name in vars(model):
        raise AttributeError(f"A model cannot be changed. Make a new one with another {name}.")
    vars(model)[name] = value


def check_model(model: Any) -> Model:
    if not isinstance(model, Model):
        raise TypeError(
            "Expected a model such as NegativeBinomial(), with its parentheses, but got "
            + (f"the class {model.__name__}." if isinstance(model, type) else f"{model!r:.60}.")
        )
    return model


def has_states(model: Model) -> bool:
    """Whether it holds a mixture. Extra zeros, which are state 0, do not count."""
    return any(parameter.state for parameter in model.parameters)


def in_order(model: Model, rows: Rows) -> Surface:
    """The model's surface, with stiff springs that keep its states from changing places."""
    return with_springs(model.surface(rows), lambda theta, _: 1000 * model.disorder(theta, rows))


def leaves(model: Model, theta: Array, rows: Rows) -> list[tuple[Model, Array, Rows]]:
    """The innermost models, each with its own parameters and rows."""
    return [*leaves(*part.at(theta)) for part in model.parts(rows)] or [(model, theta, rows)]


def factors(model: Model, rows: Rows) -> list[Part]:
    """The columns or groups, if they share no parameter, and so can be studied one by one."""
    are_apart = all(parameter.where for parameter in model.parameters)
    return [part for part in model.parts(rows) if part.where] if are_apart else []
