"""The lessons' pictures. Each function returns a Bokeh object, which `show` draws.

Where a function takes ``**options``, they go to Bokeh's figure: ``title``, ``x_axis_label`` and so
on. For a fit to a table, the pictures of distributions are grids with a panel for each column.
"""

from .distributions import ecdf, predictive_ecdf, qq
from .interactive import sliders
from .intervals import estimates
from .regression import curves, predictive_band
from .results import bootstrap, comparison, null_distribution, profile
from .scatter import memberships, residuals
from .showing import setup, show
from .superplot import superplot

__all__ = [
    "bootstrap",
    "comparison",
    "curves",
    "ecdf",
    "estimates",
    "memberships",
    "null_distribution",
    "predictive_band",
    "predictive_ecdf",
    "profile",
    "qq",
    "residuals",
    "setup",
    "show",
    "sliders",
    "superplot",
]
