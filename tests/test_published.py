"""Fits that others have printed. The data are theirs, and are read from AICLAB_DATA/published."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import normal_log_likelihood

NB = al.NegativeBinomial()


@pytest.fixture
def published(outside):
    return lambda name: al.read_table(outside(f"published/{name}.csv"))


def test_toxocara(published):
    fits = [al.fit(model, published("toxocara")["number"]) for model in (al.Poisson(), NB, al.ZeroInflated(NB))]
    assert [fit.aic for fit in fits] == approx([1017.067, 322.688, 324.688], abs=6e-4)
    assert fits[2].at_bound == ("zero_weight",)


def test_ground_beef(published):
    y, families = published("groundbeef")["serving"], (stats.gamma, stats.weibull_min, stats.lognorm)
    aics = [al.fit(al.Distribution(family, loc=0), y).aic for family in families]
    assert aics == approx([2511.250, 2514.449, 2526.639], abs=6e-4)


def test_death_notices(published):
    table = published("death_notices")
    fit = al.fit(al.Mixture(al.Poisson(), 2), table["count"], frequency=table["freq"])
    assert [fit.log_likelihood, *fit.params] == approx([-1989.946, 1.256, 2.663, 0.360], abs=6e-4)


def test_earthquakes(published):
    fits = [al.fit(al.Mixture(al.Poisson(), k), published("earthquakes")["count"]) for k in (1, 2, 3, 4)]
    assert [fit.log_likelihood for fit in fits] == approx([-391.9189, -360.3690, -356.8489, -356.7337], abs=6e-5)


def test_hald_cement(published):
    def linear(x, intercept, **slopes):
        return intercept + sum(slope * x[name] for name, slope in slopes.items())

    table, names = published("hald_cement"), ["x1", "x2", "x3", "x4"]
    subsets = [subset for size in range(5) for subset in itertools.combinations(names, size)]
    models = {"+".join(s): al.Regression(linear, dict.fromkeys(["intercept", *s], 1)) for s in subsets}
    ranked = al.compare({name: al.fit(m, table["y"], x=table[names]) for name, m in models.items()}, "aicc")
    best = ranked.iloc[0]
    assert (len(ranked), best.name, best["n_params"]) == (16, "x1+x2", 4)
    assert [best["log_likelihood"], best["weight"]] == approx([-28.156, 0.566], abs=6e-4)
    assert best["aicc"] == approx(69.3, abs=0.05)


MICHAELIS_MENTEN = al.Regression(lambda x, Vm, K: Vm * x / (K + x))


def test_puromycin(published):
    treated = published("puromycin").query("state == 'treated'")
    fit = al.fit(MICHAELIS_MENTEN, treated["rate"], x=treated["conc"])
    assert [fit["Vm"], fit["K"], fit.aic] == approx([212.684, 0.064121, 95.271], rel=1e-5)
    assert list(fit.summary().loc["K", ["low", "high"]]) == approx([0.04693, 0.08616], abs=1e-5)


def test_puromycin_by_state(published):
    table = published("puromycin")
    both, speed = (
        al.fit(al.ByGroup(MICHAELIS_MENTEN, shared), table["rate"], x=table["conc"], group=table["state"])
        for shared in (["sigma"], ["sigma", "K"])
    )
    assert [both.log_likelihood, speed.log_likelihood] == approx([-84.30006, -85.29564], abs=1e-5)
    ratio = al.profile(both, {"ratio": lambda p: p["K[treated]"] / p["K[untreated]"]})
    assert [ratio.estimates["ratio"], *ratio.interval().loc["ratio"]] == approx([1.3440, 0.8403, 2.1910], abs=2e-4)


def test_quine(published):
    def mean(x, base, eth, sex, slow, f1, f2, f3):
        labels = x.to_numpy()[:, [0, 1, 2, 2, 2, 3]]
        return np.exp(base + (labels == ["N", "M", "F1", "F2", "F3", "SL"]) @ [eth, sex, f1, f2, f3, slow])

    table = published("quine")
    fit = al.fit(al.Regression(mean, noise=NB), table["Days"], x=table[["Eth", "Sex", "Age", "Lrn"]])
    assert (fit.log_likelihood, fit.n_params) == approx((-546.57551, 8), abs=1e-5)


@pytest.mark.parametrize(
    "family, height", [(stats.expon, -42.17488), (stats.weibull_min, -41.65868), (stats.lognorm, -40.68016)]
)
def test_gehans_treated_arm(published, family, height):
    arm = published("gehan").query("treat == '6-MP'")
    fit = al.fit(al.Distribution(family, loc=0), arm["time"], censored=arm["cens"] == 0)
    assert fit.log_likelihood == approx(height, abs=1e-5)


@pytest.mark.parametrize("family, height", [(stats.weibull_min, -106.57949), (stats.lognorm, -106.70462)])
def test_gehans_arms_with_one_shape(published, family, height):
    table, model = published("gehan"), al.ByGroup(al.Distribution(family, loc=0), family.shapes)
    fit = al.fit(model, table["time"], group=table["treat"], censored=table["cens"] == 0)
    assert (fit.log_likelihood, fit.n_params) == approx((height, 3), abs=1e-5)


@pytest.mark.parametrize("model", [al.Normal(), al.Distribution(stats.norm)])
def test_old_faithful(published, model):
    assert al.fit(al.Mixture(model, 2), published("faithful")["waiting"]).log_likelihood == approx(
        -1034.00175, abs=1e-5
    )


def nist(outside, number):
    """A problem, its curve, its x, and the names of its parameters."""
    problem = json.loads(outside("published/nist_strd.json").read_text())[number]
    x, names = np.array(problem["x"]), [f"b{i + 1}" for i in range(len(problem["certified"]))]
    x = pd.DataFrame(x.T if len(x) == 2 else x) if x.ndim == 2 else x
    return problem, eval(f"lambda x, {', '.join(names)}: {problem['formula']}", {"np": np}), x, names


@pytest.mark.parametrize("start", ["start1", "start2"])
@pytest.mark.parametrize("number", range(27))
def test_nist(outside, number, start):
    problem, mean, x, names = nist(outside, number)
    model = al.Regression(mean, dict(zip(names, problem[start], strict=True)))
    assert list(al.fit(model, problem["y"], x=x).params[names]) == approx(problem["certified"], rel=5e-5, abs=0)


def test_nist_with_no_start(outside):
    missed = []
    for number in range(27):
        problem, mean, x, _ = nist(outside, number)
        best = normal_log_likelihood(np.array(problem["y"]) - mean(x, *problem["certified"]))
        try:
            reached = al.fit(al.Regression(mean), problem["y"], x=x).log_likelihood > best - 0.01
        except ValueError:
            reached = False
        if not reached:
            missed.append(problem["name"])
    assert len(missed) <= 1, missed
