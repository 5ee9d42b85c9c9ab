"""A fit, laid out for reading."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .core.maximum import Maximum
from .core.model import Model, has_states
from .models.mixture import Mixture


def described(
    model: Model, best: Maximum, headline: str, notes: tuple[str, ...]
) -> tuple[str, pd.DataFrame, list[str]]:
    """A title, a table of estimates, and the lines that go under it."""
    lines, peaks = [headline], best.peaks
    if peaks is not None and peaks.height.size > 1 and has_states(best.model):
        reached = np.sum(peaks.height > peaks.height.max() - 0.01)
        lines.append(f"{reached} of {np.isfinite(peaks.height).sum()} starts reached this maximum.")
        if reached == 1:
            lines[-1] += " A higher one may exist."
    return f"{model!r} fitted to {best.rows.n[0]:.0f} rows", _estimates(model, best), [*lines, *notes]


def _estimates(model: Model, best: Maximum) -> pd.DataFrame:
    """A list; or for a table, a column for each of its columns, and for its mixture a row for each state."""
    values = {name: value[0] for name, value in best.model.values(best.theta).items()}
    if best.rows.y.ndim == 2:
        return pd.DataFrame({"estimate": values})
    cells: dict[Any, dict[Any, float]] = {}
    if not isinstance(model, Mixture):
        for name, one in best.model.quantities.items():
            cells.setdefault(one.where[0], {})[replace(one, where=()).label] = values[name]
        return pd.DataFrame(cells)
    for stem in ["w", *model.model.names]:
        for name, one in best.model.quantities.items():
            if one.name == stem:
                cells.setdefault((stem, *(one.where or ("",))), {})[one.state] = values[name]
    return pd.DataFrame(cells).rename_axis("state")
