"""A fit, laid out for reading."""

from collections import defaultdict
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
from pandas import DataFrame

from .core.model import has_states
from .models.mixture import Mixture
lazy from .fitting import Fit

_DIGITS = "{:.4g}".format


def as_text(fit: Fit) -> str:
    title, table, lines = _described(fit)
    return "\n".join([title, table.to_string(float_format=_DIGITS), *lines])


def as_html(fit: Fit) -> str:
    title, table, lines = _described(fit)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b>'
        f"{table.to_html(float_format=_DIGITS, border=0)}{'<br>'.join(map(escape, lines))}</div>"
    )


def _described(fit: Fit) -> tuple[str, DataFrame, list[str]]:
    """A title, a table of estimates, and the lines that go under it."""
    lines = [f"log-likelihood {fit.log_likelihood:.3f}, p = {fit.n_params}, AIC {fit.aic:.3f}"]
    peaks: Any = fit.maximum.peaks
    if has_states(fit.maximum.model) and np.ptp(peaks.height):  # or only one peak was kept
        reached = np.sum(peaks.height > peaks.height.max() - 0.01)
        doubt = " A higher one may exist." if reached == 1 else ""
        lines.append(
            f"{reached} of {np.isfinite(peaks.height).sum()} starts reached this maximum.{doubt}"
        )
    return f"{fit.model!r} fitted to {fit.n_obs} rows", _estimates(fit), [*lines, *fit.notes]


def _estimates(fit: Any) -> DataFrame:
    """A list; for a table, a column for each of its own; for its mixture, a row for each state."""
    cells: defaultdict[Any, dict[Any, float]] = defaultdict(dict)
    by_state = fit.data.columns and isinstance(fit.model, Mixture)
    for name, one in fit.maximum.model.quantities.items():
        if by_state:
            cells[one.name, *(one.where or [""])][one.state] = fit[name]
        elif fit.data.columns:
            cells[one.where[0]][replace(one, where=()).label] = fit[name]
        else:
            cells["estimate"][name] = fit[name]
    table = DataFrame(cells)
    return table[["w", *fit.model.model.names]].rename_axis("state") if by_state else table
