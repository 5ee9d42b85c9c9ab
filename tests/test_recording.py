"""Censoring, truncation and frequencies."""

import mpmath
import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import climb, draw_nb, exact_log_pmf, log_pmf, recorded_log_likelihood

NB, POISSON = al.NegativeBinomial(), al.Poisson()
EXPONENTIAL, GAMMA, LOGNORMAL, WEIBULL = (
    al.Distribution(family, loc=0) for family in (stats.expon, stats.gamma, stats.lognorm, stats.weibull_min)
)
OWN_EXPONENTIAL = al.Likelihood(lambda y, scale: -np.log(scale) - y / scale, None, {"scale": (0, None)}, discrete=False)


def test_a_poisson_with_its_zeros_unseen():
    fit = al.fit(POISSON, [1] * 6 + [2] * 4 + [3, 3, 4, 5, 7], truncated=(1, None))
    assert (fit["mu"], fit.log_likelihood) == approx((2.108630, -25.677426), abs=1e-6)
    assert fit.cdf([0, 1]) == approx([0, 2.108630 / np.expm1(2.108630)], abs=1e-6)
    assert fit.sample(2000, rng=0).min() == 1 and fit.log_prob([0])[0] == -np.inf


@pytest.mark.parametrize("model", [EXPONENTIAL, OWN_EXPONENTIAL])
def test_an_exponential_censored_and_truncated(model):
    y = np.array([2.4, 3.1, 3.9, 5.5, 7.2, 10, 10, 12.8])
    fit = al.fit(model, y, censored=y == 10, truncated=(2, None))
    assert (fit["scale"], fit.log_likelihood) == approx((6.483333, -17.215409), abs=2e-6)


def test_a_lognormal_below_a_detection_limit():
    fit = al.fit(LOGNORMAL, [0.5] * 3 + [0.8, 1.1, 1.6, 2.3, 3.0, 4.7, 9.2], censored=[-1] * 3 + [0] * 7)
    assert (fit["s"], fit["scale"], fit.log_likelihood) == approx((1.306074, 1.173900, -20.691084), abs=2e-6)


FAMILIES = {
    "Poisson": (POISSON, stats.poisson, [9]),
    "NB": (NB, lambda mu, b: stats.nbinom(mu / b, 1 / (1 + b)), [12, 3]),
    "Normal": (al.Normal(), stats.norm, [10, 3]),
    "gamma": (GAMMA, lambda a, scale: stats.gamma(a, 0, scale), [3, 4]),
    "Weibull": (WEIBULL, lambda c, scale: stats.weibull_min(c, 0, scale), [2, 11]),
    "logistic": (al.Distribution(stats.logistic), stats.logistic, [10, 2]),
}


@pytest.mark.parametrize("truncated", [(None, None), (4, None), (None, 20), (4, 20)])
@pytest.mark.parametrize("name", FAMILIES)
def test_both_sides_at_once_against_scipy(name, truncated):
    model, family, truth = FAMILIES[name]
    y = family(*truth).rvs(150, random_state=default_rng(0))
    y = y[(y >= 4) & (y <= 20)] if truncated != (None, None) else y
    censored = np.where(y >= 14, 1, np.where(y <= 6, -1, 0)) * (np.arange(len(y)) % 2)
    y = np.where(censored, y.clip(6, 14), y)
    top = climb(lambda *theta: recorded_log_likelihood(family(*theta), y, censored, truncated), truth)[1]
    assert al.fit(model, y, censored=censored, truncated=truncated).log_likelihood == approx(top, abs=1e-6)


def test_a_censored_line_against_scipy():
    x = np.linspace(0, 10, 80)
    y = default_rng(1).normal(1 + 2 * x, 2)
    y, censored = y.clip(5), -1 * (y < 5)
    best, top = climb(lambda a, b, s: recorded_log_likelihood(stats.norm(a + b * x, s), y, censored), [1, 2, 2])
    fit = al.fit(al.Regression(lambda x, a, b: a + b * x), y, x, censored=censored)
    assert [*fit.params, fit.log_likelihood] == approx([*best, top], rel=1e-5)


def test_with_no_ending_seen_the_mean_runs_off_and_has_only_a_lower_limit():
    fit = al.fit(EXPONENTIAL, [3, 4, 5], censored=[1, 1, 1])
    assert any("scale runs off to infinity" in note for note in fit.notes)
    assert list(fit.summary().loc["scale", ["low", "high"]]) == approx([24 / stats.chi2.ppf(0.95, 1), np.inf], rel=1e-3)


def count_tail(y, mu, b, step):
    """log P(Y ≥ y), or with a step of -1 log P(Y ≤ y), summed until the terms are negligible."""
    terms = [exact_log_pmf(y, mu, b)]
    while terms[-1] > terms[0] - 40 and y + step * len(terms) >= 0:
        terms.append(exact_log_pmf(y + step * len(terms), mu, b))
    return np.logaddexp.reduce(terms)


FAR_TAILS = {
    "Poisson, above": (POISSON, [3, 4, 5], 400, 1, lambda y, mu: count_tail(y, mu, 0, 1)),
    "Poisson, below": (POISSON, [2950, 3000, 3050], 900, -1, lambda y, mu: count_tail(y, mu, 0, -1)),
    "NB, above": (NB, [0, 2, 7], 3000, 1, lambda y, mu, b: count_tail(y, mu, b, 1)),
    "NB, below": (NB, [8800, 9000, 9200], 2000, -1, lambda y, mu, b: count_tail(y, mu, b, -1)),
    "Normal, above": (al.Normal(), [-1, 0, 1], 60, 1, lambda y, m, s: mpmath.log(mpmath.ncdf((m - y) / s))),
    "Normal, below": (al.Normal(), [-1, 0, 1], -60, -1, lambda y, m, s: mpmath.log(mpmath.ncdf((y - m) / s))),
    "gamma, above": (GAMMA, [1, 2, 4], 900, 1, lambda y, a, s: mpmath.log(mpmath.gammainc(a, y / s, regularized=True))),
    "gamma, below": (GAMMA, [9, 10, 11], 1e-3, -1, lambda y, a, s: mpmath.log(mpmath.gammainc(a, 0, y / s, True))),
    "Weibull, below": (WEIBULL, [9, 10, 11], 1e-4, -1, lambda y, c, s: mpmath.log(-mpmath.expm1(-((y / s) ** c)))),
    "lognormal, above": (LOGNORMAL, [1, 2, 4], 1e12, 1, lambda y, s, m: mpmath.log(mpmath.ncdf(np.log(m / y) / s))),
    "a user's, above": (OWN_EXPONENTIAL, [1, 2, 4], 5000, 1, lambda y, scale: -y / scale),
}


@pytest.mark.parametrize("case", FAR_TAILS)
def test_tails_far_out_against_mpmath(case):
    """Three million exact rows hold the parameters still, so the censored one stays where doubles underflow."""
    model, exact, limit, side, tail = FAR_TAILS[case]
    data = {"y": [*exact, limit], "censored": [0, 0, 0, side], "frequency": [10**6] * 3 + [1]}
    if case.startswith(("Poisson", "NB", "gamma", "a user's")):  # their tails are not found as logs
        with pytest.raises(ValueError, match="far out in a tail|underflow"):
            al.fit(model, **data)
        return
    fit = al.fit(model, **data)
    expected = float(tail(limit, *fit.params))
    assert expected < -100 and fit.log_prob()[-1] == approx(expected, rel=1e-8)


def test_truncation_far_out_forgets_the_wait():
    extra = default_rng(2).exponential(1, 50)
    with pytest.raises(ValueError, match="far out in a tail"):
        al.fit(OWN_EXPONENTIAL, 2000 + extra, truncated=(2000, None))
    fit = al.fit(EXPONENTIAL, 2000 + extra, truncated=(2000, None))
    assert (fit["scale"], fit.log_likelihood) == approx((extra.mean(), -50 * (1 + np.log(extra.mean()))), rel=1e-5)
    assert stats.kstest(fit.sample(2000, rng=0) - 2000, stats.expon(0, extra.mean()).cdf).pvalue > 0.001


def censored_waits(rng, n=100):
    wait, limit = rng.exponential(10, n), rng.uniform(0, 16, n)
    return np.minimum(wait, limit), wait > limit


@pytest.mark.parametrize("kind", ["parametric", "nonparametric"])
def test_the_bootstrap_censors_as_the_data_were(kind):
    """The standard error of the log mean is one over the root of the number of endings seen, not of the rows."""
    y, censored = censored_waits(default_rng(3), 400)
    found = al.bootstrap(al.fit(EXPONENTIAL, y, censored=censored), 1000, kind, rng=0).replicates["scale"]
    assert found.median() == approx(y.sum() / (~censored).sum(), rel=0.02)
    assert np.log(found).std() == approx((~censored).sum() ** -0.5, rel=0.1)


def test_a_test_on_censored_rows_follows_chi_squared():
    y, censored = censored_waits(default_rng(4))
    test = al.likelihood_ratio_test(*(al.fit(m, y, censored=censored) for m in (EXPONENTIAL, WEIBULL)), 300, rng=0)
    assert test.n_failed == 0 and stats.kstest(test.replicates, stats.chi2(1).cdf).pvalue > 0.001


def test_residuals_allow_for_censoring_and_truncation():
    y, censored = censored_waits(default_rng(5), 3000)
    residuals = al.fit(EXPONENTIAL, y + 3, censored=censored, truncated=(3, None)).residuals()
    assert stats.kstest(residuals, "norm").pvalue > 0.01


@pytest.mark.parametrize(
    "recorded, cause",
    [
        ({"censored": [0, 0, 0, 1]}, "censored"),
        ({"truncated": (1, None)}, "truncated"),
        ({"frequency": [1, 1, 2, 1]}, "4 rows and the other 5"),
        ({"frequency": [2, 0, 1, 1]}, "frequency"),
    ],
)
def test_fits_that_treat_the_rows_differently_are_not_compared(recorded, cause):
    y = [2, 3, 5, 9]
    with pytest.raises(ValueError, match=cause):
        al.compare({"plain": al.fit(EXPONENTIAL, y), "other": al.fit(EXPONENTIAL, y, **recorded)})


def test_a_billion_observations_in_thirty_rows():
    y = np.arange(30)
    frequency = np.round(1e9 * stats.nbinom.pmf(y, 4, 0.6))
    n, mean = frequency.sum(), np.average(y, weights=frequency)
    fit, poisson = (al.fit(model, y, frequency=frequency) for model in (NB, POISSON))
    assert (fit.n_obs, fit["alpha"], fit["b"]) == approx((n, 4, 2 / 3), rel=1e-4) and len(fit.residuals()) == 30
    assert fit.bic == approx(-2 * frequency @ log_pmf(y, fit["mu"], fit["b"]) + 2 * np.log(n), abs=1e-3)
    error = np.sqrt(mean * 5 / 3 / n)
    assert list(fit.summary().loc["mu", ["low", "high"]] - mean) == approx([-1.96 * error, 1.96 * error], rel=0.01)
    for kind in ("parametric", "nonparametric"):
        assert al.bootstrap(fit, 300, kind, rng=0).replicates["mu"].std() == approx(error, rel=0.15)
    assert al.likelihood_ratio_test(poisson, fit, 19, rng=0).p_value == 0.05
    assert al.cross_validate({"NB": fit}, rng=0).loc["NB", "log_likelihood"] == approx(fit.log_likelihood, abs=20)
    with pytest.raises(ValueError, match="limit"):
        fit.sample()


@pytest.mark.parametrize("model", [NB, al.Normal(), GAMMA])
def test_frequencies_give_the_criteria_intervals_and_scores_of_the_repeated_rows(model):
    y = 1 + draw_nb(default_rng(6), 6, 2, 70)
    values, frequency = np.unique(y, return_counts=True)
    short, long = al.fit(model, [*values, 999], frequency=[*frequency, 0]), al.fit(model, y)
    assert [short.aicc, short.bic, short.n_obs] == approx([long.aicc, long.bic, 70])
    assert short.summary().to_numpy() == approx(long.summary().to_numpy(), rel=1e-4)
    assert al.compare({"short": short, "long": long})["delta"].max() < 1e-6
    scores = [al.cross_validate({"fit": fit}, 70).loc["fit", "log_likelihood"] for fit in (short, long)]
    assert scores[0] == approx(scores[1], abs=1e-4) and len(short.sample(rng=0)) == 70
