"""A report leads with what was asked, claims two populations warily, and has methods to paste."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import optimize, stats

import aiclab as al
from aiclab.reporting import count_models, curve_models, measurement_models
from aiclab.reporting.glossary import entry, plural
from aiclab.reporting.pictures import pictures
from oracles import draw_nb

NORMALS = {"Normal": al.Normal(), "two Normals": al.Mixture(al.Normal(), 2)}
NORMAL = {"Normal": al.Normal()}
DISH = pd.Series(np.arange(6).repeat(100), name="Dish")


def reported(models, y, x=None, group=None, **options):
    """The report on those of the models that can be fitted."""
    fits = {}
    for name, model in models.items():
        try:
            fits[name] = al.fit(model if group is None else al.ByGroup(model), y, x, group=group)
        except ValueError:
            continue
    return al.report(fits, simulations=19, **options)


def hill(x, baseline, plateau, ec50, slope):
    return baseline + (plateau - baseline) / (1 + (ec50 / x) ** slope)


def test_the_ec50_is_given_when_a_simpler_curve_wins_narrowly():
    x, group = np.tile(100 / 3.0 ** np.arange(9), 6), np.repeat([0, 1], 27)
    y = default_rng(0).normal(hill(x, 0, 100, 1 + 2 * group, 1), 4)
    models = {name: curve_models()[name] for name in curve_models() if name[0] in "fMH"}
    report = reported(models, y, x, group)
    assert report.tables["ranking"]["model"][0] == "Michaelis-Menten saturation"
    ec50 = [optimize.curve_fit(hill, x[:27], own, [0, 100, 2, 1])[0][2] for own in y.reshape(2, 27)]
    found = report.tables["answer"].query("parameter == 'ec50'")
    assert list(found["estimate"]) == approx([*ec50, ec50[1] / ec50[0]], rel=1e-4)
    assert "the EC50 was" in report.results and "the dose halfway" in report.results
    assert "flat" not in set(report.tables["answer"]["model"])


def test_the_model_asked_for_is_the_one_reported():
    y = default_rng(1).normal(50, 10, 200)
    report = reported(measurement_models(), y, reported="lognormal")
    found = report.tables["answer"].set_index("parameter")["estimate"]
    assert found["scale"] == approx(stats.gmean(y)) and "The median was" in report.results
    assert found["mean"] == approx(stats.gmean(y) * np.exp(np.log(y).var() / 2))
    assert "from the lognormal model" in report.methods
    with pytest.raises(ValueError, match="reported='normal'.*'Normal'"):
        reported(NORMAL, y, reported="normal")


def test_burst_sizes_are_compared_when_a_mixture_wins():
    rng, group = default_rng(2), np.repeat([0, 1], 1000)
    y = draw_nb(rng, rng.choice([15, 80], 2000) * (1 + group), 12)
    report = reported(count_models(), y, group=group)
    ratios = report.tables["ratios"].set_index("parameter")["estimate"]
    assert ratios["mu"] == approx(y[1000:].mean() / y[:1000].mean())
    assert ratios["b"] == approx(2, rel=0.15) and "burst size was" in report.results
    assert "but two Negative Binomials fitted" in report.results.split("\n")[0]


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: np.append(rng.lognormal(3, 0.6, 99).round(1), 0),
        lambda rng: 100 + rng.lognormal(3, 0.7, 100),
        lambda rng: np.ceil(rng.gamma(4, 1, 300)),
    ],
    ids=["zero", "offset", "grid"],
)
def test_one_skewed_population_is_seldom_taken_for_two(draw):
    reports = [reported(NORMALS, draw(rng)) for rng in default_rng(3).spawn(10)]
    assert sum("bore out" in report.results for report in reports) <= 1


@pytest.mark.parametrize("counts", [True, False])
def test_dishes_that_differ_are_no_misfit_and_no_second_population(counts):
    models = count_models() if counts else NORMALS
    texts = []
    for rng in default_rng(4).spawn(4):
        mean = 100 * rng.lognormal(0, 0.15, 6)[DISH]
        y = draw_nb(rng, mean, 100) if counts else rng.normal(mean, 5)
        texts.append(reported(models, y, group=DISH // 3, replicate=DISH).results)
    assert sum("bore out" in text or "failed" in text for text in texts) <= 1


def test_two_populations_within_dishes_are_found():
    rng = default_rng(5)
    y = rng.normal(100 * rng.lognormal(0, 0.15, 6)[DISH] + rng.choice([0, 20], 600), 5)
    assert "bore out" in reported(NORMALS, y, group=DISH // 3, replicate=DISH).results


def test_recurring_labels_get_both_readings_until_paired_is_set():
    before = np.array([10, 14, 19, 25, 31, 38])
    y, mouse = [*before, *before + [2.1, 2.9, 2.4, 3.3, 2.6, 3.0]], pd.Series([*"abcdef"] * 2)
    given = {"group": np.repeat([0, 1], 6), "replicate": mouse.rename("mouse")}
    unpaired, paired = reported(NORMAL, y, **given).results.split("Taken as paired")
    assert "were not shown to differ" in unpaired and "1 differed from 0" in paired
    assert "Set paired=True" in paired
    report = reported(NORMAL, y, **given, paired=True)
    assert "not shown" not in report.results and "paired=" not in report.results
    assert "6 mice" in report.methods and "paired t test" in report.methods


def test_the_verdict_says_when_holm_overturns_an_interval():
    y = np.exp([0, 0.1, 0.2, 0.26, 0.36, 0.46, 0, 0.11, 0.2, 0.01, 0.1, 0.21])
    assert 0.05 / 3 < stats.ttest_ind(*np.log(y[:6]).reshape(2, 3)).pvalue < 0.05
    text = reported(NORMAL, y, group=np.arange(12) // 3, replicate=range(12)).results
    assert "overturns" in text and "were not shown to differ" in text


def test_the_methods_say_what_was_done_and_nothing_else():
    y = pd.Series(draw_nb(default_rng(6), np.full(600, 20), 4), name="Rex1")
    given = {"group": np.where(DISH < 3, "WT", "mutant"), "source": "mine.csv"}
    text = reported(count_models(), y, **given, replicate=DISH).methods
    for words in "P(y) =", "burst size b is", "3 dishes (300 values) for WT", "Welch":
        assert words in text
    for words in "mine.csv", "p =", "differed", "=True", "profile", "\n":
        assert words not in text
    text = reported({"Poisson": al.Poisson()}, y, **given).methods
    assert "profile" in text and "Holm" not in text and "Welch" not in text


def test_every_model_that_can_lead_has_its_equation():
    x = np.arange(1.0, 13)
    y = default_rng(7).poisson(30 * x / (3 + x))
    for name, model in (count_models() | measurement_models() | curve_models()).items():
        if not name.startswith("two"):
            fit = al.fit(model, y, x if name in curve_models() else None)
            assert entry(fit).equation and entry(fit).terms.keys() <= fit.maximum.model.quantities.keys()
    own = al.report({"mine": al.fit(al.Regression(lambda x, vmax, K: vmax * x + K), y, x)})
    assert "Vmax" not in own.methods and "Add the mine model's equation" in own.cautions


def test_plurals():
    words = "dish dishes", "mouse mice", "slide slides", "cells cells", "zebrafish zebrafish"
    assert all(plural(one) == many for one, many in map(str.split, words))


@pytest.mark.parametrize("doses, scale", [([0, 1, 2, 4, 8, 16], "LogScale"), ([0, 5, 10, 15, 20, 30], "LinearScale")])
def test_twofold_doses_get_a_log_axis(doses, scale):
    x = np.tile(doses, 2)
    report = reported({"line": curve_models()["line"]}, default_rng(8).normal(x), x)
    assert {type(plot.x_scale).__name__ for _, plot in pictures(report.analyses[0])} == {scale}


def test_one_fraction_for_each_dish_is_neither_a_burst_nor_a_misfit():
    dead, group = np.array([45, 44, 20, 21, 33, 46, 19, 30, 10, 11, 35, 36, 22, 9, 34, 24]), [*"a" * 8, *"b" * 8]
    models = {"one": al.Binomial(), "two": al.Mixture(al.Binomial(), 2)}
    fits = {name: al.fit(al.ByGroup(model), dead, group=group, trials=50) for name, model in models.items()}
    report = al.report(fits, replicate=range(16))
    text = report.results + report.cautions + report.methods
    assert "burst" not in text and "failed" not in text
    welch = stats.ttest_ind(np.log(dead[8:]), np.log(dead[:8]), equal_var=False)
    assert report.tables["ratios"]["p_value"][0] == pytest.approx(welch.pvalue)


def test_the_methods_say_when_a_knockout_took_the_place_of_the_t_test():
    fit = al.fit(al.ByGroup(al.Poisson()), [10, 20, 35, 0, 0, 0], group=[*"aaabbb"])
    assert "took the place of the t test" in al.report({"Poisson": fit}, replicate=range(6)).methods
