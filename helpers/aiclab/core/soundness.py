"""Check the answer, not the route: is a peak a true maximum of a true likelihood?"""

import numpy as np
from numpy import inf
from numpy.random import default_rng
lazy from scipy.stats import ks_2samp

from ..numerics import Array
from ..numerics.climb import Peaks
from .family import PARTIAL, Family, is_one
from .model import Model, factors, leaves
from .parameters import MAX_PARAMETERS, spelled
from .recording import log_recordable, log_recorded, log_seen
from .rows import Rows
from .starts import trials

# Two kinds of end are no maximum, and are given these heights so that they rank as they should.
SPIKE = -1e300  # below any peak, but above an impossible start, which is -inf
PERFECT_FIT = 1e300  # a curve through every point, for which no lower peak can stand in


def is_ordinary(height: Array) -> Array:
    """Whether an end is neither impossible, nor a spike, nor a perfect fit."""
    return abs(height) < PERFECT_FIT


def check_data(model: Model, rows: Rows) -> None:
    """Raise a ValueError if no search could succeed."""
    may_tie = model.discrete or rows.censored is not None or rows.error is not None
    if not (may_tie or np.ptp(rows.y, axis=-1).all()):
        raise ValueError(
            f"The data have zero spread: every value is {rows.y.flat[0]:g}, so a density could "
            "grow without limit there. Check that this is the right column; a fit needs two "
            "different values."
        )
    if model.n_params > MAX_PARAMETERS and not factors(model, rows):
        raise ValueError(
            f"Here {model!r} has {model.n_params:,} parameters, and the limit is "
            f"{MAX_PARAMETERS:,}. Use fewer columns or states, or fewer groups."
        )
    model.check(rows)


def mark_spikes(model: Model, rows: Rows, ends: Peaks, always: bool = False) -> Peaks:
    """A density that closes in on a row can grow without limit. That is no maximum.

    It shows as a fall on both sides of that row, within a tiny part of the density's usual width.
    Newton's method does not converge there unless that width is itself as small as rounding, so
    only such ends are looked at, unless told to look `always`. The ends are (sets, climbs).
    """
    width = np.exp(-ends.height / rows.n[:, None])  # one over the typical density
    is_tiny = width < 1e-9 * abs(rows.y[:, :9]).max()  # a few values give y's size well enough
    is_suspect = np.isfinite(ends.height) & (~ends.converged | is_tiny | always)
    if is_suspect.any() and not (model.discrete or rows.resolution):
        some, width = rows.select(is_suspect.nonzero()[0]), width[is_suspect, None]
        size = abs(some.y)
        nudge = 1e-6 * np.where(size, np.minimum(size, width), width) + 1e-14 * size
        at, below, above = (
            model.log_prob(ends.theta[is_suspect], some.with_y(some.y + side * nudge))
            for side in (0, -1, 1)
        )
        # Of the suspects, only those whose density falls on both sides of some row remain so.
        is_suspect[is_suspect] = some.total(np.fmax(below, above) < at - 0.1) > 0
        ends.height[is_suspect] = PERFECT_FIT if model.sigmas else SPIKE
        ends.converged[is_suspect] = False
    return ends


def check_peak(model: Model, peak: Peaks, rows: Rows) -> None:
    """Raise a ValueError that says why, unless one set's search ended on a sound peak."""
    theta = peak.theta[None]
    if is_ordinary(peak.height):
        _check_meaning(model, theta, rows)
    if peak.converged:
        return
    if peak.height > PERFECT_FIT / 2:
        raise ValueError(
            f"The fit of {model!r} did not converge. It passes through every point, or every "
            "point of a group, so there is zero spread round it and no noise to estimate."
        )
    if peak.height == -inf:
        possible = log_recorded(model, trials(model, rows, 50), rows) > -inf
        raise ValueError(
            f"No parameters of {model!r} that were tried allow every observation, least of all "
            f"y = {rows.y[0, ..., possible.sum(axis=0).argmin()]}. Is that value possible under "
            "the model? A function of your own should work in logs, lest it underflow. Lognormal "
            "noise needs y above zero. Unless its noise is constant, a curve must be above zero, "
            "even at a blank, so give it a background, such as the deaths among controls."
        )
    if peak.height < SPIKE / 2:
        raise ValueError(
            f"The likelihood of {model!r} is unbounded: at {spelled(model.values(theta))}, the "
            f"density is a spike on y = {rows.y[0, model.log_prob(theta, rows).argmax()]:g}, and "
            "no finite peak was found. Bound whatever sets a width, use fewer components, or fix "
            "the ends of a SciPy family's range with loc= and scale=."
        )
    raise ValueError(
        f"The fit of {model!r} did not converge. It was still moving at "
        f"{spelled(model.values(theta))}. Set bounds, fix a SciPy family's loc= or scale=, or use "
        "fewer parameters. If an x lies far from zero, as years do, subtract its first value."
    )


def _check_meaning(model: Model, theta: Array, rows: Rows) -> None:
    """Raise a ValueError unless the model means what it should at this theta."""
    for leaf, at, some in leaves(model, theta, rows):
        leaf.check_at(at, some)
        if not leaf.trusted:
            _check_total(leaf, at, some)
    # A formula for a tail ends where floats do, and an integral sooner. There it bars the climb.
    # A log below -746 can only come from a formula that works in logs, and has no such end.
    censored = np.where(rows.side, log_seen(model, theta, rows), 0)
    tails = np.append(censored, log_recordable(model, theta, rows))
    if np.any((tails > -746) & (tails < (-700 if model.trusted else -50))):
        raise ValueError(
            f"At {spelled(model.values(theta))}, a limit of censoring or truncation lies so far "
            "out in a tail that its probability cannot be computed. Check its units, or use a "
            "family with a longer tail."
        )


def totals(family: Model, theta: Array, rows: Rows) -> tuple[Rows, Array]:
    """A few rows that cover the range of y and of each predictor, and the total on each."""
    ranks = np.linspace(0, rows.points - 1, 1 if rows.alike else 5).astype(int)
    points = np.unique(np.argsort([rows.y[0], *rows.predictors[:5]])[:, ranks])
    found = [family.table(theta, rows.at([i]))[1].sum() for i in points]
    return rows.at(points), np.array(found)


def _check_total(family: Model, theta: Array, rows: Rows) -> None:
    """Censoring may be written by hand, with the status in x. Then only some rows total one.

    Without such a column, a row or two are not enough: a dropped factor is often one at x = 0.
    """
    few, found = totals(family, theta, rows)
    totals_one = is_one(found)
    flags = [x for x in few.predictors if len({*x}) <= 3]
    has_status = any({*x[totals_one]}.isdisjoint(x[~totals_one]) for x in flags)
    if totals_one.mean() < 0.3 and not (totals_one.any() and has_status):
        total = np.median(found[~totals_one])  # a vast one is only a lower limit
        raise ValueError(
            f"The probabilities of {family!r} total {total:.4g} at "
            f"{spelled(family.values(theta))}, which is {'less' if total < 1 else 'more'} than "
            "one, so its AIC would mean nothing. Look for a dropped constant such as -log(y!) or "
            "-½ log 2π, a missing 1/y, a missing log, a reversed sign, or a parameter that needs "
            "bounds. Work in logs, with gammaln, lest a term overflow. Outside the range that y "
            "can take, return -inf. For values that lie at a limit, write the likelihood of an "
            "exact value, and pass censored= to fit."
            + " For counts, set discrete to True."
            * (not family.discrete)
        )


def has_partial_totals(model: Model, theta: Array, rows: Rows) -> bool:
    """Whether a fit that passed its check totals one on only some rows."""
    each = [] if model.trusted or rows.x is None else leaves(model, theta, rows)
    return not all(is_one(totals(*leaf)[1]).all() for leaf in each)


def is_pointwise(model: Model, theta: Array, rows: Rows) -> bool:
    """Whether a row's result is the same among other rows, to within an ODE solver's error."""
    some = slice(rows.points // 3, None)
    whole, part = model.log_prob(theta, rows), model.log_prob(theta, rows.at(some))
    return np.allclose(whole[:, some], part, 1e-6, 0.05, equal_nan=True)


def check_sampler(model: Model, theta: Array, rows: Rows) -> None:
    """Raise a ValueError if a user's model cannot be simulated, or its sampler is wrong."""
    if has_partial_totals(model, theta, rows):
        raise ValueError(f"{model!r}: {PARTIAL}")
    rng = default_rng(0)
    for leaf, at, some in leaves(model, theta, rows):
        for point in [] if leaf.trusted else [0, -1]:
            own = leaf.draw(at, some.at([point] * 20), 2500, rng)
            right = Family.draw(leaf, at, some.at([point]), 50_000, rng)
            gap = ks_2samp(own, right, axis=None).statistic  # 0.02 is six standard errors
            if not (gap < 0.02 and own.size == right.size):
                raise ValueError(
                    f"The sampler of {leaf!r} disagrees with its log_prob: their CDFs differ. "
                    "It must return `size` finite numbers, and whole ones for counts. Look for a "
                    "rate in place of a scale, or leave the sampler out."
                )
