"""The probability of what was recorded, if values were censored, truncated or rounded."""

from typing import Any

import numpy as np

from ..numerics import Array
from .family import Family
from .rows import Rows


def log_likelihood(family: Family, theta: Array, rows: Rows) -> Array:
    """ℓ for each set."""
    return rows.total(log_recorded(family, theta, rows))


def log_recorded(family: Family, theta: Array, rows: Rows) -> Array:
    """The log-probability of each point, among those that could have been recorded."""
    log_p = log_seen(family, theta, rows)
    return log_p if rows.truncated is None else log_p - log_recordable(family, theta, rows)


def log_seen(family: Family, theta: Array, rows: Rows) -> Array:
    """The log-probability of each point's value, of its step on a grid, or of its censored tail."""
    low, high = rows.truncated or (-np.inf, np.inf)
    half = rows.resolution / 2
    if half:
        log_p = log_between(family, theta, rows, rows.y - half, rows.y + half)
    else:
        log_p = family.log_prob(theta, rows)
    if rows.censored is None:
        return log_p
    log_p = np.array(log_p)
    for side in 1, -1:
        needed = (rows.censored == side).any(axis=0)
        if needed.any():
            points = np.flatnonzero(needed | (rows.x is not None))  # a curve may need all its rows
            some = rows.at(points)
            ends = (some.y, high) if side == 1 else (low, some.y)
            tail = log_between(family, theta, some, *ends)
            log_p[:, points] = np.where(some.censored == side, tail, log_p[:, points])
    return log_p


def log_recordable(family: Family, theta: Array, rows: Rows) -> Array:
    """log P(low ≤ Y ≤ high), for truncated rows. It need only broadcast to the shape of y."""
    same = rows.alike and rows.group is None
    return log_between(family, theta, rows.at(slice(1)) if same else rows, *rows.truncated or ())


def log_between(family: Family, theta: Array, rows: Rows, low: Any, high: Any) -> Array:
    """log P(low ≤ Y ≤ high) at each point."""

    def tail(end: Any, upper: bool) -> Array:
        return family.log_tail(theta, rows.with_y(end + np.zeros(rows.y.shape)), upper)

    before = np.ceil(low) - 1 if family.discrete else low
    if np.all(high == np.inf):
        return tail(before, upper=True)
    if np.all(low == -np.inf):
        return tail(high, upper=False)
    # Subtract within the smaller tail, so that no digits are lost.
    up_to, beyond = tail(high, upper=False), tail(before, upper=True)
    whole = np.minimum(up_to, beyond)
    part = np.where(up_to < beyond, tail(before, upper=False), tail(high, upper=True))
    return whole + np.log(-np.expm1(np.fmin(part - whole, 0)))


@np.errstate(all="ignore")
def cdf(family: Family, theta: Array, rows: Rows) -> Array:
    """P(Y ≤ y), among the values that could have been recorded."""
    y = rows.y
    if rows.resolution:  # all that rounds to y or less
        y = rounded(y - 0.499999 * rows.resolution, rows) + rows.resolution / 2
    return true_cdf(family, theta, rows, y)


def true_cdf(family: Family, theta: Array, rows: Rows, y: Array) -> Array:
    """The same at these y, for the values as they were before any rounding."""
    if rows.truncated is None:
        return np.exp(family.log_tail(theta, rows.with_y(y), upper=False))
    low, high = rows.truncated
    log_p = log_between(family, theta, rows, low, np.minimum(y, high))
    return np.exp(log_p - log_recordable(family, theta, rows))


def rounded(y: Array, rows: Rows) -> Array:
    """The nearest values on the rows' grid."""
    return rows.origin + rows.resolution * np.round((y - rows.origin) / rows.resolution)


@np.errstate(all="ignore")
def cdf_steps(family: Family, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """The range of CDF values that each observation stands for: a point, a step or a tail."""
    censored = 0 if rows.censored is None else rows.censored
    half = rows.resolution / 2 * (censored == 0)
    bottom = top = true_cdf(family, theta, rows, rows.y + half)
    if family.discrete or rows.resolution:
        bottom = true_cdf(family, theta, rows, rows.y - half - family.discrete)
    return np.where(censored == -1, 0, bottom), np.where(censored == 1, 1, top)
