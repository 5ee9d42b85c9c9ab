"""Derivatives by finite differences, with steps that suit the function in any units."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import inf, vecdot

from . import Array

# Given rows of theta, and the number of the set that each is for, it returns (rows, outputs).
Function = Callable[[Array, Array], Array]

STEP = 1e-4  # relative: the fourth root of the rounding error, which suits a second difference


class Derivatives(NamedTuple):
    """A value for each point of each set, with its derivatives by the parameters."""

    value: Array  # (sets, points)
    scores: Array  # (sets, parameters, points)
    hessian: Callable[[Array], Any]  # given a weight for each point, the sum of their Hessians


class Parabolas(NamedTuple):
    """Along each parameter, the parabola through a function's value and two probes."""

    value: Array  # (sets, outputs)
    slope: Array  # (sets, parameters, outputs)
    bend: Array  # the second derivative, likewise
    steps: Array  # (2, sets, parameters): how far off the two probes lie


def differentiate(function: Function, theta: Array, low: Array, high: Array) -> Derivatives:
    """First and second derivatives, from probes that stay within the bounds."""
    value, slope, bend, steps = parabolas(function, theta, low, high)

    def hessian(weights: Array) -> Array:
        """What a step in two parameters adds beyond their two parabolas is their cross term."""
        weights, eye = weights[:, None], np.eye(theta.shape[1])
        slopes, bends = vecdot(slope, weights), vecdot(bend, weights)
        found = bends[:, None] * eye
        i, j = np.tril_indices(len(eye), -1)
        for step in steps if len(i) else []:
            _, rises = _probe(function, theta, step[:, None] * (eye[i] + eye[j]))
            alone = slopes * step + bends * step**2 / 2
            excess = vecdot(rises, weights) - alone[:, i] - alone[:, j]
            found[:, i, j] += excess / (2 * step[:, i] * step[:, j])
        found[:, j, i] = found[:, i, j]
        return found

    return Derivatives(value, slope, hessian)


def parabolas(
    function: Function, theta: Array, low: Array, high: Array, may_grow: Any = True
) -> Parabolas:
    """Probe with a small part of each parameter, and again with other steps if those don't suit.

    A step is too long if the function is far from straight over it. It is too short if the rise is
    lost in rounding, as it is when the parameter happens to lie near zero. A function that ignores
    most parameters would always seem so, and for that no step `may_grow`.
    """
    sizes = abs(np.array([theta, theta - low, high - theta]))  # it may lie close to a bound
    step = STEP * np.nan_to_num(sizes.min(axis=0, where=sizes > 0, initial=inf), posinf=1)
    for attempt in range(6):
        step = step.clip(1e-13 * abs(theta), (high - low) / 4)
        found = _parabolas(function, theta, step, low, high)
        level = abs(found.value).sum(axis=1, keepdims=True, where=np.isfinite(found.value))
        rise = abs(found.slope).sum(axis=2) * step
        curve = abs(found.bend).sum(axis=2) * step**2
        # On a step that suits it, a function curves by about STEP of its rise. Thirty times that is
        # too much, unless it is only rounding in the level. The ~ makes a NaN too much as well.
        too_long = ~(curve <= 30 * STEP * rise + 1e-9 * level)
        # Of the level's 16 digits, a slope should keep nine, or else a bend five.
        may_grow &= ~too_long & (attempt < 3)  # from here on, an array: a step once shrunk may not
        too_short = may_grow & (rise < 1e-7 * level) & (curve < 1e-11 * level)
        if not (too_long | too_short).any():
            break
        # Shrink a long step at most 1000-fold, grow a short one 1000-fold, and leave the rest.
        step = step * np.where(too_long, np.fmax(3 * STEP * rise / curve, 1e-3), 1000.0**too_short)
    return found


def _parabolas(function: Function, theta: Array, step: Array, low: Array, high: Array) -> Parabolas:
    """Each parameter is probed once each way; or next to a bound, twice away from it."""
    up = np.where(theta + step > high, -2 * step, step)
    down = np.where(theta - step < low, 2 * step, -step)
    steps = theta + [up, down] - theta  # as rounded
    value, rises = _probe(function, theta, np.hstack(steps[..., None] * np.eye(theta.shape[1])))
    chords = np.split(rises, 2, axis=1) / steps[..., None]
    h, k = steps[..., None]
    bend = (chords[0] - chords[1]) * (2 / (h - k))
    return Parabolas(value, chords[0] - bend * (h / 2), bend, steps)


def _probe(function: Function, theta: Array, moves: Array) -> tuple[Array, Array]:
    """The function's value, and how far it rises on each of the moves: (sets, moves, outputs).

    An output that is infinite, as outside the support of a mixture's state, does not rise.
    """
    sets, count, _ = moves.shape
    points = np.hstack([theta[:, None], theta[:, None] + moves])
    found = function(points.reshape(-1, theta.shape[1]), np.arange(sets).repeat(count + 1))
    found = found.reshape(sets, count + 1, -1)
    rises = found[:, 1:] - found[:, :1]
    rises.swapaxes(1, 2)[~np.isfinite(found[:, 0])] = 0
    return found[:, 0], rises
