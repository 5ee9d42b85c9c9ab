"""The model of spindle length in which a droplet's tubulin can run short."""

from typing import Any

import numpy as np

from ..core.family import Traits
from ..core.parameters import unpack
from ..core.rows import Rows
from ..numerics import Array
from .regression import Regression

_BENDS = 1.3 ** np.arange(-10, 6)  # where to look first for the bend, in mean diameters


def conservation(diameter: Array, gamma: Any, phi: Any) -> Array:
    return gamma * diameter / np.cbrt(1 + (gamma / phi) ** 3 * (diameter * diameter * diameter))


class TubulinConservation(Regression):
    r"""Spindle length against droplet diameter d, when the droplet's tubulin can run short.

    .. math:: m = \frac{\gamma d}{(1 + (\gamma d / \phi)^3)^{1/3}}, \qquad 0 < \gamma \le 1, \quad \phi > 0

    Length and diameter must be in the same units. `noise` is "constant", "proportional" or "lognormal", as for
    `Regression`. It is that model, made quicker by a first guess and by derivatives.
    """

    traits = Traits(takes_x=True, trusted=True, smooth=True, one_peak=True)

    def __init__(self, noise: str = "constant") -> None:
        super().__init__(conservation, bounds={"gamma": (0, 1), "phi": (0, None)}, noise=noise)

    def __repr__(self) -> str:
        return f"TubulinConservation(noise={self.noise!r})"

    def curves(self, theta: Array, rows: Rows) -> Array:
        return conservation(rows.predictors[0], theta[:, :1], theta[:, 1:2])

    def jacobian(self, theta: Array, rows: Rows) -> tuple[Array, Array]:
        (gamma, phi), curves = unpack(theta[:, :2]), self.curves(theta, rows)
        jacobian = np.empty((len(theta), 2, rows.points))
        np.square(np.square(curves * (1 / phi)), out=jacobian[:, 1])
        jacobian[:, 0] = (curves - jacobian[:, 1] * phi) * (1 / gamma)
        return curves, jacobian

    def starts(self, rows: Rows) -> Array:
        """Least squares in one unknown, the diameter phi/gamma at the bend: given that, gamma is a slope."""
        rows = rows if rows.points < 20_000 else rows.at(np.arange(0, rows.points, rows.points // 10_000))
        diameter, y, weights = rows.predictors[0], rows.y, rows.weights
        few, bends = slice(None, None, rows.points // 100 + 1), diameter.mean() * _BENDS
        shapes = conservation(diameter[few], 1.0, bends[:, None])
        along, size = (weights[:, few] * y[:, few]) @ shapes.T, weights[:, few] @ (shapes * shapes).T + 1e-300
        gamma = np.minimum(along / size, 1)
        bend = bends[np.argmax(gamma * (2 * along - gamma * size), axis=1)]
        for _ in range(6):  # Newton's method on the log of the bend, which spares the general solver three steps
            shape = conservation(diameter, 1.0, bend[:, None])
            full = shape / bend[:, None]
            full = full * full * full
            basis = np.array([shape, shape * full, shape * full * full])
            (s0, s1, s2), (y0, y1, y2) = np.vecdot(basis, weights * shape), np.vecdot(basis, weights * y)
            gamma = np.minimum(y0 / s0, 1)
            slope, trade = y1 - gamma * s1, (y1 - 2 * gamma * s1) * (gamma < 1) / s0
            curvature = 3 * slope - 4 * y2 + 5 * gamma * s2 - trade * trade * s0 / gamma
            step = slope / np.maximum(curvature, 2 * np.abs(slope) + 1e-300)
            bend, gamma = bend * np.exp(step), np.minimum(gamma + trade * step, 1)
            if np.abs(step).max() < 1e-3:
                break
        return self.with_noise(np.array([gamma, gamma * bend]).T[:, None], rows)

    def check(self, rows: Rows) -> None:
        super().check(rows)
        if np.size(rows.x) != rows.points or not rows.predictors or rows.predictors[0].min() <= 0 or rows.y.mean() <= 0:
            raise ValueError("TubulinConservation needs lengths as y and one column of diameters above zero as x.")
