"""One damped Newton solver that climbs many small problems at once, a problem to a row."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import Array

Slopes = tuple[Array, Array, Array]  # value, gradient, Hessian
_CLEARLY_POSITIVE = 1e-5  # a curvature above any surface's resolution


@dataclass(frozen=True)
class Surface:
    """Functions to maximise, one for each data set, all of the same parameters.

    ``value(theta, sets)`` is function ``sets[i]`` at ``theta[i]``, and `slopes` adds its gradient and Hessian.
    The bounds have a row for each function. If the Hessian is not exact, a curvature below `resolution`, where it is
    scaled to a diagonal of ones, is lost in its errors. A climb is finished once it stands to gain under `tolerance`.
    """

    value: Callable[[Array, Array], Array]
    slopes: Callable[[Array, Array], Slopes]
    low: Array
    high: Array
    resolution: float = 0.0
    tolerance: float = 1e-8

    @property
    def is_exact(self) -> bool:
        """Whether it is smooth, with slopes that can be believed down to rounding."""
        return self.resolution == 0

    def held(self, sets: Array, values: Array) -> "Surface":
        """A copy of function ``sets[i]`` for each row of `values`, with a parameter held wherever that is not NaN."""
        low, high = self.low[sets], self.high[sets]
        values = np.clip(values, low, high)
        return replace(
            self,
            value=lambda theta, copies: self.value(theta, sets[copies]),
            slopes=lambda theta, copies: self.slopes(theta, sets[copies]),
            low=np.fmax(low, values),
            high=np.fmin(high, values),
        )


class Peaks(NamedTuple):
    """Where each climb ended."""

    theta: Array
    height: Array  # -inf where the function is not finite
    converged: Array


class _Step(NamedTuple):
    trial: Array  # the next point
    margin: Array  # a change in each parameter that hardly matters
    gain: Array  # what an undamped step promises
    least_curvature: Array
    curvature: Array  # along the step


@np.errstate(all="ignore")  # a trial step may overflow; it then fails to improve, and is rejected
def maximize(
    surface: Surface,
    start: Array,
    sets: Array,
    tolerance: float = 1e-8,
    steps: int = 300,
    spikes: bool = False,
    patience: int = 25,
) -> Peaks:
    """Climb function ``sets[i]`` from ``start[i]``.

    Converged means that a full Newton step would gain less than the tolerance. A climb is abandoned once it
    plainly cannot catch up with another on the same function, or is still far behind after `patience` steps. If that
    function may have `spikes` of infinite height, only a converged climb sets the height to beat.
    """
    low, high = surface.low[sets], surface.high[sets]
    theta = np.minimum(np.maximum(start, low), high)
    value, gradient, hessian = surface.slopes(theta, sets)
    ends, heights, converged = theta.copy(), value.copy(), np.zeros(len(theta), dtype=bool)
    last_trial, best = theta.copy(), np.full(len(surface.low), -np.inf)
    live: Array = np.arange(len(theta))  # the climbs that are still going
    damping: Array = np.zeros(len(theta))
    in_logs: Array = np.ones(len(theta), dtype=bool)
    has_rivals = len(sets) > 1 and (sets[1:] == sets[:-1]).any()

    for count in range(steps + 1):
        step = _propose(theta, low, high, gradient, hessian, damping, in_logs)
        trial, curvature = step.trial, step.curvature
        gain: Array = np.where(np.isfinite(value), step.gain, np.nan)
        done = gain < tolerance + 1e-15 * np.abs(value)
        if surface.is_exact:  # if even short steps fail so near the top, only rounding bars the way
            done |= (damping > 1e3) & (gain < 1e-4)
        stop = done | np.isnan(gain) | (damping > (1e12 if surface.is_exact else 1e6)) | (count == steps)
        if has_rivals:
            np.fmax.at(best, sets[live], np.where(done, value, -np.inf) if spikes else value)
            stop |= value + _headroom(step, count, patience) < best[sets[live]]
        if stop.any():
            ends[live], heights[live], last_trial[live] = theta, value, _landed(step, theta, low, high, gradient)
            converged[live] = done if surface.is_exact else done & (step.least_curvature > surface.resolution)
            if stop.all():
                break
            live, trial, theta, low, high, value, gradient, hessian, damping, in_logs, curvature = (
                part[~stop]
                for part in (live, trial, theta, low, high, value, gradient, hessian, damping, in_logs, curvature)
            )
        new = (trial, *surface.slopes(trial, sets[live]))
        worse = ~((new[1] > value) & (new[1] < np.inf))
        if worse.any():
            for part, old in zip(new, (theta, value, gradient, hessian), strict=True):
                part[worse] = old[worse]
            in_logs = in_logs ^ worse  # a ridge that is curved on one scale may be straight on the other
        theta, value, gradient, hessian = new
        damping = np.where(worse, np.maximum(6 * damping, 2 * curvature), damping / 5)

    # The last, tiny step doubles the digits. Like any other, it is checked before it is taken.
    if (some := np.flatnonzero(converged)).size:
        value = surface.value(last_trial[some], sets[some])
        kept = np.isfinite(value) & (value >= heights[some] - 1e-13 * np.abs(value) - 1e-10)
        ends[some[kept]], heights[some[kept]] = last_trial[some[kept]], value[kept]
    return Peaks(ends, np.where(np.isfinite(heights), heights, -np.inf), converged)


def _headroom(step: _Step, count: int, patience: int) -> Array:
    """A generous guess at how much higher a climb could yet get, after `count` steps.

    One that is settling on a peak gains about what Newton's method promises. Any other may be about to find a new
    slope, though the longer it has failed to, the less likely that is.
    """
    is_settling = (step.least_curvature > -1e-6) & (step.gain < 0.02)
    return np.where(is_settling, 10 * step.gain + 0.02, 50 * step.gain + 30 if count < patience else 100 / count)


def _propose(
    theta: Array, low: Array, high: Array, gradient: Array, hessian: Array, damping: Array, in_logs: Array
) -> _Step:
    """A Levenberg-Marquardt step, which does not depend on the parameters' units.

    A bounded parameter moves on u = log(d + margin), where d is its distance from the nearer bound. The margin is a
    fraction of a standard error, and lets it land on the bound. With s = dθ/du = ±(d + margin), the gradient by u is
    s g, and the Hessian is s s′ H with s g added to its diagonal.
    """
    p = theta.shape[1]
    above_low, below_high, pressure = theta - low, high - theta, np.abs(gradient)
    margin = 0.3 / (np.sqrt(np.abs(hessian.diagonal(0, 1, 2))) + pressure + 1e-100)
    distance = np.where(above_low <= below_high, above_low + margin, -below_high - margin)
    has_room = np.where(gradient > 0, below_high, above_low) > 1e-9 * margin  # or else it presses on a bound
    matters = (margin < 1e3 * above_low) | (above_low == 0) | (pressure * margin > 1e-6)  # or else it has run off
    free, logged = has_room & matters, np.isfinite(distance) & in_logs[:, None]
    stretch = np.where(logged, distance, 1.0) * free

    slope, bend = gradient * stretch, hessian * stretch[:, :, None] * -stretch[:, None, :]
    diagonal = bend.reshape(len(theta), -1)[:, :: p + 1]
    diagonal += ~free - slope * logged
    size = np.sqrt(np.abs(diagonal) + (1e-2 * logged + 1e-200))
    bend /= size[:, :, None] * size[:, None, :]
    slope /= size
    if not np.isfinite(bend.sum()):
        broken = ~np.isfinite(bend.sum(axis=(1, 2)))
        bend[broken], slope[broken] = 0, np.nan

    step, gain, least, along = _solve(bend, slope, damping)
    step /= size
    step /= np.maximum(1, np.abs(step * logged).max(axis=1, keepdims=True) / 1.5)
    # Where the function is all but flat, a step could leap by many decades. After a failure, it stays off the bounds.
    share = np.where(in_logs, 1, 0.95)[:, None]
    furthest = np.minimum(share * below_high, np.where(logged & (above_low > 0), 30 * above_low, np.inf))
    change = np.minimum(np.maximum(stretch * np.where(logged, np.expm1(step), step), -share * above_low), furthest)
    trial = np.where(change == below_high, high, np.maximum(theta + change, low))
    return _Step(trial, margin, gain, least, along)


def _solve(bend: Array, slope: Array, damping: Array) -> tuple[Array, Array, Array, Array]:
    """The damped step, what an undamped one would gain, the least curvature, and the curvature along the step."""
    p = slope.shape[1]
    if p > 12:  # where every curvature is clearly positive, elimination is many times quicker than eigenvectors
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(bend - _CLEARLY_POSITIVE * np.eye(p))
            full: Array = np.linalg.solve(bend, slope[..., None])[..., 0]
            step = full
            if damping.any():
                step = np.linalg.solve(bend + damping[:, None, None] * np.eye(p), slope[..., None])[..., 0]
            along = np.vecdot(step, slope) / (np.vecdot(step, step) + 1e-300)
            return step, np.vecdot(full, slope) / 2, np.full(len(slope), _CLEARLY_POSITIVE), along
    curvature, axes = np.linalg.eigh(bend)
    push = np.vecdot(axes.mT, slope[:, None, :])
    firmness = np.abs(curvature) + 1e-14  # the absolute value turns a saddle's pull into a push
    move = push / (firmness + damping[:, None])
    along = np.vecdot(move, push) / (np.vecdot(move, move) + 1e-300)
    return np.vecdot(axes, move[:, None, :]), np.vecdot(push, push / firmness) / 2, curvature[:, 0], along


def _landed(step: _Step, theta: Array, low: Array, high: Array, gradient: Array) -> Array:
    """The step's end, but on any bound that it presses on and all but touches."""
    bound = np.where(gradient > 0, high, low)
    touching = (np.abs(bound - theta) < 1e-5 * step.margin) & (np.abs(gradient) * step.margin > 1e-6)
    return np.where(touching, bound, step.trial)
