"""y of n, known error bars, values on a grid, and the band round a curve."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from pytest import approx
from scipy import optimize, special, stats

import aiclab as al
from oracles import climb

BINOMIAL, CUT = al.Binomial(), stats.chi2.ppf(0.95, 1) / 2
LOGISTIC = al.Regression(lambda x, slope, half: special.expit(slope * (x - half)), noise=BINOMIAL)
SATURATION = al.Regression(lambda x, Vm, K: Vm * x / (K + x))
KNOWN_LINE = al.Regression(lambda x, a, b: a + b * x, noise="known")
GAMMA = al.Distribution(stats.gamma, loc=0)
seeds = st.integers(0, 2**32)


def ends(table, name):
    return list(table.loc[name, ["low", "high"]])


@pytest.fixture
def treated(outside):
    return al.read_table(outside("published/puromycin.csv")).query("state == 'treated'")


# y of n.


def test_menarche_is_rs_glm(outside):
    table = al.read_table(outside("published/menarche.csv"))
    fit = al.fit(LOGISTIC, table["Menarche"], table["Age"], trials=table["Total"])
    assert [fit.log_likelihood, fit.aic, *fit.params] == approx([-55.37763, 114.7553, 1.63197, 13.0066], abs=6e-5)
    assert ends(fit.summary(), "slope") == approx([1.5201, 1.7513], abs=1e-4)
    assert fit.predict([fit["half"]]) == approx([0.5])


@given(seeds)
def test_a_binomial_is_scipys_and_one_n_serves_for_all(seed):
    rng = default_rng(seed)
    n = rng.integers(1, 10 ** rng.integers(1, 6), 12)
    y = rng.binomial(n, rng.random())
    fit = al.fit(BINOMIAL, y, trials=n)
    known = stats.binom(n, y.sum() / n.sum())
    assert fit.log_prob() == approx(known.logpmf(y), abs=1e-8) and fit.cdf() == approx(known.cdf(y))
    assert (fit.sample(rng=0) <= n).all()
    assert al.fit(BINOMIAL, y, trials=n.max())["p"] == approx(y.mean() / n.max())


@given(seeds)
@settings(max_examples=15)
def test_a_binomial_curve_is_statsmodels_glm(seed):
    rng = default_rng(seed)
    x, n = np.linspace(0, 10, 15) * 10 ** rng.uniform(-4, 4), rng.integers(10, 60, 15)
    y = rng.binomial(n, special.expit(np.linspace(-3, rng.uniform(0, 4), 15)))
    peer = sm.GLM(np.column_stack([y, n - y]), sm.add_constant(x), sm.families.Binomial()).fit()
    assert al.fit(LOGISTIC, y, x, trials=n).aic == approx(peer.aic, abs=1e-5)


def test_groups_at_none_and_at_all_have_one_sided_intervals():
    fit = al.fit(al.ByGroup(BINOMIAL), [0, 0, 3, 5, 9, 11], trials=[9, 11] * 3, group=list("aabbcc"))
    table = fit.summary()
    assert ends(table, "p[a]") == approx([0, -np.expm1(-CUT / 20)], rel=1e-4)
    assert ends(table, "p[c]") == approx([np.exp(-CUT / 20), 1], rel=1e-4)
    assert al.bootstrap(fit, 50, rng=0).n_failed == 0 and al.goodness_of_fit(fit, 19, rng=0).p_value > 0.05


def test_doses_that_separate_the_outcomes_leave_the_slope_open():
    x, y = np.arange(6.0), np.array([0, 0, 0, 10, 10, 10])
    fit = al.fit(LOGISTIC, y, x, trials=10)
    table = fit.summary()
    assert fit.log_likelihood == approx(0, abs=1e-4) and fit.notes and table.loc["slope", "high"] == np.inf
    slope = table.loc["slope", "low"]
    assert stats.binom.logpmf(y, 10, special.expit(slope * (x - 2.5))).sum() == approx(-CUT, abs=1e-3)
    assert table.loc["half", "low"] <= 2.01 and table.loc["half", "high"] >= 2.99  # anywhere between fits perfectly


def test_two_binomials_against_scipy():
    rng = default_rng(0)
    n = rng.integers(10, 40, 80)
    y = rng.binomial(n, np.where(np.arange(80) < 30, 0.2, 0.7))

    def height(p, q, w):
        return np.log(w * stats.binom.pmf(y, n, p) + (1 - w) * stats.binom.pmf(y, n, q)).sum()

    assert list(al.fit(al.Mixture(BINOMIAL, 2), y, trials=n).params) == approx(climb(height, [0.2, 0.7, 0.4])[0], 1e-4)


def test_fractions_by_replicate_are_a_t_test_of_the_logs():
    rng, dish = default_rng(1), np.arange(24) // 4
    y = rng.binomial(50, np.array([0.3, 0.35, 0.4, 0.6, 0.7, 0.62])[dish])
    row = al.contrasts(al.fit(al.ByGroup(BINOMIAL), y, trials=50, group=dish // 3), dish).iloc[0]
    logs = np.log(np.bincount(dish, y))
    assert row["p_value"] == approx(stats.ttest_ind(logs[3:], logs[:3], equal_var=False).pvalue)


# Known error bars.


def test_known_errors_on_puromycin(treated):
    model = al.Regression(lambda x, Vm, K: Vm * x / (K + x), noise="known")
    fit = al.fit(model, treated["rate"], treated["conc"], error=5 + 0.05 * treated["rate"])
    assert [*fit.params, fit.log_likelihood, fit.n_params] == approx([208.829, 0.0599547, -46.56830, 2], rel=1e-5)


@given(seeds)
@settings(max_examples=15)
def test_a_line_with_known_errors_is_weighted_least_squares_with_the_normal_cut(seed):
    rng = default_rng(seed)
    x, error = rng.uniform(0, 10, 7), rng.lognormal(0, 1, 7) * 10 ** rng.uniform(-5, 5)
    y = rng.normal(error.mean() * x, error)
    (b, _), covariance = np.polyfit(x, y, 1, w=1 / error, cov="unscaled")
    table = al.fit(KNOWN_LINE, y, x, error=error).summary()
    assert ends(table, "b") == approx(stats.norm.interval(0.95, b, covariance[0, 0] ** 0.5), abs=1e-4 * error.mean())


def test_the_test_of_fit_sees_bars_that_are_too_small():
    x = np.linspace(0, 10, 15)
    y = default_rng(0).normal(2 * x, 1)
    p = [al.goodness_of_fit(al.fit(KNOWN_LINE, y, x, error=np.full(15, sd)), 99, rng=0).p_value for sd in (1, 0.3)]
    assert p[0] > 0.1 and p[1] == 0.01


def test_known_errors_resample_and_are_tested_against_a_fitted_sigma():
    x, error = np.linspace(0, 10, 30), np.linspace(0.5, 2, 30)
    y = default_rng(1).normal(2 * x, error)
    fit, free = al.fit(KNOWN_LINE, y, x, error=error), al.fit(al.Regression(lambda x, a, b: a + b * x), y, x)
    expected = np.polyfit(x, y, 1, w=1 / error, cov="unscaled")[1][0, 0] ** 0.5
    assert al.bootstrap(fit, 1000, rng=0).replicates["b"].std() == approx(expected, rel=0.07)
    assert al.likelihood_ratio_test(fit, free, 39, rng=0).p_value > 0.05
    assert fit.sample(20_000, x=5, error=3, rng=0).std() == approx(3, rel=0.02)


# Values on a grid.


@pytest.mark.parametrize("truncated", [None, (2, None)])
def test_frames_with_censoring_and_truncation_against_scipy(truncated):
    wait = default_rng(0).gamma(2, 3, 400)
    wait = wait[wait > 2] if truncated else wait
    top, censored = np.ceil(wait / 2) * 2, wait > 12
    y = np.where(censored, 12, top - 1)

    def height(a, scale):
        above = stats.gamma(a, 0, scale).sf
        seen = np.where(censored, above(12), above(top - 2) - above(top))
        return np.log(seen / (above(2) if truncated else 1)).sum()

    fit, (best, peak) = al.fit(GAMMA, y, censored=censored, truncated=truncated, resolution=2), climb(height, [2, 3])
    assert [*fit.params, fit.log_likelihood] == approx([*best, peak], rel=1e-5)
    draws = fit.sample(5000, rng=0)
    assert (draws % 2 == 1).all() and draws.min() == (3 if truncated else 1)
    assert fit.cdf([3, 4]) == approx([np.mean(draws <= 3)] * 2, abs=0.02)
    assert al.goodness_of_fit(fit, 39, rng=0).p_value > 0.05 and stats.kstest(fit.residuals(), "norm").pvalue > 0.01


@given(seeds, st.floats(-6, 6))
def test_an_exponential_in_frames_is_a_geometric(seed, exponent):
    rng, step = default_rng(seed), 10**exponent
    frames = np.append(rng.geometric(rng.uniform(0.05, 0.9), 30), [1, 2])
    fit = al.fit(al.Distribution(stats.expon, loc=0), (frames - 0.5) * step, resolution=step)
    assert fit.log_likelihood == approx(stats.geom.logpmf(frames, 1 / frames.mean()).sum(), abs=1e-6)


def test_a_rounded_line_against_scipy():
    x = np.linspace(0, 10, 60)
    y = default_rng(2).normal(0.5 * x, 0.6).round()

    def height(a, b, sigma):
        return np.log(np.diff(stats.norm.cdf([y - 0.5, y + 0.5], a + b * x, sigma), axis=0)).sum()

    fit = al.fit(al.Regression(lambda x, a, b: a + b * x), y, x, resolution=1)
    assert fit.log_likelihood == approx(climb(height, [0.1, 0.5, 0.6])[1], abs=1e-6)


# The band.


def test_puromycins_band(treated):
    band = al.fit(SATURATION, treated["rate"], treated["conc"]).band([0, 0.05, 0.5])
    expected = [[0, 0, 0], [93.183, 82.159, 104.619], [188.509, 178.555, 198.432]]
    assert band.to_numpy() == approx(np.array(expected), abs=2e-3) and list(band) == ["estimate", "low", "high"]


def test_a_lines_band_is_students_in_each_group():
    x, group = np.tile(np.arange(8.0), 2), np.repeat(["a", "b"], 8)
    y = default_rng(0).normal(x, np.where(group == "a", 0.5, 3))
    fit = al.fit(al.ByGroup(al.Regression(lambda x, a, b: a + b * x)), y, x, group=group)
    for label in "ab":
        peer = sm.OLS(y[group == label], sm.add_constant(x[:8])).fit().get_prediction([[1, 2], [1, 30]])
        assert fit.band([2, 30], group=label, level=0.9).to_numpy()[:, 1:] == approx(peer.conf_int(alpha=0.1), 1e-4)


def test_a_band_is_open_where_the_data_say_nothing():
    x = np.linspace(0, 10, 12)
    y = default_rng(0).normal(5, 1, 12)
    band = al.fit(al.Regression(lambda x, c, a, k: c + a * np.exp(k * x)), y, x).band([5, 40])
    assert np.isinf(band.loc[40, ["low", "high"]]).all()
    # A straight line is a limit of this curve, so among the data the band holds the line's. A side may be open.
    line = sm.OLS(y, sm.add_constant(x)).fit().get_prediction([1, 5]).conf_int()[0]
    assert band.loc[5, "low"] < line[0] + 0.02 and line[1] - 0.02 < band.loc[5, "high"]


def test_a_band_of_chances_stays_between_none_and_all():
    band = al.fit(LOGISTIC, [0, 1, 4, 9, 10], np.arange(5.0), trials=10).band([-50, 2, 50])
    assert band.min(axis=None) >= 0 and band.max(axis=None) <= 1 and 0.2 < band.loc[2, "low"] < 0.4


def test_with_replicates_the_band_is_the_t_interval_of_their_own_curves():
    rng, doses = default_rng(3), np.geomspace(0.1, 30, 10)
    y = rng.normal(np.outer([8, 10, 13, 9], doses / (2 + doses)), 0.2)
    own = [optimize.curve_fit(lambda x, v, k: v * x / (k + x), doses, one)[0] for one in y]
    values = [v * 5 / (k + 5) for v, k in own]
    band = al.fit(SATURATION, y.ravel(), np.tile(doses, 4)).band([5], replicate=np.arange(40) // 10)
    assert list(band.iloc[0, 1:]) == approx(stats.t.interval(0.95, 3, np.mean(values), stats.sem(values)), rel=1e-5)


Y, X = [1, 2, 4, 3], [1, 2, 3, 4]
ERRORS = {
    "more than the trials: 4 at row c": lambda: al.fit(BINOMIAL, pd.Series(Y, list("abcd")), trials=3),
    "pass trials=": lambda: al.fit(BINOMIAL, Y),
    "A Binomial takes trials": lambda: al.fit(BINOMIAL, Y, exposure=[5] * 4),
    "takes no trials": lambda: al.fit(al.Poisson(), Y, trials=5),
    "not a whole number above zero: 0 at position 1": lambda: al.fit(BINOMIAL, [1, 0], trials=[5, 0]),
    "need their trials": lambda: al.fit(BINOMIAL, Y, trials=5).cdf([1]),
    "pass error=": lambda: al.fit(KNOWN_LINE, Y, X),
    'noise="known"': lambda: al.fit(SATURATION, Y, X, error=[1] * 4),
    "zero or negative: 0 at position 2": lambda: al.fit(KNOWN_LINE, Y, X, error=[1, 1, 0, 1]),
    "zero or negative: -1 at position 0": lambda: al.fit(KNOWN_LINE, Y, X, error=[-1, 1, 1, 1]),
    "missing: nan at position 3": lambda: al.fit(KNOWN_LINE, Y, X, error=[1, 1, 1, None]),
    "Counts take none": lambda: al.fit(al.Poisson(), Y, resolution=1),
    "do not lie on a grid": lambda: al.fit(GAMMA, [0.1, 0.2, 0.4, 0.7], resolution=1),
    "resolution=1.0 and the other resolution=None": lambda: al.compare(
        {"rounded": al.fit(GAMMA, Y, resolution=1), "exact": al.fit(GAMMA, Y)}
    ),
    "curve of a Regression": lambda: al.fit(al.Normal(), Y).band([1]),
}


@pytest.mark.parametrize("cause", ERRORS)
def test_the_error_names_the_cause(cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ERRORS[cause]()


def test_a_state_may_be_narrower_than_the_step_of_its_grid():
    y = np.round(np.r_[default_rng(0).normal(2, 0.6, 100), default_rng(1).normal(6, 1, 100)])

    def loss(p):
        cdf = p[4] * stats.norm.cdf([y - 0.5, y + 0.5], *p[:2]) + (1 - p[4]) * stats.norm.cdf(
            [y - 0.5, y + 0.5], *p[2:4]
        )
        return -np.log(cdf[1] - cdf[0]).sum()

    best = optimize.minimize(loss, [2, 0.6, 6, 1, 0.5], method="Nelder-Mead")
    assert al.fit(al.Mixture(al.Normal(), 2), y, resolution=1).log_likelihood == approx(-best.fun, abs=1e-3)


def test_lognormal_noise_takes_a_value_that_was_rounded_to_zero():
    x, y = np.repeat([1, 2, 3], 2), np.array([0, 1, 1, 2, 1, 3])
    best = optimize.minimize(
        lambda p: -np.log(np.diff(stats.lognorm.cdf([y - 0.5, y + 0.5], p[1], scale=p[0] * x), axis=0)).sum(),
        [0.6, 0.5],
        method="Nelder-Mead",
    )
    fit = al.fit(al.Regression(lambda x, a: a * x, noise="lognormal"), y, x, resolution=1)
    assert list(fit.params) == approx(best.x, abs=1e-3)


def test_a_fine_grid_leaves_sigmas_interval_as_it_was():
    y = np.array([7.1, 7.3, 6.8, 7.9, 7.2])
    exact = np.sqrt(5 * y.var() / stats.chi2.ppf([0.975, 0.025], 4))
    assert list(al.fit(al.Normal(), y, resolution=0.01).summary().loc["sigma", ["low", "high"]]) == approx(exact, 1e-3)


def test_a_band_is_closed_where_the_curve_must_be_zero():
    model = al.Regression(lambda x, ld50, h: 1 / (1 + (ld50 / x) ** h), noise=al.Binomial())
    band = al.fit(model, [0, 1, 4, 11, 18, 20], [0, 1, 3, 10, 30, 100], trials=20).band([0, 3])
    assert list(band.loc[0]) == [0, 0, 0] and 0.05 < band.loc[3, "low"] < 0.2 < band.loc[3, "high"] < 0.4


def test_a_bootstrap_is_not_widened_for_a_spread_that_is_known():
    x, y = np.arange(4.0), np.array([1, 3.1, 4.8, 7.2])
    fit = al.fit(al.Regression(lambda x, a, b: a + b * x, noise="known"), y, x, error=[0.2] * 4)
    exact = sm.OLS(y, sm.add_constant(x)).fit(cov_type="fixed scale", cov_kwds={"scale": 0.04}).conf_int()
    assert al.bootstrap(fit, 1999, rng=0).interval().to_numpy() == approx(exact, abs=0.04)
    found = al.bootstrap(al.fit(al.Binomial(), [40, 45], trials=100), 1999, rng=0).interval()
    assert list(found.loc["p"]) == approx(stats.binomtest(85, 200).proportion_ci(method="wilson"), abs=0.015)


def test_a_bootstrap_of_a_group_at_zero_has_width():
    found = al.bootstrap(al.fit(al.Binomial(), [0], trials=30), 99, rng=0).interval().loc["p"]
    assert [found["low"], found["high"]] == approx([0, -np.expm1(-CUT / 30)], abs=1e-4) and "profile" in found["note"]


def test_fits_with_other_trials_are_not_compared():
    with pytest.raises(ValueError, match="different trials"):
        al.compare({n: al.fit(al.Binomial(), [4, 7], trials=n) for n in (20, 30)})
