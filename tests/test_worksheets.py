"""Worksheets use every reading of a sheet as it was typed, and each remedy that they give works."""

import re
from ast import literal_eval

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import optimize, stats

import aiclab as al
from aiclab.reporting import count_models, curve_models, measurement_models, worksheet

pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning"), pytest.mark.usefixtures("quick")]
rng = np.random.default_rng
NORMAL, POISSON = {"Normal": al.Normal()}, {"Poisson": al.Poisson()}
LINE = {"line": curve_models()["line"]}
DOSES = np.array([0, 1, 2, 5, 10, 20])
WELLS = rng(0).normal(np.outer(DOSES, [1, 1, 1, 3, 3, 3])).round(3)
SAMPLE = rng(1).lognormal(3, 0.5, 30).round(3)


def measured(*names):
    return {name: measurement_models()[name] for name in names}


@pytest.fixture
def sheet(tmp_path):
    def write(table, name="mine.csv", sep=","):
        if isinstance(table, dict):
            pd.DataFrame(table).to_csv(tmp_path / name, index=False)
        elif name.endswith(".csv"):
            text = "".join(sep.join(map(str, row)) + "\n" for row in table)
            (tmp_path / name).write_text(text.replace(".", "," if sep == ";" else "."), "utf-8")
        else:
            book = openpyxl.Workbook()
            for row in table:
                book.active.append([None if cell == "" else cell for cell in row])
            if table[0][1:4] == ["WT", "", ""]:
                book.active.merge_cells("B1:D1")
            book.save(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def quick(monkeypatch):
    """Fewer simulations, as these tests look at the fits and not at their p-values."""
    analyse = al.reporting.worksheets.analyse

    def with_few(fits, failed, replicate, simulations, seed, **options):
        return analyse(fits, failed, replicate, 19, seed, **options)

    monkeypatch.setattr("aiclab.reporting.worksheets.analyse", with_few)


def fits(report):
    return report.analyses[0].fits


def notes(report):
    return " ".join(report.analyses[0].notes)


def offered(*arguments, **settings):
    """The settings that a refusal offers, in its order, each as a dict."""
    with pytest.raises(ValueError) as refusal:
        worksheet(*arguments, **settings)
    pairs = re.findall(r"""(\w+)=('[^']*'|"[^"]*"|True|False|\(\d+, \d+\))""", str(refusal.value))
    return [{name: literal_eval(value)} for name, value in pairs]


def assert_slopes(report, wells=WELLS):
    fit = fits(report)["line"]
    assert fit.n_obs == np.isfinite(wells).sum()
    for name, own in ("WT", wells[:, :3].ravel()), ("KO", wells[:, 3:].ravel()):
        slope = stats.linregress(DOSES.repeat(3), own, nan_policy="omit").slope
        assert fit[f"slope[{name}]"] == pytest.approx(slope, 1e-5)


BODY = np.column_stack([DOSES, WELLS]).tolist()
PRISM = dict(columns=["KO", "WT"], x="Dose", control="WT")
BLANKS = ["Dose", "WT", "", "", "KO", "", ""]


@pytest.mark.parametrize(
    "head, name, sep",
    [
        ([BLANKS], "a.csv", ","),
        ([BLANKS], "a.csv", ";"),
        ([BLANKS], "merged.xlsx", ""),
        ([["Plate 4"], [], BLANKS], "a.xlsx", ""),
        ([["Dose", *["WT"] * 3, *["KO"] * 3]], "a.csv", ","),
    ],
)
def test_every_column_under_a_name_is_used(sheet, head, name, sep):
    report = worksheet(LINE, sheet(head + BODY, name, sep), **PRISM)
    assert_slopes(report)
    assert "All 3 columns under KO" in notes(report) and "left out" not in notes(report)
    assert set(report.tables["ratios"]["contrast"]) <= {"KO / WT", "KO − WT"}


@pytest.mark.parametrize(
    "head",
    [
        [BLANKS, ["µM", *"abcabc"]],
        [["", *BLANKS[1:]], ["Dose", *"abcabc"]],
        [["", *BLANKS[1:]], ["Dose", 1, 2, 3, 1, 2, 3]],
    ],
)
def test_two_header_rows(sheet, head):
    path = sheet(head + BODY)
    assert offered(LINE, path, **PRISM)[-1] == {"header": (1, 2)}
    assert_slopes(worksheet(LINE, path, header=(1, 2), **PRISM))


def test_means_with_their_deviations_are_not_pooled(sheet):
    path = sheet([BLANKS, ["", *["Mean", "SD", "N"] * 2], *BODY])
    error, scatter = offered(LINE, path, header=(1, 2), **PRISM)
    assert fits(worksheet(LINE, path, header=(1, 2), **PRISM, **scatter))["line"].n_obs == 12
    with pytest.raises(ValueError, match="called 'SD'.*one below another"):
        worksheet(LINE, path, header=(1, 2), **PRISM, **error)


def test_a_lost_well_and_a_remark_are_noted(sheet):
    rows, wells = [list(row) for row in BODY], WELLS.copy()
    rows[2][2], wells[2, 1] = "", np.nan
    rows[4] += ["", "mean", 17.5]
    report = worksheet(LINE, sheet([BLANKS, *rows], "a.xlsx"), **PRISM)
    assert_slopes(report, wells)
    assert "Readings of WT left out: 1, at row 4," in notes(report)
    assert "row 6 were not used" in notes(report)


def test_a_stray_number_beside_a_column_is_no_reading(sheet):
    report = worksheet(NORMAL, sheet([["y"], [4.5, 99], *SAMPLE[:, None].tolist()], "a.xlsx"), "y")
    assert fits(report)["Normal"].n_obs == 31 and "row 2 were not used" in notes(report)


def test_columns_as_replicates(sheet):
    dishes = rng(2).normal(20 + np.array([0, 1, -1, 4, 6, 3]), size=(15, 6))
    path = sheet([[*"aaabbb"], *dishes.tolist()])
    means = dishes.mean(axis=0)
    for paired, test in (False, stats.ttest_ind), (True, stats.ttest_rel):
        report = worksheet(NORMAL, path, ["a", "b"], control="a", replicate="column", paired=paired)
        options = {} if paired else {"equal_var": False}
        expected = test(np.log(means[3:]), np.log(means[:3]), **options).pvalue
        assert report.tables["ratios"]["p_value"][0] == pytest.approx(expected, 1e-4)


def test_a_column_for_each_condition(sheet):
    wt, ko = np.sort(SAMPLE), np.sort(2 * SAMPLE[:12])
    path = sheet({"WT": pd.Series(wt), "KO": pd.Series(ko)})
    report = worksheet(NORMAL, path, ["KO", "WT"], control="WT")
    assert report.tables["ratios"]["estimate"][0] == pytest.approx(ko.mean() / wt.mean())
    assert fits(report)["Normal"].n_obs == 42 and "left out" not in notes(report)
    apart = worksheet(NORMAL, path, ["KO", "WT"], observed=True)
    assert len(apart.analyses) == 2 and "control='KO'" in notes(apart)
    assert "left out" not in notes(apart)


@pytest.mark.parametrize(
    "rows, message",
    [
        ([["Dose", "WT", "Dose", "KO"], *(row[:4] for row in BODY)], "columns are called 'Dose'"),
        ([["Dose", "WT", "KO"], *(row[:4] for row in BODY)], "no name above it"),
        ([BLANKS, ["DMSO", *BODY[0][1:]], *BODY[1:]], "line 2.*'DMSO'.*0 for a vehicle"),
        ([BLANKS, *([f"{row[0]} nM", *row[1:]] for row in BODY)], "'0.0 nM' at line 2.*no units"),
    ],
)
def test_sheets_that_must_be_retyped(sheet, rows, message):
    with pytest.raises(ValueError, match=message):
        worksheet(LINE, sheet(rows), **PRISM)


@pytest.mark.parametrize(
    "twins",
    [("a b", "a\xa0b"), ("M\xfcller", "Mu\u0308ller"), ("a b", "a  b"), ("a", "a\u200b"), ("5 \xb5M", "5 \u03bcM")],
)
def test_labels_that_look_alike_are_not_taken_for_two_conditions(sheet, twins):
    with pytest.raises(ValueError, match="column 'g' holds.*copy one to all their cells"):
        worksheet(NORMAL, sheet({"y": SAMPLE, "g": [*twins, "other"] * 10}), "y", condition="g")


def test_the_other_micro_can_be_copied_from_the_refusal(sheet):
    path = sheet({"size (\xb5m)": SAMPLE})
    with pytest.raises(ValueError, match="Copy its name.*two kinds of µ") as refusal:
        worksheet(NORMAL, path, "size (\u03bcm)")
    columns = literal_eval(re.search(r"\[.*\]", str(refusal.value))[0])
    assert fits(worksheet(NORMAL, path, columns))["Normal"].n_obs == 30


@pytest.mark.parametrize("word", ["Inf", "-inf"])
def test_an_unused_column_of_inf_gives_no_warning(sheet, word):
    report = worksheet(NORMAL, sheet({"y": SAMPLE, "state": word}), "y")
    assert fits(report)["Normal"]["mu"] == pytest.approx(SAMPLE.mean())


@pytest.mark.parametrize("name, shift", [("log10 dose", 0), ("Log[agonist]", 0), ("dose", -9)])
def test_logs_of_doses(sheet, name, shift):
    logs = np.linspace(0, 4, 9).repeat(2)
    y = rng(3).normal(100 / (1 + (100 / 10**logs) ** 1.2), 2)
    path, hill = sheet({name: logs + shift, "y": y}), {"Hill": curve_models()["Hill dose-response"]}
    yes, no = offered(hill, path, "y", x=name)
    best, _ = optimize.curve_fit(
        lambda x, low, high, mid, h: low + (high - low) / (1 + 10 ** (h * (mid - x))),
        logs,
        y,
        [0, 100, 2, 1],
    )
    fit = fits(worksheet(hill, path, "y", x=name, **yes))["Hill"]
    assert [np.log10(fit["ec50"]) - shift, fit["hill"]] == pytest.approx(best[2:], 1e-4)
    assert fits(worksheet(LINE, path, "y", x=name, **no))["line"].n_obs == 18


def test_a_zero_among_positive_values(sheet):
    y = rng(0).lognormal(3, 0.6, 100).round(1)
    y[40] = 0
    models = measured("Normal", "lognormal")
    with pytest.raises(ValueError, match="0 at line 42.*-1 in that row.*censored=.*observed=True"):
        worksheet(models, sheet({"y": y}), "y")
    assert fits(worksheet(models, sheet({"y": y}), "y", observed=True))["Normal"].n_obs == 100

    path = sheet({"y": np.where(y, y, 4), "limit": np.where(y, 0, -1)})
    fit = fits(worksheet(models, path, "y", censored="limit"))["lognormal"]
    s, _, scale = stats.lognorm.fit(stats.CensoredData(y[y > 0], left=[4]), floc=0)
    assert [fit["s"], fit["scale"]] == pytest.approx([s, scale], 1e-3)


def survival(ends, yes=1, no=0, name="flag"):
    waits = rng(4).exponential(10, 80)
    seen = waits < ends
    times = np.minimum(waits, ends).round(3)
    return {"t": times, name: np.where(seen, yes, no)}, times.sum() / seen.sum()


@pytest.mark.parametrize(
    "ends, words",
    [
        (15, {}),
        (3, {}),
        (np.linspace(5, 40, 80), {"yes": "Yes", "no": "no"}),
        (np.linspace(1, 6, 80), {"name": "died", "yes": True, "no": False}),
    ],
)
def test_a_reversed_censoring_column(sheet, ends, words):
    (table, mean), models = survival(ends, **words), measured("exponential")
    path, flag = sheet(table), list(table)[1]
    reverse, insist = offered(models, path, "t", censored=flag)
    assert (reverse, insist) == ({"event": flag}, {"event": False})
    assert fits(worksheet(models, path, "t", **reverse))["exponential"]["scale"] == pytest.approx(mean, 1e-5)


@pytest.mark.parametrize("ends, answer", [(15, {}), (3, {}), (np.linspace(1, 6, 80), {"event": False})])
def test_true_censoring_is_kept(sheet, ends, answer):
    table, mean = survival(ends, "no", "yes")
    report = worksheet(measured("exponential"), sheet(table), "t", censored="flag", **answer)
    assert fits(report)["exponential"]["scale"] == pytest.approx(mean, 1e-5)


def test_an_event_column_that_was_not_named(sheet):
    (table, mean), models = survival(15, name="Event"), measured("exponential")
    seen, _, neither = offered(models, sheet(table), "t")
    for answer, expected in (seen, mean), (neither, table["t"].mean()):
        fit = fits(worksheet(models, sheet(table), "t", **answer))["exponential"]
        assert fit["scale"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"event": "flag"}, "'2' at line.*Type 1 where the end was seen"),
        ({"censored": "flag"}, "'2' at line.*Type 0 for an exact value"),
        ({"censored": "flag", "event": "t"}, "each column once"),
        ({"censored": "flag", "event": "other"}, "Set only one"),
        ({"condition": max}, "in quotes"),
        ({"paired": True}, "needs replicate="),
        ({"log_x": True}, "needs x="),
        ({"rounded": "down"}, 'rounded="up" or "nearest"'),
        ({"rounded": "up"}, "resolution= to a number"),
        ({"resolution": "0.1 s"}, "resolution= to a number"),
        ({"resolution": -1}, "resolution"),
        ({"reported": "normal"}, r"\['Normal'\]"),
    ],
)
def test_wrong_settings_say_what_to_type(sheet, settings, message):
    with pytest.raises(ValueError, match=message):
        worksheet(NORMAL, sheet(survival(15, 2, 1)[0]), "t", **settings)


def test_the_model_asked_for_is_reported(sheet):
    report = worksheet(measured("exponential", "lognormal"), sheet({"y": SAMPLE}), "y", reported="exponential")
    assert report.tables["estimates"]["estimate"].tolist() == pytest.approx([SAMPLE.mean()])


@pytest.mark.parametrize("name, kind", [("mine.csv", ValueError), ("absent.csv", FileNotFoundError)])
def test_a_refusal_replaces_its_traceback(sheet, name, kind, capsys):
    with pytest.raises(kind) as refusal:
        worksheet(NORMAL, sheet({"y": SAMPLE}).with_name(name), "z")
    (line,) = refusal.value._render_traceback_()
    assert "Run All Cells" in line and name in capsys.readouterr().out


@pytest.mark.parametrize("step, digits", [(0.1, 1), (1 / 30, 3), (5, 0)])
def test_waits_counted_in_frames(sheet, step, digits):
    frames = np.ceil(rng(5).exponential(5, 300))
    path, models = sheet({"t": (frames * step).round(digits)}), measured("exponential", "lognormal")
    up, nearest = offered(models, path, "t")
    report = worksheet(models, path, "t", **up)
    scale = -step / np.log(1 - 1 / frames.mean())  # the number of frames is geometric
    assert list(fits(report))[0] == "exponential" and "in steps of" in notes(report)
    assert fits(report)["exponential"]["scale"] == pytest.approx(scale, 2e-3)
    assert 'rounded="nearest"' in notes(worksheet(models, path, "t", **nearest))


def test_frames_with_censoring_and_truncation(sheet):
    frames = np.ceil(rng(6).exponential(4, 400))
    frames = frames[frames >= 3]
    path = sheet({"t": frames.clip(max=12) / 2, "seen": frames <= 12})
    settings = dict(event="seen", truncated=(1.5, None), rounded="up")
    fit = fits(worksheet(measured("exponential"), path, "t", **settings))["exponential"]
    chance = (frames <= 12).sum() / (frames.clip(max=12) - 2).sum()  # of ending in any one frame
    assert fit["scale"] == pytest.approx(-0.5 / np.log(1 - chance), 1e-4)


@pytest.mark.parametrize("shape, rounding, settings", [(3, np.ceil, {"rounded": "up"}), (2, np.round, {})])
def test_a_coarse_grid_is_noticed_and_holds_zeros(sheet, shape, rounding, settings):
    y = 2 * rounding(rng(7).gamma(shape, 1, 200))
    top = y + (0 if settings else 1)
    intervals = stats.CensoredData(interval=np.column_stack([top - 2, top]))
    a, _, scale = stats.gamma.fit(intervals, floc=0)
    fit = fits(worksheet(measured("gamma"), sheet({"y": y}), "y", **settings))["gamma"]
    assert [fit["a"], fit["scale"]] == pytest.approx([a, scale], 1e-3)


@pytest.mark.parametrize("y, settings", [(SAMPLE.round(1), {}), (np.ceil(SAMPLE / 10), {"resolution": False})])
def test_a_fine_grid_or_one_switched_off_is_ignored(sheet, y, settings):
    report = worksheet(NORMAL, sheet({"y": y}), "y", **settings)
    assert fits(report)["Normal"]["sigma"] == pytest.approx(y.std()) and "steps" not in notes(report)


@pytest.mark.parametrize("name, settings", [("laid", {"exposure": "laid"}), ("Total eggs", {})])
def test_so_many_out_of_n(sheet, name, settings):
    laid = rng(8).integers(10, 25, 10)
    alive = rng(8).binomial(laid, 0.9)
    path = sheet({"alive": alive, name: laid})
    yes, no = offered(count_models(), path, "alive", **settings)
    assert fits(worksheet(POISSON, path, "alive", **settings, **no))["Poisson"].n_obs == 10
    report = worksheet(count_models(), path, "alive", **yes)
    assert set(report.tables["ranking"]["model"]) == {"Binomial"}
    found = fits(report)["Binomial"].summary().loc["p"]
    assert found["estimate"] == pytest.approx(alive.sum() / laid.sum())
    heights = stats.binom.logpmf(alive.sum(), laid.sum(), found[["estimate", "low", "high"]].astype(float))
    assert 2 * (heights[0] - heights[1:]) == pytest.approx([3.841, 3.841], 1e-2)


def test_curves_of_fractions_are_probabilities(sheet):
    dose = np.array([0.5, 1, 2, 4, 8, 16, 32])
    dead = rng(9).binomial(40, 1 / (1 + (4 / dose) ** 1.5))
    path = sheet({"dose": dose, "dead": dead, "n": 40})
    yes, _ = offered(curve_models(), path, "dead", x="dose")
    fit = fits(worksheet(curve_models(), path, "dead", x="dose", **yes))["two-parameter Hill"]

    def loss(p):
        return -stats.binom.logpmf(dead, 40, 1 / (1 + (p[0] / dose) ** p[1])).sum()

    best = optimize.minimize(loss, [4, 1.5], method="Nelder-Mead")
    assert [fit["ec50"], fit["hill"]] == pytest.approx(best.x, 1e-3)


@pytest.mark.parametrize("name", ["SEM", "rate_sd", "Std. Dev."])
def test_known_error_bars(sheet, name):
    bars = 0.3 + 0.1 * DOSES
    path = sheet({"x": DOSES, "y": WELLS[:, 0], name: bars})
    yes, no = offered(LINE, path, "y", x="x")
    fit = fits(worksheet(LINE, path, "y", x="x", **yes))["line"]
    assert fit.n_params == 2
    assert fit["slope"] == pytest.approx(np.polyfit(DOSES, WELLS[:, 0], 1, w=1 / bars)[0], 1e-5)
    assert fits(worksheet(LINE, path, "y", x="x", **no))["line"].n_params == 3


@pytest.mark.parametrize("columns", [["WT", "KO"], ["WT"]])
def test_another_names_merged_columns_are_not_called_nameless(sheet, columns):
    assert "no name" not in notes(worksheet(LINE, sheet([BLANKS, *BODY], "a.xlsx"), columns, x="Dose"))


def test_a_nameless_column_beside_x_is_still_noted(sheet):
    path = sheet([["Dose", "", "WT", "", "KO", "", ""], *BODY], "a.xlsx")
    assert "no name above them" in notes(worksheet(LINE, path, "KO", x="Dose"))


def test_a_missing_dose_counts_its_readings(sheet):
    report = worksheet(LINE, sheet([BLANKS, *BODY, ["", *BODY[2][1:]]], "a.xlsx"), **PRISM)
    assert "Readings of KO left out: 3, at row 8, where a cell under Dose" in notes(report)


@pytest.mark.parametrize("name, words", [(None, "the readings"), ("viability (%)", "viability (%)")])
def test_columns_of_conditions_are_named_for_what_they_hold(sheet, name, words):
    report = worksheet(LINE, sheet([BLANKS, *BODY]), **PRISM, measured=name)
    assert report.results.startswith(f"For {words} against Dose,") and f"Models of {words}" in report.methods
    assert fits(report)["line"].data.name == words


def test_the_advice_on_replicates_can_be_followed_in_a_prism_layout(sheet):
    path = sheet([BLANKS, *BODY])
    assert 'replicate="column"' in worksheet(LINE, path, **PRISM).cautions
    (setting,) = offered(LINE, path, **PRISM, replicate=True)
    assert "3 columns" in worksheet(LINE, path, **PRISM, **setting).methods


@pytest.mark.parametrize("first, average", [(0, np.mean), (1, stats.gmean)])
def test_levels_are_on_the_footing_of_their_contrast(sheet, first, average):
    means = np.array([[10, 20, 45], [first, 1, 2]])
    y = (means[..., None] * np.tile([0, 1, 2], 4)).ravel()
    table = {"y": y, "type": np.repeat(["WT", "KO"], 36), "day": np.tile(np.repeat([*"abc"], 12), 2), "pL": 2.5}
    roles = dict(condition="type", replicate="day", exposure="pL")
    report = worksheet(POISSON, sheet(table), "y", **roles, paired=True, observed=True)
    wt, ko, contrast = report.tables["answer"]["estimate"]
    assert [wt, ko] == pytest.approx(average(means / 2.5, axis=1), 1e-5)
    assert contrast == pytest.approx(ko / wt if first else ko - wt)
    assert report.tables["estimates"]["estimate"][0] == wt
    assert ("geometric" in report.results) == ("log scale" in report.methods) == bool(first)
    assert report.results.startswith("For y per unit of pL,")


def test_parameters_that_are_not_reported_are_not_defined(sheet):
    table = {"y": rng(3).negative_binomial(2, 0.1, 24), "dish": np.repeat([*"abcd"], 6)}
    models = {"bursts": al.NegativeBinomial()}
    assert "burst size" not in worksheet(models, sheet(table), "y", replicate="dish").results
    assert "burst size b is" in worksheet(models, sheet(table), "y").results


def test_the_verdict_names_the_conditions_that_differed(sheet):
    path = sheet({"a / b": SAMPLE, "low": SAMPLE / 3, "rescue": SAMPLE[::-1], "high": SAMPLE * 3})
    report = worksheet(NORMAL, path, ["a / b", "low", "rescue", "high"], control="a / b")
    assert "independent, low and high differed from a / b in the mean." in report.results


def test_fractions_give_their_trials_and_call_nothing_else_p(sheet):
    path = sheet({"dose (nM)": [1, 3, 10, 30, 100, 300], "dead": [1, 4, 15, 15, 36, 39], "n": [40, 40, 40, 20, 40, 40]})
    report = worksheet(curve_models(), path, "dead", x="dose (nM)", trials="n", reported="two-parameter Hill")
    assert report.results.startswith("For dead against dose (nM), by the two-parameter Hill model, the EC50")
    assert "220 trials" in report.methods and " p is" not in report.results


def test_columns_are_paired_by_the_labels_under_their_name(sheet):
    levels = np.array([10, 20, 30, 36, 12, 24])
    dishes = rng(3).normal(levels, 0.4, (12, 6))
    path = sheet([[*"aaabbb"], ["Mon", "Tue", "Wed", "Wed", "Mon", "Tue"], *dishes.tolist()])
    report = worksheet(NORMAL, path, ["a", "b"], control="a", replicate="column", paired=True, header=(1, 2))
    logs = np.log(dishes.mean(axis=0))
    assert report.tables["ratios"]["p_value"][0] == pytest.approx(stats.ttest_rel(logs[[4, 5, 3]], logs[:3]).pvalue)


@pytest.mark.parametrize("paired, test", [(True, stats.ttest_rel), (False, stats.ttest_ind)])
def test_whole_numbers_from_a_few_animals_get_the_t_test_and_no_rival(sheet, paired, test):
    before, after = np.array([[21, 22, 22, 23, 24, 21], [23, 24, 22, 24, 26, 22]])
    path = sheet({"mouse": [*"abcdef"], "before": before, "after": after})
    settings = {"control": "before", "replicate": "mouse", "paired": paired}
    report = worksheet(measured("Weibull"), path, ["before", "after"], **settings)
    expected = test(np.log(after), np.log(before), **{} if paired else {"equal_var": False}).pvalue
    assert "steps of 1" in notes(report) and list(report.tables["ratios"]["p_value"]) == pytest.approx([expected])
    assert set(report.tables["answer"]["parameter"]) == {"mean"}


@pytest.mark.parametrize("codes", [("alive", "dead"), (1, 2), ("no", "yes")])
def test_a_status_column_is_asked_about_whatever_its_codes(sheet, codes):
    path = sheet({"days": SAMPLE, "status": np.where(SAMPLE > 30, *codes)})
    assert offered(NORMAL, path, "days") == [{"event": "status"}, {"censored": "status"}, {"event": False}]


@pytest.mark.parametrize("short", [1, 2])
def test_a_dish_of_few_cells_is_not_taken_for_a_remark(sheet, short):
    cells = rng(4).normal(20, 2, (40, 3)).astype(object)
    cells[8:, short] = ""
    with pytest.raises(ValueError, match=f"column {short + 1} under WT has no name.*type WT above each"):
        worksheet(NORMAL, sheet([["WT", "", ""], *cells.tolist()]), "WT", header=1)
    assert fits(worksheet(NORMAL, sheet([["WT"] * 3, *cells.tolist()]), "WT"))["Normal"].n_obs == 88


@pytest.mark.parametrize("top", [BLANKS, ["Dose", *["WT"] * 3, *["KO"] * 3]])
@pytest.mark.parametrize("label", ["Average", "mean"])
def test_an_average_beside_its_readings_is_no_reading(sheet, top, label):
    with pytest.raises(ValueError, match=f"{label}' under KO seems to sum up"):
        worksheet(LINE, sheet([top, ["µM", *["a", "b", label] * 2], *BODY]), header=(1, 2), **PRISM)


def test_a_vehicle_among_log_doses_is_not_one_molar(sheet):
    logs = np.arange(-9, -4, 0.5)
    response = rng(5).normal(100 / (1 + 10 ** (-7 - np.r_[-np.inf, logs])), 0.5)
    hill = {"Hill": curve_models()["Hill dose-response"]}
    with pytest.raises(ValueError, match="is 0 at line 2.*3 below"):
        worksheet(hill, sheet({"logM": [0, *logs], "y": response}), "y", x="logM", log_x=True)
    report = worksheet(hill, sheet({"logM": [-12, *logs], "y": response}), "y", x="logM", log_x=True)
    assert fits(report)["Hill"]["ec50"] == pytest.approx(1e-7, rel=0.05)


def test_rows_that_are_tallied_on_a_grid_all_count(sheet):
    days, strain = 2 * np.ceil(rng(3).weibull(4, 120) * np.tile([9, 14], 60)), np.tile(["N2", "daf-2"], 60)
    dead = (days < 30) & (np.arange(120) % 7 > 0)  # so some that were lost tie with some that died
    file = sheet({"day": days, "dead": 1 * dead, "strain": strain})
    report = worksheet(measured("Weibull"), file, ["day"], event="dead", condition="strain", rounded="up")
    expected = 0
    for own in strain == "N2", strain != "N2":
        ends, lost = days[own & dead], days[own & ~dead]
        seen = stats.CensoredData(right=lost, interval=np.column_stack([ends - 2, ends]))
        best = stats.weibull_min(*stats.weibull_min.fit(seen, floc=0))
        expected += np.log(best.cdf(ends) - best.cdf(ends - 2)).sum() + best.logsf(lost).sum()
    assert fits(report)["Weibull"].log_likelihood == pytest.approx(expected, abs=1e-4)
    assert "60 values for N2 and 60 values for daf-2" in report.methods
    assert f"{np.sum(~dead)} were treated as censored" in report.methods
