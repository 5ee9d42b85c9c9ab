"""Fit a Negative Binomial by hand. The sums run in the browser, so a static page works too."""

from typing import Any

import numpy as np
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, CustomJS
from bokeh.models.widgets import Slider
from scipy import stats

from ..fitting import fit
from ..models.counts import NegativeBinomial
from .canvas import BLUE, Style, with_legend
from .distributions import ecdf

_LARGEST = 20_000
_UPDATE = """
const a = alpha.value, b = burst.value, cdf = [];
let logP = -a * Math.log1p(b), below = 0, total = 0;
source.data.cells.forEach((cells, y) => {
    cdf.push(below += Math.exp(logP));
    total += cells * logP;
    logP += Math.log((a + y) / (y + 1) * b / (1 + b));
});
source.data = {...source.data, cdf};
title.text = `log-likelihood ${total.toFixed(1)}`;
"""


def sliders(y: Any, **options: Any) -> Any:
    """Sliders for α and b that move the Negative Binomial's CDF over the ECDF, and show ℓ."""
    best = fit(NegativeBinomial(), y)
    counts = best.data.rows.y[0]
    if counts.ndim > 1 or counts.max() > _LARGEST or best["b"] == 0:
        raise ValueError(
            f"The sliders take one column of counts up to {_LARGEST:,}, "
            "with variance above the mean."
        )
    alpha, burst = _slider("α", best["alpha"], 0.4), _slider("b", best["b"], 1.6)
    start = stats.nbinom(alpha.value, 1 / (1 + burst.value))
    cells = np.bincount(counts.astype(int))
    values = np.arange(len(cells))
    source = ColumnDataSource({"count": values, "cells": cells, "cdf": start.cdf(values)})
    plot = ecdf(y, None, **options | {"title": f"log-likelihood {start.logpmf(counts).sum():.1f}"})
    plot.line("count", "cdf", source=source, **Style("Negative Binomial", BLUE, "dashed").line)
    update = CustomJS(
        args={"alpha": alpha, "burst": burst, "source": source, "title": plot.title}, code=_UPDATE
    )
    alpha.js_on_change("value", update)
    burst.js_on_change("value", update)
    return column(alpha, burst, with_legend(plot))


def _slider(title: str, best: float, factor: float) -> Any:
    """A slider that starts well away from the best value, and can reach it."""
    step = 10 ** np.floor(np.log10(best / 40))
    value, end = step * np.round(best * np.array([factor, 2.5]) / step)
    return Slider(
        title=title, start=step, end=end, step=step, value=value, width=480, format="0[.]000"
    )
