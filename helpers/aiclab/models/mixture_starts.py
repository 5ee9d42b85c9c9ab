"""Where to start the search for a mixture with one more state than a finished fit, its parent.

A mixture's likelihood has many peaks, and the starts decide which are found. Each start is a way
of sharing the rows among the states, so they serve for any family: an old state hands the new one
a run of its rows.
"""

from itertools import product

import numpy as np

from ..core.rows import Rows
from ..core.starts import tail_heavy
from ..numerics import Array, take
from ..numerics.climb import climb, heights
lazy from .mixture import Mixture

# For each length of run: the share of the rows to either side of its centre, how many centres are
# tried, and how many of those are kept. Long runs cut a state in two; short ones find a cluster.
LONG_RUNS = [(0.3, 5, 5)]
COUNT_RUNS = [*LONG_RUNS, (0.08, 16, 4), (0.006, 32, 4)]
DENSITY_RUNS = [*LONG_RUNS, (0.12, 20, 3), (0.04, 50, 3), (0.012, 100, 3), (0, 30, 2)]


def grown(mixture: Mixture, smaller: Mixture, parent: Array, rows: Rows) -> Array:
    """(sets, starts, parameters). The first is the parent itself, so more states never do worse."""
    rows = rows.as_exact()
    surface = mixture.surface(rows)
    # How many of each point's cells each old state holds: (states, sets, points).
    held = np.nan_to_num(smaller.shares(parent, rows)) * rows.weights
    states = parent[:, smaller.places]
    weights = np.column_stack([np.zeros(len(rows)), *smaller.weights(parent)])
    # The parent, with a copy of its first state at a weight of zero. The weights are also the key.
    found = [mixture.join(states[:, [0, *range(smaller.k)]], weights, weights)[:, None]]

    runs = LONG_RUNS if rows.y.ndim == 3 else COUNT_RUNS if mixture.discrete else DENSITY_RUNS
    # A wide table shows its states plainly and is slow to climb, so few of its columns are split.
    columns = rows.y.reshape(len(rows), -1, rows.points).swapaxes(0, 1) / rows.scale
    for state, column, (reach, count, keep) in product(
        range(smaller.k), columns[: 1 + 150 // mixture.n_params], runs
    ):
        # For each run, the new state gets the cells in it, and this old state loses them.
        moved = held[state][:, None] * _runs(column, held[state], reach, count)
        allotted = np.stack(np.broadcast_arrays(*held[:, :, None], moved), axis=2)
        allotted[:, :, state] -= moved  # (sets, runs, states, points)
        near = states[:, None, [*range(smaller.k), state]]
        tries = _fitted(mixture, allotted, near, rows, surface.bounds[0])
        found.append(take(tries, np.argsort(-heights(surface, tries))[:, :keep]))
    return np.hstack(found)


def _runs(y: Array, cells: Array, reach: float, count: int) -> Array:
    """(sets, runs, points): each point's share in each run. Runs lie closer in the tails."""
    order, span = y.argsort(), np.sqrt(cells)  # so that a heap of zeros takes few of the centres
    span /= span.sum(axis=1, keepdims=True)
    # Each point's rank, from 0 to 1: sort the spans by y, add them up, and undo the sorting.
    rank = take(take(span, order).cumsum(axis=1), order.argsort()) - span / 2
    is_in = abs(rank[:, None] - tail_heavy(count)[:, None]) < span[:, None] / 2 + reach + 1e-9
    return np.where(is_in, 0.9, 1e-6)  # each state keeps a trace of every point


def _fitted(mixture: Mixture, allotted: Array, near: Array, rows: Rows, low: Array) -> Array:
    """Theta for each way of sharing the cells, which is (sets, ways, states, points).

    Each state gets its guess, or if it has none, takes a few steps from `near`.
    """
    sets, ways, k, points = allotted.shape
    some = rows.reweighted(allotted.reshape(-1, points))
    states = mixture.model.guess(some)
    if states is None:
        near = near.repeat(ways, axis=1).reshape(len(some), 1, -1)
        states = climb(mixture.model.surface(some), near, 0.01, steps=8).theta
    weights = (some.n / rows.n.repeat(ways * k)).reshape(-1, k)
    # The heaviest state goes last, as its weight takes up the slack.
    theta = mixture.join(states.reshape(sets * ways, k, -1), weights, weights)
    return np.maximum(theta.reshape(sets, ways, -1), low[:, None])
