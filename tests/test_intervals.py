"""In small samples a 95% interval covers 95%. benchmarks/soundness.py measures that more finely."""

import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import draw_nb

DOSES = np.geomspace(0.03, 30, 8)


def logistic(x, low, high, ec50, h):
    return low + (high - low) / (1 + (x / ec50) ** h)


def covers(interval, name, truth):
    return bool(interval.loc[name, "low"] <= truth <= interval.loc[name, "high"])


def could_be(rate, hits):
    """Whether so few hits are believable at that rate."""
    return stats.binom.cdf(sum(hits), len(hits), rate) > 0.01


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_lines_intervals_are_students_and_sigmas_is_exact(level):
    x = np.arange(8.0)
    y = default_rng(0).normal(3 + 2 * x, 1.5)
    fit, known = al.fit(al.Regression(lambda x, a, b: a + b * x), y, x), stats.linregress(x, y)
    table = fit.summary(level)
    squares = ((y - known.intercept - known.slope * x) ** 2).sum()
    assert list(table) == ["estimate", "low", "high"]
    assert list(table.loc["a"][1:]) == approx(stats.t.interval(level, 6, known.intercept, known.intercept_stderr), 1e-4)
    assert list(table.loc["b"][1:]) == approx(stats.t.interval(level, 6, known.slope, known.stderr), 1e-4)
    assert list(table.loc["sigma"][1:]) == approx(np.sqrt(squares / stats.chi2.interval(level, 6)[::-1]), 1e-4)
    error = np.sqrt(squares / 6 * (1 / 8 + (10 - x.mean()) ** 2 / (8 * x.var())))
    found = al.profile(fit, {"at ten": lambda p: p["a"] + 10 * p["b"]}).interval(level).loc["at ten"]
    assert list(found) == approx(stats.t.interval(level, 6, known.intercept + 10 * known.slope, error), 1e-4)


def test_a_difference_of_means_has_the_t_tests_interval():
    a, b = default_rng(1).normal([[5], [7]], 1, (2, 5))
    fit = al.fit(al.ByGroup(al.Normal(), "sigma"), [*a, *b], group=list("aaaaabbbbb"))
    found = al.profile(fit, {"gain": lambda p: p["mu[b]"] - p["mu[a]"]}).interval().loc["gain"]
    assert list(found) == approx(stats.ttest_ind(b, a).confidence_interval(), rel=1e-4)


def test_a_function_has_the_interval_that_it_would_have_as_a_parameter():
    y = default_rng(2).normal(logistic(DOSES.repeat(2), 10, 100, 1, 1.5), 3)
    usual = al.fit(al.Regression(logistic, {"low": 10, "high": 100, "ec50": 1, "h": 1.5}), y, DOSES.repeat(2))
    rewritten = al.Regression(
        lambda x, low, high, ec90, h: logistic(x, low, high, ec90 / 9 ** (1 / h), h),
        {"low": 10, "high": 100, "ec90": 4, "h": 1.5},
    )
    found = al.profile(usual, {"ec90": lambda p: p["ec50"] * 9 ** (1 / p["h"])}).interval()
    assert found.to_numpy() == approx(al.profile(al.fit(rewritten, y, DOSES.repeat(2)), "ec90").interval(), rel=1e-3)


def test_an_ec50_from_eight_points():
    rng, profiled, bootstrapped = default_rng(3), [], []
    model = al.Regression(logistic, {"low": 10, "high": 100, "ec50": 1, "h": 1.5})
    for _ in range(100):
        fit = al.fit(model, rng.normal(logistic(DOSES, 10, 100, 1, 1.5), 3), DOSES)
        profiled.append(covers(al.profile(fit, "ec50").interval(), "ec50", 1))
        bootstrapped.append(covers(al.bootstrap(fit, 199, rng=rng).interval(), "ec50", 1))
    assert could_be(0.95, profiled) and could_be(0.94, bootstrapped)


@pytest.mark.parametrize("cells", [25, 40])
def test_the_bootstrap_of_a_burst_size_from_few_cells(cells):
    rng, hits = default_rng(4), []
    for _ in range(300):
        fit = al.fit(al.NegativeBinomial(), draw_nb(rng, 12, 2, cells))
        hits.append(covers(al.bootstrap(fit, 399, rng=rng).interval(), "b", 6))
    assert could_be(0.95, hits)


@pytest.mark.parametrize("family", [stats.expon, stats.uniform])
def test_the_bootstrap_of_an_edge_can_hold_the_truth(family):
    y = family.rvs(5, 2, size=40, random_state=default_rng(5))
    interval = al.bootstrap(al.fit(al.Distribution(family), y), 199, rng=0).interval()
    assert interval.loc["loc", "high"] <= y.min() + 1e-6
    assert y.min() - interval.loc["loc", "low"] == approx(-np.log(0.025) * 2 / 40, rel=0.4)


@pytest.mark.parametrize("family", [stats.lognorm, stats.gamma])
def test_a_sample_that_a_model_cannot_produce_counts_against_it(family):
    y = default_rng(3).lognormal(0, 0.5, 100)
    test = al.likelihood_ratio_test(al.fit(al.Normal(), y), al.fit(al.Distribution(family, loc=0), y), 99, rng=0)
    gain = family.logpdf(y, *family.fit(y, floc=0)).sum() - stats.norm.logpdf(y, y.mean(), y.std()).sum()
    assert test.statistic == approx(2 * gain) and (test.p_value, test.n_failed) == (0.01, 0)


def test_a_bootstrap_that_passes_through_infinity_has_no_ends():
    """On nearly straight data, over a tenth of the replicates bend the wrong way, which no positive K can do."""
    x = np.linspace(1, 10, 12)
    y = default_rng(2).normal(10 * x / (150 + x), 0.02)
    found = {}
    for low in (None, 0):
        fit = al.fit(al.Regression(lambda x, v, k: v * x / (k + x), bounds={"k": (low, None)}), y, x)
        found[low] = al.bootstrap(fit, 199, rng=0).interval().loc["k"]
    assert [found[None]["low"], found[None]["high"]] == [-np.inf, np.inf] and "infinity" in found[None]["note"]
    assert 10 < found[0]["low"] < 150 and found[0]["high"] > 1e4


@pytest.mark.parametrize("slope", [0, 0.1, 0.2, 0.3])
def test_a_slope_whose_sign_is_in_doubt_keeps_its_ends(slope):
    x = np.arange(20.0)
    y = default_rng(0).normal(slope * x, 2)
    line, found = (
        stats.linregress(x, y),
        al.bootstrap(al.fit(al.Regression(lambda x, a, b: a + b * x), y, x), 999, rng=0),
    )
    expected = line.slope + line.stderr * stats.t.ppf([0.025, 0.975], 18)
    assert list(found.interval().loc["b"]) == approx(expected, abs=0.4 * line.stderr)


def test_a_slope_on_a_dilution_series_never_passes_through_infinity():
    """Without its highest doses a resample has a wild slope, so the replicates have a long tail."""
    x = 2.0 ** np.arange(-8, 4)
    for seed in range(40):
        fit = al.fit(al.Regression(lambda x, a, b: a + b * x), default_rng(seed).normal(1 + 0.3 * x), x)
        assert np.isfinite(al.bootstrap(fit, 199, "nonparametric", rng=seed).interval().loc["b", "high"])


def test_a_step_that_may_not_be_there_has_no_ends():
    """A flat line lies within the F test's limit, so the step could be of any size, beyond the last row."""
    x, y = np.arange(6.0), np.array([5.1, 4.6, 5.4, 6.3, 5.2, 6.1])
    left = sum(np.var(part) * len(part) for part in (y[:3], y[3:]))
    assert np.var(y) * 6 < left * (1 + stats.f.ppf(0.95, 1, 3) / 3)
    table = al.fit(al.Regression(lambda x, a, b, t: a + b * (x > t)), y, x).summary()
    assert table.loc[["a", "b"], ["low", "high"]].to_numpy().tolist() == [[-np.inf, np.inf]] * 2
