"""Reports give the numbers that other methods give, say only what was done, and save safely."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import aiclab as al
from aiclab.reporting import count_models, curve_models, measurement_models, worksheet
from aiclab.reporting.numerals import figures, printed
from tools.lessons import ROOT

NORMAL, POISSON = {"Normal": al.Normal()}, {"Poisson": al.Poisson()}
KINETICS = ROOT / "data" / "simulated_curves.csv"


@pytest.fixture
def csv(tmp_path):
    def write(table, name="mine.csv"):
        text = table if isinstance(table, str) else pd.DataFrame(table).to_csv(index=False)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def row(report, table, **match):
    (found,) = report.tables[table].query(" and ".join(f"{k} == {v!r}" for k, v in match.items())).itertuples()
    return found


def dishes(effect, seed=0):
    """Four dishes for each of two conditions. The dishes differ, by more than cells alone would make them."""
    rng, dish = np.random.default_rng(seed), np.arange(8).repeat(30)
    y = rng.normal(10 + effect * (dish >= 4) + np.array([-1, 1, 0, -2, 2, -1, 1, 0])[dish])
    return pd.DataFrame({"y": y, "drug": np.where(dish < 4, "vehicle", "drug"), "dish": dish})


def test_kinetics_agree_with_least_squares():
    y, x = "rate (nM/s)", "substrate (µM)"
    report = worksheet(curve_models(), KINETICS, y, x=x, condition="enzyme", replicate="preparation")
    each = pd.read_csv(KINETICS, comment="#").groupby(["enzyme", "preparation"])[[x, y]]
    k = each.apply(lambda rows: optimize.curve_fit(lambda s, v, k: v * s / (k + s), rows[x], rows[y])[0][1])
    ratio = row(report, "ratios", parameter="K")
    assert (ratio.contrast, ratio.estimate) == (
        "mutant / wild type",
        pytest.approx(stats.gmean(k["mutant"]) / stats.gmean(k["wild type"]), 1e-4),
    )
    assert ratio.low < 2 < ratio.high and ratio.low > 1  # the truth is 2
    assert report.tables["ranking"]["model"][0] == "Michaelis-Menten saturation"
    assert ratio.p_value < 0.05 < row(report, "ratios", parameter="vmax").p_value
    assert "differences" not in report.tables
    by_rows = worksheet(curve_models(), KINETICS, y, x=x, condition="enzyme", reported="Michaelis-Menten saturation")
    assert list(by_rows.tables["differences"]["differs"]) == ["K", "vmax, K", "vmax", "nothing"]


def test_a_ratio_of_poisson_rates_has_the_binomial_interval(csv):
    rng, group = np.random.default_rng(1), np.repeat(["b", "a"], 40)
    size = rng.uniform(1, 3, 80)
    y = rng.poisson(size * np.where(group == "a", 2, 3))
    path = csv({"y": y, "group": group, "size": size})
    found = row(
        worksheet(POISSON, path, "y", condition="group", control="a", exposure="size"),
        "ratios",
        parameter="mu",
    )
    share, odds = y[:40].sum() / y.sum(), size[:40].sum() / size[40:].sum()
    for end in (found.low, found.high):
        loss = -np.diff(stats.binom.logpmf(y[:40].sum(), y.sum(), [share, end * odds / (1 + end * odds)]))
        assert 2 * loss == pytest.approx(stats.chi2.ppf(0.95, 1), 1e-3)
    assert (found.contrast, found.estimate) == ("b / a", pytest.approx(share / (1 - share) / odds))


def test_a_gamma_gets_the_ratio_of_means_and_values_near_zero_a_difference(csv):
    rng, group = np.random.default_rng(2), np.repeat(["a", "b"], 50)
    y, gamma = rng.gamma(np.repeat([2, 6], 50)), {"gamma": measurement_models()["gamma"]}
    found = row(worksheet(gamma, csv({"y": y, "g": group}), "y", condition="g"), "ratios", parameter="mean")
    assert found.estimate == pytest.approx(y[50:].mean() / y[:50].mean()) and found.low < 3 < found.high
    found = row(
        worksheet(NORMAL, csv({"y": y - 2, "g": group}), "y", condition="g"),
        "ratios",
        parameter="mu",
    )
    assert (found.contrast, found.estimate) == (
        "b − a",
        pytest.approx(y[50:].mean() - y[:50].mean()),
    )


def test_a_likelihood_of_ones_own_is_compared_too():
    group = np.repeat([0, 1], 30)
    y = np.random.default_rng(9).exponential(1 + group)
    model = al.Likelihood(lambda y, rate: np.log(rate) - rate * y, bounds={"rate": (0, None)}, discrete=False)
    report = al.report({"mine": al.fit(al.ByGroup(model), y, group=group)}, simulations=19)
    assert row(report, "ratios", parameter="rate").estimate == pytest.approx(y[:30].mean() / y[30:].mean(), 1e-5)


@pytest.mark.parametrize("effect, words", [(0.3, "were not shown to differ"), (4, "differed from")])
def test_with_replicates_the_verdict_is_that_of_the_dish_means(csv, effect, words):
    path, means = csv(dishes(effect)), dishes(effect).groupby("dish")["y"].mean()
    report = worksheet(NORMAL, path, "y", condition="drug", replicate="dish")
    welch = stats.ttest_ind(np.log(means[4:]), np.log(means[:4]), equal_var=False)
    ratio = row(report, "ratios", parameter="mu")
    assert [ratio.low, ratio.high] == pytest.approx(np.exp(welch.confidence_interval()), 1e-4)
    assert report.tables["ratios"]["p_value"][0] == pytest.approx(welch.pvalue, 1e-4)
    assert words in report.results and "independent" not in repr(report)
    naive = worksheet(NORMAL, path, "y", condition="drug")
    assert "differed from" in naive.results and "treats rows as independent" in naive.cautions


def test_one_dish_for_each_condition_is_refused(csv):
    with pytest.raises(ValueError, match="just one replicate.*at least two"):
        worksheet(NORMAL, csv(dishes(4).eval("dish = drug")), "y", condition="drug", replicate="dish")


def test_censoring_and_truncation_reach_every_refit(csv):
    rng, group = np.random.default_rng(3), np.repeat(["a", "b"], 60)
    waits = 1 + rng.exponential(np.where(group == "a", 4, 9))
    table = pd.DataFrame({"t": np.minimum(waits, 10), "cut": waits > 10, "g": group})
    models = {"exponential": measurement_models()["exponential"]}
    report = worksheet(models, csv(table), "t", condition="g", censored="cut", truncated=(1, None))
    events, time = (~table["cut"]).sum(), (table["t"] - 1).sum()
    assert row(report, "differences", differs="nothing").log_likelihood == pytest.approx(
        -events * (1 + np.log(time / events))
    )
    assert f"{120 - events} were treated as censored" in report.methods and "truncated" in report.methods


def test_a_mixture_is_reported_only_if_a_test_bears_it_out():
    def fits(y):
        return {"one": al.fit(al.Normal(), y), "two": al.fit(al.Mixture(al.Normal(), 2), y)}

    rng = np.random.default_rng(4)
    lucky = next(both for _ in range(99) if 0 < (both := fits(rng.normal(size=300)))["one"].aic - both["two"].aic < 1)
    report = al.report(lucky, simulations=39)
    assert list(report.tables["estimates"]["parameter"]) == ["mu", "sigma"] and "bore out" not in report.results
    outlier = al.report(fits(np.append(rng.normal(size=99), 15)), simulations=39)
    assert "mu2" not in list(outlier.tables["estimates"]["parameter"]) and "no population" in outlier.results
    both = al.report(fits(rng.normal(np.tile([0, 4], 50))), simulations=39)
    assert "mu2" in list(both.tables["estimates"]["parameter"]) and "bore out" in both.results


def test_a_model_that_fails_stops_no_other(csv):
    report = worksheet(measurement_models(), csv({"y": np.random.default_rng(5).normal(size=50)}), "y")
    assert row(report, "ranking", model="gamma").note.startswith("Not fitted.")
    assert "leaves out lognormal, gamma, Weibull and exponential," in report.cautions
    assert "nan" not in repr(report).lower() and "<NA>" not in repr(report)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("column", ["substrate", "rate"])
@pytest.mark.parametrize("models", [count_models, measurement_models])
def test_kinetics_in_another_worksheet_are_sent_to_curves(csv, models, column, repeats):
    substrate = np.tile([1, 2, 5, 10, 20, 50, 100], repeats)
    rate = np.random.default_rng(6).normal(200 * substrate / (10 + substrate), 5).round()
    path = csv({"substrate": substrate, "rate": rate})
    with pytest.raises(ValueError, match="curves worksheet"):
        worksheet(models(), path, column)
    assert worksheet(POISSON, path, column, observed=True).tables["estimates"]["estimate"][0] == pytest.approx(
        pd.read_csv(path)[column].mean()
    )


def test_sorted_and_numbered_samples_are_not_taken_for_curves(csv):
    rng = np.random.default_rng(7)
    for n in (8, 20, 200):
        y = np.sort(rng.poisson(rng.gamma(3, 10, n)))
        report = worksheet(POISSON, csv({"cell": range(n), "y": y, "other": rng.poisson(5, n)}), ["y", "other"])
        assert row(report, "estimates", column="y").estimate == pytest.approx(y.mean())


def test_times_in_whole_frames_are_not_taken_for_doses(csv):
    frames = 5 * np.ceil(np.random.default_rng(8).exponential(3, 500)).clip(max=8)
    assert "counts worksheet" in worksheet(NORMAL, csv({"t": frames}), "t", rounded="up").cautions


def test_three_against_three_is_a_t_test(csv):
    a, b = [1.0, 1.2, 0.9], [1.5, 1.9, 1.4]
    path = csv({"y": a + b, "g": [*"aaabbb"]})
    report = worksheet(NORMAL, path, "y", condition="g")
    ratio, welch = (
        row(report, "ratios", parameter="mu"),
        stats.ttest_ind(np.log(b), np.log(a), equal_var=False),
    )
    assert [ratio.low, ratio.high] == pytest.approx(np.exp(welch.confidence_interval()), 1e-4)
    assert "differed from" in report.results and "each row was taken to be" in report.cautions
    assert worksheet(measurement_models(), path, "y", condition="g").tables["ranking"]["model"][0] != "exponential"


def test_a_knockout_with_no_counts_gets_a_verdict_and_an_upper_limit(csv):
    y = np.random.default_rng(0).negative_binomial(3, 0.2, 40)
    path = csv({"y": [*y, *0 * y], "g": np.repeat(["WT", "KO"], 40)})
    report = worksheet({"NB": al.NegativeBinomial()}, path, "y", condition="g")
    found = row(report, "ratios", parameter="mu")
    assert (found.estimate, found.low, found.high) == pytest.approx((0, 0, 1.92 / y.sum()), 0.05)
    assert "differed from" in report.results and "in the mean" in report.results


def kinetics(vmax, sigma=0.3):
    x = np.tile([0, 1, 2, 5, 10, 20, 50, 100], 6)
    y = np.random.default_rng(0).normal(np.repeat([10, vmax], 24) * x / (5 + x), np.repeat([0.3, sigma], 24))
    return pd.DataFrame({"x": x, "y": y, "g": np.repeat(["WT", "KO"], 24)})


def test_a_dead_enzyme_differs_but_gets_no_ratio(csv):
    models = {"saturation": curve_models()["Michaelis-Menten saturation"]}
    report = worksheet(models, csv(kinetics(0)), "y", x="x", condition="g")
    assert np.isnan(row(report, "ratios", parameter="K").estimate) and "e+" not in report.results
    assert "strong evidence" in report.results or (report.tables["ratios"]["p_holm"] < 0.05).any()


@pytest.mark.parametrize(
    "table, noise, message",
    [
        (kinetics(5).assign(g=np.repeat(["WT", "wt", "KO"], 16)), "constant", r"\['WT', 'wt'\]"),
        (
            kinetics(5).assign(g=lambda t: t["g"].where(t["x"] > 0, "blank")),
            "constant",
            "'blank' has 6 row",
        ),
        (kinetics(0, sigma=0), "constant", "only value for 'KO' is 0"),
        (kinetics(5), "proportional", "reach 0, as at line"),
    ],
)
def test_tables_that_would_mislead_are_refused(csv, table, noise, message):
    with pytest.raises(ValueError, match=message):
        worksheet(curve_models(noise), csv(table), "y", x="x", condition="g")


LINES = (
    "My counts\n\ny,g,size,empty,other\n3,a,1,,1\n5,a,1,,oops\n,a,1,,3\n4,a,1,,4\n{}\n7,b,1,,6\n9,b,1,,7\n6,b,1,,8\n"
)


@pytest.mark.parametrize(
    "line, settings, message",
    [
        ("2.5,b,1,,5", {}, "mine.csv, column 'y'.*fractional: 2.5 at line 8.*measurements"),
        ("-1,b,1,,5", {}, "column 'y'.*-1 at line 8"),
        ("2,,1,,5", {"condition": "g"}, "column 'g' is empty at line 8"),
        ("2,b,0,,5", {"exposure": "size"}, "exposure.*0 at line 8"),
        ("2,b,1,,5", {"exposure": "empty"}, "column 'empty' is empty"),
        ("2,b,1,,5", {"condition": "G"}, "no column 'G'.*'g'"),
        ("2,b,1,,5", {"condition": "g", "control": "c"}, r"not among.*\['a', 'b'\]"),
        ("2,b,1,,5", {"conditions": "g"}, "no setting called conditions"),
        ("2,b,1,,5", {"control": "a"}, "set condition="),
        ("2,b,1,,5", {"condition": "y"}, "each column once"),
    ],
)
def test_errors_name_the_line_and_the_column(csv, line, settings, message):
    with pytest.raises(ValueError, match=message):
        worksheet(count_models(), csv(LINES.format(line)), "y", **settings)


def test_a_blank_value_is_noted_and_a_word_elsewhere_stops_nothing(csv):
    report = worksheet(POISSON, csv(LINES.format("8,b,1,,5")), "y")
    assert "7 values" in report.methods and "line 6" in report.cautions and "line" not in report.methods
    assert report.tables["estimates"]["estimate"][0] == pytest.approx(6)


@given(st.floats(1e-200, 1e200), st.integers(2, 8))
def test_numbers_keep_their_significant_figures(value, digits):
    text = figures(-value, digits)
    assert float(text) == float(f"{-value:.{digits}g}")
    assert len(re.sub(r"e.*|\D", "", text).lstrip("0")) >= digits


def test_small_and_narrow_intervals_stay_apart():
    table = pd.DataFrame({"estimate": [0.004, 1000.42], "low": [0.00361, 1000.2], "high": [0.00432, 1000.6]})
    assert printed(table).to_numpy().tolist() == [
        ["0.00400", "0.00361", "0.00432"],
        ["1000.42", "1000.20", "1000.60"],
    ]


def test_saving_keeps_names_text_and_earlier_files(csv, tmp_path):
    name, label, folder = "=SUM(A1)", "</script><b>$x$", tmp_path / "results"
    table = dishes(4).rename(columns={"y": name}).replace({"drug": {"drug": label}})
    report = worksheet(NORMAL, csv(table, "first.v2.csv"), name, condition="drug")
    with pytest.raises(ValueError, match="second.csv"):
        report = worksheet(NORMAL, csv("a\n1\n", "second.csv"), name)
    folder.mkdir()
    (folder / "first.v2_report.xlsx").write_text("mine")
    page, workbook = report.save(folder)
    assert (page.name, workbook.name) == ("first.v2_report-2.html", "first.v2_report-2.xlsx")
    assert (folder / "first.v2_report.xlsx").read_text() == "mine" and len(list(folder.iterdir())) == 3

    text, book = page.read_text("utf-8"), openpyxl.load_workbook(workbook)
    assert "&lt;/script&gt;&lt;b&gt;$x$ / vehicle" in text and label not in text and "Not drawn" not in text
    assert book.sheetnames == [
        "verdict",
        "answer",
        "ranking",
        "estimates",
        "differences",
        "ratios",
        "checks",
        "notes",
        "methods",
    ]
    assert (book["ranking"]["A2"].value, book["ranking"]["A2"].data_type) == (name, "s")
    assert book["estimates"]["C2"].value == pytest.approx(table[name][:120].mean(), 1e-12)


@pytest.mark.parametrize("page", ["reports.md", "replicates.md"])
def test_the_code_in_the_manual_runs(tmp_path, monkeypatch, capsys, page):
    monkeypatch.chdir(tmp_path)
    exec(*re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S), {})
    assert "33 / 21" in capsys.readouterr().out
    assert page != "reports.md" or (tmp_path / "results" / "simulated clock_report.html").exists()


def test_a_chance_cluster_in_one_dish_is_not_taken_for_a_misfit():
    rng = np.random.default_rng(0)
    plain = rng.normal(np.tile([20, 28], 150), 2)
    clustered = np.append(rng.normal(24, 4, 25), rng.normal(27, 0.001, 5))
    y, dish = np.append(plain, clustered), np.repeat([0, 1, 2], [150, 150, 30])
    fits = {"one": al.fit(al.Normal(), y), "two": al.fit(al.Mixture(al.Normal(), 2), y)}
    results = al.report(fits, replicate=dish, simulations=19).results
    assert "bore out" in results and "fit test was not run" in results and "chance cluster" in results
