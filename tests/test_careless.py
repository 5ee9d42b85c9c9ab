"""Ordinary, careless input that once gave a wrong number. Each answer comes from a formula or from SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, optimize, stats

import aiclab as al

NB, NORMAL, POISSON = al.NegativeBinomial(), al.Normal(), al.Poisson()
MICHAELIS = al.Regression(lambda x, v, k: v * x / (k + x))
rng = np.random.default_rng


@pytest.mark.parametrize("seed", range(12))
def test_among_aliases_the_smoothest_rhythm_wins(seed):
    t = np.arange(0, 72, 4.0)
    y = rng(seed).normal(5 + 2 * np.cos(2 * np.pi * (t - 7) / 24), 0.4)
    model = al.Regression(lambda x, m, a, peak, period: m + a * np.cos(2 * np.pi * (x - peak) / period))
    assert al.fit(model, y, t)["period"] == approx(24, abs=1)


def test_a_profile_that_meets_a_wall_is_left_open_and_says_so():
    x, y = np.arange(10.0), np.array([0, 0, 1, 3, 4, 8, 9, 11, 15, 17])
    fit = al.fit(al.Regression(lambda x, a, b: a + b * x, noise=POISSON), y, x)
    low, high = fit.summary().loc["a", ["low", "high"]]
    held = optimize.minimize_scalar(lambda b: -stats.poisson.logpmf(y, high + b * x).sum(), bounds=(0.5, 3))
    assert low == -np.inf and "left open" in fit.summary().loc["a", "note"]
    assert fit.log_likelihood + held.fun == approx(stats.chi2.ppf(0.95, 1) / 2, abs=1e-3)
    assert "infinity" not in " ".join(fit.notes)
    with pytest.raises(ValueError, match="below zero"):
        fit.cdf(1, x=-5)


def test_a_variance_has_the_square_of_sigmas_interval():
    x = np.linspace(1, 10, 12)
    fit = al.fit(MICHAELIS, y := rng(0).normal(3 * x / (2 + x), 0.1), x)
    squares = np.sum((y - fit.predict()) ** 2)
    interval = al.profile(fit, {"variance": lambda p: p["sigma"] ** 2}).interval()
    assert list(interval.loc["variance"]) == approx(squares / stats.chi2.ppf([0.975, 0.025], 10))


def test_a_ratio_to_what_may_be_zero_is_unbounded_on_both_sides():
    z = stats.zscore(rng(0).normal(size=10))
    fit = al.fit(al.ByGroup(NORMAL, "sigma"), np.r_[z - 0.2, z + 3], group=["c"] * 10 + ["t"] * 10)
    interval = al.profile(fit, {"fold": lambda p: p["mu[t]"] / p["mu[c]"]}).interval()
    assert list(interval.loc["fold", ["low", "high"]]) == [-np.inf, np.inf]


def test_the_bootstrap_of_a_change_point_moves_as_exact_refits_do():
    x = np.arange(20.0)
    fit = al.fit(al.Regression(lambda x, a, b, c: np.where(x > c, a, b)), rng(1).normal(1 + 2 * (x > 8.5), 1.6), x)

    def split(y):
        return np.argmin([y[:i].var() * i + y[i:].var() * (20 - i) for i in range(1, 20)])

    exact = np.mean([split(fit.sample(rng=seed)) == np.floor(fit["c"]) for seed in range(300)])
    stayed = np.floor(al.bootstrap(fit, 100, rng=0).replicates["c"]) == np.floor(fit["c"])
    assert stayed.mean() == approx(exact, abs=0.15)


def test_a_fold_that_holds_a_whole_level_is_refused():
    level = np.repeat(list("abc"), 30)
    model = al.Regression(lambda x, a, b, c: np.exp(a + b * (x.t == "b") + c * (x.t == "c")), noise=POISSON)
    fit = al.fit(model, rng(0).poisson(np.repeat([3, 10, 30], 30)), pd.DataFrame({"t": level}))
    with pytest.raises(ValueError, match="whole level"):
        al.cross_validate({"levels": fit}, folds=level)


def test_a_jacobian_that_is_one_at_zero_is_not_taken_for_censoring():
    x = np.linspace(0, 4, 21)
    wrong = al.Likelihood(lambda y, x, a, s: stats.norm.logpdf((y - a * x) / (1 + x), 0, s), discrete=False)
    with pytest.raises(ValueError, match="more than one"):
        al.fit(wrong, rng(0).normal(x, 1 + x), x)


@pytest.mark.parametrize(
    "n, log_prob",
    [
        (2, lambda y, p: np.log(np.array([(1 - p) ** 2, 2 * p * (1 - p), p**2])[y.astype(int)])),
        (10, lambda y, p: [math.log(math.comb(10, int(v)) * p**v * (1 - p) ** (10 - v)) for v in y]),
    ],
)
def test_a_likelihood_may_raise_outside_its_support(n, log_prob):
    y = rng(0).binomial(n, 0.3, 50)
    assert al.fit(al.Likelihood(log_prob, discrete=True), y)["p"] == approx(y.mean() / n, rel=1e-5)


def test_a_differential_equation_fits_and_predicts_on_a_finer_grid():
    def growth(x, r, n0):
        return integrate.solve_ivp(lambda t, n: r * n * (1 - n), (x[0], x[-1]), [n0], t_eval=x, rtol=1e-6).y[0]

    def solved(x, r, n0):
        return 1 / (1 + (1 / n0 - 1) * np.exp(-r * x))

    t, fine = np.linspace(0, 12, 13), np.linspace(0, 12, 31)
    y = rng(0).normal(solved(t, 0.8, 0.02), 0.03)
    fit = al.fit(al.Regression(growth, {"r": 1, "n0": 0.01}, {"r": (0, None), "n0": (0, None)}), y, t)
    assert fit.predict(fine) == approx(solved(fine, *optimize.curve_fit(solved, t, y, [0.8, 0.02])[0]), abs=1e-3)


@pytest.mark.parametrize(
    "mean, cause",
    [
        (lambda x, a: a * x + np.random.default_rng().normal(size=len(x)), "Leave the noise out"),
        (lambda x, a: None, "returned None"),
        (lambda a, x: a * x, "first argument"),
    ],
)
def test_a_slip_in_a_curve_is_named(mean, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        al.fit(al.Regression(mean), [1.0, 2.2, 2.9, 4.3], [1, 2, 3, 4])


def test_rounding_is_not_taken_for_misfit():
    fits = [al.fit(NORMAL, rng(seed).normal(50, 2, 100).round()) for seed in range(40)]
    assert np.mean([al.goodness_of_fit(fit, 19, rng=0).p_value <= 0.05 for fit in fits]) < 0.2


def test_a_knockouts_burst_frequency_has_a_finite_upper_end():
    y = np.r_[rng(0).negative_binomial(2, 0.2, 15), [0] * 15]
    fit = al.fit(al.ByGroup(NB, "b"), y, group=["wt"] * 15 + ["ko"] * 15)
    low, high = fit.summary().loc["alpha[ko]", ["low", "high"]]
    assert low == 0 and high == approx(1.92 / (15 * np.log1p(fit["b"])), rel=0.1)  # P(0) = (1 + b)^-alpha


def test_a_state_at_the_poisson_limit_lands_on_it():
    fit = al.fit(al.Mixture(NB, 2), al.datasets.mrna_counts("simulated")["Prdm14"])
    assert fit["b2"] == 0 and "Poisson limit" in " ".join(fit.notes)


def test_one_count_to_a_plate_gives_welchs_test_of_the_logs():
    y, group = np.array([112, 130, 98, 45, 60, 38]), np.repeat([0, 1], 3)
    test = al.cluster_test(al.fit(POISSON, y), al.fit(al.ByGroup(POISSON), y, group=group), range(6))
    assert test.p_value == approx(stats.ttest_ind(*np.log([y[:3], y[3:]]), equal_var=False).pvalue)


def test_replicates_come_back_from_an_estimate_that_ran_off():
    """About half of all Binomial samples are overdispersed, and for those the Beta-Binomial's a is finite."""
    fit = al.fit(al.Distribution(stats.betabinom, n=20), rng(3).binomial(20, 0.3, 200))
    assert fit["a"] > 1e4 and 0.2 < np.mean(al.bootstrap(fit, 30, rng=0).replicates["a"] < 2000) < 0.7


def test_a_change_points_interval_reaches_past_the_dips_of_its_profile():
    x = np.arange(3000.0)
    y = 0.5 * (x > 1234) + rng(0).normal(size=3000)
    squares = np.array([y[:i].var() * i + y[i:].var() * (3000 - i) for i in range(1, 3000)])
    inside = np.flatnonzero((squares / squares.min() - 1) * 2997 < stats.f.ppf(0.95, 1, 2997))
    fit = al.fit(al.Regression(lambda x, a, b, c: np.where(x > c, a, b)), y, x)
    assert list(al.profile(fit, "c").interval().loc["c"]) == approx([inside[0], inside[-1] + 1], abs=1)
