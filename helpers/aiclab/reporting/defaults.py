"""The models that each worksheet tries unless it is given others."""

from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
from scipy.special import expit
lazy from scipy import stats

from ..core.model import Model
from ..models.binomial import Binomial
from ..models.counts import NegativeBinomial, Poisson
from ..models.distribution import Distribution
from ..models.inflated import ZeroInflated
from ..models.mixture import Mixture
from ..models.normal import Normal
from ..models.regression import Regression
from ..numerics import Array

_POSITIVE, _SHARE = (0, None), (0, 1)
_HILL = {"ec50": _POSITIVE, "hill": _POSITIVE}


def count_models() -> dict[str, Model]:
    """The Poisson, and the Negative Binomial alone, with extra zeros, and in a mixture of two."""
    bursts = NegativeBinomial()
    return {
        "Poisson": Poisson(),
        "Negative Binomial": bursts,
        "zero-inflated Negative Binomial": ZeroInflated(bursts),
        "two Negative Binomials": Mixture(bursts, 2),
    }


def measurement_models() -> dict[str, Model]:
    """The Normal, four skewed distributions of positive values, and a mixture of two Normals."""
    skewed = {
        "lognormal": stats.lognorm,
        "gamma": stats.gamma,
        "Weibull": stats.weibull_min,
        "exponential": stats.expon,
    }
    positive = {name: Distribution(family, loc=0) for name, family in skewed.items()}
    return {"Normal": Normal(), **positive, "two Normals": Mixture(Normal(), 2)}


def flat(x: Array, level: float) -> float:
    return level


def line(x: Array, intercept: float, slope: float) -> Array:
    return intercept + slope * x


def saturation(x: Array, vmax: float, K: float) -> Array:
    return vmax * _dose(x) / (K + x)


def dose_response(x: Array, baseline: float, plateau: float, ec50: float, hill: float) -> Array:
    return baseline + (plateau - baseline) / (1 + (ec50 / _dose(x)) ** hill)


def decay(x: Array, amplitude: float, half_life: float, plateau: float) -> Array:
    return plateau + amplitude * 0.5 ** (x / half_life)


def _dose(x: Array) -> Array:
    if np.min(x) < 0:
        raise ValueError("This curve needs x of zero or more. For logs of doses, set log_x=True.")
    return x


def curve_models(noise: str | Model = "constant") -> dict[str, Model]:
    """No change, a line, saturation, dose-response and decay, with `noise` as in `Regression`."""
    curve = partial(Regression, noise=noise)
    return {
        "flat": curve(flat),
        "line": curve(line),
        "Michaelis-Menten saturation": curve(saturation, bounds={"K": _POSITIVE}),
        "Hill dose-response": curve(dose_response, bounds=_HILL),
        "exponential decay": curve(decay, bounds={"amplitude": _POSITIVE, "half_life": _POSITIVE}),
    }


def logistic(x: Array, ec50: float, slope: float) -> Array:
    return expit(slope * (x - ec50))


def all_or_none(x: Array, ec50: float, hill: float) -> Array:
    return dose_response(x, 0, 1, ec50, hill)


def adapted(models: Mapping[str, Model], roles: Collection[str]) -> Mapping[str, Model]:
    """With trials or error bars, models that use them in place of the standard ones."""
    if "trials" in roles:
        suited = _fraction_models("x" in roles)
    elif "error" in roles:
        suited = curve_models("known")
    else:
        return models
    standard = count_models() | measurement_models() | curve_models()
    own = {name: model for name, model in models.items() if name not in standard}
    return models if len(own) == len(models) else suited | own


def _fraction_models(has_x: bool) -> dict[str, Model]:
    """Models of so many out of n. Each curve is the probability."""
    if not has_x:
        return {"Binomial": Binomial()}  # a mixture would take any spread for two populations
    curve = partial(Regression, noise=Binomial())
    limits = _HILL | {"baseline": _SHARE, "plateau": _SHARE}
    return {
        "flat": curve(flat, bounds={"level": _SHARE}),
        "logistic": curve(logistic),
        "two-parameter Hill": curve(all_or_none, bounds={"ec50": _POSITIVE}),
        "Hill dose-response": curve(dose_response, bounds=limits),
    }
