"""Climb many small functions at once to their nearest peaks, by a damped Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import Array
from .differences import Function, parabolas

Slopes = tuple[Array, Array, Array]  # heights, gradients and Hessians

STUCK = 1e6  # a climb that needs this much damping can find no step that leads upward
ROUNDING = 1e-6  # if it is stuck with less than this to gain, only rounding bars its way


class Surface(NamedTuple):
    """Functions to maximise, one for each data set.

    ``height(theta, sets)`` is function ``sets[i]`` at ``theta[i]``, and `slopes` adds its gradient
    and Hessian. The bounds are (sets, parameters).
    """

    height: Function
    slopes: Callable[[Array, Array], Slopes]
    low: Array
    high: Array


@dataclass
class Peaks:
    """Where climbs ended. It is indexed like one array. An impossible point's height is -inf."""

    theta: Any
    height: Any
    converged: Any

    def __len__(self) -> int:
        return len(self.height)

    def __getitem__(self, which: Any) -> "Peaks":
        return Peaks(self.theta[which], self.height[which], self.converged[which])

    def __setitem__(self, which: Any, new: "Peaks") -> None:
        for name, part in vars(self).items():
            part[which] = getattr(new, name)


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
    height, gradient, hessian = _finite(*surface.slopes(theta, sets))
    damping = np.zeros(len(theta))
    in_logs, converged = np.zeros((2, len(theta)), dtype=bool)
    to_beat = np.full(len(surface.low), -np.inf)
    going = np.flatnonzero(height > -np.inf)

    for turn in range(1, steps + 1):
        free = np.where(gradient > 0, theta < high, theta > low)[going]  # not pressed on a bound
        step, gain, stiffness = _newton(gradient[going], hessian[going], free, damping[going])
        is_stuck = damping[going] > STUCK
        converged[going] = gain < tolerance + ROUNDING * is_stuck
        tries = ~is_stuck & (gain > tolerance**2)  # a last step after converging doubles the digits
        if race:
            np.maximum.at(to_beat, sets[converged], height[converged])
            hope = (100 * np.minimum(gain, 20) + 2) / turn  # generous at first, and fading
            tries &= height[going] + hope >= to_beat[sets[going]]
        going, step = going[tries], step[tries]
        if not going.size:
            break

        trial = _moved(theta[going], step, in_logs[going], low[going]).clip(low[going], high[going])
        found = _finite(*surface.slopes(trial, sets[going]))
        better = found[0] > height[going]
        for old, new in zip((theta, height, gradient, hessian), (trial, *found), strict=True):
            old[going[better]] = new[better]
        damping[going] = np.where(better, damping[going] / 5, 3 * stiffness[tries])
        in_logs[going] = (in_logs[going] == better) & (turn % 5 > 0)
        going = going[~converged[going]]
    return Peaks(theta, height, converged)


def _finite(height: Array, gradient: Array, hessian: Array) -> Slopes:
    is_finite = np.isfinite(height + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
    return np.where(is_finite, height, -np.inf), gradient, hessian


def _newton(gradient: Array, hessian: Array, free: Array, damping: Array) -> Slopes:
    """The damped step, the gain that a full step promises, and the damped curvature along the step.

    Each parameter is measured in its own standard errors, so that units do not matter. Taking the
    size of each curvature, and not its sign, makes the step lead upward even on a saddle.
    """
    firmness = np.sqrt(abs(hessian.diagonal(0, 1, 2))) + 1e-6 * abs(gradient) + 1e-150
    unit = (free & (abs(gradient) > 1e-13 * firmness)) / firmness  # with no slope, it stays put
    curvature, axes = np.linalg.eigh(hessian * unit[:, None] * unit[..., None])
    curvature = abs(curvature) + 1e-14
    slope = np.vecdot(axes.mT, (gradient * unit)[:, None])
    move = slope / (curvature + damping[:, None])
    stiffness = np.vecdot(move, slope) / np.vecdot(move, move)
    return np.vecdot(axes, move[:, None]) * unit, np.vecdot(slope, slope / curvature) / 2, stiffness


def _moved(theta: Array, step: Array, in_logs: Array, low: Array) -> Array:
    """A ridge that curves, such as a × b = 1, may be straight in logs.

    So after a failure, a climb changes from adding its steps to multiplying by them, or back. It
    adds on every fifth turn at least, as no product could reach zero. And where the function
    is all but flat, it must not leap from its lower bound by many decades.
    """
    factor = np.exp((step / theta).clip(-2, 2))
    step = np.minimum(step, np.where(theta > low, 30 * (theta - low), np.inf))
    return np.where(in_logs[:, None] & (theta != 0), theta * factor, theta + step)


def simplex(surface: Surface, theta: Array, number: int) -> Peaks:
    """Nelder and Mead's method needs no slopes, so it can finish a climb that stalled at a kink."""
    from scipy.optimize import Bounds, minimize

    def loss(theta: Array) -> float:
        (height,) = surface.height(theta[None], np.array([number]))
        return -height if np.isfinite(height) else np.inf

    bounds = Bounds(surface.low[number], surface.high[number])
    options = {"xatol": np.inf, "fatol": 1e-9, "maxfev": 200 * len(theta)}
    end = minimize(loss, theta, method="Nelder-Mead", bounds=bounds, options=options)
    return Peaks(end.x, -end.fun, end.success)


def with_springs(surface: Surface, stretch: Function) -> Surface:
    """The surface less ½ Σ stretch², so that a climb is pulled to where each stretch is zero."""

    def height(theta: Array, sets: Array) -> Array:
        return surface.height(theta, sets) - np.sum(stretch(theta, sets) ** 2, axis=1) / 2

    def slopes(theta: Array, sets: Array) -> Slopes:
        height, gradient, hessian = surface.slopes(theta, sets)
        if stretch(theta, sets).any():
            bounds = surface.low[sets], surface.high[sets]
            pull = parabolas(lambda at, i: stretch(at, sets[i]), theta, *bounds)
            height -= np.vecdot(pull.value, pull.value) / 2
            gradient -= np.vecdot(pull.slope, pull.value[:, None])
            hessian -= pull.slope @ pull.slope.mT
        return height, gradient, hessian

    return surface._replace(height=height, slopes=slopes)


def in_pieces(work: Callable, size: float) -> Callable:
    """`work`, which takes `size` array elements for each row of theta, done a few rows at a time.

    That bounds the memory, and keeps the arrays in the processor's cache.
    """
    count = 50_000 // size + 1

    def pieces(theta: Array, sets: Array) -> Any:
        found = [
            work(theta[i : i + count], sets[i : i + count]) for i in range(0, len(sets), count)
        ]
        if isinstance(found[0], tuple):
            return tuple(map(np.concatenate, zip(*found, strict=True)))
        return np.concatenate(found)

    return pieces
