"""Model comparison by maximum likelihood and the AIC."""

from . import datasets
from .criteria import akaike_weights
from .files import read_table, save_table
from .fitting import Fit, fit
from .inference.clusters import cluster_test
from .inference.comparison import compare
from .inference.contrasts import contrasts
from .inference.crossvalidation import cross_validate
from .inference.each import compare_each
from .inference.profiles import profile
from .inference.resampling import bootstrap
from .inference.significance import goodness_of_fit, likelihood_ratio_test
from .models.binomial import Binomial
from .models.counts import NegativeBinomial, Poisson
from .models.distribution import Distribution
from .models.groups import ByGroup
from .models.inflated import ZeroInflated
from .models.likelihood import Likelihood
from .models.mixture import Mixture
from .models.normal import Normal
from .models.regression import Regression
from .models.tubulin import TubulinConservation
from .reporting import report
lazy from . import plot as plot  # so Bokeh is loaded only on first use

__all__ = [
    "Binomial",
    "ByGroup",
    "Distribution",
    "Fit",
    "Likelihood",
    "Mixture",
    "NegativeBinomial",
    "Normal",
    "Poisson",
    "Regression",
    "TubulinConservation",
    "ZeroInflated",
    "akaike_weights",
    "bootstrap",
    "cluster_test",
    "compare",
    "compare_each",
    "contrasts",
    "cross_validate",
    "datasets",
    "fit",
    "goodness_of_fit",
    "likelihood_ratio_test",
    "profile",
    "read_table",
    "report",
    "save_table",
]
