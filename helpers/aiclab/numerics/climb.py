"""Climb many small functions at once to their nearest peaks, by a damped Newton's method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import inf, matvec, vecdot
from numpy.linalg import eigh
lazy from scipy.optimize import minimize

from . import Array, runs
from .differences import Function, parabolas

Slopes = tuple[Array, Array, Array]  # heights, gradients and Hessians

STUCK = 1e6  # a climb that needs this much damping can find no step that leads upward
ROUNDING = 1e-6  # if it is stuck with less than this to gain, only rounding bars its way


class Surface(NamedTuple):
    """Functions to maximise, one for each data set.

    ``height(theta, sets)`` is function ``sets[i]`` at ``theta[i]``, and `slopes` adds its gradient
    and Hessian. If there is only one set, it serves for every number.
    """

    height: Function
    slopes: Callable[[Array, Array], Slopes]
    bounds: Array  # (2, sets, parameters): the lower ends and the upper ends
    size: int  # how many array elements it takes for each row of theta

    def pieces(self, count: int) -> list[slice]:
        """Rows of theta are taken a few at a time, so that the arrays fit the processor's cache."""
        return runs(count, 9000 // self.size + 1)


@dataclass
class Peaks:
    """Where climbs ended. It is indexed like one array. An impossible point's height is -inf."""

    theta: Any
    height: Any
    converged: Any

    def __len__(self) -> int:
        return len(self.height)

    def __getitem__(self, which: Any) -> Peaks:
        return Peaks(self.theta[which], self.height[which], self.converged[which])

    def __setitem__(self, which: Any, new: Peaks) -> None:
        for name, part in vars(self).items():
            part[which] = getattr(new, name)


def climb(
    surface: Surface, starts: Array, tolerance: float, steps: int, race: bool = False
) -> Peaks:
    """Climb from each of the starts, (sets, starts, parameters), as Levenberg and Marquardt did.

    Each step goes to the top of the local parabola. If it leads downward it is undone, and the
    next is damped, which makes it shorter. A climb has converged once a full step promises less
    than the `tolerance`. In a `race`, one that cannot catch a finished rival on its set gives up.
    """
    count, each, p = starts.shape
    sets = np.arange(count).repeat(each)
    low, high = surface.bounds.take(sets, axis=1, mode="clip")
    theta = starts.reshape(-1, p).clip(low, high)
    height, gradient, hessian = _slopes(surface, theta, sets)
    damping = np.zeros(len(theta))
    in_logs, converged = np.zeros((2, len(theta)), dtype=bool)
    to_beat = np.full(count, -inf)
    going = np.flatnonzero(height > -inf)  # the climbs that are still under way

    for turn in range(1, steps + 1):
        # Plan a step.
        free = np.where(gradient > 0, theta < high, theta > low)[going]  # not pressed on a bound
        step, gain, bend = _newton(gradient[going], hessian[going], free, damping[going])

        # Stop those climbs that have nothing more to gain.
        is_stuck = damping[going] > STUCK
        converged[going] = gain < tolerance + ROUNDING * is_stuck
        steps_on = ~is_stuck & (gain > tolerance**2)  # one step after converging doubles the digits
        if race:
            np.maximum.at(to_beat, sets[converged], height[converged])
            hope = (100 * np.minimum(gain, 20) + 2) / turn  # generous at first, and fading
            steps_on &= height[going] + hope >= to_beat[sets[going]]
        going = going[steps_on]
        if not going.size:
            break

        # Take the step, and keep it only where it leads upward.
        trial = _moved(theta[going], step[steps_on], in_logs[going], low[going], high[going])
        found = _slopes(surface, trial, sets[going])
        better = found[0] > height[going]
        for old, new in zip((theta, height, gradient, hessian), (trial, *found)):
            old[going[better]] = new[better]
        # After a failure, damp enough to cut the step to a quarter or less.
        damping[going] = np.where(better, damping[going] / 5, 3 * bend[steps_on])
        in_logs[going] ^= ~better  # after a failure, try the other kind of step
        if turn % 5 == 0:  # now and then go back to adding, as no product could reach zero
            in_logs[:] = False
        going = going[~converged[going]]
    return Peaks(theta, height, converged)[np.arange(len(sets)).reshape(count, each)]


def _slopes(surface: Surface, theta: Array, sets: Array) -> Slopes:
    """Where any of them is not finite, the height is -inf."""
    each = [surface.slopes(theta[run], sets[run]) for run in surface.pieces(len(sets))]
    height, gradient, hessian = map(np.concatenate, zip(*each))
    is_finite = np.isfinite(height + gradient.sum(axis=1) + hessian.sum(axis=(1, 2)))
    return np.where(is_finite, height, -inf), gradient, hessian


def _newton(gradient: Array, hessian: Array, free: Array, damping: Array) -> tuple[Array, ...]:
    """The damped step, the gain that a full step promises, and the damped curvature along the step.

    Each parameter is measured in its own standard errors, so that units do not matter. Taking the
    size of each curvature, and not its sign, makes the step lead upward even on a saddle.
    """
    firmness = np.sqrt(abs(hessian.diagonal(0, 1, 2))) + 1e-6 * abs(gradient) + 1e-150
    may_move = free & (abs(gradient) > 1e-13 * firmness)  # with no slope, it stays put
    unit = np.where(may_move, 1 / firmness, 0)
    curvature, axes = eigh(hessian * unit[:, None] * unit[..., None])
    curvature = abs(curvature) + 1e-14
    slope = matvec(axes.mT, gradient * unit)
    move = slope / (curvature + damping[:, None])
    bend = vecdot(move, slope) / vecdot(move, move)
    return matvec(axes, move) * unit, vecdot(slope, slope / curvature) / 2, bend


def _moved(theta: Array, step: Array, in_logs: Array, low: Array, high: Array) -> Array:
    """Add the step; or `in_logs`, add it to log theta, in which a ridge like a × b = 1 is straight.

    Where the function is all but flat, a step must not leap from the lower bound by many decades.
    """
    product = theta * np.exp((step / theta).clip(-2, 2))
    total = theta + np.minimum(step, np.where(theta > low, 30 * (theta - low), inf))
    return np.where(in_logs[:, None] & (theta != 0), product, total).clip(low, high)


def heights(surface: Surface, tries: Array) -> Array:
    """The height of each try, or -inf if it has none. The first axis numbers the sets, if many."""
    sets = np.indices(tries.shape[:-1])[0]
    theta = tries.reshape(sets.size, -1)
    each = [surface.height(theta[run], sets.flat[run]) for run in surface.pieces(sets.size)]
    found = np.concatenate(each)
    return np.where(np.isfinite(found), found, -inf).reshape(sets.shape)


def simplex(surface: Surface, start: Array, tolerance: float, number: Any = 0) -> Peaks:
    """Nelder and Mead's method needs no slopes, so it can finish a climb that stalled at a kink.

    A weak tether keeps it from drifting out along a plateau, to where all is lost in rounding.
    """

    def loss(theta: Array, tether: float = 1e-4) -> float:
        (height,) = surface.height(theta[None], np.ravel(number))
        drift = np.sum((theta - start) ** 2) / (start @ start + 1e-300)
        return tether * drift - height if np.isfinite(height) else inf

    bounds, options = surface.bounds[:, 0].T, {"xatol": inf, "fatol": tolerance}
    end = minimize(loss, start, method="Nelder-Mead", bounds=bounds, options=options)
    return Peaks(end.x, -loss(end.x, tether=0), end.success)


def with_springs(surface: Surface, stretch: Function) -> Surface:
    """The surface less ½ Σ stretch², so that a climb is pulled to where each stretch is zero."""
    low, high = surface.bounds[:, 0]

    def height(theta: Array, sets: Array) -> Array:
        return surface.height(theta, sets) - np.sum(stretch(theta, sets) ** 2, axis=1) / 2

    def slopes(theta: Array, sets: Array) -> Slopes:
        height, gradient, hessian = surface.slopes(theta, sets)
        if stretch(theta, sets).any():
            pull = parabolas(lambda at, i: stretch(at, sets[i]), theta, low, high, may_grow=False)
            height -= vecdot(pull.value, pull.value) / 2
            gradient -= matvec(pull.slope, pull.value)
            hessian -= pull.slope @ pull.slope.mT
        return height, gradient, hessian

    return surface._replace(height=height, slopes=slopes)
