"""Where to start the search for a mixture with one more state than a finished fit, its parent.

A mixture's likelihood has many peaks, and the starts decide which are found. Most starts are ways of sharing the rows
among the states, so they serve for any family. They depend on a data set's values and never on their order.
States have shape (sets, starts, states, parameters), weights (sets, starts, states), and shares add an axis of points.
"""

from dataclasses import replace

import numpy as np

from ..core.model import Model
from ..core.rows import Rows
from ..core.search import search
from ..numerics import Array, log_sum
from ..numerics.newton import maximize

_CUTS = (0.08, 0.35, 0.7, 0.93)  # the ranks at which a state is cut in two
# A new state is tried on runs of values. For each kind: the share of points to either side, and how many are kept.
_COUNT_RUNS = [(0, 3), (0.12, 2)]
_DENSITY_RUNS = [(0, 3), (0.03, 3), (0.1, 2), (0.25, 1)]


def grown(model: Model, states: Array, weights: Array, rows: Rows, low: Array) -> tuple[Array, Array]:
    """The parent with an empty state; each state cut in two, or into a narrow and a wide one; a small new state.

    For two states of counts, that is 1 + 6 + 5 starts.
    """
    rows, k = replace(rows, censored=None, truncated=None), weights.shape[1]
    log_p, shares = _posterior(model, states[:, None], weights[:, None], rows)
    # The parent itself, with a copy of its first state that has no weight.
    found = [(states[:, None, [0, *range(k)]], np.pad(weights, [(0, 0), (1, 0)])[:, None])]
    if rows.y.ndim == 3:
        found.append(_for_table(model, states, shares[:, 0], rows, low))
    else:
        for state in range(k):
            rank = _ranks(rows.y / rows.scale, shares[:, 0, state] * rows.weights)
            middle = np.abs(rank - 0.5)
            centre, tails = np.exp(-((middle / 0.25) ** 2)), middle > 0.46
            moved = [*(rank > cut for cut in _CUTS), centre, tails]
            found.append(_from_shares(model, states, state, _moved(shares[:, 0], state, np.stack(moved, 1)), rows, low))
            if model.traits.moving_edge:
                found.append(_cut_at_gaps(model, states, state, shares[:, 0], rows))
        found += _insertions(model, states, weights, log_p, rows, low)
    all_states, all_weights = zip(*found, strict=True)
    return np.hstack(all_states), np.hstack(all_weights)


def _posterior(model: Model, states: Array, weights: Array, rows: Rows) -> tuple[Array, Array]:
    """log P(y), and P(state | y)."""
    log_f = model.log_prob(states.reshape(-1, states.shape[-1]), rows.repeat(weights[0].size))
    joint = log_f.reshape(*weights.shape, -1) + np.log(weights)[..., None]
    log_p = log_sum(joint, axis=2)
    return log_p, np.nan_to_num(np.exp(joint - log_p[:, :, None]))


def _ranks(score: Array, cells: Array) -> Array:
    """The fraction of the cells that rank below each point."""
    order, ranks = np.argsort(score, axis=1), np.empty(cells.shape)
    ordered = np.take_along_axis(cells, order, axis=1)
    np.put_along_axis(ranks, order, ordered.cumsum(axis=1) - ordered, axis=1)
    return ranks / (cells.sum(axis=1, keepdims=True) + 1e-300)


def _moved(shares: Array, state: int, fractions: Array) -> Array:
    """The shares once these fractions, (sets, starts, points), of one state's cells have moved to a new state."""
    found = np.repeat(shares[:, None, [*range(shares.shape[1]), state]], fractions.shape[1], axis=1)
    found[:, :, -1] *= 0.02 + 0.978 * fractions  # each keeps a trace of every point, so that none is impossible
    found[:, :, state] -= found[:, :, -1]
    return found


def _fitted(model: Model, cells: Array, near: Array, rows: Rows, low: Array) -> Array:
    """A rough fit of one state to each weighting, (sets, ..., points): a guess, or else a few steps from `near`."""
    some, p = rows.reweighted(cells.reshape(-1, rows.points)), near.shape[-1]
    near = np.broadcast_to(near, (*cells.shape[:-1], p)).reshape(-1, p)
    found = model.guess(some)
    if found is None:
        high = np.tile(model.ranges[1], (len(some), 1))  # a state, unlike a whole model, need not cover all the data
        surface = replace(model.surface(some), low=low.repeat(len(some) // len(rows), axis=0), high=high)
        found = maximize(surface, near, np.arange(len(some)), 0.01, steps=12).theta
    found = np.where(np.isfinite(found), found, near).reshape(len(rows), -1, p)
    return np.maximum(found, low[:, None]).reshape(*cells.shape[:-1], p)


def _from_shares(model: Model, parent: Array, state: int, shares: Array, rows: Rows, low: Array) -> tuple[Array, Array]:
    cells = (shares + 1e-9) * rows.weights[:, None, None]
    near = parent[:, None, [*range(parent.shape[1]), state]]
    return _fitted(model, cells, near, rows, low), cells.sum(axis=3) / cells.sum(axis=(2, 3))[..., None]


def _cut_at_gaps(model: Model, parent: Array, state: int, shares: Array, rows: Rows) -> tuple[Array, Array]:
    """No climb can move the edge of a support past a row. So one state is cut cleanly, at its widest gaps."""
    k, own = parent.shape[1], (shares[:, state] > 0.5) & (rows.weights > 0)
    y = np.sort(np.where(own, rows.y, np.nan), axis=1)
    has_room = np.roll(y, -3, axis=1) > np.roll(y, 2, axis=1)  # for three rows on each side
    gaps = np.where(has_room, np.diff(y, append=np.nan), 0)
    cuts = np.take_along_axis(y, np.argsort(-gaps, axis=1)[:, :3], axis=1)[..., None]
    sides = np.stack([rows.y[:, None] <= cuts, rows.y[:, None] > cuts], axis=2) * (own * rows.weights)[:, None, None]
    sides = np.where(sides.any(axis=3, keepdims=True), sides, rows.weights[:, None, None])
    halves = search(model, rows.reweighted(sides.reshape(-1, rows.points))).theta
    states = np.repeat(parent[:, None, [*range(k), state]], cuts.shape[1], axis=1)
    weights = np.repeat(np.vecdot(shares, rows.weights[:, None])[:, None, [*range(k), state]], cuts.shape[1], axis=1)
    states[:, :, [state, k]], weights[:, :, [state, k]] = halves.reshape(*sides.shape[:3], -1), sides.sum(axis=3)
    return states, weights / weights.sum(axis=2, keepdims=True)


def _insertions(
    model: Model, states: Array, weights: Array, log_p: Array, rows: Rows, low: Array
) -> list[tuple[Array, Array]]:
    """Fit a small new state to runs of neighbouring values, and keep those that promise the most."""
    present, n, each = rows.weights > 0, rows.n[:, None], np.arange(len(rows))[:, None]
    place = np.argsort(np.argsort(np.where(present, rows.y / rows.scale, np.inf), axis=1), axis=1)
    last = present.sum(axis=1, keepdims=True) - 1
    coarse = model.discrete and rows.y.max() < 5000
    marks = min(int(last.max()) + 1, 48 if coarse or not model.traits.smooth else 150)
    centres = np.round(last * (1 - np.cos(np.linspace(0, np.pi, marks)) + np.linspace(0, 2, marks)) / 4)
    found = []
    for share, keep in _COUNT_RUNS if model.discrete else _DENSITY_RUNS:
        some = centres[:, :: 3 if share >= 0.1 else 1]
        half = share * last[..., None]
        if not model.discrete:  # a density needs a neighbour on each side to have a width, except at the extremes
            half = np.maximum(half, ((some > 0) & (some < last))[..., None])
        cells = (np.abs(place[:, None] - some[..., None]) <= half) * rows.weights[:, None]
        tried = _fitted(model, cells, states[each, weights.argmax(axis=1)[:, None]], rows, low)
        log_f = model.log_prob(tried.reshape(-1, tried.shape[2]), rows.repeat(tried.shape[1])).reshape(cells.shape)
        promise, move = _promised_gain(log_f - log_p, rows)
        edged = np.pad(promise, [(0, 0), (1, 1)], constant_values=-np.inf)
        chosen = np.lexsort([-promise, ~((promise > edged[:, :-2]) & (promise >= edged[:, 2:]))])[:, :keep]
        weight = np.minimum(1 / (n + 1) + 1.5 * move[each, chosen], 0.4)[..., None]
        old = np.repeat(states[:, None], chosen.shape[1], axis=1)
        found.append(
            (
                np.concatenate([old, tried[each, chosen, None]], 2),
                np.concatenate([weights[:, None] * (1 - weight), weight], 2),
            )
        )
    return found


def _promised_gain(log_ratio: Array, rows: Rows) -> tuple[Array, Array]:
    """What a new state would gain, and how far its weight would move, by one Newton step from that of a single cell."""
    excess = np.exp(np.fmin(log_ratio, 200)) - 1
    ratio = 1 + excess / (rows.n[:, None, None] + 1)
    score, counted = excess / ratio, rows.weights[:, None]
    slope = np.vecdot(counted, score)
    move = np.maximum(slope / (np.vecdot(counted, score * score) + 1e-9), 0)
    return np.vecdot(counted, np.log(ratio)) + move * slope / 2, move


def _for_table(model: Model, parent: Array, shares: Array, rows: Rows, low: Array) -> tuple[Array, Array]:
    """With many columns there is no one axis to cut along: try many, and keep the most promising cuts."""
    (_, columns, points), k, cells = rows.y.shape, parent.shape[1], rows.weights[:, None]
    rates = np.sqrt(np.abs(rows.y) / rows.scale)
    rates -= (np.vecdot(rates, cells) / rows.n[:, None])[..., None]
    rates /= np.sqrt(np.vecdot(rates**2, cells))[..., None] + 1e-12
    small = points * columns <= 20_000 and k * columns <= 40
    directions = np.random.default_rng(0).normal(size=(k, (24 if small else 6) if model.traits.smooth else 2, columns))

    pool = []
    for state in range(k):
        # Besides the random axes, the state's own longest: there its columns are furthest from independent.
        inside = shares[:, state, None] * cells + 1e-12
        spread = rates - (np.vecdot(rates, inside) / inside.sum(axis=2))[..., None]
        longest = np.linalg.eigh((spread * inside) @ spread.mT)[1][..., -1]
        for score in [np.einsum("sc,scp->sp", longest, rates), *np.moveaxis(directions[state] @ rates, 1, 0)]:
            rank = _ranks(score, inside[:, 0])
            tried = _moved(shares, state, np.stack([rank > level for level in (0.04, 0.5, 0.96)], axis=1))
            for _ in range(8 if model.traits.smooth else 2):  # expectation-maximisation, with rough fits
                states, weights = _from_shares(model, parent, state, tried, rows, low)
                log_p, tried = _posterior(model, states, weights, rows)
            pool.append((states, weights, np.vecdot(log_p, cells)))
    states, weights, heights = (np.hstack(parts) for parts in zip(*pool, strict=True))

    # Keep the highest, but pass over one that is all but level with a better one: it is the same peak.
    each, order = np.arange(len(rows))[:, None], np.argsort(-heights, axis=1)
    repeat = np.diff(heights[each, order], prepend=np.inf) > -0.02
    first = np.argsort(repeat, axis=1, kind="stable")[:, : 24 if small else 8 if k * columns < 200 else 3]
    return np.where(repeat[each, first, None, None], np.nan, states[each, order[each, first]]), weights[
        each, order[each, first]
    ]
