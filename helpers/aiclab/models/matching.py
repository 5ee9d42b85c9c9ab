"""Trial parameters for a SciPy family: for each of a range of shapes, the loc and scale that match the data."""

import itertools
from typing import Any

import numpy as np

from ..core.parameters import Parameter, unpack
from ..core.rows import Rows
from ..numerics import Array

_SHAPES = np.array([1.5, 4, 0.6, 15, -0.3, 0.15, 80, -1.5, -6])  # to try for each shape, the likeliest first


def matched(family: Any, shapes: list[Parameter], fixed: dict[str, float], rows: Rows) -> dict[str, Array]:
    """Each parameter's values, (sets, trials). Half the trials match the quartiles, and half points further out."""
    choices = [[fixed[one.name]] if one.name in fixed else _to_try(one) for one in shapes]
    grid = np.array(list(itertools.islice(itertools.product(*choices), 400)), ndmin=2).repeat(2, axis=0)
    tail = 0 if shapes or np.isfinite([family.a, family.b]).any() else 0.15  # the extremes show where a support ends
    outer = tail or 0.5 / rows.n.max()
    levels = np.tile([[0.25, 0.75], [outer, 1 - outer]], (len(grid) // 2, 1))
    (z_low, z_high), seen = family.ppf(levels, *unpack(grid)).T, rows.quantiles([0.25, 0.75, tail, 1 - tail])
    low, high = np.tile(seen[:, ::2], len(grid) // 2), np.tile(seen[:, 1::2], len(grid) // 2)
    if "loc" in fixed:
        loc = fixed["loc"]
        scale = np.fmax((high - loc) / z_high, np.where(z_low < 0, (low - loc) / z_low, 0))
    else:
        scale = fixed.get("scale", (high - low) / (z_high - z_low))
        loc = (low + high - scale * (z_low + z_high)) / 2
    names = [*(one.name for one in shapes), "loc", "scale"]
    return {name: values + np.zeros(low.shape) for name, values in zip(names, [*grid.T, loc, scale], strict=True)}


def _to_try(shape: Parameter) -> Array:
    inside = _SHAPES[(shape.low < _SHAPES) & (shape.high > _SHAPES)]
    return inside if len(inside) > 2 else shape.low + min(shape.high - shape.low, 20) * np.array([0.5, 0.1, 0.9])
