"""The test in which dishes are the replicates."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import draw_nb

NB, NORMAL = al.NegativeBinomial(), al.Normal()
MEANS = al.ByGroup(NORMAL, "sigma")


def experiment(rng, dishes, variation, cells=(80, 200)):
    """Each cell's condition, its dish within that, and its dish's mean. No condition has an effect."""
    group, dish = np.array([(g, d) for g, count in enumerate(dishes) for d in range(count)]).T
    each = np.arange(len(dish)).repeat(rng.integers(*cells, len(dish), endpoint=True))
    return group[each], dish[each], 20 * rng.lognormal(0, variation, len(dish))[each]


@pytest.mark.parametrize("variation", [0, 0.15, 1])
@pytest.mark.parametrize("dishes", [(3, 3), (2, 5), (2, 5, 3)])
def test_it_is_welchs_test_or_the_anova_of_the_logs_of_the_dish_means(dishes, variation):
    rng = default_rng(0)
    group, dish, mean = experiment(rng, dishes, variation, (20, 200))
    y = pd.Series(rng.normal(mean + group, 1))
    logs = [own for _, own in np.log(y.groupby([group, dish]).mean()).groupby(level=0)]
    welch = stats.ttest_ind(*logs[:2], equal_var=False)
    expected = stats.f_oneway(*logs) if logs[2:] else (welch.statistic**2, welch.pvalue)
    for labels in (dish, [f"dish {g}.{d}" for g, d in zip(group, dish, strict=True)]):
        test = al.cluster_test(al.fit(NORMAL, y), al.fit(MEANS, y, group=group), labels)
        assert (test.statistic, test.p_value) == approx(tuple(expected), rel=1e-5)
        assert test.n_clusters == sum(dishes)


def test_paired_it_is_the_two_way_anova():
    y = default_rng(4).normal(np.arange(3)[:, None] + 5 * np.arange(-2, 3))
    residuals = y - y.mean(axis=0) - y.mean(axis=1)[:, None] + y.mean()
    f = 5 * y.mean(axis=1).var(ddof=1) / ((residuals**2).sum() / 8)
    fits = al.fit(NORMAL, y.ravel()), al.fit(MEANS, y.ravel(), group=np.arange(3).repeat(5))
    test = al.cluster_test(*fits, [*"abcde"] * 3, paired=True)
    assert test.statistic == approx(f) and test.degrees == (2, 8)


def lines(y, x, group):
    model = al.Regression(lambda x, a, b: a + b * x)
    return al.fit(model, y, x), al.fit(al.ByGroup(model, "sigma"), y, x, group=group)


def test_of_a_curves_parameters_the_clearest_is_tested_with_bonferronis_correction():
    rng, dish, x = default_rng(5), np.arange(6).repeat(8), np.tile(np.arange(8), 6)
    y = rng.normal(rng.normal(0, 3, 6)[dish] - x * (1 + dish // 3), 0.5)
    slopes = np.polyfit(range(8), y.reshape(6, 8).T, 1)[0]
    expected = 2 * stats.ttest_ind(slopes[:3], slopes[3:], equal_var=False).pvalue
    assert al.cluster_test(*lines(y, x, dish // 3), dish).p_value == approx(expected, rel=1e-4)


def test_dishes_of_one_x_give_the_extra_sum_of_squares_f():
    rng, dish = default_rng(6), np.arange(12).repeat(4)
    y = rng.normal(dish % 6 + rng.normal(size=12)[dish])
    x, means = np.arange(12) % 6, y.reshape(12, 4).mean(axis=1)
    parts = slice(12), slice(6), slice(6, 12)
    pooled, *own = (np.polyfit(x[part], means[part], 1, full=True)[1][0] for part in parts)
    test = al.cluster_test(*lines(y, dish % 6, dish // 6), dish)
    assert test.statistic == approx((pooled - sum(own)) / 2 / (sum(own) / 8), rel=1e-4)
    assert test.degrees == (2, 8)


@pytest.mark.parametrize("model, shared", [(NB, "alpha"), (NB, ()), (NORMAL, "sigma")])
def test_it_holds_its_level_where_dishes_differ(model, shared):
    rng, p_values = default_rng(1), []
    for _ in range(200):
        group, dish, mean = experiment(rng, rng.integers(3, 6, 2), rng.uniform(0, 0.3))
        y = draw_nb(rng, mean, 4) if model is NB else rng.normal(mean, 6)
        p_values.append(
            al.cluster_test(al.fit(model, y), al.fit(al.ByGroup(model, shared), y, group=group), dish).p_value
        )
    for level in (0.05, 0.3):
        assert stats.binomtest(int(np.sum(np.less(p_values, level))), 200, level).pvalue > 0.005


def test_it_finds_a_real_change():
    rng = default_rng(2)
    group, dish, mean = experiment(rng, (4, 4), 0.1)
    y = draw_nb(rng, mean * 2**group, 4)
    assert al.cluster_test(al.fit(NB, y), al.fit(al.ByGroup(NB, "alpha"), y, group=group), dish).p_value < 0.001


def test_what_it_cannot_test_is_refused():
    rng = default_rng(3)
    group, dish, mean = experiment(rng, (2, 2), 0.1)
    y = draw_nb(rng, mean, 4)
    pooled, size, frequency = (
        al.fit(NB, y),
        *(al.fit(al.ByGroup(NB, name), y, group=group) for name in ("alpha", "b")),
    )
    for null, other, cluster, cause in [
        (
            pooled,
            size,
            group,
            "one cluster.*tell a difference between conditions from one between dishes",
        ),
        (size, pooled, dish, "second fit must be a ByGroup"),
        (frequency, size, dish, "null must pool"),
        (size, size, dish, "null must pool"),
        (al.fit(al.Poisson(), y), size, dish, "null must pool"),
        (al.fit(NB, y, exposure=mean), size, dish, "null must pool"),
        (al.fit(NB, y + 1), size, dish, "different data"),
        (pooled, size, dish[1:], "but cluster has"),
        (pooled, size, [None, *dish[1:]], "missing"),
    ]:
        with pytest.raises(ValueError, match=cause):
            al.cluster_test(null, other, cluster)
