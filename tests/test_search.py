"""A model of the user's reaches its global maximum with no start, in any units, or says why it has none."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import stats

import aiclab as al
from oracles import climb, least_squares, normal_log_likelihood

CURVES = list(map(json.loads, (Path(__file__).parent / "cases" / "curves.jsonl").read_text().splitlines()))
FUNCTIONS = {"exp": np.exp, "cos": np.cos, "pi": np.pi, "maximum": np.maximum}


def line(x, a, b):
    return a + b * x


def decay(x, a, k):
    return a * np.exp(-k * x)


def rise(x, a, k):
    return a * (1 - np.exp(-k * x))


def broken_stick(x, a, b, t):
    return a + b * np.maximum(x - t, 0)


@pytest.mark.parametrize("from_ones", [False, True])
def test_the_best_known_maxima_of_eighty_curves(from_ones):
    missed = []
    for number, case in enumerate(CURVES):
        mean = eval(f"lambda x, {', '.join(case['estimate'])}: {case['formula']}", FUNCTIONS)
        x, y = np.array(case["x"]), np.array(case["y"])
        try:
            fit = al.fit(al.Regression(mean, dict.fromkeys(case["estimate"], 1) if from_ones else None), y, x)
        except ValueError as error:
            missed.append((number, case["curve"], str(error)))
            continue
        with np.errstate(all="ignore"):
            assert fit.log_likelihood == approx(normal_log_likelihood(y - mean(x, *fit.params[:-1])), abs=1e-5)
        if fit.log_likelihood < case["best_log_likelihood"] - 0.01:
            missed.append((number, case["curve"], fit.log_likelihood - case["best_log_likelihood"]))
    assert len(CURVES) == 80 and not missed, missed


def test_other_shapes_in_random_units():
    """Each comes with its true parameters, for an x of typical size u and a y of typical size v."""
    shapes = [
        (lambda x, a, b, c: a * np.exp(-b * np.exp(-c * x)), lambda u, v: [v, 5, 0.7 / u]),
        (lambda x, v, k, i: v * x / (k + x + x**2 / i), lambda u, v: [2 * v, u, 4 * u]),
        (lambda x, a, m, w: a / (1 + ((x - m) / w) ** 2), lambda u, v: [v, 6 * u, u]),
        (lambda x, a, t, s: a * np.exp(-((x / t) ** s)), lambda u, v: [v, 3 * u, 0.6]),
        (lambda x, a, j, k: a * (np.exp(-j * x) - np.exp(-k * x)), lambda u, v: [2 * v, 0.3 / u, 1.5 / u]),
        (lambda x, a, k, w: a * np.exp(-k * x) * np.sin(w * x), lambda u, v: [v, 0.2 / u, 2 / u]),
        (lambda x, a, p, c: a * x**p + c, lambda u, v: [v / 3 / u**0.5, 0.5, 0.2 * v]),
    ]
    rng, missed = default_rng(0), []
    for number, (mean, typical) in enumerate(shapes * 5):
        u, v = 10 ** rng.uniform(-4, 5, 2)
        x, truth = np.linspace(0.2, 10, 36) * u, np.array(typical(u, v))
        y = rng.normal(mean(x, *truth), 0.03 * v)
        if al.fit(al.Regression(mean), y, x).log_likelihood < least_squares(mean, x, y, truth)[1] - 0.01:
            missed.append(number)
    assert len(missed) <= 1, missed


@pytest.mark.parametrize(
    "mean, x, truth, noise",
    [
        (decay, np.arange(0, 7000, 300), [1000, 1 / 1800], 20),
        (decay, np.arange(0, 7000, 300) * 1e-9, [1e-8, 1e9 / 1800], 2e-10),
        (rise, np.arange(0, 700, 30), [1, 1 / 180], 0.02),
        (rise, np.arange(0, 700, 30) * 1e4, [5e4, 1e-4 / 180], 1e3),
    ],
)
def test_a_start_of_ones_where_the_curve_is_flat(mean, x, truth, noise):
    y = default_rng(0).normal(mean(x, *truth), noise)
    fit, (estimate, height) = al.fit(al.Regression(mean, {"a": 1, "k": 1}), y, x), least_squares(mean, x, y, truth)
    assert list(fit.params[:2]) == approx(estimate, rel=1e-4, abs=0)
    assert fit.log_likelihood == approx(height, abs=1e-6) and fit.notes == ()


@pytest.mark.parametrize(
    "x, level, slope, noise",
    [
        (np.linspace(0, 1e-6, 30), 1e5, 3e10, 1e3),
        (np.linspace(0, 1e12, 30), 1e-5, 3e-17, 1e-6),
        (1.7e9 + 5 * np.arange(120), 3, 0.004, 0.2),
        (2000 + np.arange(20) / 12, 3, 2, 0.2),
    ],
)
def test_a_line_in_awkward_units_is_polyfits_and_has_no_note(x, level, slope, noise):
    y = default_rng(1).normal(level + slope * (x - x[0]), noise)
    fit, known = al.fit(al.Regression(line, {"a": 1, "b": 1}), y, x), np.polyfit(x - x[0], y, 1)
    assert fit["b"] == approx(known[0], rel=1e-5, abs=0) and fit.notes == ()
    assert fit.log_likelihood == approx(normal_log_likelihood(y - np.polyval(known, x - x[0])), abs=1e-5)


def best_broken_stick(x, y):
    """For each break on a fine grid, the rest is a straight line."""
    ramps = np.maximum(x - np.union1d(x, np.linspace(x[0], x[-1], 3000))[:-1, None], 0)
    ramps, y = ramps - ramps.mean(axis=1, keepdims=True), y - y.mean()
    best = ramps[np.argmax((ramps @ y) ** 2 / (ramps**2).sum(axis=1))]
    return normal_log_likelihood(y - best * (best @ y) / (best @ best))


def test_a_kink_always_reaches_its_maximum():
    x, model, gaps = np.linspace(0, 10, 30), al.Regression(broken_stick, {"a": 1, "b": 0.5, "t": 4}), []
    for seed in range(60):
        y = default_rng(seed).normal(broken_stick(x, 1, 0.5, 4), 0.3)
        gaps.append(al.fit(model, y, x).log_likelihood - best_broken_stick(x, y))
    assert gaps == approx([0] * 60, abs=0.01)


def test_a_kink_has_finite_intervals():
    x = np.linspace(0, 10, 30)
    fit = al.fit(al.Regression(broken_stick), default_rng(0).normal(broken_stick(x, 1, 0.5, 4), 0.3), x)
    replicates = al.bootstrap(fit, 200, rng=0)
    assert replicates.n_failed == 0
    for interval in (replicates.interval(), fit.summary()):
        assert 2.5 < interval.loc["t", "low"] < fit["t"] < interval.loc["t", "high"] < 5.5


def test_a_step():
    x = np.arange(40) * 250.0
    y = default_rng(2).normal(np.where(x > 6100, 5, 2), 0.5)
    fit = al.fit(al.Regression(lambda x, before, after, t: np.where(x > t, after, before)), y, x)
    assert 6000 <= fit["t"] < 6250 and [fit["before"], fit["after"]] == approx([y[:25].mean(), y[25:].mean()])


def test_a_function_that_raises_far_away_loses_only_that_trial():
    def fussy(x, a, k):
        return a * np.array([math.exp(-math.sqrt(k) * one) for one in x])

    x = np.linspace(0, 50, 12)
    y = default_rng(3).normal(decay(x, 30, 0.1), 0.5)
    assert al.fit(al.Regression(fussy), y, x).log_likelihood == approx(least_squares(decay, x, y, [30, 0.1])[1])


def test_the_search_is_repeatable_and_a_start_wins_ties():
    def two_decays(x, a, j, b, k):
        return a * np.exp(-j * x) + b * np.exp(-k * x)

    x = np.linspace(0, 10, 60)
    y = default_rng(4).normal(two_decays(x, 2, 3, 1, 0.2), 0.02)
    for start in ({"a": 2, "j": 3, "b": 1, "k": 0.2}, {"a": 1, "j": 0.2, "b": 2, "k": 3}):
        assert al.fit(al.Regression(two_decays, start), y, x).params[:4].to_dict() == approx(start, rel=0.1)
    assert al.fit(al.Regression(two_decays), y, x).params.equals(al.fit(al.Regression(two_decays), y, x).params)


def test_a_spike_is_not_a_maximum(outside):
    def two_normals(y, m1, m2, s1, s2, w):
        return np.logaddexp(np.log(w) + stats.norm.logpdf(y, m1, s1), np.log1p(-w) + stats.norm.logpdf(y, m2, s2))

    start, bounds = {"m1": 70, "m2": 78, "s1": 13, "s2": 0.2, "w": 0.9}, {"s1": (0, None), "s2": (0, None), "w": (0, 1)}
    y = al.read_table(outside("published/faithful.csv"))["waiting"]
    fit = al.fit(al.Likelihood(two_normals, start, bounds, discrete=False), y)
    assert fit.log_likelihood == approx(-1034.002, abs=1e-3)


def test_a_shape_that_runs_off_says_so_and_its_interval_is_open():
    fit = al.fit(al.Distribution(stats.weibull_min), default_rng(1).beta(9, 1.6, 150).round(3))
    assert fit.log_likelihood == approx(148.024, abs=0.01)
    assert any("scale runs off to infinity" in note for note in fit.notes)
    assert list(al.profile(fit, "c").interval().loc["c", ["low", "high"]]) == approx([11.28, np.inf], abs=0.02)
    assert "runs off" in al.compare({"Weibull": fit}).loc["Weibull", "note"]


def test_a_t_fitted_to_light_tails_runs_off_to_the_normal():
    y = default_rng(5).uniform(10, 20, 80)
    fit = al.fit(al.Distribution(stats.t), y)
    assert fit.log_likelihood == approx(normal_log_likelihood(y - y.mean()), abs=1e-2)
    assert any("df runs off to infinity" in note for note in fit.notes)


@pytest.mark.parametrize("unit", [1e-8, 0.01, 1, 1e4])
@pytest.mark.parametrize("family, shapes", [(stats.genextreme, [0.1]), (stats.logistic, []), (stats.t, [3])])
def test_a_scipy_family_fits_in_any_unit(family, shapes, unit):
    z = family.rvs(*shapes, size=60, random_state=default_rng(6))
    height = climb(lambda *theta: family.logpdf(z, *theta).sum(), [*shapes, 0.1, 1])[1]
    fit = al.fit(al.Distribution(family), (42_000 + 15_000 * z) * unit)
    assert fit.log_likelihood + 60 * np.log(15_000 * unit) == approx(height, abs=1e-5)


def test_a_users_own_scipy_family():
    class Lomax(stats.rv_continuous):
        def _pdf(self, x, c):
            return c / (1 + x) ** (c + 1)

    y = default_rng(7).pareto(3, 100)
    assert al.fit(al.Distribution(Lomax(a=0), loc=0, scale=1), y)["c"] == approx(1 / np.log1p(y).mean(), rel=1e-6)


def test_a_spike_at_the_end_of_a_range_is_named_with_its_remedy():
    y = default_rng(8).beta(2, 0.5, 60)
    with pytest.raises(ValueError, match="scale="):
        al.fit(al.Distribution(stats.beta, loc=0), y)
    fit = al.fit(al.Distribution(stats.beta, loc=0, scale=1), y)
    assert list(fit.params) == approx(stats.beta.fit(y, floc=0, fscale=1)[:2], rel=1e-5)


@pytest.mark.parametrize("noise", ["constant", "lognormal"])
@pytest.mark.parametrize("n, seed", [(100, 6), (1000, 0), (1000, 1), (5000, 5)])
def test_a_faint_change_point_against_every_split(noise, n, seed):
    rng, before = default_rng(seed), np.arange(1, n)
    x = rng.uniform(0, 10, n)
    y = (4 + (x > 4) * 21 / np.sqrt(n)) * np.exp(0.5 * rng.normal(size=n))
    z = (y if noise == "constant" else np.log(y))[x.argsort()]
    sums = z.cumsum()[:-1]
    split = before[np.argmax(sums**2 / before + (z.sum() - sums) ** 2 / (n - before))]
    best = normal_log_likelihood(np.r_[z[:split] - z[:split].mean(), z[split:] - z[split:].mean()])
    fit = al.fit(al.Regression(lambda x, c, a, t: c + a * (x > t), noise=noise), y, x)
    assert fit.log_likelihood == approx(best - (0 if noise == "constant" else z.sum()), abs=1e-4)


def normalised(x, a, k):
    shape = x * np.exp(-k * x)
    return a * shape / shape.max()


def guarded(x, a, k):
    return x * np.nan if np.any(k < 0) else a * x * np.exp(-k * x)


def in_place(x, a, k):
    curve = np.exp(-k * x)
    curve *= a * x
    return curve


@pytest.mark.parametrize("curve", [normalised, guarded, in_place])
def test_a_curve_that_does_not_broadcast_is_not_made_to(curve):
    x = np.linspace(10, 900, 30)
    y = default_rng(0).normal(normalised(x, 50, 0.005), 2)
    top = least_squares(normalised, x, y, np.array([50, 0.005]))[1]
    assert al.fit(al.Regression(curve), y, x).log_likelihood == approx(top, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_narrow_peak_in_a_long_series(seed):
    def peak(x, c, a, mid, width):
        return c + a * np.exp(-(((x - mid) / width) ** 2) / 2)

    rng, x = default_rng(seed), np.linspace(0, 10, 4000)
    truth = np.array([1, 1, rng.uniform(1, 9), 0.02])
    y = rng.normal(peak(x, *truth), 0.3)
    assert al.fit(al.Regression(peak), y, x).log_likelihood > least_squares(peak, x, y, truth)[1] - 0.01


def test_a_curve_may_have_more_parameters_than_numpy_broadcasts_at_once():
    names = [f"a{i}" for i in range(70)]
    levels = eval(f"lambda x, {', '.join(names)}: " + " + ".join(f"a{i} * (x == {i})" for i in range(70)))
    y = default_rng(0).normal(np.arange(70.0), size=(3, 70))
    fit = al.fit(al.Regression(levels), y.ravel(), np.tile(np.arange(70.0), 3))
    assert list(fit.params[names]) == approx(y.mean(axis=0), abs=1e-6)
