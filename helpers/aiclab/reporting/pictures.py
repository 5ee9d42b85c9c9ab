"""The plots of a report. Bokeh is loaded only when they are drawn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pandas import DataFrame

from ..inference.contrasts import is_mixture
from ..numerics import Array
from .analysis import Analysis
lazy from .. import plot
lazy from ..plot.superplot import drawn

_SERIAL = 1.8  # the usual step of a dilution series: twofold, less some rounding
_MOST_PANELS = 12


def _axis_type(x: Array) -> str:
    doses = np.unique(x[x > 0])
    if x.min() >= 0 and len(doses) > 2 and np.median(doses[1:] / doses[:-1]) > _SERIAL:
        return "log"
    return "linear"


def pictures(found: Analysis) -> Iterator[tuple[str, Any]]:
    """Each caption with its plot, or with None if the fits cannot be drawn so."""
    lead, chosen = found.lead, found.chosen
    data, model = chosen.fit.data, f"the {chosen.name} model"
    x: Any = data.rows.x
    if np.ndim(x) == 1:
        axis = _axis_type(x)
        overlay = partial(plot.curves, x_axis_type=axis)
        check = partial(plot.residuals, x_axis_type=axis)
        caption = f"The residuals of {model}, which should show no trend and no fan"
    else:
        y = DataFrame(data.rows.y[0].T, data.index, list(data.columns or [data.name]))
        overlay = partial(plot.ecdf, y.squeeze(axis=1))
        check = partial(plot.predictive_ecdf, difference=True, y_axis_label="ECDF − simulated")
        caption = f"The data less {model}, which should stay mostly inside the pale band"

    jobs = {f"The data and {model}": partial(overlay, {chosen.name: chosen.fit})}
    if "differences" in found.tables and not is_mixture(lead.fit):
        jobs["Each condition's parameters, with 95% intervals"] = partial(plot.estimates, lead.fit)
    elif len(lead.ratios) and lead.replicates and lead.replicates.estimates.size:
        title = f"Each {found.unit}'s estimate, and the comparison with its 95% interval"
        jobs[title] = partial(drawn, lead.replicates, lead.ratios, lead.paired, None, {})
    if len(chosen.judged.data.groups) <= _MOST_PANELS:
        jobs[caption] = partial(check, chosen.judged)
    jobs["All the models"] = partial(overlay, found.fits)
    for title, draw in jobs.items():
        try:
            yield title, draw()
        except Exception as error:  # a user's model may fail in any way
            yield f"{title}. Not drawn: {error}", None
