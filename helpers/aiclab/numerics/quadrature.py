"""Sum or integrate a probability that is known only by its log, adaptively and far into the tails.

Several distributions are done together, and each is called an owner. The line is cut into cells, and a cell is
split until Clenshaw and Curtis's rules of 9 and of 17 points agree on it. A cell of 17 counts or fewer is summed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from . import Array

LogDensity = Callable[[Array, Array], Array]  # of values y, and of the owner of each

_NODES = (1 - np.cos(np.arange(17) * np.pi / 16)) / 2
_SPLITS = np.array([0, 0.02, 0.25, 0.5, 0.75, 0.98, 1])  # finer at the ends, where a density may be singular
_RUNGS = (0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144)  # a tail is followed to 4**rung times the range of the data


def _weights(nodes: Array) -> Array:
    integrals = [1 / (1 - degree**2) if degree % 2 == 0 else 0 for degree in range(len(nodes))]
    return np.linalg.solve(chebyshev.chebvander(2 * nodes - 1, len(nodes) - 1).T, integrals)


_FINE, _COARSE = _weights(_NODES), _weights(_NODES[::2])


class Table(NamedTuple):
    """Small pieces of probability, in order of owner and then of position."""

    owner: Array
    at: Array
    left: Array
    width: Array
    mass: Array
    log_segments: Array  # (owners, cuts + 1): the log of the probability between each cut and the next

    @property
    def totals(self) -> Array:
        return np.exp(self.log_segments).sum(axis=1)


@np.errstate(all="ignore")
def tabulate(
    log_density: LogDensity, landmarks: Array, cuts: Array, support: tuple[float, float], discrete: bool, moment: int
) -> Table:
    """Each owner's distribution over the `support`, which for counts leaves out its upper end.

    `landmarks` are values near which probability is likely to lie. `cuts` has a sorted row for each owner, and each
    segment between cuts is found to its own relative precision. A tail is followed until it adds nothing to that
    `moment`; if it never comes to that, the owner's total is infinite.
    """
    owners, segments = len(cuts), cuts.shape[1] + 1
    if not discrete:  # a cell that ends at a pole needs room for its nodes
        landmarks = np.where(np.isclose(landmarks, support[1], 1e-11, 0), support[1], landmarks)
    known = np.hstack([np.broadcast_to(landmarks, (owners, len(landmarks))), cuts])
    span = np.ptp(landmarks) or abs(landmarks[0]) or 1.0
    knots, endless = [known], np.zeros(owners, dtype=bool)
    for side, origin, end in [(-1, known.min(axis=1), support[0]), (1, known.max(axis=1), support[1])]:
        rung, unfinished = _tail_length(log_density, origin, side * span, end, discrete, moment)
        knots.append(origin[:, None] + side * span * 4.0 ** np.arange(-1, rung + 1))
        endless |= unfinished
    edges = np.hstack([*knots, np.zeros((owners, 1))])
    edges = np.sort(np.clip(edges, knots[1][:, -1:], knots[2][:, -1:]).clip(*support), axis=1)
    edges = np.floor(edges) if discrete else edges
    owner, left, right = np.arange(owners).repeat(edges.shape[1] - 1), edges[:, :-1].ravel(), edges[:, 1:].ravel()
    passed = cuts[0].searchsorted(left, "right") if owners == 1 else (cuts[owner] <= left[:, None]).sum(axis=1)
    segment = np.where(endless[owner], -1, owner * segments + passed)

    log_segments, pieces = np.full(owners * segments, -np.inf), []
    for depth in range(60):
        segment, left, right = (part[(right > left) & (segment >= 0)] for part in (segment, left, right))
        at, shares, top, error = _cells(log_density, segment // segments, left, right, discrete, depth == 59)
        log_mass, so_far = np.log(shares.sum(axis=1)) + top, log_segments.copy()
        sure = shares if discrete else shares[:, 1:-1]  # an end beside a pole would inflate the total
        np.logaddexp.at(so_far, segment, np.log(sure.sum(axis=1)) + top)
        split = (np.log(error) + top > so_far[segment] - 18) & (right - left > 1e-14 * np.abs(left))
        split &= depth < 59 and len(left) < 20_000 + 200 * len(log_segments)
        np.logaddexp.at(log_segments, segment[~split], log_mass[~split])
        pieces.append([part[~split] for part in (segment // segments, left, right, at, shares * np.exp(top)[:, None])])
        if not split.any():
            break
        edges = left[split, None] + (right - left)[split, None] * _SPLITS
        edges = np.round(edges) if discrete else edges
        segment, left, right = segment[split].repeat(len(_SPLITS) - 1), edges[:, :-1].ravel(), edges[:, 1:].ravel()

    owner, left, right, at, mass = (np.concatenate(part) for part in zip(*pieces, strict=True))
    order = np.lexsort([left, owner])
    owner, left, width, at, mass = owner[order], left[order, None], (right - left)[order, None], at[order], mass[order]
    widths = np.where(discrete & (width <= len(_NODES)), 1, width * _FINE)
    lefts = left + widths.cumsum(axis=1) - widths
    log_segments = np.where(endless[:, None], np.inf, log_segments.reshape(owners, -1))
    return Table(owner.repeat(len(_NODES)), at.ravel(), lefts.ravel(), widths.ravel(), mass.ravel(), log_segments)


def _tail_length(
    log_density: LogDensity, origin: Array, span: float, end: float, discrete: bool, moment: int
) -> tuple[int, Array]:
    """The rung at which every tail has died away or met the end of the support; and which never do."""
    each, highest = np.arange(len(origin)), np.full(len(origin), -np.inf)
    for rung in (-np.inf, *_RUNGS):
        y = origin + span * 4.0**rung
        inside = np.flatnonzero((y - end) * span < 0)
        height = np.full(len(origin), -np.inf)
        if inside.size:
            height[inside] = log_density(np.floor(y[inside]) if discrete else y[inside], each[inside])
        height += (1 + moment) * np.log(4) * max(rung, 0)
        unfinished = (height > highest - 24) | (height == np.inf)
        highest = np.fmax(highest, np.where(height < np.inf, height, -np.inf))
        if rung >= 0 and not unfinished.any():
            break
    return int(rung), unfinished


def _cells(
    log_density: LogDensity, owner: Array, left: Array, right: Array, discrete: bool, is_last: bool
) -> tuple[Array, Array, Array, Array]:
    """Each cell's nodes; their probabilities, over exp(top); top; and the error of their sum, likewise."""
    width = (right - left)[:, None]
    at, weights = left[:, None] + width * _NODES.clip(1e-13, 1 - 1e-13), width * _FINE
    summed = discrete & (width <= len(_NODES))
    if discrete:
        steps = np.arange(len(_NODES))
        at = np.minimum(np.where(summed, left[:, None] + steps, np.floor(at)), right[:, None] - 1)
        weights = np.where(summed, steps < width, weights)
    log_p = log_density(at.ravel(), owner.repeat(len(_NODES))).reshape(at.shape) if len(at) else at
    log_p = np.where(np.isfinite(log_p), log_p, -np.inf)
    if not discrete and (tiny := np.flatnonzero(is_last | (right - left < 1e-9 * np.abs(left)))).size:
        log_p[tiny] = _level_at_pole(log_p[tiny], at[tiny] - left[tiny, None])
        log_p[tiny, ::-1] = _level_at_pole(log_p[tiny, ::-1], right[tiny, None] - at[tiny, ::-1])
    top = np.maximum(log_p.max(axis=1), -1e300)
    heights = np.exp(log_p - top[:, None])
    error = np.abs(heights @ _FINE - heights[:, ::2] @ _COARSE) * (width * ~summed)[:, 0]
    return at, heights * weights, top, error


def _level_at_pole(log_p: Array, distance: Array) -> Array:
    """A density that rises as a power of the distance to a cell's end is replaced by a level one of the same mass.

    Much of a Beta with a small shape lies nearer to its pole than floating-point numbers can come.
    """
    powers = 1 + (log_p[:, [0, 4, 8]] - log_p[:, -1:]) / np.log(distance[:, [0, 4, 8]] / distance[:, -1:])
    power = powers[:, 1:2]  # the first node may round onto the pole itself, and then says nothing
    has_pole = (power > 0) & (power < 0.9) & ~(np.abs(powers - power) > 1e-4).any(axis=1, keepdims=True)
    return np.where(has_pole, log_p[:, -1:] - np.log(power), log_p)
