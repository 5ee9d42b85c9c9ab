"""Climb many small functions at once to their nearest peaks, by a damped Newton's method."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from . import Array
from .differences import Function, parabolas

Slopes = tuple[Array, Array, Array]  # heights, gradients and Hessians

STUCK = 1e6  # a climb that needs this much damping can find no step that leads upward
ROUNDING = 1e-4  # if it is stuck with less than this to gain, only rounding bars its way


class Surface(NamedTuple):
    """Functions to maximise, one for each data set.

    ``height(theta, sets)`` is function ``sets[i]`` at ``theta[i]``, and `slopes` adds its gradient
    and Hessian. The bounds are (sets, parameters).
    """

    height: Function
    slopes: Callable[[Array, Array], Slopes]
    low: Array
    high: Array


class Peaks(NamedTuple):
    """Where climbs ended. The height is -inf wherever the function is not finite."""

    theta: Array
    height: Array
    converged: Array


def climb(
    surface: Surface, start: Array, sets: Array, tolerance: float, steps: int, race: bool = False
) -> Peaks:
    """Climb function ``sets[i]`` from ``start[i]``, by Levenberg and Marquardt's method.

    Each step goes to the top of the local parabola. If it leads downward it is undone, and the
    next is damped, which makes it shorter. A climb has converged once a full step promises less
    than the `tolerance`. In a `race`, one that cannot catch a finished rival on its set gives up.
    """
    low, high = surface.low[sets], surface.high[sets]
    theta = np.clip(start, low, high)
    height, gradient, hessian = _finite(surface.slopes(theta, sets))
    damping = np.zeros(len(theta))
    in_logs = np.zeros(len(theta), dtype=bool)
    converged = np.zeros(len(theta), dtype=bool)
    to_beat = np.full(len(surface.low), -np.inf)
    going = np.flatnonzero(height > -np.inf)

    for turn in range(1, steps + 1):
        at, lowest, highest = theta[going], low[going], high[going]
        free = np.where(gradient[going] > 0, at < highest, at > lowest)  # not pressed on a bound
        step, gain, stiffness = _newton(gradient[going] * free, hessian[going], free, damping[going])
        is_stuck = damping[going] > STUCK
        converged[going] = gain < np.where(is_stuck, ROUNDING, tolerance)
        tries = ~is_stuck & (gain > tolerance**2)  # one last step doubles the digits
        if race:
            np.maximum.at(to_beat, sets[converged], height[converged])
            tries &= height[going] + _hope(gain, turn) >= to_beat[sets[going]]
        if not tries.any():
            break

        trial = np.clip(_moved(at, step, in_logs[going]), lowest, highest)[tries]
        is_modest = (np.abs(step) <= 2 * np.abs(at)).all(axis=1)[tries]
        going = going[tries]
        found = _finite(surface.slopes(trial, sets[going]))
        better = found[0] > height[going] - 1e-14 * np.abs(height[going]) * converged[going]
        for old, new in zip((theta, height, gradient, hessian), (trial, *found), strict=True):
            old[going[better]] = new[better]
        damping[going] = np.where(better, damping[going] / 5, 3 * stiffness[tries])
        in_logs[going] = np.where(better, in_logs[going] & is_modest, ~in_logs[going])
        going = going[~converged[going]]
        if not going.size:
            break
    return Peaks(theta, height, converged)


def _finite(slopes: Slopes) -> Slopes:
    height, gradient, hessian = slopes
    is_finite = np.isfinite(height + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
    return np.where(is_finite, height, -np.inf), gradient, hessian


def _newton(gradient: Array, hessian: Array, free: Array, damping: Array) -> Slopes:
    """The damped step, the gain that a full step promises, and the damped curvature along the step.

    Each parameter is measured in its own standard errors, so that units do not matter. Taking the
    size of each curvature, and not its sign, makes the step lead upward even on a saddle.
    """
    unit = free / (np.sqrt(np.abs(hessian.diagonal(0, 1, 2))) + 1e-6 * np.abs(gradient) + 1e-150)
    curvature, axes = np.linalg.eigh(hessian * unit[:, None] * unit[..., None])
    curvature = np.abs(curvature) + 1e-14
    slope = np.vecdot(axes.mT, (gradient * unit)[:, None])
    move = slope / (curvature + damping[:, None])
    stiffness = np.vecdot(move, slope) / (np.vecdot(move, move) + 1e-300)
    return np.vecdot(axes, move[:, None]) * unit, np.vecdot(slope, slope / curvature) / 2, stiffness


def _moved(theta: Array, step: Array, in_logs: Array) -> Array:
    """A ridge that curves, such as a × b = 1, may be straight in logs. So after a failure, a climb
    changes from adding its steps to multiplying by them, or back."""
    if not in_logs.any():
        return theta + step
    factor = np.exp(np.clip(step / theta, -2, 2))
    return np.where(in_logs[:, None] & (theta != 0), theta * factor, theta + step)


def _hope(gain: Array, turn: int) -> Array:
    """A generous guess at how much higher a climb may yet get, which fades as it goes on."""
    return (100 * np.minimum(gain, 20) + 2) / turn


def simplex(surface: Surface, theta: Array, number: int, effort: int) -> Peaks:
    """Nelder and Mead's method needs no slopes, so it can finish a climb that stalled at a kink.

    It climbs one function, with about `effort` evaluations for each parameter.
    """
    from scipy import optimize

    unit = np.where(theta == 0, 1, np.abs(theta))
    bounds = np.column_stack([surface.low[number] / unit, surface.high[number] / unit])

    def restored(scaled: Array) -> Array:
        return np.clip(scaled * unit, surface.low[number], surface.high[number])

    def loss(scaled: Array) -> float:
        height = surface.height(restored(scaled)[None], np.array([number]))[0]
        return -height if np.isfinite(height) else np.inf

    options = {"xatol": np.inf, "fatol": 1e-9, "maxfev": effort * len(theta)}
    end = optimize.minimize(loss, theta / unit, method="Nelder-Mead", bounds=bounds, options=options)
    return Peaks(restored(end.x), -end.fun, end.success)


def with_springs(surface: Surface, stretch: Function) -> Surface:
    """The surface less ½ Σ stretch², so that a climb is pulled to where each stretch is zero."""

    def height(theta: Array, sets: Array) -> Array:
        return surface.height(theta, sets) - np.sum(stretch(theta, sets) ** 2, axis=1) / 2

    def slopes(theta: Array, sets: Array) -> Slopes:
        height, gradient, hessian = surface.slopes(theta, sets)
        taut = np.flatnonzero(stretch(theta, sets).any(axis=1))
        if taut.size:
            sets = sets[taut]
            bounds = surface.low[sets], surface.high[sets]
            pull = parabolas(lambda at, i: stretch(at, sets[i]), theta[taut], *bounds)
            height[taut] -= np.sum(pull.value**2, axis=1) / 2
            gradient[taut] -= np.vecdot(pull.slope, pull.value[:, None])
            hessian[taut] -= pull.slope @ pull.slope.mT
        return height, gradient, hessian

    return Surface(height, slopes, surface.low, surface.high)


def in_pieces(work: Callable[[Array, Array], Slopes], size: float) -> Callable:
    """`work`, which takes `size` array elements for each row of theta, done a few rows at a time.

    That bounds the memory, and keeps the arrays in the processor's cache.
    """
    count = int(50_000 // size) + 1

    def pieces(theta: Array, sets: Array) -> tuple[Array, ...] | Array:
        if len(sets) <= count:
            return work(theta, sets)
        found = [work(theta[i : i + count], sets[i : i + count]) for i in range(0, len(sets), count)]
        if isinstance(found[0], tuple):
            return tuple(map(np.concatenate, zip(*found, strict=True)))
        return np.concatenate(found)

    return pieces
