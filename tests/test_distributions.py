"""SciPy's families: our quicker routes give SciPy's numbers, and reach the edge of a support."""

import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import climb, recorded_log_likelihood

WITH_FORMULAS = [
    (stats.logistic, {}),
    (stats.gumbel_l, {}),
    (stats.gumbel_r, {}),
    (stats.fisk, {"loc": 0}),
    (stats.weibull_min, {"loc": 3}),
    (stats.beta, {"loc": 0, "scale": 100}),
]


@pytest.mark.parametrize("family, fixed", WITH_FORMULAS, ids=lambda value: getattr(value, "name", ""))
@pytest.mark.parametrize("censor", [False, True])
def test_a_formula_against_scipy(family, fixed, censor):
    rng = default_rng(0)
    y = family.rvs(*[2.5] * family.numargs, **{"loc": 40, "scale": 7} | fixed, size=60, random_state=rng)
    censored = rng.choice([0, 0, 1, -1], 60) * censor
    fit = al.fit(al.Distribution(family, **fixed), y, censored=censored)

    def height(*values):
        return recorded_log_likelihood(family(**dict(zip(fit.params.index, values, strict=True)), **fixed), y, censored)

    estimate, top = climb(height, fit.params * 1.1)
    assert list(fit.params) == approx(estimate, rel=1e-4) and fit.log_likelihood == approx(top, abs=1e-7)
    assert fit.cdf(y) == approx(family.cdf(y, **fit.params, **fixed), rel=1e-9)


def test_a_beta_refuses_a_value_at_its_upper_end():
    with pytest.raises(ValueError, match="y = 100"):
        al.fit(al.Distribution(stats.beta, loc=0, scale=100), [20, 35, 100, 60])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("n", [15, 3000])
def test_an_edge_lands_on_the_least_value(unit, n):
    y = (5 + default_rng(n).exponential(2, n)) * unit
    shifted, half = al.fit(al.Distribution(stats.expon), y), al.fit(al.Distribution(stats.halfnorm), y)
    assert list(shifted.params) == approx([y.min(), y.mean() - y.min()], rel=1e-5)
    assert list(half.params) == approx([y.min(), np.sqrt(np.mean((y - y.min()) ** 2))], rel=1e-5)
    pareto = al.fit(al.Distribution(stats.pareto, loc=0), y)
    assert list(pareto.params) == approx([1 / np.log(y / y.min()).mean(), y.min()], rel=1e-5)


def test_a_row_that_ran_past_its_limit_does_not_hold_the_edge_down():
    y, censored = np.array([1.0, 4, 5, 7, 9, 12]), np.array([1, 0, 0, 0, 1, 0])
    fit = al.fit(al.Distribution(stats.expon), y, censored=censored)
    assert list(fit.params) == approx([4, (1 + 3 + 5 + 8) / 4], rel=1e-5)


@pytest.mark.parametrize("n", [100, 2000])
def test_an_edge_that_moves_with_both_loc_and_scale_is_refused(n):
    y = stats.pareto.rvs(2.5, size=n, random_state=default_rng(2))
    with pytest.raises(ValueError, match="Fix one of them"):
        al.fit(al.Distribution(stats.pareto), y)


def test_a_uniform_far_from_zero():
    y = 1e9 + default_rng(0).random(12)
    assert al.fit(al.Distribution(stats.uniform), y).log_likelihood == approx(-12 * np.log(np.ptp(y)))


def test_a_profile_does_not_end_where_it_stepped_onto_an_impossible_bound():
    """Truncated Betas have long, low profiles, whose next step can reach b = 0."""
    model, checked = al.Distribution(stats.beta, loc=0, scale=1), 0
    for seed in range(16):
        y = default_rng(seed).beta(10, 250, 80)
        y = y[y > 0.038]
        fit = al.fit(model, y, truncated=(0.038, None))
        if (low := al.profile(fit, "b").interval().loc["b", "low"]) > 0:
            a = np.geomspace(1e-6, 100, 3000)[:, None]
            best = (stats.beta.logpdf(y, a, low) - stats.beta.logsf(0.038, a, low)).sum(axis=1).max()
            assert 2 * (fit.log_likelihood - best) == approx(stats.chi2.ppf(0.95, 1), abs=0.01)
            checked += 1
    assert checked > 10


def test_a_mixture_whose_edges_move_is_refused():
    with pytest.raises(ValueError, match="Fix that edge"):
        al.fit(al.Mixture(al.Distribution(stats.uniform), 2), default_rng(0).uniform(3, 8, 30))


@pytest.mark.parametrize("seed", range(3))
def test_an_edge_that_rests_on_the_data_has_a_profile(seed):
    """With the scale refitted, a shifted exponential loses n log(mean − loc) less its least value."""
    y = 3 + default_rng(seed).exponential(size=40)
    fit = al.fit(al.Distribution(stats.expon), y)
    low = y.mean() - (y.mean() - y.min()) * np.exp(stats.chi2.ppf(0.95, 1) / 2 / 40)
    assert list(fit.summary().loc["loc", ["low", "high"]]) == approx([low, y.min()], rel=1e-4)
    assert fit.at_bound == ("loc",)
