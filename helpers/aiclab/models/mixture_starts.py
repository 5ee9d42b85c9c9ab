"""Where to start the search for a mixture with one more state than a finished fit, its parent.

A mixture's likelihood has many peaks, and the starts decide which are found. Most starts are ways
of sharing the rows among the states, so they serve for any family. States have the shape
(sets, starts, states, parameters), and weights (sets, starts, states).
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..core.model import Model
from ..core.rows import Rows
from ..numerics import Array, log_sum, take
from ..numerics.climb import climb

if TYPE_CHECKING:
    from .mixture import Mixture

# The ranks between which an old state hands its rows to the new one.
RUNS = np.array([(0, 0.1), (0, 0.35), (0, 0.7), (0.9, 1), (0.3, 0.7), (0.04, 0.96)])


def grown(parent: "Mixture", theta: Array, rows: Rows, low: Array) -> tuple[Array, Array]:
    """The parent with an empty state; each old state cut in two; and a small new state."""
    rows = replace(rows, censored=None, truncated=None, resolution=0.0)
    states, weights = parent.split(theta)
    states = states.reshape(*weights.shape, -1)
    log_shares = parent.log_shares(theta, rows)
    log_p = log_sum(log_shares, axis=1)
    cells = np.nan_to_num(np.exp(log_shares - log_p[:, None])) * rows.weights[:, None]

    found = [_with_new(states, weights, states[:, :1], np.zeros((len(rows), 1)))]
    for level in np.moveaxis(rows.y.reshape(len(rows), -1, rows.points), 1, 0)[:4] / rows.scale:
        for state in range(parent.k):
            shared = _cut(cells, state, level)
            near = states[:, None, [*range(parent.k), state]]
            sizes = shared.sum(axis=3)
            fits = _fitted(parent.model, shared, near, rows, low)
            found.append((fits, sizes / sizes.sum(axis=2, keepdims=True)))
    if rows.y.ndim == 2:
        heaviest = take(states, weights.argmax(axis=1)[:, None])
        found.append(_with_new(states, weights, *_small(parent.model, heaviest, log_p, rows, low)))
    all_states, all_weights = zip(*found, strict=True)
    return np.hstack(all_states), np.hstack(all_weights)


def _with_new(states: Array, weights: Array, new: Array, share: Array) -> tuple[Array, Array]:
    """The old states, with each `new` one in turn, which takes its `share` of the weight."""
    old = states[:, None].repeat(new.shape[1], axis=1)
    share = share[..., None]
    weights = np.concatenate([weights[:, None] * (1 - share), share], axis=2)
    return np.concatenate([old, new[:, :, None]], axis=2), weights


def _ranks(level: Array, cells: Array) -> Array:
    """The fraction of the cells that lie below each point, counting half of its own."""
    order = np.argsort(level, axis=1, kind="stable")
    ordered = take(cells, order)
    below = (ordered.cumsum(axis=1) - ordered / 2) / (cells.sum(axis=1, keepdims=True) + 1e-300)
    return take(below, np.argsort(order, axis=1))


def _cut(cells: Array, state: int, level: Array) -> Array:
    """(sets, runs, states, points): the cells of each state, once one has handed over each run."""
    rank = _ranks(level, cells[:, state])[:, None]
    in_run = (rank >= RUNS[:, :1]) & (rank <= RUNS[:, 1:])
    found = cells[:, None, [*range(cells.shape[1]), state]].repeat(len(RUNS), axis=1)
    found[:, :, -1] *= np.where(in_run, 0.98, 0.01)  # each keeps a trace of every point
    found[:, :, state] -= found[:, :, -1]
    return found


def _small(model: Model, near: Array, log_p: Array, rows: Rows, low: Array) -> tuple[Array, Array]:
    """Fit a state to each short run of neighbouring values, and keep those that would gain most."""
    present = rows.weights > 0
    rank = _ranks(rows.y / rows.scale, present)[:, None]
    one = 1 / present.sum(axis=1)[:, None, None]  # the step in rank from one point to the next
    found = []
    for reach, count, keep in _SMALL_COUNTS if model.discrete else _SMALL_DENSITIES:
        centres = np.sin(np.linspace(0, np.pi / 2, min(count, 2 * rows.points)))[:, None] ** 2
        cells = (np.abs(rank - centres) <= np.maximum(reach, 0.501 * one)) * rows.weights[:, None]
        states = _fitted(model, cells, near, rows, low)
        log_f = model.log_prob(states.reshape(-1, near.shape[2]), rows.repeat(len(centres)))
        gain, share = _gains(log_f.reshape(cells.shape) - log_p[:, None], rows)
        before, after = np.roll(gain, 1, axis=1), np.roll(gain, -1, axis=1)
        before[:, 0] = after[:, -1] = -np.inf
        chosen = np.lexsort([-gain, (gain <= before) | (gain < after)])[:, :keep]  # local bests
        found.append((take(states, chosen), take(share, chosen)))
    states, shares = zip(*found, strict=True)
    return np.hstack(states), np.hstack(shares)


# For each length of run: how far it reaches in rank, how many are tried, and how many are kept.
_SMALL_COUNTS = [(0, 48, 3), (0.12, 16, 2)]
_SMALL_DENSITIES = [(0, 200, 3), (0.03, 100, 3), (0.12, 30, 2)]


def _gains(log_ratio: Array, rows: Rows) -> tuple[Array, Array]:
    """What each new state would add to ℓ, and at what weight, by a Newton step from one cell's."""
    cells, least = rows.weights[:, None], 1 / (rows.n[:, None] + 1)
    excess = np.exp(np.fmin(log_ratio, 200)) - 1
    ratio = 1 + excess * least[..., None]
    score = excess / ratio
    slope = np.vecdot(cells, score)
    step = np.maximum(slope / (np.vecdot(cells, score**2) + 1e-9), 0)
    return np.vecdot(cells, np.log(ratio)) + step * slope / 2, np.minimum(least + 1.5 * step, 0.4)


def _fitted(model: Model, cells: Array, near: Array, rows: Rows, low: Array) -> Array:
    """A rough fit of one state to each weighting of the points: a guess, or steps from `near`."""
    shape = *cells.shape[:-1], near.shape[-1]
    some = rows.reweighted(cells.reshape(-1, rows.points))
    near = np.broadcast_to(near, shape).reshape(len(some), -1)
    low = low.repeat(len(some) // len(rows), axis=0)
    found = model.guess(some)
    if found is None:
        surface = model.surface(some)._replace(low=low)
        found = climb(surface, near, np.arange(len(some)), 0.01, steps=12).theta
    return np.maximum(np.where(np.isfinite(found), found, near), low).reshape(shape)
