"""Groups as sets of their own, so that one call to a model serves many groups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.rows import Rows
from ..numerics import Array, histograms
from ..numerics.newton import Slopes, Surface


class Stack(NamedTuple):
    """Groups of like size. `rows` has a set for each of these groups of the first data set, then of the next."""

    groups: Array
    rows: Rows


def stacks(rows: Rows) -> list[Stack]:
    """A shorter group is padded with absent points. All sets share an x, so with one, each group stands alone."""
    members, found = rows.members(), []
    lengths = np.array([len(points) for points in members])
    kinds = np.arange(len(members)) if rows.x is not None else np.log2(lengths.max() / lengths).astype(int)
    for groups in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
        steps = np.arange(lengths[groups].max())
        some = rows.at(np.concatenate([members[i][np.minimum(steps, lengths[i] - 1)] for i in groups]))
        some = replace(some, weights=some.weights * (steps < lengths[groups, None]).ravel(), group=None, observed=None)
        fields = {name: getattr(some, name) for name in ("y", "weights", "exposure", "censored")}
        folded = {name: part.reshape(-1, len(steps)) for name, part in fields.items() if part is not None}
        found.append(Stack(groups, replace(some, **folded)))
    return found


class Term(NamedTuple):
    """A stack's surface, and where each of its groups' parameters lie in the whole theta."""

    surface: Surface
    places: Array

    def arguments(self, theta: Array, sets: Array) -> tuple[Array, Array]:
        groups, p = self.places.shape
        return theta[:, self.places].reshape(-1, p), (sets[:, None] * groups + np.arange(groups)).ravel()


def summed(terms: list[Term], sets: int, low: Array, high: Array) -> Surface:
    """The likelihood of all the groups together."""
    p, low, high = len(low), np.tile(low, (sets, 1)), np.tile(high, (sets, 1))
    for surface, places in terms:  # a group's bounds may depend on its data
        np.maximum.at(low.T, places, np.moveaxis(surface.low.reshape(sets, *places.shape), 0, -1))
        np.minimum.at(high.T, places, np.moveaxis(surface.high.reshape(sets, *places.shape), 0, -1))

    def value(theta: Array, some: Array) -> Array:
        each = [term.surface.value(*term.arguments(theta, some)).reshape(len(some), -1) for term in terms]
        return np.hstack(each).sum(axis=1)

    def slopes(theta: Array, some: Array) -> Slopes:
        def scattered(entries: Array, slots: Array, size: int) -> Array:
            return histograms(np.broadcast_to(slots.ravel(), (len(some), slots.size)), entries, size)

        value, gradient, hessian = np.zeros(len(some)), np.zeros((len(some), p)), np.zeros((len(some), p * p))
        for term in terms:
            values, gradients, hessians = term.surface.slopes(*term.arguments(theta, some))
            value += values.reshape(len(some), -1).sum(axis=1)
            gradient += scattered(gradients, term.places, p)
            hessian += scattered(hessians, term.places[:, :, None] * p + term.places[:, None], p * p)
        return value, gradient, hessian.reshape(-1, p, p)

    return replace(terms[0].surface, value=value, slopes=slopes, low=low, high=high)
