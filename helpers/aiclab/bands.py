"""A confidence band: the interval of a curve's value at each x."""

from functools import partial
from typing import Any

import numpy as np

from .core.intervals import Profiles, cut
from .core.maximum import Maximum
from .core.model import leaves
from .core.rows import Rows
from .core.starts import trials
from .models.regression import Regression
from .numerics import Array, quietly, runs
lazy from .fitting import Fit
lazy from .inference.replicates import Replicates  # it calls `fit`


@quietly
def band(fit: Fit, rows: Rows, replicate: Any, level: float) -> Array:
    """The curve at each of the rows, and its low and high ends: (3, rows)."""
    best = fit.maximum
    curve = leaves(*best)[0][0]
    if not isinstance(curve, Regression):
        raise ValueError(f"A band goes round the curve of a Regression, and this is {fit.model!r}.")
    limits = curve.scatter.limits
    if replicate is not None:
        found = Replicates(fit, replicate)
        if not found.are_rows:
            return found.band(rows, level).clip(*limits)
        best = found.levelled.maximum

    lots = runs(rows.points, 30 if best.is_pointwise else rows.points)
    return np.hstack([_profiled(best, rows.at(lot), limits, level) for lot in lots])


def _profiled(best: Maximum, rows: Rows, limits: tuple[float, float], level: float) -> Array:
    values = partial(best.model.expected, rows=rows)
    (curve,) = values(best.theta)
    cuts = np.full(rows.points, cut(level, best.degrees()))
    low, high, _ = zip(*Profiles(best, values).ends([limits] * rows.points, cuts))
    # A curve may have one value whatever its parameters, as a saturation curve has at zero.
    others = np.copysign(trials(best.model, best.rows, 30), best.theta)
    is_free = np.any(abs(values(others) - curve) > 0, axis=0)
    return np.where(is_free, [curve, low, high], curve)
