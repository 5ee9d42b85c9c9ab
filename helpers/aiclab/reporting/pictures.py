"""The plots of a report. Only this file loads Bokeh."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import plot
from ..inference.contrasts import is_mixture
from ..numerics import Array
from ..plot.superplot import drawn
from .analysis import Analysis, attempt

_SERIAL = 1.8  # the usual step of a dilution series: twofold, less some rounding
_CROWDED = 15  # or the median dose is this far below the highest
_MOST_PANELS = 12


def _axis_type(x: Array) -> str:
    doses = np.unique(x[x > 0])
    if x.min() < 0 or len(doses) < 3:
        return "linear"
    is_serial = np.median(doses[1:] / doses[:-1]) > _SERIAL
    return "log" if is_serial or np.median(doses) < doses.max() / _CROWDED else "linear"


def pictures(found: Analysis) -> Iterator[tuple[str, Any]]:
    """Each caption with its plot, or with None if the fits cannot be drawn so."""
    data, lead, model = found.fit.data, found.answers[0], f"the {found.chosen} model"
    if data.rows.x is not None and data.rows.x.ndim == 1:
        axis: dict[str, Any] = {"x_axis_type": _axis_type(data.rows.x)}
        overlay = partial(plot.curves, **axis)
        check = partial(plot.residuals, found.judged, x_axis_label=data.x_name or "x", **axis)
        caption = f"The residuals of {model}, which should show no trend and no fan"
    else:
        y = pd.DataFrame(data.rows.y[0].T, data.index, list(data.columns or [data.name]))
        overlay = partial(plot.ecdf, y if data.columns else y.iloc[:, 0])
        axis = {} if data.columns else {"x_axis_label": data.name or "value"}
        axis["y_axis_label"] = "ECDF − simulated"
        check = partial(plot.predictive_ecdf, found.judged, difference=True, **axis)
        caption = f"The data less {model}, which should stay mostly inside the pale band"

    jobs = {f"The data and {model}": partial(overlay, {found.chosen: found.fit})}
    if len(lead.ratios) and not lead.replicates and not is_mixture(lead.fit):
        jobs["Each condition's parameters, with 95% intervals"] = partial(plot.estimates, lead.fit)
    elif len(lead.ratios) and lead.replicates and lead.replicates.estimates.size:
        title = f"Each {found.unit}'s estimate, and the comparison with its 95% interval"
        jobs[title] = partial(drawn, lead.replicates, lead.ratios, lead.paired, None, {})
    if len(found.judged.data.groups) <= _MOST_PANELS:
        jobs[caption] = check
    jobs["All the models"] = partial(overlay, found.fits)
    done, failed = attempt(jobs)
    for title in jobs:
        yield title if title in done else f"{title}. Not drawn: {failed[title]}", done.get(title)
