"""Derivatives by finite differences, with steps that suit the function in any units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import Array

# Given rows of theta, and the number of the set that each is for, it returns (rows, outputs).
Function = Callable[[Array, Array], Array]

STEP = 1e-4  # relative: the fourth root of the rounding error, which is best for a second difference


class Derivatives(NamedTuple):
    """A value for each point of each set, with its derivatives by the parameters."""

    value: Array  # (sets, points)
    scores: Array  # (sets, parameters, points)
    hessian: Callable[[Array], Array]  # given a weight for each point, the sum of their Hessians


class Parabolas(NamedTuple):
    """Along each parameter, the parabola through a function's value and two probes."""

    value: Array  # (sets, outputs)
    slope: Array  # (sets, parameters, outputs)
    bend: Array  # the second derivative, likewise
    steps: Array  # (sets, 2, parameters): how far off the two probes lie


def differentiate(function: Function, theta: Array, low: Array, high: Array) -> Derivatives:
    """First and second derivatives, from probes that stay within the bounds."""
    value, slope, bend, steps = parabolas(function, theta, low, high)
    eye = np.eye(theta.shape[1])

    def hessian(weights: Array) -> Array:
        """What a step in two parameters gains beyond their two parabolas is their cross term."""
        weights = weights[:, None]
        slopes, bends = np.vecdot(slope, weights), np.vecdot(bend, weights)
        found = bends[:, None] * eye
        i, j = np.nonzero(np.tri(len(eye), k=-1))
        for step in steps.swapaxes(0, 1) if len(i) else []:
            rises = _rises(_probe(function, theta, step[:, None] * (eye[i] + eye[j])), value)
            alone = slopes * step + bends * step**2 / 2
            excess = np.vecdot(rises, weights) - alone[:, i] - alone[:, j]
            found[:, i, j] += excess / (2 * step[:, i] * step[:, j])
        found[:, j, i] = found[:, i, j]
        return found

    return Derivatives(value, slope, hessian)


def parabolas(function: Function, theta: Array, low: Array, high: Array) -> Parabolas:
    """Probe with a small part of each parameter, and again with other steps if those don't suit.

    A step is too long if the function is far from straight over it. It is too short if the rise is
    lost in rounding, as it is when the parameter happens to lie near zero.
    """
    room = np.minimum(theta - low, high - theta)
    size = np.where(room > 0, np.minimum(np.abs(theta), room), np.abs(theta))
    step = STEP * np.where(size > 0, size, 1)
    may_grow: Array = np.ones(theta.shape, dtype=bool)
    for attempt in range(6):
        found = _parabolas(function, theta, _either_side(theta, step, low, high))
        level = np.nansum(np.abs(found.value), axis=1, where=np.isfinite(found.value))[:, None]
        rise = np.abs(found.slope).sum(axis=2) * step
        curve = np.abs(found.bend).sum(axis=2) * step**2
        too_long = ~(curve <= 30 * STEP * rise + 1e-9 * level)
        may_grow &= ~too_long & (attempt < 3)
        too_short = may_grow & (rise < 1e-3 * STEP * level) & (curve < 1e-11 * level)
        if not (too_long | too_short).any():
            break
        shorter = step * np.fmax(3 * STEP * rise / curve, 1e-3)
        longer = step * np.minimum(STEP * level / rise, 1e4)
        step = np.where(too_long, shorter, np.where(too_short, longer, step))
        step = np.maximum(step, 1e-13 * np.abs(theta))  # any shorter, and theta would not move
    return found


def _either_side(theta: Array, step: Array, low: Array, high: Array) -> Array:
    """Two steps for each parameter: one each way, or next to a bound, two away from it."""
    step = np.minimum(step, (high - low) / 4)
    first = np.where(theta + step > high, -step, step)
    second = np.where((theta - first < low) | (theta - first > high), 2 * first, -first)
    return np.stack([theta + first, theta + second], axis=1) - theta[:, None]  # as rounded


def _parabolas(function: Function, theta: Array, steps: Array) -> Parabolas:
    sets, p = theta.shape
    moves = (steps[..., None] * np.eye(p)).reshape(sets, 2 * p, p)
    values = _probe(function, theta, np.concatenate([np.zeros((sets, 1, p)), moves], axis=1))
    rises = _rises(values[:, 1:], values[:, 0])
    first, second = steps[:, 0, :, None], steps[:, 1, :, None]
    chord = rises[:, :p] / first
    bend = (chord - rises[:, p:] / second) * (2 / (first - second))
    return Parabolas(values[:, 0], chord - bend * (first / 2), bend, steps)


def _probe(function: Function, theta: Array, moves: Array) -> Array:
    """The function at theta plus each of the moves: (sets, moves, outputs)."""
    sets, count, p = moves.shape
    points = (theta[:, None] + moves).reshape(-1, p)
    return function(points, np.arange(sets).repeat(count)).reshape(sets, count, -1)


def _rises(probes: Array, value: Array) -> Array:
    """An output that is infinite, as outside the support of a mixture's state, has no slope."""
    rises = probes - value[:, None]
    finite = np.isfinite(value)
    return rises if finite.all() else np.where(finite[:, None], rises, 0)
