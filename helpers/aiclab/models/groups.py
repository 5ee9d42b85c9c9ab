"""Any model, with a copy of its parameters for each group of rows."""

from dataclasses import replace
from functools import partialmethod
from typing import Any

import numpy as np

from ..core.model import Model, Part, in_order
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array
from ..numerics.climb import Slopes, Surface
from .counts import NegativeBinomial
from .wrapper import Wrapper


class ByGroup(Wrapper):
    """A model with a copy of each parameter for each group, named as in ``mu[treated]``.

    Fit it with ``fit(model, y, group=labels)``.

    Parameters
    ----------
    model : any model
    shared : str or list of str
        Parameters that have one value for all groups, and keep their plain names. Nothing else is
        shared, not even `sigma`. For a Negative Binomial, it may be one of `mu`, `b` and `alpha`.
        If anything is shared, a mixture's states keep one order in all groups.
    """

    def __init__(self, model: Model, shared: Any = (), *, groups: tuple[Any, ...] = ()) -> None:
        """`fit` fills in the labels of the `groups`."""
        super().__init__(model, "group")
        if "group" in model.uses:
            raise TypeError(
                "ByGroup cannot hold another. For two factors, give each combination a label."
            )
        self.shared, self.groups = (shared,) if isinstance(shared, str) else tuple(shared), groups
        self.inner = model.freeing(self.shared)  # it has the shared ones among its free parameters
        for name in {*self.shared} - {*self.inner.names}:
            raise ValueError(
                f"Cannot share {name!r}: {model!r} has {', '.join(model.quantities)}. Share only "
                f"free ones, such as {', '.join(self.inner.names)}, and at most one of a Negative "
                "Binomial's mu, b and alpha."
            )
        self.is_shared = np.isin(self.inner.names, self.shared)
        if self.is_shared.all():
            raise ValueError(
                f"With {list(self.shared)} shared, nothing is left to differ. "
                f"Fit {model!r} with no group."
            )

        # Where each group's parameters lie in theta. The copies of one parameter lie side by side.
        # For (mu, sigma) in three groups, with sigma shared, places is [[0, 3], [1, 3], [2, 3]].
        counts = np.where(self.is_shared, 1, len(groups))
        self.places = counts.cumsum() - counts + np.outer(np.arange(len(groups)), ~self.is_shared)
        found = []
        for one in self.inner.quantities.values():
            wheres = [()] if self.is_shared[[*one.inputs]].all() else zip(groups)  # 1-tuples
            found += [one.copy(at, where=where) for at, where in zip(self.places, wheres)]
        self.declare(found)
        vars(self).update(condensed=model.condensed)

    def __repr__(self) -> str:
        shared = f", shared={list(self.shared)}" if self.shared else ""
        return f"ByGroup({self.model!r}{shared})"

    def parts(self, rows: Rows) -> list[Part]:
        plain = replace(rows, group=None)
        return [
            Part(self.inner, self.places[i], plain.at(points), (self.groups[i],))
            for i, points in enumerate(rows.members())
            if len(points)
        ]

    def _gathered(self, method: str, theta: Array, rows: Rows, *more: Any) -> Array:
        """What a method gives for each group's points, put back in the order of the rows."""
        each = self.each(method, theta, rows, *more)
        found = np.empty((len(each[0]), rows.points))
        for points, own in zip(filter(len, rows.members()), each):
            found[:, points] = own
        return found

    log_prob = partialmethod(_gathered, "log_prob")
    log_tail = partialmethod(_gathered, "log_tail")
    expected = partialmethod(_gathered, "expected")
    draw = partialmethod(_gathered, "draw")
    memberships = partialmethod(_gathered, "memberships")

    def check(self, rows: Rows) -> None:
        sizes = np.bincount(rows.group, rows.weights.min(axis=0), len(self.groups))
        own = np.sum(~self.is_shared)
        if sizes.min() < own:
            raise ValueError(
                f"The group {self.groups[sizes.argmin()]!r} has {sizes.min():g} row(s), too few "
                f"for the {own} parameter(s) of its own. Check the spelling of its label, or share "
                "more parameters."
            )
        self.inner.check(replace(rows, group=None))

    # Groups that share nothing are fitted one by one. The rest is for those that share.

    def closed_form(self, rows: Rows) -> Array | None:
        shares_alpha = isinstance(self.inner, NegativeBinomial) and self.shared == ("alpha",)
        return self.inner.closed_form(rows) if shares_alpha else None

    def bounds(self, rows: Rows) -> Array:
        bounds = super().bounds(rows)
        for part in self.parts(rows):
            at = ..., part.places
            bounds[at] = bounds[at].clip(*self.inner.bounds(part.rows))
        return bounds

    def surface(self, rows: Rows) -> Surface:
        """The sum of the groups' own. States keep their order, lest one be shared with another."""
        pairs = [(in_order(self.inner, part.rows), part.places) for part in self.parts(rows)]

        def height(theta: Array, sets: Array) -> Any:
            return sum(surface.height(theta[:, places], sets) for surface, places in pairs)

        def slopes(theta: Array, sets: Array) -> Slopes:
            height: Any = 0
            gradient = np.zeros(theta.shape)
            hessian = np.zeros((*theta.shape, theta.shape[1]))
            for surface, places in pairs:
                own = surface.slopes(theta[:, places], sets)
                height += own[0]
                gradient[:, places] += own[1]
                hessian[:, places[:, None], places] += own[2]
            return height, gradient, hessian

        return Surface(height, slopes, self.bounds(rows), rows.points // len(pairs))

    def starts(self, rows: Rows) -> Array:
        """The pooled estimate; and the groups' own, with what is shared at their median or ends."""
        parts = [replace(rows, group=None), *(part.rows for part in self.parts(rows))]
        each: Any = [*map(self.inner.guess, parts)]
        if each[0] is None:
            each = [search(self.inner, some).theta[:, 0] for some in parts]
        pooled, *own = each  # each is (sets, parameters)
        shared = np.nanquantile(own, [0.5, 0, 1], axis=0)
        # The tries are (starts, groups, sets, parameters). In each, the groups agree on what they
        # share, so it does not matter which of them is the last to write it into theta.
        tries: Any = [[pooled] * len(own), *np.where(self.is_shared, shared[:, None], own)]
        theta = np.empty((len(rows), len(tries), self.n_params))
        theta[..., self.places] = np.moveaxis(tries, 2, 0)
        return theta
