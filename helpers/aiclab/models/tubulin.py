"""The model of spindle length in which a droplet's tubulin can run short."""

from typing import Any

import numpy as np

from ..core.model import Model
from ..core.parameters import unpack
from ..core.rows import Rows
from ..numerics import Array
from .regression import Regression


def conservation(diameter: Array, gamma: Any, phi: Any) -> Array:
    return gamma * diameter / np.cbrt(1 + (gamma / phi) ** 3 * (diameter * diameter * diameter))


class TubulinConservation(Regression):
    r"""Spindle length against droplet diameter d, when the droplet's tubulin can run short.

    .. math:: m = \frac{\gamma d}{(1 + (\gamma d / \phi)^3)^{1/3}}, \quad 0 < \gamma \le 1, \phi > 0

    Length and diameter must be in the same units. `noise` is as for `Regression`. It is that
    model, made quicker by a guess and by derivatives.
    """

    built_in = True

    def __init__(self, noise: str = "constant") -> None:
        super().__init__(conservation, bounds={"gamma": (0, 1), "phi": (0, None)}, noise=noise)

    def __repr__(self) -> str:
        return f"TubulinConservation(noise={self.noise!r})"

    def curves(self, theta: Array, rows: Rows) -> Array:
        return conservation(np.ravel(rows.x), *unpack(theta[:, :2]))

    def curve_slopes(self, theta: Array, rows: Rows) -> Any:
        gamma, phi = unpack(theta[:, :2])
        curve = self.curves(theta, rows)
        by_phi = np.square(np.square(curve / phi))
        return curve, np.stack([(curve - by_phi * phi) / gamma, by_phi], axis=1)

    def guess(self, rows: Rows) -> Array:
        """Spindles are a little shorter than both their limits, gamma × d and phi."""
        gamma = 1.4 * rows.average(rows.y / np.ravel(rows.x))
        return self.with_noise(np.column_stack([gamma, 1.15 * rows.average(rows.y)]), rows)

    starts: Any = Model.starts
    check_at = Model.check_at  # it has no pole

    def check(self, rows: Rows) -> None:
        if np.size(rows.x) != rows.points or np.min(rows.predictors) <= 0:
            raise ValueError(
                "TubulinConservation needs lengths as y, and as x one column of diameters above "
                "zero."
            )
        super().check(rows)
