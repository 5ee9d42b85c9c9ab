"""nbval does not see plots, so the numbers in them are checked here."""

from colorsys import rgb_to_hsv

import numpy as np
import pandas as pd
import pytest
from bokeh.embed import json_item
from bokeh.models import Legend, Slider
from pytest import approx
from scipy import stats

import aiclab as al
from aiclab.plot.layout import fitted
from oracles import conservation, draw_nb

NB, RNG = al.NegativeBinomial(), np.random.default_rng(0)
Y, EXPOSURE = pd.Series(draw_nb(RNG, 6, 3, 200), name="gene"), RNG.uniform(1, 4, 200)
D = RNG.uniform(25, 150, 200)
LENGTH = RNG.normal(conservation(D, 0.8, 40), 3)
FIT, CURVE = al.fit(NB, Y), al.fit(al.TubulinConservation(), LENGTH, x=D)
FITTED = stats.nbinom(FIT["alpha"], 1 / (1 + FIT["b"]))


def drawn(plot, glyph):
    """The data of each glyph of one kind, in the order drawn."""
    found = [r for r in plot.renderers if type(r.glyph).__name__ == glyph]
    return [{name: np.asarray(values) for name, values in r.data_source.data.items()} for r in found]


def test_ecdf_and_fitted_cdfs():
    plot = al.plot.ecdf(Y, {"NB": FIT, "Poisson": al.fit(al.Poisson(), Y)})
    data, nb, poisson = drawn(plot, "Line")
    assert list(data["x"][1::2]) == sorted(Y) and data["y"][1::2] == approx(np.arange(1, 201) / 200)
    assert nb["y"][::2] == approx(FITTED.cdf(nb["x"][::2]))
    assert poisson["y"][::2] == approx(stats.poisson.cdf(poisson["x"][::2], Y.mean()))
    assert len({str(r.glyph.line_dash) for r in plot.renderers[-2:]}) == 2 and plot.xaxis.axis_label == "gene"


def test_a_fitted_cdf_averages_over_exposures():
    line = drawn(al.plot.ecdf(Y, al.fit(al.Poisson(), Y, exposure=EXPOSURE)), "Line")[1]
    mu = Y.sum() / EXPOSURE.sum() * EXPOSURE
    assert line["y"][::2] == approx(stats.poisson.cdf(line["x"][::2, None], mu).mean(axis=1), abs=0.003)


def test_a_long_ecdf_is_thinned_by_less_than_a_pixel():
    y = np.random.default_rng(1).normal(size=100_000)
    line = drawn(al.plot.ecdf(y), "Line")[0]
    assert len(line["x"]) <= 4000 and (line["x"][0], line["x"][-1]) == (y.min(), y.max())
    assert line["y"] == approx(stats.ecdf(y).cdf.evaluate(line["x"]), abs=1e-3)


@pytest.mark.parametrize("difference", [False, True])
def test_predictive_bands_are_binomial(difference):
    plot = al.plot.predictive_ecdf(FIT, difference)
    band = {name: values[::2] for name, values in drawn(plot, "VArea")[0].items()}
    low, middle, high = stats.binom.ppf([[0.025], [0.5], [0.975]], 200, FITTED.cdf(band["x"])) / 200
    assert band["y1"] == approx(low - difference * middle, abs=0.016)
    assert band["y2"] == approx(high - difference * middle, abs=0.016)
    if difference:
        assert drawn(plot, "Line")[0]["y"][::2] == approx(stats.ecdf(Y).cdf.evaluate(band["x"]) - middle, abs=0.006)


def test_qq():
    plot = al.plot.qq(al.fit(al.Normal(), LENGTH))
    points, band, rank = drawn(plot, "Scatter")[0], drawn(plot, "VArea")[0], np.arange(1, 201)
    normal = stats.norm(LENGTH.mean(), LENGTH.std())
    assert list(points["y"]) == sorted(LENGTH) and points["x"] == approx(normal.ppf((rank - 0.375) / 200.25), abs=0.25)
    assert band["y2"] == approx(normal.ppf(stats.beta.ppf(0.975, rank, 201 - rank)), abs=0.5)


def test_curves_band_and_residuals():
    plot = al.plot.curves({"level": al.fit(al.Normal(), LENGTH), "curve": CURVE})
    level, curve = drawn(plot, "Line")
    gamma, phi, sigma = CURVE.params
    assert np.array_equal(drawn(plot, "Scatter")[0]["y"], LENGTH) and level["y"] == approx(LENGTH.mean())
    assert curve["y"] == approx(conservation(curve["x"], gamma, phi))
    band = drawn(al.plot.predictive_band(CURVE), "VArea")[0]
    assert band["y2"] == approx(conservation(band["x"], gamma, phi) + 1.96 * sigma, abs=4 * 0.042 * sigma)
    points = drawn(al.plot.residuals(CURVE), "Scatter")[0]
    assert points["y"] == approx((LENGTH - conservation(points["x"], gamma, phi)) / sigma)


def test_count_residuals_lie_on_their_steps():
    u = stats.norm.cdf(drawn(al.plot.residuals(FIT), "Scatter")[0]["y"])
    assert np.all((FITTED.cdf(Y - 1) <= u) & (u <= FITTED.cdf(Y)))


def test_profile_bootstrap_and_null_distribution():
    poisson = al.fit(al.Poisson(), Y)
    plot = al.plot.profile(al.profile(poisson))
    line = drawn(plot, "Line")[0]
    assert line["y"] == approx(Y.sum() * np.log(line["x"] / Y.mean()) - 200 * (line["x"] - Y.mean()), abs=1e-6)
    assert drawn(plot, "HSpan")[0]["y"] == approx(-1.9207, abs=1e-4)

    result = al.bootstrap(poisson, 199, rng=0)
    plot, ordered = al.plot.bootstrap(result), np.sort(result.replicates["mu"])
    assert np.array_equal(drawn(plot, "Line")[0]["x"][::2], ordered)
    assert [list(span["x"]) for span in drawn(plot, "VSpan")] == [[Y.mean()], list(result.interval().loc["mu"])]

    test = al.goodness_of_fit(FIT, 49, rng=0)
    null, observed = drawn(al.plot.null_distribution(test), "Line")
    assert list(null["x"][::2]) == sorted(test.replicates) and set(observed["x"]) == {test.statistic}


def test_comparison():
    table = pd.DataFrame({"log_likelihood": [-5.0, -9], "delta": [0.0, 4], "delta_se": [0, 1.5]}, ["a", "b"])
    plot = al.plot.comparison(table)
    bars = drawn(plot, "Segment")[0]
    assert (list(bars["x0"]), list(bars["x1"])) == ([0, 2.5], [0, 5.5])
    assert [plot.yaxis.major_label_overrides[y] for y in bars["y0"]] == ["a", "b"]


def test_memberships():
    fit = al.fit(al.Mixture(al.Poisson(), 2), pd.DataFrame({"u": [0, 1, 2, 30, 40], "v": [1, 0, 2, 50, 45]}))
    (cells,) = drawn(al.plot.memberships(fit, "u", "v"), "Scatter")
    assert (list(cells["x"]), list(cells["y"])) == ([0, 1, 2, 30, 40], [1, 0, 2, 50, 45])
    assert cells["chance"] == approx([1, 1, 1, 0, 0]) and list(cells["shape"]) == ["triangle"] * 3 + ["circle"] * 2


def test_sliders_start_at_their_own_log_likelihood_and_can_reach_the_best():
    layout = al.plot.sliders(Y)
    alpha, b, plot = layout.children
    assert plot.title.text == f"log-likelihood {stats.nbinom.logpmf(Y, alpha.value, 1 / (1 + b.value)).sum():.1f}"
    assert isinstance(b, Slider) and alpha.start < FIT["alpha"] < alpha.end and b.start < FIT["b"] < b.end


def test_users_text_stays_text():
    name = r"<b>$$x$$ \[y\]"
    table = pd.DataFrame({name: Y, "other": Y[::-1].to_numpy()})
    plot = al.plot.ecdf(table[name], {name: FIT}, title=name)
    for text in (plot.title.text, plot.xaxis.axis_label, plot.select_one(Legend).items[1].label.value):
        assert text.replace("\u200b", "") == name and "$$" not in text and r"\[" not in text
    assert "<b>$" not in al.fit(al.Mixture(NB, 2), table)._repr_html_()


def labels(plot):
    return [item.label.value for item in plot.select_one(Legend).items]


def figures(layout):
    return [child for child, *_ in layout.children] if hasattr(layout, "children") else [layout]


def heights(line, at):
    """A drawn staircase's height at each place."""
    return line["y"][np.searchsorted(line["x"], at, side="right") - 1]


# Groups.

GROUP = np.tile(["treated", "control"], 100)
SHIFTED = Y + 3 * (GROUP == "treated")
SPLIT = al.fit(al.ByGroup(al.Poisson()), SHIFTED, group=GROUP)


def test_each_group_has_its_ecdf_and_its_own_cdf():
    plot = al.plot.ecdf(SHIFTED, SPLIT)
    lines = drawn(plot, "Line")
    assert labels(plot) == ["control", "treated"]
    for label, data, cdf in zip(labels(plot), lines[::2], lines[1::2], strict=True):
        own = SHIFTED[label == GROUP]
        assert list(data["x"][::2]) == sorted(own)
        assert cdf["y"][::2] == approx(stats.poisson.cdf(cdf["x"][::2], own.mean()))


def test_groups_and_several_fits_get_panels():
    plots = figures(al.plot.ecdf(SHIFTED, {"pooled": al.fit(al.Poisson(), SHIFTED), "split": SPLIT}, title="gene"))
    assert [plot.title.text for plot in plots] == ["gene: control", "gene: treated"]
    _, pooled, split = drawn(plots[1], "Line")
    assert pooled["y"][::2] == approx(stats.poisson.cdf(pooled["x"][::2], SHIFTED.mean()))
    assert split["y"][::2] == approx(stats.poisson.cdf(split["x"][::2], SHIFTED[::2].mean()))


def test_new_rows_find_their_group_by_label():
    _, cdf = drawn(al.plot.ecdf([4, 9, 12], SPLIT, group=["treated"] * 3), "Line")
    assert cdf["y"][::2] == approx(stats.poisson.cdf(cdf["x"][::2], SHIFTED[::2].mean()))


def test_eighteen_groups_all_look_different():
    plot = al.plot.ecdf(Y[:180], group=np.arange(180) % 18)
    lines = [r.glyph for r in plot.renderers if type(r.glyph).__name__ == "Line"]
    assert len({(line.line_color, str(line.line_dash)) for line in lines}) == len(labels(plot)) == 18


def test_six_groups_share_no_colour_and_no_dash():
    plot = al.plot.ecdf(Y[:180], group=np.arange(180) % 6)
    lines = [r.glyph for r in plot.renderers if type(r.glyph).__name__ == "Line"]
    hues = sorted(rgb_to_hsv(*bytes.fromhex(line.line_color[1:]))[0] for line in lines)
    assert np.diff(hues).min() > 0.03 and len({str(line.line_dash) for line in lines}) == 6


def test_every_band_and_bar_is_in_a_legend():
    bands = ["data", "95% of simulations", "68% of simulations"]
    assert labels(al.plot.predictive_ecdf(FIT, difference=True)) == bands
    assert labels(al.plot.residuals(CURVE)) == ["data", "mean ± SD", "mean ± 2 SE"]


def test_a_format_that_the_user_chose_is_kept():
    plot = al.plot.ecdf(Y)
    plot.xaxis.formatter.precision = 2
    with fitted(plot):
        assert plot.xaxis.formatter.precision == 2 and "×10" in plot.yaxis.formatter.code


def test_checks_by_group():
    for plot, own in zip(figures(al.plot.predictive_ecdf(SPLIT)), [SHIFTED[1::2], SHIFTED[::2]], strict=True):
        band = drawn(plot, "VArea")[0]
        high = stats.binom.ppf(0.975, 100, stats.poisson.cdf(band["x"][::2], own.mean())) / 100
        assert band["y2"][::2] == approx(high, abs=0.021)
    assert list(drawn(figures(al.plot.qq(SPLIT))[1], "Scatter")[0]["y"]) == sorted(SHIFTED[::2])
    plot = al.plot.residuals(al.fit(al.ByGroup(al.Normal(), "mu"), LENGTH, group=GROUP))
    points = drawn(plot, "Scatter")[0]
    assert [plot.xaxis.major_label_overrides[round(x)] for x in points["x"]] == list(GROUP)
    assert np.mean(points["y"][::2] ** 2) == approx(1, abs=1e-4)


DOSE = np.tile([0, 0.1, 1, 10, 100], 40)
RESPONSE = 2 + np.where(GROUP == "treated", 3, 1) * np.sqrt(DOSE) + RNG.normal(0, 0.5, 200)


def root(x, a, b):
    return a + b * np.sqrt(x)


def test_curves_by_group_keep_zero_doses_on_a_log_axis():
    fit = al.fit(al.ByGroup(al.Regression(root)), RESPONSE, DOSE, group=GROUP)
    plot = al.plot.curves(fit, x_axis_type="log")
    (zero,) = [place for place, text in plot.xaxis.major_label_overrides.items() if text == "0"]
    assert 0 < zero < 0.1
    for label, points, line in zip(labels(plot), drawn(plot, "Scatter"), drawn(plot, "Line"), strict=True):
        x, y = DOSE[label == GROUP], RESPONSE[label == GROUP]
        b, a = np.polyfit(np.sqrt(x), y, 1)
        assert list(points["x"]) == list(np.where(x == 0, zero, x)) and list(points["y"]) == list(y)
        assert line["x"][:2] == approx([zero, 0.1]) and line["y"][0] == approx(a, abs=1e-4)
        assert line["y"][1:] == approx(root(line["x"][1:], a, b), abs=1e-4)
    for other in (al.plot.residuals, al.plot.predictive_band):
        assert drawn(figures(other(fit, x_axis_type="log"))[0], "Scatter")[0]["x"].min() == zero


def test_a_count_regression_is_drawn_per_unit_of_exposure_and_by_text_column():
    x = pd.DataFrame({"size": D, "kind": GROUP})
    model = al.Regression(lambda x, a, b: x["size"] * np.where(x["kind"] == "treated", a, b), noise=al.Poisson())
    fit = al.fit(model, Y, x, EXPOSURE)
    plot, own = al.plot.curves(fit), GROUP == "treated"
    assert labels(plot) == ["control", "treated"] and plot.yaxis.axis_label == "gene per unit of exposure"
    assert drawn(plot, "Scatter")[1]["y"] == approx((Y / EXPOSURE)[own].to_numpy())
    line, slope = drawn(plot, "Line")[1], Y[own].sum() / (D * EXPOSURE)[own].sum()
    assert line["y"] == approx(slope * line["x"], rel=1e-4)
    band = drawn(figures(al.plot.predictive_band(fit))[1], "VArea")[0]
    e = EXPOSURE[own, None]
    assert stats.poisson.cdf(band["y2"] * e, slope * band["x"] * e).mean(axis=0) == approx(0.975, abs=0.015)


def test_a_curve_that_needs_all_its_rows_is_drawn_through_them():
    fit = al.fit(al.Regression(lambda x, a, b: a + b * (x - x[:50].mean())), LENGTH, D)
    line, expected = drawn(al.plot.curves(fit), "Line")[0], np.polyval(np.polyfit(D, LENGTH, 1), np.sort(D))
    assert list(line["x"]) == sorted(D) and line["y"] == approx(expected, rel=1e-5)
    assert drawn(al.plot.predictive_band(fit), "VArea")[0]["y2"] == approx(expected + 1.96 * fit["sigma"], abs=0.8)


def test_estimates_are_t_intervals_for_normal_means():
    fits = {"pooled": al.fit(al.Normal(), LENGTH), "split": al.fit(al.ByGroup(al.Normal()), LENGTH, group=GROUP)}
    plot = al.plot.estimates(fits, {"mu": "mean"}, 0.9)
    bars, samples = drawn(plot, "Segment")[0], [LENGTH, LENGTH[1::2], LENGTH[::2]]
    assert [plot.yaxis.major_label_overrides[y] for y in bars["y0"]] == ["pooled", "split: control", "split: treated"]
    expected = [stats.ttest_1samp(y, 0).confidence_interval(0.9) for y in samples]
    assert np.column_stack([bars["x0"], bars["x1"]]) == approx(np.array(expected), rel=1e-5)
    assert drawn(plot, "Scatter")[2]["x"] == approx([y.mean() for y in samples])
    assert plot.xaxis.axis_label == "mean, with 90% interval"


@pytest.mark.parametrize("axis", ["linear", "log"])
def test_open_intervals_end_in_arrowheads(axis):
    fit = al.fit(al.ByGroup(NB), [*[4, 5, 6] * 10, *Y], group=["even"] * 30 + ["wide"] * 200)
    alpha, b = figures(al.plot.estimates(fit, ["alpha", "b"], x_axis_type=axis))
    low, high, middle = drawn(alpha, "Scatter")
    assert list(low["marker"]) == ["dash", "dash"] and list(high["marker"]) == ["triangle", "dash"]
    assert np.inf > high["x"][0] > max(high["x"][1], low["x"][0])
    assert middle["x"] == approx([np.inf, FIT["alpha"]], rel=1e-4)
    assert list(drawn(b, "Scatter")[0]["marker"]) == ["triangle", "dash"]


def test_each_profile_has_its_own_cut():
    y = LENGTH[:8]
    mu, sigma = figures(al.plot.profile(al.profile(al.fit(al.Normal(), y))))
    assert drawn(mu, "HSpan")[0]["y"] == approx(-4 * np.log1p(stats.f.ppf(0.95, 1, 7) / 7))
    assert drawn(sigma, "VSpan")[0]["x"] == approx(np.sqrt(8 * y.var() / stats.chi2.ppf([0.975, 0.025], 7)))
    assert not drawn(sigma, "HSpan")


def test_the_profile_of_a_ratio_of_poisson_means_is_binomial():
    fold = {"fold": lambda p: p["mu[treated]"] / p["mu[control]"]}
    plot = al.plot.profile(al.profile(SPLIT, fold), fold)
    line, k, n = drawn(plot, "Line")[0], SHIFTED[::2].sum(), SHIFTED.sum()
    loss = stats.binom.logpmf(k, n, line["x"] / (1 + line["x"])) - stats.binom.logpmf(k, n, k / n)
    assert line["y"] == approx(loss, abs=1e-3) and plot.xaxis.axis_label == "fold"


# Censoring, truncation and frequencies.

EXPONENTIAL = al.Likelihood(lambda y, tau: stats.expon.logpdf(y, scale=tau), bounds={"tau": (0, None)}, discrete=False)
WAIT = 1 + RNG.exponential(10, 200)
SEEN, UNFINISHED = np.minimum(WAIT, 12), WAIT > 12
WAITS = al.fit(EXPONENTIAL, SEEN, censored=UNFINISHED, truncated=(1, None))
TRUNCATED = stats.expon(1, (SEEN - 1).sum() / (~UNFINISHED).sum())


@pytest.mark.parametrize("side", [1, -1])
def test_kaplan_meier_by_hand(side):
    y, censored = side * np.array([1, 2, 2, 3, 4]), side * np.array([0, 0, 1, 0, 1])
    line, survival = drawn(al.plot.ecdf(y, censored=censored), "Line")[0], np.array([4 / 5, 3 / 5, 3 / 10])
    assert heights(line, side * np.array([1.5, 2.5, 3.5])) == approx(1 - survival if side == 1 else survival)
    assert np.abs(line["x"]).max() == 4


@pytest.mark.parametrize("side", [1, -1])
def test_a_censored_count_may_equal_its_limit(side):
    """The row that is "at least 2" says nothing on whether it is 2, so of the other three at risk, one ends there."""
    y, censored = 5 + side * np.array([1, 2, 2, 3, 4]), side * np.array([0, 0, 1, 0, 0])
    line = drawn(al.plot.ecdf(y, al.fit(al.Poisson(), y, censored=censored)), "Line")[0]
    survival = np.array([4 / 5, 8 / 15, 4 / 15])
    assert heights(line, 5 + side * np.array([1.5, 2.5, 3.5])) == approx(1 - survival if side == 1 else survival)


@pytest.mark.parametrize("seed", range(6))
def test_frequencies_draw_as_the_repeated_rows_do(seed):
    rng = np.random.default_rng(seed)
    y, frequency = rng.integers(0, 9, 20), rng.integers(0, 5, 20)
    censored = (rng.random(20) < 0.3) * (seed % 3 - 1)
    table = drawn(al.plot.ecdf(y, censored=censored, frequency=frequency), "Line")[0]
    repeated = drawn(al.plot.ecdf(y.repeat(frequency), censored=censored.repeat(frequency)), "Line")[0]
    assert list(table["x"]) == list(repeated["x"]) and table["y"] == approx(repeated["y"])


def test_checks_of_censored_and_truncated_waits():
    data, cdf = drawn(al.plot.ecdf(SEEN, WAITS), "Line")
    assert data["y"][-1] == approx(1 - UNFINISHED.mean()) and cdf["y"] == approx(TRUNCATED.cdf(cdf["x"]), abs=1e-4)
    band = drawn(al.plot.predictive_ecdf(WAITS), "VArea")[0]
    assert band["y1"] == approx(stats.binom.ppf(0.025, 200, TRUNCATED.cdf(band["x"].clip(max=12))) / 200, abs=0.016)
    points = drawn(al.plot.qq(WAITS), "Scatter")[0]
    rank = np.arange(1, len(points["y"]) + 1)
    assert list(points["y"]) == sorted(WAIT[~UNFINISHED])
    assert points["x"] == approx(TRUNCATED.ppf(stats.beta.median(rank, 201 - rank)).clip(max=12), abs=0.2)
    exact, censored = drawn(al.plot.residuals(WAITS), "Scatter")
    assert stats.norm.cdf(exact["y"]) == approx(TRUNCATED.cdf(WAIT[~UNFINISHED]), abs=1e-4)
    assert len(censored["y"]) == UNFINISHED.sum() and stats.norm.cdf(censored["y"]).min() > TRUNCATED.cdf(12)


def test_a_band_is_truncated_and_marks_censored_rows():
    kept = RESPONSE > 2
    y = RESPONSE[kept]
    fit = al.fit(al.Regression(root), y.clip(max=25), DOSE[kept], censored=y > 25, truncated=(2, None))
    plot = al.plot.predictive_band(fit)
    band, (_, censored) = drawn(plot, "VArea")[0], drawn(plot, "Scatter")
    mean, sigma = root(band["x"], fit["a"], fit["b"]), fit["sigma"]
    assert stats.truncnorm.cdf(band["y1"], (2 - mean) / sigma, np.inf, mean, sigma) == approx(0.025, abs=0.011)
    assert list(censored["y"]) == [25] * (y > 25).sum()


@pytest.mark.parametrize(("model", "limit"), [(al.Poisson(), 29), (al.Poisson(), 8), (al.Normal(), 29)])
def test_a_billion_observations_are_not_expanded(model, limit):
    y, n = np.arange(30), 10**9
    frequency = np.random.default_rng(0).multinomial(n, stats.poisson.pmf(y, 6))
    fit = al.fit(model, y.clip(max=limit), frequency=frequency, censored=y >= limit)
    data = drawn(al.plot.ecdf(y.clip(max=limit), fit), "Line")[0]
    assert heights(data, y[:8]) == approx(frequency.cumsum()[:8] / n, abs=1e-3)
    for check in (al.plot.predictive_ecdf, al.plot.qq):
        with pytest.raises(ValueError, match="at most 1,000,000 observations"):
            check(fit)
    z = np.concatenate([points["y"] for points in drawn(al.plot.residuals(fit), "Scatter")])
    assert (len(z), z.mean(), z.std()) == approx((5000, 0, 1), abs=0.03)


def test_large_frequencies_with_a_predictor():
    x, n = np.repeat([1.0, 2, 3], 2), 10**8
    fit = al.fit(al.Regression(root, noise=al.Poisson()), [1, 3, 2, 5, 4, 7], x, frequency=[n] * 6)
    line = drawn(al.plot.ecdf([1, 3, 2, 5, 4, 7], fit), "Line")[1]
    p = stats.poisson.cdf(line["x"][::2, None], root(x, fit["a"], fit["b"]))
    assert line["y"][::2] == approx(p.mean(axis=1), abs=0.003)


BOTH_SIDES = {"y": LENGTH.clip(28, 40), "censored": 1 * (LENGTH > 40) - (LENGTH < 28)}


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: al.plot.ecdf(**BOTH_SIDES), "both sides"),
        (lambda: al.plot.qq(al.fit(al.Normal(), **BOTH_SIDES)), "both sides"),
        (lambda: al.plot.ecdf(np.sort(SEEN), WAITS), "Pass censored="),
        (lambda: al.plot.ecdf(SHIFTED[::2], SPLIT), "Pass group="),
        (lambda: al.plot.ecdf([1, 2], SPLIT, group=["treated", "other"]), "'other' was not fitted"),
        (lambda: al.plot.ecdf([1, 2], group=["a", "b"], frequency=[0, 3]), "frequency zero"),
        (lambda: al.plot.ecdf(Y, group=GROUP[:5]), "group has 5"),
        (lambda: al.plot.curves(SPLIT), "one numeric predictor"),
        (lambda: al.plot.curves(al.fit(al.Regression(lambda x, a: a * x), Y, D - 50), x_axis_type="log"), "log axis"),
        (lambda: al.plot.estimates(SPLIT, "sigma"), "Choose names"),
    ],
)
def test_refusals_give_their_reason(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()


def test_group_labels_stay_text():
    fit = al.fit(al.ByGroup(al.Normal()), LENGTH, group=np.where(GROUP == "treated", "$$x$$", r"\(y\)"))
    texts = [*labels(al.plot.ecdf(LENGTH, fit)), *(plot.title.text for plot in figures(al.plot.qq(fit)))]
    texts += al.plot.estimates(fit, "mu").yaxis.major_label_overrides.values()
    texts += al.plot.residuals(fit).xaxis.major_label_overrides.values()
    assert [text.replace("\u200b", "") for text in texts] == ["$$x$$", r"\(y\)"] * 4
    assert all("\u200b" in text for text in texts)


# Every kind of model, with its CDF for each row of Y written out in SciPy.


def rate(y, x, c):
    return stats.poisson.logpmf(y, c * x)


def nb_cdf(y, fit, suffix="", exposure=1):
    return stats.nbinom.cdf(y, fit[f"alpha{suffix}"], 1 / (1 + fit[f"b{suffix}"] * exposure))


def poisson_mixture(y, fit, suffix="", exposure=1):
    first, second = (stats.poisson.cdf(y, fit[f"mu{state}{suffix}"] * exposure) for state in (1, 2))
    return fit["w1"] * first + (1 - fit["w1"]) * second


TABLE, PAIR = pd.DataFrame({"gene": Y, "twice": 2 * Y}), al.Mixture(al.Poisson(), 2)
FITS = {
    "exposed mixture": lambda: al.fit(PAIR, Y, exposure=EXPOSURE),
    "zero-inflated": lambda: al.fit(al.ZeroInflated(al.Poisson()), Y),
    "joint": lambda: al.fit(PAIR, TABLE),
    "independent": lambda: al.fit(NB, TABLE, exposure=EXPOSURE),
    "family": lambda: al.fit(al.Distribution(stats.norm), Y),
    "densities": lambda: al.fit(al.Mixture(al.Normal(), 2), Y),
    "likelihood": lambda: al.fit(al.Likelihood(rate, {"c": 1}, discrete=True), Y, EXPOSURE),
    "two predictors": lambda: al.fit(
        al.Regression(lambda x, a, c: a * x["d"] + c * x["e"]), Y, pd.DataFrame({"d": D, "e": EXPOSURE})
    ),
}
CDFS = {
    "exposed mixture": lambda y, fit: poisson_mixture(y, fit, exposure=EXPOSURE),
    "zero-inflated": lambda y, fit: (y >= 0) - (1 - fit["zero_weight"]) * stats.poisson.sf(y, fit["mu"]) * (y >= 0),
    "joint": lambda y, fit: poisson_mixture(y, fit, "[gene]"),
    "independent": lambda y, fit: nb_cdf(y, fit, "[gene]", EXPOSURE),
    "family": lambda y, fit: stats.norm.cdf(y, Y.mean(), Y.std(ddof=0)),
    "densities": lambda y, fit: (
        fit["w1"] * stats.norm.cdf(y, fit["mu1"], fit["sigma1"])
        + (1 - fit["w1"]) * stats.norm.cdf(y, fit["mu2"], fit["sigma2"])
    ),
    "likelihood": lambda y, fit: stats.poisson.cdf(y, fit["c"] * EXPOSURE),
    "two predictors": lambda y, fit: stats.norm.cdf(y, fit["a"] * D + fit["c"] * EXPOSURE, fit["sigma"]),
}


@pytest.mark.parametrize("kind", FITS)
def test_every_kind_of_fit_is_drawn_with_its_own_distribution(kind):
    fit, y = FITS[kind](), Y.to_numpy()
    plots = [al.plot.ecdf(Y, fit), al.plot.predictive_ecdf(fit), al.plot.qq(fit), al.plot.residuals(fit)]
    assert all(json_item(plot)["doc"] for plot in plots)
    ecdf, predictive, qq, residuals = (figures(plot)[0] for plot in plots)

    def cdf(at):
        return CDFS[kind](at[:, None], fit).mean(axis=1)

    line, band = drawn(ecdf, "Line")[1], drawn(predictive, "VArea")[1]
    assert line["y"][::2] == approx(cdf(line["x"][::2]), abs=0.002)
    assert (band["y1"] + band["y2"])[::2] / 2 == approx(cdf(band["x"][::2]), abs=0.008)
    points, level = drawn(qq, "Scatter")[0], np.arange(1, 201) / 201
    assert list(points["y"]) == sorted(y)
    assert np.all(cdf(points["x"] - fit.model.discrete) < level + 0.01)
    assert np.all(cdf(points["x"] + fit.model.discrete) > level - 0.01)
    u = stats.norm.cdf(drawn(residuals, "Scatter")[0]["y"])
    assert np.all((CDFS[kind](y - fit.model.discrete, fit) - 1e-5 <= u) & (u <= CDFS[kind](y, fit) + 1e-5))
