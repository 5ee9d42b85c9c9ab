"""Derivatives by finite differences, with steps that suit the function whatever its parameters' units."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from . import Array

# Given (sets, probes, parameters), it returns (sets, probes, outputs).
Function = Callable[[Array], Array]


class Derivatives(NamedTuple):
    """A value for each point of each set, with its derivatives by the parameters."""

    value: Array  # (sets, points)
    scores: Array  # (sets, parameters, points)
    hessian: Callable[[Array], Array]  # given a weight for each point, the weighted sum of the points' Hessians


@lru_cache(maxsize=8)
def _pairs(p: int) -> tuple[Array, Array, Array]:
    """Each pair of parameters, i and j, and a row for each that is 1 at those two."""
    i, j = np.tril_indices(p, -1)
    return i, j, np.eye(p)[i] + np.eye(p)[j]


@np.errstate(all="ignore")
def differentiate(function: Function, theta: Array, low: Array, high: Array, units: Array | None = None) -> Derivatives:
    """Differences of second order, from probes within the bounds.

    The steps begin at a small part of each parameter, or of its `units`, and are adjusted if they prove unsuitable.
    """
    p, eye = theta.shape[1], np.eye(theta.shape[1])
    magnitude, room, longest = np.abs(theta), np.minimum(theta - low, high - theta), (high - low) / 4
    units = magnitude if units is None else units
    gap = np.minimum(units, room)
    step = 1e-4 * (gap if gap.all() else np.where(gap > 0, gap, np.where(units == 0, 1, units)))
    for attempt in range(6):
        # Two probes for each parameter: one on each side, or both on one side next to a bound.
        first = step = np.minimum(step, longest)
        second = -step
        if (cramped := step > room).any():
            first = np.where(theta + step > high, -step, step)
            second = np.where(cramped, 2 * first, -first)
        first, second = (theta + first) - theta, (theta + second) - theta  # as they will be once rounded
        moves = np.concatenate([np.zeros((len(theta), 1, p)), first[:, None] * eye, second[:, None] * eye], axis=1)
        values = function(theta[:, None] + moves)
        value, rises = values[:, :1], values[:, 1:] - values[:, :1]
        size, counted = np.abs(value), np.isfinite(value)
        if has_gaps := not counted.all():  # where a mixture's component has no support
            rises, size = np.where(counted, rises, 0), np.where(counted, size, 0)
        h, k = first[..., None], second[..., None]
        slope = rises[:, :p] / h
        bend = (slope - rises[:, p:] / k) * (2 / (h - k))
        slope -= bend * (h / 2)

        # A step must rise well clear of rounding, and yet be short enough for the function to be nearly straight.
        size = size.sum(axis=2) + 1e-300
        rise, curve = np.abs(slope).sum(axis=2) * step / size, np.abs(bend).sum(axis=2) * step * step / size
        is_straight, is_lost = curve < np.fmax(3e-3 * rise, 1e-9), (rise < 1e-5) & (curve < 1e-11)
        if (is_straight & ~is_lost).all():
            break
        too_long, too_short = ~is_straight & (step > 1e-13 * magnitude), is_lost & (step < longest) & (attempt < 3)
        if not ((too_long | too_short) & counted.any(axis=2)).any():
            break
        shorter, longer = np.fmax(3e-4 * rise / curve, 1e-3), np.minimum(1e-4 / rise, 1e3)
        step = step * np.where(too_long, shorter, np.where(too_short, longer, 1))

    def hessian(weights: Array) -> Array:
        weights = weights[:, None]
        found = np.vecdot(bend, weights)[:, None] * eye
        if p > 1:
            (i, j, both), steps = _pairs(p), np.stack([first, second], axis=1)
            joint = function(theta[:, None] + (steps[:, :, None] * both).reshape(len(theta), -1, p)) - value
            joint = np.vecdot(np.where(counted, joint, 0) if has_gaps else joint, weights).reshape(len(theta), 2, -1)
            alone = np.vecdot(rises, weights).reshape(len(theta), 2, p)
            excess = joint - alone[..., i] - alone[..., j]
            found[:, i, j] = found[:, j, i] = (excess / (steps[..., i] * steps[..., j])).sum(axis=1) / 2
        return found

    return Derivatives(value[:, 0], slope, hessian)
