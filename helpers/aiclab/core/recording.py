"""The probability of what was recorded, which differs from that of a value if rows are censored or truncated."""

import numpy as np

from ..numerics import Array
from ..numerics.differences import Derivatives
from .family import Family
from .rows import Rows


def log_recorded(family: Family, theta: Array, rows: Rows) -> Array:
    """For each point, log P(y), or log P(Y ≥ y) or log P(Y ≤ y) if it is censored; less log P(low ≤ Y ≤ high)."""
    log_p = family.log_prob(theta, rows)
    if rows.complete:
        return log_p
    low, high = rows.truncated or (-np.inf, np.inf)
    for side in (1, -1):
        if rows.censored is not None and (points := np.flatnonzero((rows.censored == side).any(axis=0))).size:
            points = points if family.traits.pointwise else np.arange(rows.points)
            some = rows.at(points)
            tail = log_between(family, theta, some, *((some.y, high) if side == 1 else (low, some.y)))
            log_p = np.array(log_p)
            log_p[:, points] = np.where(some.censored == side, tail, log_p[:, points])
    return log_p - log_recordable(family, theta, rows)


def log_likelihood(family: Family, theta: Array, rows: Rows) -> Array:
    """ℓ for each set."""
    return rows.total(log_recorded(family, theta, rows))


def derivatives(family: Family, theta: Array, rows: Rows) -> Derivatives:
    """Those of `log_recorded`."""
    if rows.complete:
        return family.derivatives(theta, rows)
    return family.differences(lambda at, some: log_recorded(family, at, some), theta, rows)


def log_recordable(family: Family, theta: Array, rows: Rows) -> Array:
    """log P(low ≤ Y ≤ high). It need only broadcast to the shape of y."""
    if rows.truncated is None:
        return np.zeros((1, 1))
    same = rows.alike and rows.group is None
    return log_between(family, theta, rows.at(slice(1)) if same else rows, *rows.truncated)


def log_between(family: Family, theta: Array, rows: Rows, low: Array | float, high: Array | float) -> Array:
    """log P(low ≤ Y ≤ high) at each point. It is a difference within the smaller tail, so that no digits are lost."""

    def tail(end: Array | float, upper: bool) -> Array:
        return _log_tail(family, theta, rows.with_y(np.broadcast_to(np.asarray(end, dtype=float), rows.y.shape)), upper)

    before = np.ceil(low) - 1 if family.discrete else low
    if np.ndim(high) == 0 and high == np.inf:
        return tail(before, True)
    if np.ndim(low) == 0 and low == -np.inf:
        return tail(high, False)
    up_to, beyond = tail(high, False), tail(before, True)
    whole, part = np.minimum(up_to, beyond), np.where(up_to < beyond, tail(before, False), tail(high, True))
    return np.where(whole > part, whole + np.log(-np.expm1(part - whole)), np.where(np.isnan(whole), np.nan, -np.inf))


def _log_tail(family: Family, theta: Array, rows: Rows, upper: bool) -> Array:
    """A formula may underflow far out in a tail. There the tail is summed or integrated instead."""
    found = family.log_tail(theta, rows, upper)
    if not (family.traits.trusted and (found < -600).any()):
        return found
    y = rows.y + upper * family.discrete
    total = family.log_prob(theta, rows.with_y(y))
    lost = (found < -600) & (total > -1e5)
    for _ in range(40 if family.discrete and lost.any() else 0):  # so far out, the first few counts are often all
        y = y + (1 if upper else -1)
        possible = (y >= 0) | family.traits.negative_counts
        term = np.where(possible, family.log_prob(theta, rows.with_y(y * possible)), -np.inf)
        total = np.logaddexp(total, term)
        if (summed := lost & (term < total - 36)).any():
            found, lost = np.where(summed, total, found), lost & ~summed
        if not lost.any():
            break
    for i in np.flatnonzero(lost.any(axis=1)):
        one = rows.select(np.array([i])).at(np.flatnonzero(lost[i]))
        found[i, lost[i]] = Family.log_tail(family, theta[[i % len(theta)]], one, upper)[0]
    return found


@np.errstate(all="ignore")
def cdf(family: Family, theta: Array, rows: Rows) -> Array:
    """P(Y ≤ y), among the values that could have been recorded."""
    if rows.truncated is None:
        return np.exp(family.log_tail(theta, rows, False))
    low, high = rows.truncated
    return np.exp(log_between(family, theta, rows, low, np.minimum(rows.y, high)) - log_recordable(family, theta, rows))


def cdf_steps(family: Family, theta: Array, rows: Rows) -> tuple[Array, Array]:
    """The range of CDF values that each observation stands for: a point, a count's step, or a censored tail."""
    top = cdf(family, theta, rows)
    bottom = cdf(family, theta, rows.with_y(rows.y - 1)) if family.discrete else top
    if rows.censored is None:
        return bottom, top
    return np.where(rows.censored == -1, 0, bottom), np.where(rows.censored == 1, 1, top)
