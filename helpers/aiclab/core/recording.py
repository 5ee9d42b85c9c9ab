"""The probability of what was recorded, if values were censored, truncated or rounded."""

from typing import Any

import numpy as np
from numpy import inf

from ..numerics import Array, quietly
from .family import Family
from .rows import Rows


def log_likelihood(family: Family, theta: Array, rows: Rows) -> Array:
    """ℓ for each set."""
    return rows.total(log_recorded(family, theta, rows))


def log_recorded(family: Family, theta: Array, rows: Rows) -> Array:
    """The log-probability of each point, among those that could have been recorded."""
    return log_seen(family, theta, rows) - log_recordable(family, theta, rows)


def log_seen(family: Family, theta: Array, rows: Rows) -> Array:
    """The log-probability of each point's value, of its step on a grid, or of its censored tail."""
    half = rows.resolution / 2
    if half:
        log_p = log_between(family, theta, rows, rows.y - half, rows.y + half)
    else:
        log_p = family.log_prob(theta, rows)
    if rows.censored is not None:
        at = np.flatnonzero(rows.censored.any(axis=0) | (rows.x is not None))  # a curve needs all
        some = rows.at(at)
        low, high = rows.truncated or (-inf, inf)
        is_left = some.side < 0
        ends = np.where(is_left, low, some.y), np.where(is_left, some.y, high)
        log_p[:, at] = np.where(some.side, log_between(family, theta, some, *ends), log_p[:, at])
    return log_p


def log_recordable(family: Family, theta: Array, rows: Rows) -> Any:
    """log P(low ≤ Y ≤ high). It need only broadcast to the shape of y."""
    if rows.truncated is None:
        return 0
    same = rows.alike and rows.group is None
    return log_between(family, theta, rows.at(slice(1)) if same else rows, *rows.truncated)


def log_between(family: Family, theta: Array, rows: Rows, low: Any, high: Any) -> Array:
    """log P(low ≤ Y ≤ high) at each point."""

    def tail(end: Any, upper: bool) -> Array:
        return family.log_tail(theta, rows.with_y(end + np.zeros(rows.y.shape)), upper)

    before = np.ceil(low) - 1 if family.discrete else low
    if np.all(high == inf):
        return tail(before, True)
    if np.all(low == -inf):
        return tail(high, False)
    # Subtract within the smaller tail, so that no digits are lost.
    up_to, beyond = tail(high, False), tail(before, True)
    whole = np.minimum(up_to, beyond)
    part = np.where(up_to < beyond, tail(before, False), tail(high, True))
    return whole + np.log(-np.expm1(np.fmin(part - whole, 0)))


@quietly
def cdf(family: Family, theta: Array, rows: Rows, y: Array) -> Array:
    """P(Y ≤ y) at each point, among the true values that could have been recorded."""
    low, high = rows.truncated or (-inf, inf)
    log_p = log_between(family, theta, rows.with_y(y), low, np.minimum(y, high))
    return np.exp(log_p - log_recordable(family, theta, rows))


def cdf_steps(family: Family, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """The range of CDF values that each observation stands for: a point, a step or a tail."""
    half = rows.resolution / 2 * (rows.side == 0)
    bottom = top = cdf(family, theta, rows, rows.y + half)
    if family.discrete or rows.resolution:
        bottom = cdf(family, theta, rows, rows.y - half - family.discrete)
    return np.where(rows.side < 0, 0, bottom), np.where(rows.side > 0, 1, top)
