"""A confidence band: the interval of a curve's value at each x."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .core.intervals import Profiles, cut
from .core.maximum import Maximum
from .core.model import leaves
from .core.rows import Rows
from .core.starts import trials
from .models.regression import Regression
from .numerics import Array, quietly

if TYPE_CHECKING:
    from .fitting import Fit


@quietly()
def band(fit: "Fit", rows: Rows, replicate: Any, level: float) -> Array:
    """The curve at each of the rows, and its low and high ends: (3, rows)."""
    curve = leaves(fit.maximum.model, fit.maximum.theta, rows)[0][0]
    if not isinstance(curve, Regression):
        raise ValueError(f"A band goes round the curve of a Regression, and this is {fit.model!r}.")
    if replicate is None:
        return _profiled(fit.maximum, rows, curve.scatter.limits, level)
    from .inference.replicates import Replicates  # it calls `fit`

    found = Replicates(fit, replicate)
    if found.are_rows:
        return _profiled(found.levelled.maximum, rows, curve.scatter.limits, level)
    return found.band(rows, level).clip(*curve.scatter.limits)


def _profiled(best: Maximum, rows: Rows, limits: tuple[float, float], level: float) -> Array:
    def values(theta: Array) -> Array:
        return best.model.expected(theta, rows)

    estimate = values(best.theta)[0]
    ends = np.array([estimate, estimate])
    # A curve may have one value whatever its parameters, as a saturation curve has at zero.
    free = (np.abs(values(trials(best.model, best.rows, 30)) - estimate) > 0).any(axis=0)
    if free.any():
        bounds = np.tile(limits, (free.sum(), 1))
        cuts = np.full(free.sum(), cut(level, best.degrees()))
        found = Profiles(best, lambda theta: values(theta)[:, free]).ends(bounds, cuts)
        ends[:, free] = np.transpose([(low, high) for low, high, _ in found])
    return np.vstack([estimate, ends])
