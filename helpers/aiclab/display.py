"""A fit, laid out for reading."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .core.maximum import Maximum
from .core.model import Model, has_states
from .core.rows import Rows
from .models.mixture import Mixture
from .models.states import States
from .numerics import Array, quietly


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
    return (
        f"{model!r} fitted to {best.rows.n[0]:.0f} rows",
        _estimates(model, best),
        [*lines, *notes],
    )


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


@quietly()
def memberships(model: Model, theta: Array, rows: Rows) -> pd.DataFrame:
    """A row for each point, and a column for each state. State 0 is that of extra zeros."""
    if rows.group is not None:
        each = [memberships(one.model, theta[:, one.places], one.rows) for one in model.parts(rows)]
        return pd.concat(each).set_axis(np.hstack(rows.members())).sort_index()
    if not isinstance(model, States):
        raise AttributeError(f"{model!r} has no hidden states. Only a mixture has memberships.")
    shares = model.shares(theta, rows)[:, 0]
    first = int(isinstance(model, Mixture))
    if has_states(model.model):  # extra zeros round a mixture
        inner = np.nan_to_num(model.model.shares(theta[:, :-1], rows)[:, 0])
        shares = np.vstack([shares[0], shares[1] * inner])
    return pd.DataFrame(shares.T, columns=pd.RangeIndex(first, first + len(shares), name="state"))
