"""Inputs that once gave a wrong number, a false end or a long wait. Each stands for its kind."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from aiclab.reporting import curve_models
from oracles import climb, normal_log_likelihood

HILL = curve_models()["Hill dose-response"]
LOGNORMAL = al.Distribution(stats.lognorm, loc=0)


def test_a_weight_with_no_bounds_is_fitted_alike_by_fit_and_compare_each():
    def two_rates(y, w, j, k):
        return np.log(w * j * np.exp(-j * y) + (1 - w) * k * np.exp(-k * y))

    rng = default_rng(0)
    y = rng.exponential(np.where(rng.random(80) < 0.6, 1, 4))
    top = climb(lambda *theta: two_rates(y, *theta).sum(), [0.6, 1, 0.25])[1]
    model = al.Likelihood(two_rates, discrete=False)
    assert top == approx(-156.4, abs=0.05) and al.fit(model, y).log_likelihood == approx(top, abs=1e-4)
    assert al.compare_each({"two": model}, y[:, None])["log_likelihood"].item() == approx(top, abs=1e-4)


def test_a_von_mises_needs_radians_and_a_fixed_scale():
    for fixed in {}, {"scale": 180 / np.pi}:
        with pytest.raises(ValueError, match="radians.*scale=1"):
            al.Distribution(stats.vonmises, **fixed)
    y = default_rng(7).vonmises(2.8, 2, 120)
    fit = al.fit(al.Distribution(stats.vonmises, scale=1), y)
    assert fit.log_likelihood == approx(-160.097, abs=1e-3)
    low, high = al.bootstrap(fit, 99, rng=0).interval().loc["kappa"]
    assert 1 < low < stats.vonmises.fit(y, fscale=1)[0] < high < 3.5
    with pytest.raises(ValueError, match="total"):
        al.fit(fit.model, np.degrees(y))


def test_hill_slopes_with_no_upper_end_have_a_ratio_with_none(outside):
    table = al.read_table(outside("published/rabbit.csv"))
    fit = al.fit(al.ByGroup(HILL), table["BPchange"], table["Dose"], group=table["Treatment"])
    assert fit.log_likelihood == approx(-170.06328, abs=1e-4)
    wanted = {"hill[Control]": None, "hill[MDL]": None, "ratio": lambda p: p["hill[MDL]"] / p["hill[Control]"]}
    assert list(al.profile(fit, wanted).interval()["high"]) == [np.inf] * 3
    assert al.contrasts(fit).set_index("parameter").loc["hill", "high"] in (np.inf, approx(np.nan, nan_ok=True))


@pytest.mark.parametrize("first", [22, 30])
def test_a_group_with_no_events_has_a_lower_limit_and_no_upper(first):
    vehicle = np.array([6, 9, 11, 13, 14, 16, 18, 21, 24, 27])
    y, group = np.r_[vehicle, first, [30] * 9], ["vehicle"] * 10 + ["drug"] * 10
    fit = al.fit(al.ByGroup(LOGNORMAL), y, group=group, censored=np.arange(20) > 9)
    ratios = {name: lambda p, name=name: p[f"{name}[drug]"] / p[f"{name}[vehicle]"] for name in ("scale", "s")}
    table = al.profile(fit, ratios).interval()
    # As s goes to 0, the drug's scale can come down to 30 at no cost. The rest is the vehicle's own limit.
    limit = np.exp(np.log(vehicle).mean() + np.log(vehicle).std() * np.sqrt(np.expm1(stats.chi2.ppf(0.95, 1) / 10)))
    assert list(table.loc["scale", ["low", "high"]]) == approx([30 / limit, np.inf], rel=0.02)
    assert table.loc["s", "low"] <= 0 and table.loc["s", "high"] == np.inf


def growth(x, K, n0, r):
    return K / (1 + (K - n0) / n0 * np.exp(-r * x))


@pytest.mark.parametrize("seed", [6, 1, 2, 3])
def test_no_curve_with_a_pole_among_the_data_is_a_maximum(seed):
    x = np.arange(0, 24.5, 0.5)
    y = default_rng(seed).normal(-0.002, 0.003, 49).round(4)
    fit = al.fit(al.Regression(growth), y, x)
    with np.errstate(all="ignore"):
        denominator = 1 + (fit["K"] - fit["n0"]) / fit["n0"] * np.exp(-fit["r"] * x[[0, -1]])
    assert np.prod(np.sign(denominator)) > 0  # it is monotonic, so it has no zero in between
    assert fit.log_likelihood > normal_log_likelihood(y - y.mean()) - 1e-6


def test_a_pole_that_the_start_puts_there_is_meant():
    x = np.linspace(0, 10, 20)
    y = default_rng(0).normal(3 / (x - 4.4), 0.1)
    fit = al.fit(al.Regression(lambda x, a, c: a / (x - c), {"a": 1, "c": 4.5}), y, x)
    assert list(fit.params[:2]) == approx([3, 4.4], rel=0.02)


def test_an_inactive_compound_has_open_intervals_after_bounded_effort():
    calls = []

    def counted(x, baseline, plateau, ec50, hill):
        calls.append(1)
        return baseline + (plateau - baseline) / (1 + (ec50 / x) ** hill)

    y = [86.2, 67.8, 79.7, 75.7, 76.2, 77.1, 69.9, 77.1, 74.5, 91.3, 78.9]
    model = al.Regression(counted, bounds={"ec50": (0, None), "hill": (0, None)})
    table = al.fit(model, y, 46 / 3.0 ** np.arange(11)).summary()
    assert table.loc[["ec50", "hill"], ["low", "high"]].to_numpy().tolist() == [[0, np.inf]] * 2
    assert len(calls) < 30_000


def test_a_start_for_one_parameter_neither_hides_nor_reorders_the_others():
    y = default_rng(0).normal(3, 2, 50)
    fit = al.fit(al.Likelihood(lambda y, mu, sigma: stats.norm.logpdf(y, mu, sigma), {"sigma": 1}, discrete=False), y)
    assert list(fit.params.items()) == [("mu", approx(y.mean())), ("sigma", approx(y.std()))]
    line = al.fit(al.Regression(lambda x, a, b: a + b * x, {"b": 1}), y, np.arange(50))
    assert list(line.params.index) == ["a", "b", "sigma"]


@pytest.mark.parametrize("family", [stats.Normal, stats.make_distribution(stats.gamma)])
def test_scipys_newer_families_are_told_what_to_use(family):
    with pytest.raises(TypeError, match=r"stats\.norm\b"):
        al.Distribution(family)


def test_a_table_that_is_still_in_its_file_is_told_to_be_loaded():
    class OnDisk:
        """As much of an HDF5 data set as matters."""

        shape, ndim, dtype = (50, 3), 2, np.dtype(int)

        def __getitem__(self, which):
            return np.ones(self.shape, int)[which]

    with pytest.raises(TypeError, match="load it first"):
        al.compare_each({"NB": al.NegativeBinomial()}, OnDisk())
    assert list(al.compare_each({"P": al.Poisson()}, pd.DataFrame(OnDisk()[:]))["mu"]) == [1, 1, 1]


def four_parameters(x, bottom, top, ec50, h):
    return bottom + (top - bottom) / (1 + (x / ec50) ** h)


DOSES = np.repeat(np.r_[0, np.geomspace(1e-9, 1e-5, 7)], 3)


def within_the_cut(y, fit):
    """By brute force: the columns that `bottom` and `top` multiply, for each shape on a grid that the data allow."""
    allowed = len(y) * fit["sigma"] ** 2 * (1 + stats.t.ppf(0.975, len(y) - 4) ** 2 / (len(y) - 4))
    for ec50 in np.geomspace(1e-11, 1e-3, 50):
        for h in 0.3, 1, 3, 10:
            share = 1 / (1 + (DOSES / ec50) ** h)
            design = np.column_stack([1 - share, share])
            best = np.linalg.lstsq(design, y)[0]
            if np.sum((design @ best - y) ** 2) < allowed:
                yield *best, ec50, h


@pytest.mark.parametrize("ec50, seed", [(1e3, 1), (1e3, 2), (2e-5, 1), (2e-5, 2)])
def test_a_weak_compounds_intervals_hold_every_curve_that_fits_well_enough(ec50, seed):
    y = four_parameters(DOSES, 5, 100, ec50, 1) + default_rng(seed).normal(0, 4, 24)
    fit = al.fit(al.Regression(four_parameters), y, DOSES)
    allowed = np.array(list(within_the_cut(y, fit)))
    low, high = fit.summary().loc["top", ["low", "high"]]
    assert fit["h"] < 0 or (low <= allowed[:, 1].min() and allowed[:, 1].max() <= high)
    band, values = fit.band([1e-6]).iloc[0], four_parameters(1e-6, *allowed.T)
    assert band["low"] <= values.min() and values.max() <= band["high"]


@pytest.mark.parametrize("seed", range(8))
def test_a_start_for_the_period_alone_rules_out_its_aliases(seed):
    t = np.arange(0, 48, 2.0)
    y = default_rng(seed).normal(10 + 2 * np.cos(2 * np.pi * (t - 23) / 24))
    model = al.Regression(lambda x, m, a, peak, period: m + a * np.cos(2 * np.pi * (x - peak) / period), {"period": 24})
    assert al.fit(model, y, t)["period"] == approx(24, abs=3)


def test_an_interval_reaches_along_a_ridge_that_has_no_peak_of_its_own(counts):
    """For Rest, a narrow second state fits a larger mean than the broad one at the maximum does."""
    y = counts["Rest"].to_numpy()
    fit = al.fit(al.Mixture(al.NegativeBinomial(), 2), y)
    high = al.profile(fit, "mu2").interval().loc["mu2", "high"]
    first = stats.nbinom.pmf(y, 72.756 / 17.5, 1 / 18.5)
    witness = np.log(0.895 * first + 0.105 * stats.poisson.pmf(y, high - 0.05)).sum()
    assert high > 94 and fit.log_likelihood - witness == approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.03)
