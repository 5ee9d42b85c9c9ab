"""Plots of confidence bands, fractions, known errors and rounded values."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import aiclab as al
from test_plots import drawn, figures, heights, labels

RNG = np.random.default_rng(23)
X, GROUP = np.tile([0.0, 1, 2, 4, 8, 16], 6), np.repeat(["a", "b"], 18)
Y = 1 + np.where(GROUP == "a", 0.5, 1) * X + RNG.normal(0, 1, 36)


def line(x, a, b):
    return a + b * x


def least_squares_band(x, y, at):
    """The textbook's t interval for a straight line."""
    found = stats.linregress(x, y)
    error = found.stderr * np.sqrt(x.var() + (at - x.mean()) ** 2)
    return stats.t.interval(0.95, len(x) - 2, found.intercept + found.slope * at, error)


@pytest.mark.parametrize("axis", ["linear", "log"])
def test_each_group_has_the_textbook_band(axis):
    plot = al.plot.curves(al.fit(al.ByGroup(al.Regression(line)), Y, X, group=GROUP), band=True, x_axis_type=axis)
    assert labels(plot) == ["a", "b", "95% confidence band"]
    for label, band in zip("ab", drawn(plot, "VArea"), strict=True):
        low, high = least_squares_band(X[label == GROUP], Y[label == GROUP], np.append(0, band["x"][1:]))
        assert band["y1"] == approx(low, abs=0.005) and band["y2"] == approx(high, abs=0.005)
    assert plot.y_range.renderers == plot.renderers


def test_a_band_of_replicates_is_the_t_interval_of_their_lines():
    fits = {"level": al.fit(al.Normal(), Y), "line": al.fit(al.Regression(line), Y, X)}
    (band,) = drawn(al.plot.curves(fits, band=True, replicate=np.arange(6).repeat(6)), "VArea")
    own = [np.polyval(np.polyfit(X[:6], y, 1), band["x"]) for y in Y.reshape(6, 6)]
    low, high = stats.ttest_1samp(own, 0).confidence_interval()
    assert band["y1"] == approx(low, abs=1e-3) and band["y2"] == approx(high, abs=1e-3)


def test_an_open_band_runs_off_the_plot_and_leaves_its_range_alone():
    x = np.repeat([0.0, 1], 4)  # nothing says how far the parabola bends between these
    plot = al.plot.curves(al.fit(al.Regression(lambda x, a, b, c: a + b * x + c * x**2), Y[:8], x), band=True)
    (band,) = drawn(plot, "VArea")
    assert -np.inf < band["y1"][12] < -10 * np.ptp(Y[:8]) and 10 * np.ptp(Y[:8]) < band["y2"][12] < np.inf
    assert [type(one.glyph).__name__ for one in plot.y_range.renderers] == ["Scatter", "Line"]


# So many out of n.

TRIALS = RNG.choice([10, 40], 36)
DEAD = pd.Series(RNG.binomial(TRIALS, special.expit(X / 3 - 2)), name="dead")
FRACTION = (DEAD / TRIALS).to_numpy()


def logistic(x, a, b):
    return special.expit(a + b * x)


def share_below(fraction, chance, trials):
    """The chance that y/n is at most each fraction, averaged over the rows."""
    return stats.binom.cdf(fraction[:, None] * trials + 1e-9, trials, chance).mean(axis=-1)


def test_a_binomial_curve_is_drawn_as_fractions():
    fit = al.fit(al.Regression(logistic, noise=al.Binomial()), DEAD, X, trials=TRIALS)
    plot = al.plot.curves(fit, band=True)
    (curve,), (band,) = drawn(plot, "Line"), drawn(plot, "VArea")
    chance = logistic(curve["x"], *fit.params)
    assert drawn(plot, "Scatter")[0]["y"] == approx(FRACTION) and plot.yaxis.axis_label == "dead / trials"
    assert curve["y"] == approx(chance)
    middle = logistic(band["x"], *fit.params)
    assert np.all((band["y1"] > 0) & (band["y1"] < middle) & (middle < band["y2"]) & (band["y2"] < 1))
    high = drawn(al.plot.predictive_band(fit), "VArea")[0]["y2"]
    assert share_below(high + 0.01, chance[:, None], TRIALS).min() > 0.96
    assert share_below(high - 0.03, chance[:, None], TRIALS).max() < 0.985


def test_the_distributions_of_a_binomial_are_of_fractions_in_each_group():
    fit, own = al.fit(al.ByGroup(al.Binomial()), DEAD, group=GROUP, trials=TRIALS), GROUP == "b"
    chance, ordered = DEAD[own].sum() / TRIALS[own].sum(), np.sort(FRACTION[own])
    *_, data, cdf = drawn(al.plot.ecdf(DEAD, fit), "Line")
    assert data["x"][::2] == approx(ordered)
    assert cdf["y"] == approx(share_below(cdf["x"], chance, TRIALS[own]), abs=0.003)
    band = drawn(figures(al.plot.predictive_ecdf(fit))[1], "VArea")[1]
    assert (band["y1"] + band["y2"]) / 2 == approx(share_below(band["x"], chance, TRIALS[own]), abs=0.06)
    plot = figures(al.plot.qq(fit))[1]
    (points,) = drawn(plot, "Scatter")
    assert points["y"] == approx(ordered) and points["x"].mean() == approx(chance, abs=0.005)
    assert plot.yaxis.axis_label == "observed dead / trials"
    (points,) = drawn(al.plot.residuals(fit), "Scatter")
    law, u = stats.binom(TRIALS[own], chance), stats.norm.cdf(points["y"][own])
    assert list(points["x"].round()) == list(own)
    assert np.all((law.cdf(DEAD[own] - 1) - 1e-9 <= u) & (u <= law.cdf(DEAD[own]) + 1e-9))
    plot = figures(al.plot.superplot(fit, np.arange(6).repeat(6)))[0]
    rows, dishes = drawn(plot, "Scatter")
    assert rows["y"] == approx(FRACTION) and plot.yaxis.axis_label == "dead / trials"
    assert dishes["y"] == approx(DEAD.to_numpy().reshape(6, 6).sum(axis=1) / TRIALS.reshape(6, 6).sum(axis=1))


def test_beside_a_fit_with_no_trials_the_successes_are_counted():
    fits = {"Binomial": al.fit(al.Binomial(), DEAD, trials=TRIALS), "Poisson": al.fit(al.Poisson(), DEAD)}
    data, binomial, _ = drawn(al.plot.ecdf(DEAD, fits), "Line")
    expected = stats.binom.cdf(binomial["x"][::2, None], TRIALS, DEAD.sum() / TRIALS.sum()).mean(axis=1)
    assert list(data["x"][::2]) == sorted(DEAD) and binomial["y"][::2] == approx(expected, abs=0.003)
    with pytest.raises(ValueError, match="Pass the successes"):
        al.plot.ecdf(FRACTION, fits["Binomial"])


def test_known_errors_are_bars_and_set_the_width_of_the_predictive_band():
    error = 0.5 + X / 4
    fit = al.fit(al.Regression(line, noise="known"), Y, X, error=error)
    (bars,) = drawn(al.plot.curves(fit), "Segment")
    assert bars["x0"] == approx(X) and bars["y0"] == approx(Y - error) and bars["y1"] == approx(Y + error)
    band = drawn(al.plot.predictive_band(fit), "VArea")[0]
    curve = np.polyval(np.polyfit(X, Y, 1, w=1 / error), band["x"])
    assert (band["y2"] - curve) / (0.5 + band["x"] / 4) == approx(1.96, abs=0.17)


@pytest.mark.parametrize("has_x", [False, True])
def test_the_fitted_cdf_of_rounded_values_is_a_staircase(has_x):
    y = np.round(np.random.default_rng(0).normal(1, 0.15, 360), 1)
    x = np.tile(X, 10) if has_x else None
    fit = al.fit(al.Regression(lambda x, mu: mu + 0 * x) if has_x else al.Normal(), y, x, resolution=0.1)
    cdf, between = drawn(al.plot.ecdf(y, fit), "Line")[1], np.array([0.83, 0.97, 1.03, 1.17])
    expected = stats.norm.cdf([0.85, 0.95, 1.05, 1.15], fit["mu"], fit["sigma"])
    assert heights(cdf, between) == approx(expected, abs=0.003)
    plot = al.plot.predictive_ecdf(fit, difference=True)
    (data,), band = drawn(plot, "Line"), drawn(plot, "VArea")[0]
    assert np.all((band["y1"] - 0.005 <= data["y"]) & (data["y"] <= band["y2"] + 0.005))


def test_a_band_that_passes_zero_does_not_stretch_a_log_axis():
    x, y = np.arange(8.0), np.array([0.3, 2, 1, 5, 3, 7, 9, 8])
    assert least_squares_band(x, y, 0)[0] < 0
    plot = al.plot.curves(al.fit(al.Regression(line), y, x), band=True, y_axis_type="log")
    assert drawn(plot, "VArea")[0]["y1"].min() > 0 and len(plot.y_range.renderers) == 2
