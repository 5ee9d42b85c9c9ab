import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import optimize, special, stats

import aiclab as al
from oracles import draw_nb, exact_log_pmf, log_pmf, mixture_log_likelihood

NB = al.NegativeBinomial()
TWO = al.Mixture(NB, 2)
ZEROS_AND_COUNTS = [0] * 12 + [3, 5, 6, 8, 9, 11, 12, 15, 19, 24]


def test_variance_below_the_mean_is_the_poisson_limit():
    fit = al.fit(NB, [4, 5, 5, 6, 5, 4, 6, 5, 5, 5])
    assert (fit["mu"], fit["b"], fit["alpha"], fit.at_bound) == (5, 0, np.inf, ("b",))
    assert fit.log_likelihood == approx(-17.7676649, abs=1e-7)
    assert "Poisson limit" in repr(fit)


@pytest.mark.parametrize("model", [NB, TWO, al.ZeroInflated(NB)])
@pytest.mark.parametrize("exposure", [None, np.arange(1, 13)])
def test_all_zeros(model, exposure):
    fit = al.fit(model, [0] * 12, exposure=exposure)
    assert (fit.params.iloc[0], fit.log_likelihood) == (0, 0)
    assert "undetermined" in repr(fit) and "nan" not in repr(fit).lower()
    assert not fit.sample(rng=0).any()


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint64", "float16", "float32", "Int64", "Float64", "object"])
def test_any_numeric_dtype(dtype):
    y = [255, 3, 0, 200, 17, 255, 90]
    assert al.fit(NB, pd.Series(y, dtype=dtype)).params.equals(al.fit(NB, y).params)


@pytest.mark.parametrize("mu, alpha", [(1e9, 5), (9e8, 1e9), (3e5, 0.05)])
def test_huge_counts(mu, alpha):
    y = draw_nb(np.random.default_rng(0), mu, alpha, 40).clip(max=5e9)
    fit = al.fit(NB, y)
    heights = [sum(exact_log_pmf(count, y.mean(), fit["b"] * f) for count in y) for f in (0.99, 1, 1.01)]
    assert fit.log_likelihood == approx(heights[1], abs=1e-8) and np.argmax(heights) == 1
    assert al.fit(TWO, y).log_likelihood >= fit.log_likelihood - 1e-9


def test_a_component_on_zero():
    fit = al.fit(TWO, ZEROS_AND_COUNTS)
    assert (fit.log_likelihood, fit["w1"]) == approx((-46.708507, 0.54368), abs=5e-6)
    assert fit["mu1"] == 0 and "mu1" in fit.at_bound and "ZeroInflated" in repr(fit)
    inflated = al.fit(al.ZeroInflated(NB), ZEROS_AND_COUNTS)
    assert (inflated.log_likelihood, inflated["zero_weight"]) == approx((-46.708507, 0.54368), abs=5e-6)
    assert list(inflated.params.index) == ["mu", "b", "zero_weight"]


def test_the_search_reaches_the_best_known_maxima():
    lines = (Path(__file__).parent / "cases" / "mixtures.jsonl").read_text().splitlines()
    reached = 0
    for case in map(json.loads, lines):
        y = np.repeat(case["values"], case["cells"])
        fit = al.fit(TWO, y)
        assert fit.log_likelihood == approx(mixture_log_likelihood(y, *fit.params), abs=1e-4)
        reached += fit.log_likelihood > case["best_log_likelihood"] - 0.01
    assert len(lines) == reached == 120


def test_a_needless_state_is_pointed_out():
    fit = al.fit(al.Mixture(al.Poisson(), 3), [4, 5, 5, 6, 5, 4, 6, 5, 5, 5])
    assert fit.log_likelihood == approx(-17.7676649) and "almost no cells" in repr(fit) and "w2" in fit.at_bound


@pytest.fixture
def exposed():
    rng = np.random.default_rng(3)
    exposure = rng.lognormal(2, 1, 600)
    return draw_nb(rng, 2 * exposure, 1.5) * (rng.random(600) > 0.2), exposure


@pytest.mark.parametrize("n", [30, 600])
def test_exposure_agrees_with_statsmodels(exposed, n):
    y, exposure = (values[:n] for values in exposed)
    fit = al.fit(NB, y, exposure=exposure)
    peer = sm.NegativeBinomial(y, np.ones(n), exposure=exposure).fit(disp=0, gtol=1e-7)
    assert (fit["mu"], fit["alpha"]) == approx((np.exp(peer.params[0]), 1 / peer.params[1]), rel=1e-4)
    assert fit.log_likelihood == approx(peer.llf, abs=1e-7)
    assert al.fit(al.Poisson(), y, exposure=exposure)["mu"] == approx(y.sum() / exposure.sum())


def test_zero_inflation_with_exposure(exposed):
    y, exposure = exposed

    def loss(z):
        mu, b, extra = np.exp(z[0]), np.exp(z[1]), special.expit(z[2])
        return -np.log(extra * (y == 0) + (1 - extra) * np.exp(log_pmf(y, mu * exposure, b * exposure))).sum()

    best = optimize.minimize(loss, [0.5, 0, -1])
    assert al.fit(al.ZeroInflated(NB), y, exposure=exposure).log_likelihood == approx(-best.fun, abs=1e-6)


def test_exposure_is_honoured_by_sampling_and_the_bootstrap(exposed):
    y, exposure = exposed
    fit = al.fit(NB, y, exposure=exposure)
    draws = fit.sample(exposure=np.full(100_000, 10.0), rng=0)
    assert (draws.mean(), draws.var()) == approx((10 * fit["mu"], 10 * fit["mu"] * (1 + 10 * fit["b"])), rel=0.03)
    assert fit.predict(exposure=[1, 3]) == approx([fit["mu"], 3 * fit["mu"]])
    for kind in ("parametric", "nonparametric"):
        assert al.bootstrap(fit, 200, kind, rng=0).replicates.median()[:2].tolist() == approx(list(fit.params), 0.03)


def simulated_states(seed, cells, genes, weights):
    rng = np.random.default_rng(seed)
    state = rng.choice(len(weights), cells, p=weights)
    mu = rng.lognormal(2.5, 0.5, genes) * 4.0 ** np.array([rng.permutation(len(weights)) for _ in range(genes)]).T
    return draw_nb(rng, mu[state], 10), state, mu


@pytest.mark.parametrize(
    "cells, genes, weights",
    [(400, 2, [0.05, 0.95]), (1000, 20, [0.05, 0.45, 0.5]), (20_000, 4, [0.05, 0.35, 0.6])],
)
def test_joint_mixture_recovers_states(cells, genes, weights):
    y, state, mu = simulated_states(genes, cells, genes, weights)
    fit = al.fit(al.Mixture(NB, len(weights)), y)
    truth = [
        np.log(w) + stats.nbinom.logpmf(y, 10, 10 / (10 + m)).sum(axis=1) for w, m in zip(weights, mu, strict=True)
    ]
    assert fit.log_likelihood > special.logsumexp(truth, axis=0).sum()
    agreement = pd.crosstab(state, fit.memberships.idxmax(axis=1), normalize="index")
    assert agreement.max(axis=1).min() > 0.9 and agreement.idxmax(axis=1).is_unique


@pytest.fixture
def table():
    return pd.DataFrame(simulated_states(1, 150, 3, [0.3, 0.7])[0], [f"cell{i}" for i in range(150)], list("abc"))


def test_joint_fit_keeps_labels_and_ignores_row_order(table):
    fit, shuffled = al.fit(TWO, table), al.fit(TWO, table.sample(frac=1, random_state=0))
    assert fit.memberships.index.equals(table.index) and fit.memberships.sum(axis=1).to_numpy() == approx(1)
    assert shuffled.memberships.loc[table.index].to_numpy() == approx(fit.memberships.to_numpy(), abs=1e-6)
    assert fit.n_params == 13 and "starts reached" in repr(fit) and list(fit.sample(rng=0)) == list("abc")
    assert fit.log_prob(table[list("cab")]) == approx(fit.log_prob())


@pytest.mark.parametrize("model", [al.Poisson(), NB, al.ZeroInflated(NB), al.Distribution(stats.poisson)])
def test_a_table_without_a_mixture_has_independent_columns(table, model):
    whole, parts = al.fit(model, table), [al.fit(model, table[name]) for name in table]
    assert whole.aic == approx(sum(part.aic for part in parts)) and whole.n_obs == 150
    assert whole["mu[b]"] == approx(table["b"].mean())
    assert al.compare({"apart": whole, "joint": al.fit(TWO, table)}).index[0] == "joint"
