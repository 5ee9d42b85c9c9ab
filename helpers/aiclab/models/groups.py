"""Any model, with a copy of its parameters for each group of rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core.family import Traits
from ..core.model import Model, Note, Part, Solution, check_model, in_order
from ..core.parameters import MAX_PARAMETERS, Parameter
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array
from ..numerics.newton import Surface
from . import sharing
from .stacks import Term, stacks, summed
from .wrapper import Wrapper


@dataclass(frozen=True)
class ByGroup(Wrapper):
    """A model with a copy of each parameter for each group, named as in ``mu[treated]``.

    Fit it with ``fit(model, y, group=labels)``.

    Parameters
    ----------
    model : any model
    shared : str or list of str
        Parameters that have one value for all groups, and keep their plain names. Nothing else is shared, not even
        `sigma`. For a Negative Binomial, it may be one of `mu`, `b` and `alpha`. If anything is shared, a mixture's
        states keep one order in all groups.
    """

    shared: str | Iterable[str] = ()
    groups: tuple[Any, ...] = field(default=(), kw_only=True)  # the labels, which `fit` fills in

    def __post_init__(self) -> None:
        if check_model(self.model).traits.takes_group:
            raise TypeError("ByGroup cannot hold another. For two factors, give each combination a label of its own.")
        object.__setattr__(self, "shared", (self.shared,) if isinstance(self.shared, str) else tuple(self.shared))
        if unknown := [name for name in self.shared if name not in self.model.quantities]:
            raise ValueError(f"Cannot share {unknown}: {self.model!r} has {', '.join(self.model.quantities)}.")
        if bound := [name for name in self.shared if name not in self.inner.names]:
            hint = " Of a Negative Binomial's mu, b and alpha, share at most one." if self.inner != self.model else ""
            raise ValueError(
                f"Cannot share {bound}, which would follow from {', '.join(self.inner.names)}. "
                f"Share some of those.{hint}"
            )
        if self.is_shared.all():
            raise ValueError(
                f"With {list(self.shared)} shared, nothing is left to differ. Fit {self.model!r} with no group."
            )

    def __repr__(self) -> str:
        return f"ByGroup({self.model!r}, shared={list(self.shared)})" if self.shared else f"ByGroup({self.model!r})"

    @cached_property
    def inner(self) -> Model:
        """The model, in a form that has the shared parameters among its free ones."""
        return self.model.freeing(tuple(self.shared))

    @cached_property
    def is_shared(self) -> Array:
        return np.isin(self.inner.names, list(self.shared))

    @cached_property
    def places(self) -> Array:
        """(groups, inner parameters): where each lies in theta, which holds all the copies of one, then the next."""
        copies = np.where(self.is_shared, 1, len(self.groups))
        return copies.cumsum() - copies + np.outer(np.arange(len(self.groups)), ~self.is_shared)

    def _copies(self, parameter: Parameter, shared: bool) -> list[Parameter]:
        pairs = zip(self.groups[:1] if shared else self.groups, self.places, strict=False)
        return [parameter.copy(places, where=() if shared else (label,)) for label, places in pairs]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        pairs = zip(self.inner.parameters, self.is_shared, strict=True)
        return tuple(copy for parameter, shared in pairs for copy in self._copies(parameter, shared))

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        return tuple(
            copy for one in self.inner.derived for copy in self._copies(one, all(self.is_shared[[*one.inputs]]))
        )

    @cached_property
    def traits(self) -> Traits:
        return replace(self.model.traits, takes_group=True)

    def parts(self, rows: Rows) -> list[Part]:
        plain = replace(rows, group=None)
        return [
            Part(self.inner, self.places[i], plain.at(points), (self.groups[i],))
            for i, points in enumerate(rows.members())
            if len(points)
        ]

    def _row_by_row(self, work: Callable[[Array, Rows], Array], theta: Array, rows: Rows, sets: int = 1) -> Array:
        found = np.empty((max(len(theta), len(rows), sets), rows.points))
        for part, points in zip(self.parts(rows), filter(len, rows.members()), strict=True):
            found[:, points] = work(theta[:, part.places], part.rows)
        return found

    def log_prob(self, theta: Array, rows: Rows) -> Array:
        return self._row_by_row(self.inner.log_prob, theta, rows)

    def log_tail(self, theta: Array, rows: Rows, upper: bool) -> Array:
        return self._row_by_row(lambda at, some: self.inner.log_tail(at, some, upper), theta, rows)

    def expected(self, theta: Array, rows: Rows) -> Array:
        return self._row_by_row(self.inner.expected, theta, rows)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        return self._row_by_row(lambda at, some: self.inner.draw(at, some, sets, rng), theta, rows, sets)

    def sizes(self, rows: Rows) -> Array:
        """(sets, groups): the number of observations."""
        assert rows.group is not None
        return np.array([np.bincount(rows.group, weights, len(self.groups)) for weights in rows.weights])

    def check(self, rows: Rows) -> None:
        if self.shared and len(self.names) > MAX_PARAMETERS:
            raise ValueError(f"These groups need {len(self.names):,} parameters, and the limit is {MAX_PARAMETERS:,}.")
        sizes, own = self.sizes(rows).min(axis=0), int((~self.is_shared).sum())
        if sizes.min() < own:
            raise ValueError(
                f"The group {self.groups[sizes.argmin()]!r} has {sizes.min():g} row(s), too few for the {own} "
                "parameter(s) of its own. Check the spelling of its label, or share more parameters."
            )
        self.inner.check(replace(rows, group=None))

    # The search.

    def separately(self, rows: Rows, near: Array | None) -> tuple[Array, Array]:
        """Each group's own fit, (sets, groups, inner parameters), and whether it converged."""
        theta = np.empty((len(rows), *self.places.shape))
        converged = np.empty(theta.shape[:2], dtype=bool)
        for groups, some in stacks(rows):
            start = None if near is None else np.broadcast_to(near, theta.shape)[:, groups].reshape(len(some), -1)
            found = search(self.inner, some, start)
            theta[:, groups] = found.theta.reshape(len(rows), len(groups), -1)
            converged[:, groups] = found.converged.reshape(len(rows), -1)
        return theta, converged

    def joined(self, own: Array, shared: Array) -> Array:
        """Theta, from each group's values (..., groups, inner) and the shared ones' (..., inner)."""
        theta = np.empty((*shared.shape[:-1], len(self.parameters)))
        theta[..., self.places] = np.where(self.is_shared, shared[..., None, :], own)
        return theta

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        if self.shared:
            if (own := self.inner.solve_groups(rows, tuple(self.shared))) is None:
                return None
            return Solution(self.joined(own, own[:, 0]), np.ones(len(rows), dtype=bool))
        theta, converged = self.separately(rows, None if near is None else near[:, self.places])
        return Solution(self.joined(theta, theta[:, 0]), converged.all(axis=1))

    def starts(self, rows: Rows) -> Array:
        return sharing.starts(self, rows)

    def group_surface(self, rows: Rows) -> Surface:
        """If anything is shared, states must keep their order, or it would mean another thing in each group."""
        surface = self.inner.surface(rows)
        return in_order(self.inner, surface, rows) if self.shared else surface

    def surface(self, rows: Rows) -> Surface:
        """The sum of the groups' own surfaces."""
        terms = [Term(self.group_surface(some), self.places[groups]) for groups, some in stacks(rows)]
        return summed(terms, len(rows), *self.ranges)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        """A state whose parameters are shared is in doubt only if it is so in every group."""
        if not self.is_shared[[j for part in self.inner.parts(rows) for j in part.places]].any():
            return super().notes(theta, rows)
        each = [self.inner.notes(theta[:, part.places], part.rows) for part in self.parts(rows)]
        return [Note(np.all([note.applies for note in same], axis=0), same[0].text) for same in zip(*each, strict=True)]

    def disorder(self, theta: Array, rows: Rows) -> Array:
        found = self.inner.disorder(theta[:, self.places].reshape(-1, self.places.shape[1]), replace(rows, group=None))
        return found.reshape(len(theta), len(self.groups) * found.shape[1])
