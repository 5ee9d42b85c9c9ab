import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats

import aiclab as al
from oracles import conservation

X, Y = np.arange(1, 9), [2.1, 3.9, 6.2, 7.8, 10.3, 11.7, 14.4, 15.8]
LINE = al.Regression(lambda x, a, c: a + c * x, {"a": 0, "c": 1})
TEN = [21, 24, 26, 27, 29, 30, 31, 33, 35, 38]


@pytest.fixture
def spindles():
    rng = np.random.default_rng(4)
    d = rng.uniform(25, 150, 200)
    return d, conservation(d, 0.8, 40) * rng.normal(1, 0.1, 200)


def test_a_straight_line_counts_sigma_and_keeps_constants():
    fit = al.fit(LINE, Y, x=X)
    assert (fit.n_params, fit.log_likelihood, fit.aic, fit.aicc) == approx(
        (3, -0.0378943, 6.075789, 12.075789), abs=1e-6
    )
    assert fit.predict([0, 10]) == approx(np.polyval(np.polyfit(X, Y, 1), [0, 10]), abs=1e-6)


def test_normal_against_lognormal():
    level = al.Regression(lambda x, m: m, {"m": 20}, noise="lognormal")
    assert al.fit(al.Normal(), TEN).aic == approx(64.092419, abs=1e-6)
    assert al.fit(al.Distribution(stats.lognorm, loc=0), TEN).aic == approx(64.232708, abs=1e-6)
    assert al.fit(level, TEN, x=range(10)).aic == approx(64.232708, abs=1e-6)


@pytest.mark.parametrize("noise", ["constant", "proportional", "lognormal"])
def test_each_noise_against_scipy(spindles, noise):
    d, y = spindles

    def loss(theta):
        m, sigma = conservation(d, *theta[:2]), theta[2]
        family = {"constant": stats.norm(m, sigma), "proportional": stats.norm(m, sigma * m)}
        return -family.get(noise, stats.lognorm(sigma, scale=m)).logpdf(y).sum()

    best = optimize.minimize(loss, [0.8, 40, 1], method="Nelder-Mead", options={"xatol": 1e-7, "fatol": 1e-9})
    for model in (
        al.TubulinConservation(noise),
        al.Regression(conservation, {"gamma": 0.5, "phi": 30}, noise=noise),
    ):
        fit = al.fit(model, y, x=d)
        assert [*fit.params, fit.log_likelihood] == approx([*best.x, -best.fun], rel=1e-5)


@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_spindle_units(spindles, unit):
    d, y = spindles
    fit, scaled = (al.fit(al.TubulinConservation(), y * u, x=d * u) for u in (1, unit))
    assert list(scaled.params) == approx(list(fit.params * [1, unit, unit]), rel=1e-7)


def test_bounds_and_flat_directions_are_reported(spindles):
    d, y = spindles
    assert al.fit(al.TubulinConservation(), 2 * y, x=d).at_bound == ("gamma",)
    assert "phi runs off to infinity" in repr(al.fit(al.TubulinConservation(), d**1.2 / 9 + y / 50, x=d))
    assert "a and c is barely determined" in repr(
        al.fit(al.Regression(lambda x, a, c: a * c * x, {"a": 1, "c": 1}), Y, x=X)
    )
    capped = al.fit(al.Regression(lambda x, c: c * x, {"c": 1}, {"c": (None, 1.5)}), Y, x=X)
    assert (capped["c"], capped.at_bound) == (1.5, ("c",))


@pytest.mark.parametrize(
    "family, estimate",
    [
        (stats.laplace, lambda y: [np.median(y), np.abs(y - np.median(y)).mean()]),
        (stats.expon, lambda y: [y.min(), y.mean() - y.min()]),
        (stats.uniform, lambda y: [y.min(), np.ptp(y)]),
        (stats.norm, lambda y: [y.mean(), y.std()]),
    ],
)
def test_families_with_known_estimates(family, estimate):
    y = np.random.default_rng(0).gamma(5, size=51)
    fit = al.fit(al.Distribution(family), y)
    assert fit.log_likelihood == approx(family.logpdf(y, *estimate(y)).sum(), abs=1e-7)
    assert list(fit.params) == approx(estimate(y), rel=1e-5)


def test_likelihood_with_x_is_logistic_regression():
    import statsmodels.api as sm

    rng = np.random.default_rng(1)
    x = pd.DataFrame(rng.normal(size=(300, 2)), columns=["u", "v"])
    y = (rng.logistic(size=300) < x["u"] - 0.5 * x["v"]).astype(int)
    model = al.Likelihood(
        lambda y, x, a, c: -np.logaddexp(0, (1 - 2 * y) * (a * x["u"] + c * x["v"])),
        {"a": 0, "c": 0},
        discrete=True,
    )
    fit, peer = al.fit(model, y, x=x), sm.Logit(y, x).fit(disp=0)
    assert [*fit.params, fit.aic] == approx([*peer.params, peer.aic], rel=1e-6)


def test_a_likelihood_needs_no_sampler():
    model = al.Likelihood(lambda y, mu: stats.poisson.logpmf(y, mu), {"mu": 1}, {"mu": (0, None)}, discrete=True)
    fit = al.fit(model, TEN)
    assert al.bootstrap(fit, 400, rng=0).replicates["mu"].std() == approx(np.sqrt(np.mean(TEN) / 10), rel=0.12)
    assert al.bootstrap(fit, 200, "nonparametric", rng=0).replicates["mu"].mean() == approx(np.mean(TEN), rel=0.02)
    assert al.goodness_of_fit(fit, 19, rng=0).p_value > 0.2
    assert al.goodness_of_fit(al.fit(model, [0, 1, 2, 50, 60, 90]), 19, rng=0).p_value == 0.05


@pytest.mark.parametrize(
    "model, y, x, cause",
    [
        (al.Likelihood(lambda y, x, a: a + 0 * y, {"a": 1}, discrete=False), TEN, TEN, "more than one"),
        (al.Likelihood(lambda y, a: np.log(a - y), {"a": 1}, discrete=False), TEN, None, "more than one"),
        (al.Likelihood(lambda y, p: stats.binom.logpmf(y, 36, p), discrete=True), TEN, None, "y = 38"),
        (
            al.Likelihood(lambda y, m: y * np.log(m) - m, {"m": 9}, discrete=True),
            TEN,
            None,
            "dropped constant",
        ),
        (al.Likelihood(lambda y, m: np.sum(y - m), {"m": 9}, discrete=False), TEN, None, "do not sum"),
        (al.Likelihood(lambda y, x, m: y * np.log(m * x) - m * x, {"m": 9}, discrete=True), TEN, TEN, "more than one"),
        (al.Likelihood(lambda y, s: stats.expon.pdf(y, 0, s), {"s": 9}, discrete=False), TEN, None, "missing log"),
        (al.Distribution(stats.gamma), np.random.default_rng(0).gamma(0.5, size=50), None, "unbounded"),
        (al.Distribution(stats.lognorm, loc=0), [-1, 2, 3], None, "y = -1"),
        (LINE, 3 + 0.7 * X, X, "zero spread"),
    ],
)
def test_a_failed_fit_never_passes(model, y, x, cause):
    with pytest.raises(ValueError, match=cause):
        al.fit(model, y, x=x)


def test_an_error_in_a_users_function_says_where_it_arose():
    with pytest.raises(ValueError, match="positive input.*\nRaised at m = -1"):
        al.fit(al.Likelihood(lambda y, m: y * math.log(-1 - m**2), {"m": -1}, discrete=True), TEN)


def test_an_impossible_start_from_scipy_is_replaced(drops):
    fit, best = (
        al.fit(al.Distribution(stats.weibull_min), drops["length"]),
        stats.weibull_min.fit(drops["length"], 3, loc=18),
    )
    assert fit.log_likelihood == approx(stats.weibull_min.logpdf(drops["length"], *best).sum(), abs=1e-4)


def test_models_and_fits_are_immutable():
    start, y = {"a": 0, "c": 1}, np.array(Y)
    model = al.Regression(lambda x, a, c: a + c * x, start)
    fit = al.fit(model, y, x=X)
    start.clear()
    y[:] = 0
    params = fit.params
    params.iloc[0] = 99
    assert (fit.log_prob().sum(), fit["a"]) == approx((-0.0378943, np.polyfit(X, Y, 1)[1]), abs=1e-6)
    for frozen, name in [(fit, "log_likelihood"), (model, "noise"), (al.Mixture(al.Poisson(), 2), "k")]:
        with pytest.raises(AttributeError):
            setattr(frozen, name, 0)
