"""Intervals that count replicates are those of a t test on each replicate's estimate."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import default_rng
from pytest import approx
from scipy import optimize, stats

import aiclab as al
from aiclab.reporting import curve_models
from oracles import draw_nb

NB, NORMAL, POISSON = al.NegativeBinomial(), al.Normal(), al.Poisson()
SATURATION = curve_models()["Michaelis-Menten saturation"]
EXPONENTIAL = al.Distribution(stats.expon, loc=0)
ENDS = ["estimate", "low", "high", "p_value"]
BEFORE = np.array([10, 14, 19, 25, 31, 38])
AFTER = BEFORE + [2.1, 2.9, 2.4, 3.3, 2.6, 3.0]


def by_group(model, y, group, *x, **given):
    return al.fit(al.ByGroup(model), y, *x, group=group, **given)


def first(table):
    return list(table.loc[0, ENDS])


def t_test(own, control, paired=False, ratio=True, level=0.95):
    """SciPy's estimate, ends and p-value."""
    own, control = (np.log(own), np.log(control)) if ratio else (own, control)
    test = stats.ttest_rel(own, control) if paired else stats.ttest_ind(own, control, equal_var=False)
    ends = [np.mean(own) - np.mean(control), *test.confidence_interval(level)]
    return approx([*(np.exp(ends) if ratio else ends), test.pvalue], rel=1e-4)


@pytest.mark.parametrize(
    "paired, expected",
    [(True, [1.58, 0.70011, 2.45989, 0.002833]), (False, [1.58, -0.20548, 3.36548, 0.07939])],
)
def test_sleep_agrees_with_r(outside, paired, expected):
    sleep = pd.read_csv(outside("published/sleep.csv"), comment="#")
    fit = by_group(NORMAL, sleep["extra"], sleep["group"])
    assert first(al.contrasts(fit, sleep["ID"], paired=paired)) == approx(expected, abs=1e-5)
    test = al.cluster_test(al.fit(NORMAL, sleep["extra"]), fit, sleep["ID"], paired=paired)
    assert test.p_value == approx(expected[-1], abs=1e-5)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([0.8, 0.95]))
def test_it_is_the_t_test_of_the_dish_means_in_any_order(seed, paired, ratio, level):
    rng = default_rng(seed)
    n = rng.integers(2, 6)
    dish = rng.permutation(np.arange(2 * n).repeat(rng.integers(1, 40, 2 * n)))
    y = pd.Series(rng.normal(rng.uniform(20, 40, 2 * n)[dish], 2))
    means, fit = y.groupby(dish).mean().to_numpy(), by_group(NORMAL, y, dish // n)
    scale = "ratio" if ratio else "difference"
    table = al.contrasts(fit, dish % n, paired=paired, scale=scale, level=level)
    assert first(table) == t_test(means[n:], means[:n], paired, ratio, level)
    turned = al.contrasts(fit, dish % n, paired=paired, scale=scale, level=level, control=1)
    assert first(turned) == t_test(means[:n], means[n:], paired, ratio, level)
    ends = stats.ttest_1samp(means[:n], 0).confidence_interval(level)
    own = fit.summary(level, replicate=dish).loc["mu[0]", ENDS[:3]]
    assert list(own) == approx([means[:n].mean(), *ends], rel=1e-5)


def test_paired_mice_differ():
    fit, mouse = by_group(NORMAL, [*BEFORE, *AFTER], np.repeat([0, 1], 6)), [*range(6)] * 2
    difference = al.contrasts(fit, mouse, paired=True, scale="difference")
    assert first(difference) == t_test(AFTER, BEFORE, paired=True, ratio=False)
    assert difference["p_value"][0] == approx(0.00002, abs=5e-6)
    assert al.contrasts(fit, mouse, paired=True)["p_value"][0] < 0.01
    assert al.contrasts(fit, mouse, paired=False)["p_value"][0] > 0.5


def test_counts_cover_their_ratio_when_dishes_vary():
    rng, dish, covered = default_rng(0), np.arange(6).repeat(100), []
    for _ in range(150):
        y = draw_nb(rng, (20 * rng.lognormal(0, 0.15, 6))[dish], 4)
        _, low, high, p = first(al.contrasts(by_group(NB, y, dish // 3), dish))
        covered.append(low < 1 < high)
        assert covered[-1] == (p > 0.05)
    assert stats.binomtest(sum(covered), 150, 0.95).pvalue > 0.01


def test_a_doubled_k_is_found_though_v_varies():
    rng, x, dish = default_rng(1), np.geomspace(0.5, 64, 8), np.arange(6).repeat(8)
    for _ in range(25):
        true = rng.lognormal(0, 0.2, (6, 1)) * x / (np.repeat([[5], [10]], 3, axis=0) + x)
        y = rng.normal(true, 0.02)
        table = al.contrasts(by_group(SATURATION, y.ravel(), dish // 3, np.tile(x, 6)), dish)
        k = [optimize.curve_fit(lambda x, v, k: v * x / (k + x), x, one, [1, 5])[0][1] for one in y]
        assert list(table["parameter"]) == ["K", "vmax"] and table["p_value"][0] < 0.05
        assert table["estimate"][0] == approx(stats.gmean(k[3:]) / stats.gmean(k[:3]), rel=1e-4)


def test_censored_times_use_each_replicates_time_at_risk():
    rng, dish = default_rng(2), np.arange(8).repeat(30)
    wait = rng.exponential(np.where(dish < 4, 5, 9))
    y, cut = wait.clip(max=10), wait > 10
    scales = np.bincount(dish, y) / np.bincount(dish, ~cut)
    table = al.contrasts(by_group(EXPONENTIAL, y, dish // 4, censored=cut), dish)
    assert first(table) == t_test(scales[4:], scales[:4])


def test_one_count_to_a_plate_is_its_own_estimate():
    y, area = np.array([112, 130, 98, 45, 60, 38]), np.array([1, 1.2, 1, 0.9, 1, 1])
    fit = by_group(POISSON, y, np.repeat([0, 1], 3), exposure=area)
    assert first(al.contrasts(fit, range(6))) == t_test((y / area)[3:], (y / area)[:3])


def test_frequencies_are_repeated_rows_and_one_group_has_a_summary():
    y, dish = np.tile([1, 2, 3, 5], 3), np.arange(3).repeat(4)
    times = default_rng(3).integers(0, 20, 12)
    logs = np.log(np.bincount(dish, y * times) / np.bincount(dish, times))
    found = al.fit(POISSON, y, frequency=times).summary(replicate=dish).loc["mu"]
    ends = stats.ttest_1samp(logs, 0).confidence_interval()
    assert list(found) == approx(np.exp([logs.mean(), *ends]))


def test_replicates_of_one_x_are_reduced_to_their_means():
    rng, dish = default_rng(4), np.arange(16).repeat(5)
    x, group = dish % 8, dish // 8
    y = rng.normal(x * (1 + group) + rng.normal(size=16)[dish])
    line = al.ByGroup(al.Regression(lambda x, a, b: a + b * x), "sigma")
    found = al.contrasts(al.fit(line, y, x, group=group), dish, scale="difference").iloc[1]
    one, two = (stats.linregress(range(8), own) for own in y.reshape(2, 8, 5).mean(axis=2))
    reach = stats.t.ppf(0.975, 12) * np.hypot(one.stderr, two.stderr)
    expected = two.slope - one.slope + np.array([0, -reach, reach])
    assert list(found[ENDS[:3]]) == approx(expected, rel=1e-3)


def test_with_no_replicates_it_is_the_profile_and_agrees_with_its_p_value():
    y, group = np.array([3, 5, 4, 6, 7, 9, 8, 6]), np.repeat([0, 1], 4)
    fit = by_group(POISSON, y, group)
    _, low, high, p = first(al.contrasts(fit))
    for end in low, high:
        loss = stats.binom.logpmf(30, 48, 30 / 48) - stats.binom.logpmf(30, 48, end / (1 + end))
        assert 2 * loss == approx(stats.chi2.ppf(0.95, 1), 1e-3)
    gain = 2 * (fit.log_likelihood - stats.poisson.logpmf(y, y.mean()).sum())
    assert p == approx(stats.chi2.sf(gain, 1), rel=0.05)


def test_holm_runs_over_the_primary_contrasts_and_then_over_the_rest():
    rng, dish = default_rng(5), np.arange(12).repeat(50)
    y = draw_nb(rng, np.array([20, 21, 26, 40])[dish // 3], 4)
    table = al.contrasts(by_group(NB, y, dish // 3), dish)
    assert list(table["parameter"]) == ["mu"] * 3 + ["b"] * 3 + ["alpha"] * 3
    for family in table[:3], table[3:]:
        p = sorted(family["p_value"])
        steps = [max(min(1, (len(p) - j) * p[j]) for j in range(i + 1)) for i in range(len(p))]
        assert sorted(family["p_holm"]) == approx(steps)


@pytest.mark.parametrize("replicate", [None, np.arange(6).repeat(20)])
def test_a_knockout_gets_a_verdict_and_one_limit(replicate):
    y = np.append(draw_nb(default_rng(6), np.full(60, 12), 3), [0] * 60)
    fit = by_group(NB, y, np.repeat(["a", "ko"], 60))
    table = al.contrasts(fit, replicate)
    assert first(table)[:2] == [0, 0] and table["p_value"][0] < 1e-6
    assert table["high"][0] == approx(1.92 / y.sum(), rel=0.05)  # as P(all zeros) = exp(−n mu)
    assert ("counts rows" in table["note"][0]) == (replicate is not None)
    turned = al.contrasts(fit, replicate, control="ko")
    assert first(turned)[1:3] == approx([1 / table["high"][0], np.inf], rel=1e-3)


@pytest.mark.parametrize("replicate", [None, np.arange(4).repeat(5)])
def test_a_group_with_no_events_gets_a_verdict_and_one_limit(replicate):
    y, drug = [6, 9, 11, 13, 14, 16, 18, 21, 24, 27, 22, *[30] * 9], np.arange(20) >= 10
    table = al.contrasts(by_group(EXPONENTIAL, y, drug, censored=drug), replicate)
    limit = (292 / 159) / (np.exp(stats.chi2.ppf(0.95, 1) / 20) - 1)  # ten events, none in 292 days
    assert first(table)[1:3] == approx([limit, np.inf], rel=1e-3) and table["p_value"][0] < 0.05


def test_one_replicate_at_zero_gives_differences():
    y = np.array([12, 30, 18, 0, 4, 2])
    table = al.contrasts(by_group(POISSON, y, np.repeat(["a", "b"], 3)), range(6))
    assert table["contrast"][0] == "b − a" and first(table) == t_test(y[3:], y[:3], ratio=False)


def test_an_undetermined_replicate_is_named():
    x, dish = np.tile(np.arange(1, 13), 4), np.arange(4).repeat(12)
    y = default_rng(7).normal(np.where(dish == 2, x**1.3 / 30, x / (3 + x)), 0.01)
    fit = by_group(SATURATION, y, np.where(dish < 2, "a", "b"), x)
    found = al.contrasts(fit, np.array([*"pqrs"])[dish]).iloc[0]
    assert found[ENDS].isna().all() and found["note"].endswith("replicate b #r")


def test_small_replicates_share_their_noise_and_get_no_burst_size():
    dish = np.arange(6).repeat(4)
    y = draw_nb(default_rng(8), np.full(24, 30), 3)
    table, means = al.contrasts(by_group(NB, y, dish // 3), dish), y.reshape(6, 4).mean(axis=1)
    assert list(table["parameter"]) == ["mu"] and first(table) == t_test(means[3:], means[:3])


MICE = [*"abcdef"] * 2


@pytest.mark.parametrize(
    "replicate, options, message",
    [
        (MICE, {}, "paired=True if.*paired=False if"),
        ([*MICE[:11], "g"], {"paired": True}, "after has no replicate f"),
        ([*"abcdef", *"gggggg"], {}, "after has just one replicate.*at least two"),
        (None, {"paired": True}, "needs replicate="),
        (None, {"control": "Before"}, "not among the conditions"),
        (None, {"scale": "log"}, "ratio.*difference"),
        (None, {"level": 95}, "fraction"),
        (MICE[1:], {}, "but replicate has 11"),
    ],
)
def test_what_cannot_be_compared_is_refused(replicate, options, message):
    fit = by_group(NORMAL, [*BEFORE, *AFTER], np.repeat(["before", "after"], 6))
    with pytest.raises(ValueError, match=message):
        al.contrasts(fit, replicate, **options)


@pytest.mark.parametrize("paired", [True, False])
def test_the_superplot_draws_rows_estimates_and_the_interval(paired):
    dish = np.arange(6).repeat(20)
    y = default_rng(9).normal(10 + dish)
    plot = al.plot.superplot(by_group(NORMAL, y, dish // 3), dish % 3, paired=paired)
    left, right = (child for child, *_ in plot.children)
    rows, *joins, estimates = (one.data_source.data for one in left.renderers)
    means = y.reshape(6, 20).mean(axis=1)
    assert list(rows["y"]) == approx(y) and list(estimates["y"]) == approx(means)
    assert np.ravel([one["y"] for one in joins]) == approx(means[[0, 3, 1, 4, 2, 5]][: 6 * paired])
    ends = right.renderers[0].data_source.data
    expected = t_test(means[3:], means[:3], paired).expected[1:3]
    assert [*ends["x0"], *ends["x1"]] == approx(expected, rel=1e-4)


def test_one_dish_that_responds_is_no_knockout_of_the_others():
    dead = np.array([0, 0, 0, 0, 0, 9])
    table = al.contrasts(by_group(al.Binomial(), dead, [*"aaabbb"], trials=50), range(6))
    assert first(table) == t_test(dead[3:] / 50, dead[:3] / 50, ratio=False)


def test_paired_values_get_no_unpaired_rows_beside_them():
    fit = by_group(al.Distribution(stats.lognorm, loc=0), [*BEFORE, *AFTER], [*"aaaaaabbbbbb"])
    table = al.contrasts(fit, [*range(6)] * 2, paired=True)
    assert list(table["parameter"]) == ["mean"] and first(table) == t_test(AFTER, BEFORE, paired=True)


def test_a_ratio_that_runs_off_has_no_upper_limit():
    """The second compound is inactive, so its EC50 may be as large as one likes."""
    x = np.tile(np.repeat(np.r_[0, np.geomspace(1e-9, 1e-5, 7)], 3), 2)
    group = np.repeat(["active", "inactive"], 24)
    y = np.random.default_rng(0).normal(np.where(group == "active", 100 - 90 * x / (x + 1e-7), 100), 5)
    model = al.ByGroup(curve_models()["Hill dose-response"], ["baseline", "plateau", "hill", "sigma"])
    ratio = al.contrasts(al.fit(model, y, x, group=group)).iloc[0]
    assert ratio.low > 100 and ratio.high == np.inf and np.isnan(ratio.estimate)


def test_an_inactive_compound_leaves_the_ratio_of_two_active_ones_alone():
    def curve(x, low, high, ec50, slope):
        return high + (low - high) / (1 + (ec50 / x) ** slope)

    x, compound = np.tile(np.geomspace(0.01, 100, 9).repeat(2), 3), np.repeat(["A", "B", "C"], 18)
    y = default_rng(1).normal(curve(x, 5, 100, np.repeat([0.5, 2.5, 1e9], 18), 1.2), 4)
    hill = curve_models()["Hill dose-response"]
    table = al.contrasts(by_group(hill, y, compound, x))
    alone = al.contrasts(by_group(hill, y[:36], compound[:36], x[:36]))
    a, b = (optimize.curve_fit(curve, x[:18], own, [5, 100, 1, 1])[0][2] for own in (y[:18], y[18:36]))
    assert first(table) == approx(first(alone), 1e-2) and table.loc[0, "estimate"] == approx(b / a, 1e-4)
    assert table.loc[1, "contrast"] == "C / A" and "no response" in table.loc[1, "note"]


@pytest.mark.parametrize("seed", [2, 3, 8])
def test_a_compound_too_weak_to_level_off_gets_a_lower_limit_and_a_verdict(seed):
    doses = np.geomspace(0.01, 30, 8).repeat(3)
    x, compound = np.tile(doses, 2), np.repeat(["potent", "weak"], 24)
    y = default_rng(seed).normal(5 + 95 / (1 + np.repeat([0.5, 60], 24) / x), 4)
    row = al.contrasts(by_group(curve_models()["Hill dose-response"], y, compound, x)).iloc[0]
    # Only the top dose responds much, so a step just above the next dose down fits too, and nothing far below it.
    assert 0.6 * doses[-4] / 0.5 < row["low"] < 120 and row["high"] == np.inf and row["p_value"] < 1e-3
