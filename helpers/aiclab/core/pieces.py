"""Evaluate a likelihood a few sets and a run of points at a time, so that the arrays fit the processor's cache."""

from collections.abc import Callable

import numpy as np

from ..numerics import Array
from .family import Family
from .rows import Rows

_PIECE = 48_000  # array elements
Totals = tuple[Array, ...]  # for each set: the log-likelihood, and perhaps its gradient and its Hessian


def in_pieces(family: Family, work: Callable[[Array, Rows], Totals], rows: Rows, order: int) -> Callable:
    """`work`, which gives derivatives up to this `order`, as a function of rows of theta and of their sets."""
    p = len(family.parameters)
    cost = max((p + 1) // 2 if order else 1, rows.y[0].size // rows.points)  # elements for each point
    run = max(_PIECE // cost, 500) if family.traits.pointwise else rows.points
    runs = [rows] if rows.points <= run else [rows.at(slice(i, i + run)) for i in range(0, rows.points, run)]

    def evaluate(theta: Array, sets: Array, size: int = max(1, _PIECE // (cost * runs[0].points))) -> Totals:
        if len(sets) > size:
            found = [evaluate(theta[i : i + size], sets[i : i + size]) for i in range(0, len(sets), size)]
            return tuple(np.concatenate(parts) for parts in zip(*found, strict=True))
        try:
            found = [work(theta, some.select(sets)) for some in runs]
        except Exception:
            if family.traits.smooth:
                raise
            # A user's function may raise at a far-flung trial point. That loses the point, and not the fit.
            if len(sets) > 1:
                return evaluate(theta, sets, size=1)
            return tuple(np.full((1, *[p] * axes), np.nan) for axes in range(order + 1))
        return found[0] if len(runs) == 1 else tuple(sum(parts[1:], parts[0]) for parts in zip(*found, strict=True))

    return evaluate
