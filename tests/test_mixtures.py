"""Mixtures and extra zeros for any family. Those of the built-in counts are in test_count_models.py."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import optimize, special, stats

import aiclab as al
from oracles import climb, draw_nb, log_pmf, mixture_log_likelihood

POSITIVE = (0, None)
OWN_POISSON = al.Likelihood(lambda y, mu: stats.poisson.logpmf(y, mu), bounds={"mu": POSITIVE}, discrete=True)
OWN_NB = al.Likelihood(
    lambda y, a, b: stats.nbinom.logpmf(y, a, 1 / (1 + b)), bounds={"a": (0, 1e6), "b": POSITIVE}, discrete=True
)
POISSONS = {"built-in": al.Poisson(), "SciPy's": al.Distribution(stats.poisson), "a user's": OWN_POISSON}
NBS = {"built-in": al.NegativeBinomial(), "SciPy's": al.Distribution(stats.nbinom), "a user's": OWN_NB}
TWO_NORMALS, EXPONENTIAL = al.Mixture(al.Normal(), 2), al.Distribution(stats.expon, loc=0)


def mixed(first, second, logit):
    return np.logaddexp(special.log_expit(logit) + first, special.log_expit(-logit) + second).sum()


@pytest.mark.parametrize("form", POISSONS)
def test_every_form_of_the_poisson_reaches_one_maximum(form):
    y = default_rng(0).poisson([0] * 30 + [4] * 100 + [13] * 70)
    zero, pmf = np.where(y == 0, 0, -np.inf), stats.poisson.logpmf
    top = climb(lambda a, b, w: mixed(pmf(y, a), pmf(y, b), w), [3, 12, 0.5])[1]
    assert al.fit(al.Mixture(POISSONS[form], 2), y).log_likelihood == approx(top, abs=1e-5)
    top = climb(lambda a, w: mixed(zero, pmf(y, a), w), [7, -1])[1]
    assert al.fit(al.ZeroInflated(POISSONS[form]), y).log_likelihood == approx(top, abs=1e-5)


@pytest.mark.parametrize("form", NBS)
def test_every_form_of_the_nb_takes_extra_zeros(form):
    y = np.append(draw_nb(default_rng(1), 12, 3, 150), [0] * 50)
    top = climb(lambda mu, b, w: mixed(np.where(y == 0, 0, -np.inf), log_pmf(y, mu, b), w), [12, 4, -1])[1]
    assert al.fit(al.ZeroInflated(NBS[form]), y).log_likelihood == approx(top, abs=1e-5)


@pytest.mark.parametrize("form", ["SciPy's", "a user's"])
def test_other_forms_of_the_nb_reach_the_best_known_mixtures(form):
    lines = (Path(__file__).parent / "cases" / "mixtures.jsonl").read_text().splitlines()
    gaps = []
    for case in map(json.loads, lines[::24]):
        fit = al.fit(al.Mixture(NBS[form], 2), case["values"], frequency=case["cells"])
        gaps.append(fit.log_likelihood - case["best_log_likelihood"])
    assert max(gaps) < 0.01 and gaps[1:] == approx([0] * 4, abs=0.01)
    assert gaps[0] > -0.6  # its best second state is a chance cluster, which the built-in NB misses too


def test_the_telegraph_model_takes_extra_zeros():
    def telegraph(y, r, k_on, k_off):
        points, weights = special.roots_jacobi(40, k_off - 1, k_on - 1)
        each = stats.poisson.logpmf(y[:, None], r * (points + 1) / 2)
        return special.logsumexp(each, b=weights / weights.sum(), axis=1)

    def closed_form(y, r, k_on, k_off):
        rising = special.betaln(k_on + y, k_off) - special.betaln(k_on, k_off)
        return stats.poisson.logpmf(y, r) + rising + np.log(special.hyp1f1(k_off, k_on + k_off + y, r))

    rng = default_rng(7)
    y = np.append(rng.poisson(30 * rng.beta(2, 1.5, 400)), [0] * 100)
    top = climb(lambda r, a, b, w: mixed(np.where(y == 0, 0, -np.inf), closed_form(y, r, a, b), w), [30, 2, 1.5, -1])[1]
    model = al.Likelihood(telegraph, None, {"r": (0, 200), "k_on": (0.01, 100), "k_off": (0.01, 100)}, discrete=True)
    assert al.fit(al.ZeroInflated(model), y).log_likelihood == approx(top, abs=1e-4)


@pytest.mark.parametrize("unit", [1e-7, 1, 1e6])
@pytest.mark.parametrize("model", [al.Normal(), al.Distribution(stats.norm)])
def test_two_normals_and_their_memberships_in_any_unit(model, unit):
    y = default_rng(2).normal([10] * 90 + [16] * 160, [1] * 90 + [2.5] * 160)
    pdf = stats.norm.logpdf
    (m1, s1, m2, s2, w), top = climb(lambda a, s, b, t, w: mixed(pdf(y, a, s), pdf(y, b, t), w), [10, 1, 16, 2, -0.5])
    fit = al.fit(al.Mixture(model, 2), y * unit)
    assert fit.log_likelihood + 250 * np.log(unit) == approx(top, abs=1e-5) and fit.notes == ()
    assert list(fit.params / [unit, unit, unit, unit, 1]) == approx([m1, s1, m2, s2, special.expit(w)], rel=1e-4)
    assert list(fit.memberships[1]) == approx(special.expit(w + pdf(y, m1, s1) - pdf(y, m2, s2)), abs=1e-4)


def test_two_lognormals_are_two_normals_of_the_logs():
    z = default_rng(3).normal([0] * 120 + [5] * 80, 0.6)
    pdf = stats.norm.logpdf
    top = climb(lambda a, s, b, t, w: mixed(pdf(z, a, s), pdf(z, b, t), w), [0.1, 0.6, 5, 0.6, 0.4])[1]
    fit = al.fit(al.Mixture(al.Distribution(stats.lognorm, loc=0), 2), np.exp(z))
    assert fit.log_likelihood == approx(top - z.sum(), abs=1e-5) and fit["scale1"] < fit["scale2"]


@pytest.mark.parametrize("ratio", [10, 1000])
def test_two_exponentials_far_apart(ratio):
    y = default_rng(4).exponential([1] * 100 + [ratio] * 200)
    pdf = stats.expon.logpdf
    best, top = climb(lambda a, b, w: mixed(pdf(y, 0, a), pdf(y, 0, b), w), [1, ratio, -0.7])
    fit = al.fit(al.Mixture(EXPONENTIAL, 2), y)
    assert fit.log_likelihood == approx(top, abs=1e-5) and list(fit.params[:2]) == approx(best[:2], rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", [al.Normal(), al.Distribution(stats.logistic)])
def test_rounding_buys_no_spike(model, seed):
    """No distribution gives a rounded value more than its share, so the shares bound any honest likelihood."""
    y = default_rng(seed).normal(50, 2, 400).round()
    ties = np.unique(y, return_counts=True)[1]
    assert al.fit(al.Mixture(model, 2), y).log_likelihood < ties @ np.log(ties / 400) + 1


def test_a_component_on_one_outlier_gets_a_note():
    fit = al.fit(TWO_NORMALS, np.append(default_rng(5).normal(0, 1, 60), 30))
    assert fit["mu2"] == approx(30) and fit["w2"] == approx(1 / 61, rel=1e-3) and fit["sigma2"] > 0.01
    assert "sigma2" in fit.at_bound and fit.notes


@pytest.mark.parametrize("n", [60, 2000])
def test_a_second_rate_that_adds_nothing_is_reported(n):
    y = default_rng(6).gamma(2, 5, n)  # less variable than any mixture of exponentials
    fit = al.fit(al.Mixture(EXPONENTIAL, 2), y)
    assert fit.log_likelihood == approx(-n * (1 + np.log(y.mean())), abs=1e-5) and fit.notes


@pytest.mark.parametrize("seed", [0, 6, 10, 20, 26])
def test_a_few_dim_cells_are_found_among_large_counts_with_exposure(seed):
    rng = default_rng(seed)
    exposure = rng.lognormal(0, 1, 700)
    y = draw_nb(rng, np.where(np.arange(700) < 4, 50, 150) * exposure, 25)

    def height(*z):
        mu1, b1, mu2, b2 = np.exp(z[:4])[:, None] * exposure
        return mixture_log_likelihood(y, mu1, b1, mu2, b2, special.expit(z[4]))

    found = optimize.minimize(lambda z: -height(*z), np.log([50, 2, 150, 6, 4 / 700]), bounds=[(-8, 8)] * 5)
    assert al.fit(al.Mixture(al.NegativeBinomial(), 2), y, exposure=exposure).log_likelihood > -found.fun - 0.01


def test_extra_zeros_that_hide_below_a_detection_limit():
    rng = default_rng(0)
    exposure = 10 ** rng.uniform(-3, 3, 300)
    y = rng.poisson(200 * exposure) * (rng.random(300) > 0.8)

    def height(log_mu, logit):
        mean, zeros = np.exp(log_mu) * exposure, special.expit(logit)
        low = np.log(zeros + (1 - zeros) * stats.poisson.cdf(2, mean))
        return np.where(y <= 2, low, np.log1p(-zeros) + stats.poisson.logpmf(y, mean)).sum()

    fit = al.fit(al.ZeroInflated(al.Poisson()), np.maximum(y, 2), exposure=exposure, censored=-1 * (y <= 2))
    assert fit.log_likelihood == approx(climb(height, [np.log(200), 1])[1], abs=1e-5)
