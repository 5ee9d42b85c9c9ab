"""ByGroup, curves with count noise, and folds by label."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.random import default_rng
from pytest import approx
from scipy import special, stats

import aiclab as al
from oracles import climb, draw_nb, log_pmf, normal_log_likelihood

NB, POISSON, RNG = al.NegativeBinomial(), al.Poisson(), default_rng(0)
CODE = RNG.permutation(np.repeat([0, 1, 2], [50, 90, 20]))
GROUP, SIZE = np.array(["a", "b", "c"])[CODE], RNG.lognormal(0, 0.4, 160)
COUNTS, LENGTHS = draw_nb(RNG, np.array([8, 20, 12])[CODE] * SIZE, 3), RNG.normal(10 + CODE, 2)


@pytest.mark.parametrize(
    "shared, mu_and_b",
    [
        ("b", lambda own, common: (own, common)),
        ("mu", lambda own, common: (common, own)),
        ("alpha", lambda own, common: (own, own / common)),
    ],
)
@pytest.mark.parametrize("exposure", [None, SIZE])
def test_each_of_the_nbs_parameters_can_be_shared(shared, mu_and_b, exposure):
    def height(*z):
        mu, b = (one * (1 if exposure is None else exposure) for one in mu_and_b(np.exp(z)[CODE], np.exp(z[3])))
        return log_pmf(COUNTS, mu, b).sum()

    best, top = climb(height, [2, 2.5, 2, 2])
    fit = al.fit(al.ByGroup(NB, shared), COUNTS, exposure=exposure, group=GROUP)
    assert fit.n_params == 4 and fit.log_likelihood == approx(top, abs=1e-6)
    assert fit[shared] == approx(np.exp(best[3]), rel=1e-4) and f"{shared}[a]" not in fit


def test_sigma_is_shared_only_if_asked():
    apart, common = (al.fit(al.ByGroup(al.Normal(), shared), LENGTHS, group=GROUP) for shared in ([], ["sigma"]))
    parts = pd.Series(LENGTHS).groupby(GROUP)
    assert list(apart.params) == approx([*parts.mean(), *parts.std(ddof=0)])
    assert list(common.params.index) == ["mu[a]", "mu[b]", "mu[c]", "sigma"]
    assert common.log_likelihood == approx(normal_log_likelihood(LENGTHS - parts.transform("mean")))


@pytest.mark.parametrize(
    "labels",
    [
        [21, 25, 29],
        [0.5, 1e-3, 10.0],
        ["mu[1]", "a, b", "<i>"],
        [("wt", 1), ("wt", 2), ("ko", 1)],
        ["none", 5, 2.5],
        list(pd.date_range("2020-01-01", periods=3)),
    ],
)
def test_labels_of_any_type(labels):
    fit = al.fit(al.ByGroup(POISSON), COUNTS, group=[labels[code] for code in CODE])
    means = [COUNTS[code == CODE].mean() for code in range(3)]
    assert [fit[f"mu[{label}]"] for label in labels] == approx(means)
    assert fit.predict(group=labels[::-1]) == approx(means[::-1])


def test_new_rows_take_a_group():
    fit = al.fit(al.ByGroup(POISSON), COUNTS, exposure=SIZE, group=GROUP)
    mu = 2 * COUNTS[GROUP == "c"].sum() / SIZE[GROUP == "c"].sum()
    assert fit.predict(exposure=[2], group="c") == approx([mu])
    assert fit.cdf([9, 30], exposure=2, group="c") == approx(stats.poisson.cdf([9, 30], mu))
    assert fit.log_prob([9, 30], exposure=2, group="c") == approx(stats.poisson.logpmf([9, 30], mu))
    assert fit.sample(20_000, exposure=2, rng=0, group="c").mean() == approx(mu, rel=0.01)


@pytest.mark.parametrize("shared", [(), "alpha", "b"])
def test_a_knockout_of_all_zeros_costs_nothing(shared):
    wild = COUNTS[CODE == 0]
    fit = al.fit(al.ByGroup(NB, shared), np.append(wild, [0] * 30), group=["wt"] * 50 + ["ko"] * 30)
    assert fit["mu[ko]"] == 0 and "nan" not in repr(fit).lower()
    assert fit.log_likelihood == approx(climb(lambda b: log_pmf(wild, wild.mean(), b).sum(), [3])[1], abs=1e-6)
    assert fit.summary().loc["mu[ko]", "low"] == 0 < fit.summary().loc["mu[ko]", "high"]
    assert al.bootstrap(fit, 50, rng=0).n_failed == 0


def test_a_knockouts_mean_has_the_poissons_upper_limit():
    fit = al.fit(al.ByGroup(POISSON), [0] * 30 + [3, 5], group=["ko"] * 30 + ["wt"] * 2)
    assert fit.summary().loc["mu[ko]", "high"] == approx(stats.chi2.ppf(0.95, 1) / 2 / 30, rel=1e-4)


def test_a_mixture_keeps_one_order_when_its_states_are_shared():
    group = np.arange(400) // 200
    y = default_rng(1).poisson(np.where(default_rng(2).random(400) < np.array([0.8, 0.2])[group], 3, 15))

    def height(low, high, *logits):
        w = special.expit(logits)[group]
        return np.log(w * stats.poisson.pmf(y, low) + (1 - w) * stats.poisson.pmf(y, high)).sum()

    best, top = climb(height, [3, 15, 1, -1])
    fit = al.fit(al.ByGroup(al.Mixture(POISSON, 2), ["mu1", "mu2"]), y, group=group)
    assert fit.log_likelihood == approx(top, abs=1e-6)
    assert [fit["w1[0]"], fit["w1[1]"]] == approx(special.expit(best[2:]), rel=1e-4)


def test_the_bootstrap_draws_within_groups():
    """Drawn from all the rows, a group of three would often be empty."""
    y, group = np.append(COUNTS, [1, 5, 9]), ["many"] * 160 + ["few"] * 3
    found = al.bootstrap(al.fit(al.ByGroup(POISSON), y, group=group), 2000, "nonparametric", rng=0)
    assert found.n_failed == 0
    assert found.replicates["mu[few]"].std() == approx(np.std([1, 5, 9]) / np.sqrt(3), rel=0.05)


def test_the_test_of_groups_is_the_anova():
    y = default_rng(3).normal(10 + 0.3 * CODE, 2)
    fits = al.fit(al.Normal(), y), al.fit(al.ByGroup(al.Normal(), "sigma"), y, group=GROUP)
    known = stats.f_oneway(*(y[code == CODE] for code in range(3))).pvalue
    assert al.likelihood_ratio_test(*fits, 1999, rng=0).p_value == approx(known, abs=0.03)


def test_folds_by_label_against_a_plain_loop():
    dish, scores = np.arange(160) % 4, {"pooled": [], "split": []}
    for out in (one == dish for one in range(4)):
        means = np.bincount(CODE[~out], COUNTS[~out]) / np.bincount(CODE[~out])
        scores["pooled"].append(stats.poisson.logpmf(COUNTS[out], COUNTS[~out].mean()).sum())
        scores["split"].append(stats.poisson.logpmf(COUNTS[out], means[CODE[out]]).sum())
    fits = {"pooled": al.fit(POISSON, COUNTS), "split": al.fit(al.ByGroup(POISSON), COUNTS, group=GROUP)}
    gaps, table = np.subtract(scores["split"], scores["pooled"]), al.cross_validate(fits, folds=dish)
    assert list(table.loc["pooled"]) == approx([sum(scores["pooled"]), gaps.sum(), 4 * stats.sem(gaps)])
    with pytest.raises(ValueError, match="group"):
        al.cross_validate(fits, folds=GROUP)


@pytest.mark.parametrize("noise", [POISSON, NB])
def test_a_curve_with_count_noise_and_a_text_column_against_statsmodels(noise):
    x = pd.DataFrame({"strain": GROUP, "dose": LENGTHS})
    model = al.Regression(lambda x, a, b, c: np.exp(a + b * (x["strain"] == "b") + c * x["dose"]), noise=noise)
    design = np.column_stack([np.ones(160), GROUP == "b", LENGTHS])
    peer = (sm.Poisson if noise is POISSON else sm.NegativeBinomial)(COUNTS, design, exposure=SIZE)
    fit, peer = al.fit(model, COUNTS, x, SIZE), peer.fit(method="newton", disp=0)
    assert [*fit.params[:3], fit.aic] == approx([*peer.params[:3], peer.aic], rel=1e-4)
    assert fit.predict() == approx(peer.predict(), rel=1e-4)
    assert al.bootstrap(fit, 400, rng=0).replicates["b"].std() == approx(peer.bse[1], rel=0.15)
    if noise is NB:
        assert fit["alpha"] == approx(1 / peer.params[3], rel=1e-4)


def by_group(model=NB, y=(1, 2, 3, 8, 0, 12), group="aaabbb", shared=()):
    return al.fit(al.ByGroup(model, shared), y, group=list(group))


ERRORS = {
    "missing: .* at position 4": lambda: by_group(group=[*"aaab", None, "b"]),
    "missing: .* at position 1": lambda: by_group(group=[1, np.nan, 1, 2, 2, 2]),
    "missing: .* at position 2": lambda: by_group(group="aa bbb"),
    r"Cannot share 'size'.*mu, b, alpha": lambda: by_group(shared="size"),
    "at most one": lambda: by_group(shared=["b", "alpha"]),
    "nothing is left to differ": lambda: by_group(POISSON, shared="mu"),
    "group 'B' has 1 row": lambda: by_group(group="aaabbB"),
    "In b: .*zero spread|group 'b'.*zero spread": lambda: by_group(al.Normal(), [1, 2, 3, 4, 4, 4]),
    "print alike": lambda: by_group(group=[1, 1, 1, "1", "1", "1"]),
    "y has 6 values but group has 5": lambda: by_group(group="aaabb"),
    "one column": lambda: by_group(y=np.eye(6)),
    "pass group=": lambda: al.fit(al.ByGroup(NB), [1, 2]),
    "takes no group": lambda: al.fit(NB, [1, 2], group=["a", "b"]),
    "cannot hold another": lambda: al.ByGroup(al.ByGroup(NB)),
    "'c' was not fitted": lambda: by_group().predict(group=["c"]),
    "need their group": lambda: by_group().log_prob([1]),
}


@pytest.mark.parametrize("cause", ERRORS)
def test_the_error_names_the_cause(cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        ERRORS[cause]()


def best_with_one_alpha(y, exposure, code):
    """Over a fine grid of alpha, each group's mean is found by bisection."""
    alpha, total = np.geomspace(1e-3, 1e6, 1500)[:, None], 0
    for y_g, e_g in ((y[code == g], exposure[code == g]) for g in np.unique(code)):
        low, high = np.full((2, len(alpha), 1), [[[-30.0]], [[30.0]]])
        for _ in range(45):
            mean = np.exp(middle := (low + high) / 2) * e_g
            rising = ((y_g - mean) / (alpha + mean)).sum(axis=1, keepdims=True) > 0
            low, high = np.where(rising, middle, low), np.where(rising, high, middle)
        total += stats.nbinom.logpmf(y_g, alpha, alpha / (alpha + mean)).sum(axis=1)
    return total.max()


@pytest.mark.parametrize("seed", range(12))
def test_a_shared_alpha_is_at_the_higher_of_two_peaks(seed):
    """One group is large and all but Poisson, and the others are small and in bursts."""
    rng = default_rng(seed)
    code = np.repeat([0, 1, 2], rng.integers(4, 25, 3))
    exposure = rng.lognormal(0, 0.5, len(code))
    y = draw_nb(rng, np.array([60, 3, 1])[code] * exposure, np.array([1e4, 0.3, 0.3])[code])
    fit = al.fit(al.ByGroup(NB, "alpha"), y, exposure=exposure, group=code)
    assert fit.log_likelihood == approx(best_with_one_alpha(y, exposure, code), abs=2e-3)


def test_many_groups_that_share_b():
    code = np.arange(600) % 30
    y = draw_nb(default_rng(1), 4.0 + code, (4.0 + code) / 3)
    fit = al.fit(al.ByGroup(NB, "b"), y, group=code)
    means = np.geomspace(1, 60, 1500)[:, None]

    def height(log_b):
        return (log_pmf(np.arange(y.max() + 1), means, np.exp(log_b))[:, y] @ np.eye(30)[code]).max(axis=0).sum()

    (log_b,), top = climb(height, [1])
    assert fit["b"] == approx(np.exp(log_b), rel=0.01) and -1e-6 < fit.log_likelihood - top < 0.01


@pytest.mark.parametrize("seed", range(4))
def test_with_a_shared_weight_each_group_finds_its_own_best_states(seed):
    rng, code = default_rng(seed), np.arange(180) % 6
    y = rng.poisson(rng.uniform(3, 15, 6)[code] * np.where(rng.random(180) < rng.uniform(0.05, 0.95, 6)[code], 1, 2.5))
    means, tallies = np.geomspace(0.3, 60, 70), np.array([np.bincount(y[code == g], minlength=70) for g in range(6)])
    low, high = stats.poisson.pmf(np.arange(70), means[np.array(np.triu_indices(70))][..., None])
    on_a_grid = max(
        (np.log(w * low + (1 - w) * high) @ tallies.T).max(axis=0).sum() for w in np.linspace(0.02, 0.98, 25)
    )
    assert al.fit(al.ByGroup(al.Mixture(POISSON, 2), "w1"), y, group=code).log_likelihood > on_a_grid - 1e-6
