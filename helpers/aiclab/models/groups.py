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
from ..core.search import climb, search
from ..numerics import Array
from ..numerics.exploration import distinct_peaks
from ..numerics.newton import Peaks, Surface, maximize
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
            raise ValueError(
                f"Cannot share {bound}, which would follow from {', '.join(self.inner.names)}. Share some of those. "
                "Of a Negative Binomial's mu, b and alpha, share at most one."
            )
        if self._is_shared.all():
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
    def _is_shared(self) -> Array:
        return np.isin(self.inner.names, list(self.shared))

    @cached_property
    def places(self) -> Array:
        """(groups, inner parameters): where each lies in theta, which holds all the copies of one, then the next."""
        copies = np.where(self._is_shared, 1, len(self.groups))
        return copies.cumsum() - copies + np.outer(np.arange(len(self.groups)), ~self._is_shared)

    def _copies(self, parameter: Parameter, shared: bool) -> list[Parameter]:
        pairs = zip(self.groups[:1] if shared else self.groups, self.places, strict=False)
        return [parameter.copy(places, where=() if shared else (label,)) for label, places in pairs]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        pairs = zip(self.inner.parameters, self._is_shared, strict=True)
        return tuple(copy for parameter, shared in pairs for copy in self._copies(parameter, shared))

    @cached_property
    def derived(self) -> tuple[Parameter, ...]:
        return tuple(
            copy for one in self.inner.derived for copy in self._copies(one, all(self._is_shared[[*one.inputs]]))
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

    def _sizes(self, rows: Rows) -> Array:
        """(sets, groups): the number of observations."""
        assert rows.group is not None
        return np.array([np.bincount(rows.group, weights, len(self.groups)) for weights in rows.weights])

    def check(self, rows: Rows) -> None:
        if self.shared and len(self.names) > MAX_PARAMETERS:
            raise ValueError(f"These groups need {len(self.names):,} parameters, and the limit is {MAX_PARAMETERS:,}.")
        sizes, own = self._sizes(rows).min(axis=0), int((~self._is_shared).sum())
        if sizes.min() < own:
            raise ValueError(
                f"The group {self.groups[sizes.argmin()]!r} has {sizes.min():g} row(s), too few for the {own} "
                "parameter(s) of its own. Check the spelling of its label, or share more parameters."
            )
        self.inner.check(replace(rows, group=None))

    # The search.

    def _separately(self, rows: Rows, near: Array | None) -> tuple[Array, Array]:
        """Each group's own fit, (sets, groups, inner parameters), and whether it converged."""
        theta = np.empty((len(rows), *self.places.shape))
        converged = np.empty(theta.shape[:2], dtype=bool)
        for groups, some in stacks(rows):
            start = None if near is None else np.broadcast_to(near, theta.shape)[:, groups].reshape(len(some), -1)
            found = search(self.inner, some, start)
            theta[:, groups] = found.theta.reshape(len(rows), len(groups), -1)
            converged[:, groups] = found.converged.reshape(len(rows), -1)
        return theta, converged

    def _joined(self, own: Array, shared: Array) -> Array:
        """Theta, from each group's values (..., groups, inner) and the shared ones' (..., inner)."""
        theta = np.empty((*shared.shape[:-1], len(self.parameters)))
        theta[..., self.places] = np.where(self._is_shared, shared[..., None, :], own)
        return theta

    def solve(self, rows: Rows, near: Array | None) -> Solution | None:
        if self.shared:
            if (own := self.inner.solve_groups(rows, tuple(self.shared))) is None:
                return None
            return Solution(self._joined(own, own[:, 0]), np.ones(len(rows), dtype=bool))
        theta, converged = self._separately(rows, None if near is None else near[:, self.places])
        return Solution(self._joined(theta, theta[:, 0]), converged.all(axis=1))

    def starts(self, rows: Rows) -> Array:
        share = (self._sizes(rows) / rows.n[:, None])[:, None, :, None]  # of the rows, in each group
        if self.traits.one_peak and (starts := self._from_starts(rows, share)) is not None:
            return starts
        # Each group may have several peaks. Given the shared values, each can choose its own whatever the others do.
        shared, own = self._from_fits(rows, share)
        first = climb(self, rows, self._given_shared(rows, shared, own), 1e-3).theta[:, None]
        own = np.hstack([first[..., self.places], own])
        return np.hstack([first, self._given_shared(rows, own[:, :1, 0], own)])

    def _from_starts(self, rows: Rows, share: Array) -> Array | None:
        """The groups' own starts, with the shared values averaged; or None, if some group has none."""
        found = [(groups, self.inner.starts(some)) for groups, some in stacks(rows)]
        own = np.empty((len(rows), found[0][1].shape[1], *self.places.shape))
        for groups, starts in found:
            own[:, :, groups] = starts.reshape(len(rows), len(groups), *starts.shape[1:]).swapaxes(1, 2)
        offered = np.isfinite(own.sum(axis=3, keepdims=True))
        if not offered[:, 0].all():
            return None
        # A further start is tried if any group offers it, or in a large sample if most do.
        wanted = (offered * share).sum(axis=2, keepdims=True) > 0.5 * (rows.n >= 200)[:, None, None, None]
        own = np.where(wanted, np.where(offered, own, own[:, :1]), np.nan)
        return self._joined(own, (own * share).sum(axis=2))

    def _from_fits(self, rows: Rows, share: Array) -> tuple[Array, Array]:
        """Shared values to try, (sets, any, inner), and starts for each group, (sets, any, groups, inner).

        They come from the pooled fit's peaks, and from the groups' own fits.
        """
        plain, largest = replace(rows, group=None), np.argsort(-share[0, 0, :, 0])[:5]
        pooled = search(self.inner, plain)
        peaks = pooled.theta[:, None]
        if pooled.peaks is not None:
            others = distinct_peaks(pooled.peaks, 3, 30)
            tidied = self.inner.tidy(others.reshape(-1, others.shape[2]), plain.repeat(others.shape[1]))
            peaks = np.hstack([peaks, tidied.reshape(others.shape)])
        # First with the pooled fit's labels, then searching widely.
        fits = (self._separately(rows, near) for near in (pooled.theta[:, None], None))
        own = np.stack([np.where(converged[..., None], theta, peaks[:, :1]) for theta, converged in fits], axis=1)
        shared = np.hstack([peaks, (own * share).sum(axis=2), own[:, 1, largest]])
        anothers = np.hstack([peaks, own[:, 1, largest[:2]]])[:, :, None].repeat(len(self.groups), axis=2)
        return shared, np.hstack([own, anothers])

    def _given_shared(self, rows: Rows, shared: Array, own: Array) -> Array:
        """With each row of shared values held, every group climbs from all its starts. The best few are kept."""
        (sets, tries, p), count = shared.shape, own.shape[1]
        ends, heights = np.empty((sets, tries, len(self.groups), p)), np.zeros((sets, tries))
        for groups, some in stacks(rows):
            shape = sets, len(groups), tries
            held = np.where(self._is_shared, shared, np.nan).repeat(len(groups), axis=0).reshape(-1, p)
            surface = self._one_group(some).held(np.arange(len(some)).repeat(tries), held)
            starts = own[:, :, groups].swapaxes(1, 2).repeat(tries, axis=1).reshape(-1, p)
            peaks = maximize(surface, starts, np.arange(len(held)).repeat(count), 1e-3, steps=30, patience=8)
            best = peaks.height.reshape(-1, count).round(2).argmax(axis=1) + count * np.arange(len(held))
            ends[:, :, groups] = peaks.theta[best].reshape(*shape, p).swapaxes(1, 2)
            heights += peaks.height[best].reshape(shape).sum(axis=1)
        theta = self._joined(ends, shared)
        return distinct_peaks(Peaks(theta, heights, heights), count=4 if len(self.groups) < 50 else 1, within=np.inf)

    def _one_group(self, rows: Rows) -> Surface:
        """If anything is shared, states must keep their order, or it would mean another thing in each group."""
        surface = self.inner.surface(rows)
        return in_order(self.inner, surface, rows) if self.shared else surface

    def surface(self, rows: Rows) -> Surface:
        """The sum of the groups' own surfaces."""
        terms = [Term(self._one_group(some), self.places[groups]) for groups, some in stacks(rows)]
        return summed(terms, len(rows), *self.ranges)

    def notes(self, theta: Array, rows: Rows) -> list[Note]:
        """A state whose parameters are shared is in doubt only if it is so in every group."""
        if not self._is_shared[[j for part in self.inner.parts(rows) for j in part.places]].any():
            return super().notes(theta, rows)
        each = [self.inner.notes(theta[:, part.places], part.rows) for part in self.parts(rows)]
        return [Note(np.all([note.applies for note in same], axis=0), same[0].text) for same in zip(*each, strict=True)]

    def disorder(self, theta: Array, rows: Rows) -> Array:
        found = self.inner.disorder(theta[:, self.places].reshape(-1, self.places.shape[1]), replace(rows, group=None))
        return found.reshape(len(theta), len(self.groups) * found.shape[1])
