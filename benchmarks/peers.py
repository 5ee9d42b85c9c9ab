"""The other tools' ways of doing each job, written as their own documentation suggests."""

import bebi103.bootstrap
import lmfit
import numpy as np
import pandas as pd
import scipy.optimize
import scipy.stats
import statsmodels.api as sm
from sklearn.mixture import GaussianMixture

import baseline
from samples import conservation


def statsmodels_nb(y, exposure=None):
    """Its result, or None where it raises, as it does on a column of zeros."""
    try:
        return sm.NegativeBinomial(y, np.ones(len(y)), exposure=exposure).fit(disp=0)
    except np.linalg.LinAlgError:
        return None


def lmfit_spindle(diameter, length):
    return lmfit.Model(conservation).fit(length, d=diameter, gamma=0.5, phi=35)


def _draw_nb(params, size, rng):
    return rng.negative_binomial(params[0], 1 / (1 + params[1]), size)


def bebi103_bootstrap(y, n):
    """It fits the data once before it starts, so this is n fits in all."""
    return bebi103.bootstrap.draw_bs_reps_mle(
        lambda data: baseline.negative_binomial(data)[0], _draw_nb, y, size=n - 1, rng=np.random.default_rng(0)
    )


def curve_fit_bootstrap(diameter, estimate, n):
    rng, (*start, sigma) = np.random.default_rng(0), estimate
    curve = conservation(diameter, *start)
    return [scipy.optimize.curve_fit(conservation, diameter, rng.normal(curve, sigma), start) for _ in range(n)]


def baseline_test(size, params, n):
    rng = np.random.default_rng(0)
    samples = (_draw_nb(params, size, rng) for _ in range(n))
    return [baseline.mixture(y)[1] - baseline.negative_binomial(y)[1] for y in samples]


def statsmodels_nb_by_group(y, exposure, group):
    design = pd.get_dummies(group, dtype=float).to_numpy()
    return sm.NegativeBinomial(y, design, exposure=exposure).fit(disp=0)


def statsmodels_zinb(y, exposure):
    """Its result, or None where it raises."""
    try:
        return sm.ZeroInflatedNegativeBinomialP(y, np.ones((len(y), 1)), exposure=exposure).fit(disp=0)
    except np.linalg.LinAlgError:
        return None


def evolved_curve(curve):
    """The least sum of squares that it finds within a factor of 30 of the true parameters."""
    box = np.sort(np.column_stack([curve.truth / 30, curve.truth * 30]))
    return scipy.optimize.differential_evolution(
        lambda theta: ((curve.y - curve.mean(curve.x, *theta)) ** 2).sum(), box, rng=0
    ).fun


def scipy_bootstrap(family, y, n):
    samples = family(*family.fit(y, floc=0)).rvs((n, len(y)), random_state=np.random.default_rng(0))
    return [family.fit(sample, floc=0) for sample in samples]


def statsmodels_logistic(y, trials, x):
    outcomes = np.column_stack([y, trials - y])
    return sm.GLM(outcomes, sm.add_constant(x), family=sm.families.Binomial()).fit()


def sklearn_two_normals(y):
    """Ten starts, each run until a step gains under 0.001 in log-likelihood."""
    return GaussianMixture(2, n_init=10, tol=1e-3 / len(y), max_iter=10_000, random_state=0).fit(y[:, None])


def scipy_censored_weibull(y, censored):
    """The shape and the scale."""
    shape, _, scale = scipy.stats.weibull_min.fit(scipy.stats.CensoredData.right_censored(y, censored), floc=0)
    return shape, scale
