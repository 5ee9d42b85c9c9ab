"""The self-checks reject wrong answers with the right hint. test_lessons.py shows that they accept the solutions."""

import math
import re
import statistics

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import aiclab as al
from aiclab.course import check
from aiclab.course.exercises import EXERCISES, RIGHT
from tools.lessons import execute


def nb_by_formula(values, mu, b, gamma=special.gamma):
    alpha = mu / b
    ways = [gamma(y + alpha) / gamma(alpha) / gamma(y + 1) for y in values]
    return np.log(ways * (b / (1 + b)) ** values / (1 + b) ** alpha).sum()


def normal_aic(y, fitted, k, spread=lambda residuals: np.sqrt(np.mean(residuals**2))):
    return 2 * k + 2 - 2 * stats.norm.logpdf(y, fitted, spread(y - fitted)).sum()


def ranking(values):
    return al.compare({"NB": al.fit(al.NegativeBinomial(), values), "Poisson": al.fit(al.Poisson(), values)})


def power_fit(y, area, power):
    return al.fit(al.NegativeBinomial(), y, exposure=area**power).log_likelihood


def each_kind_truncated(time, unfinished, shortest, tau1, tau2, w):
    first, second = (np.exp((shortest - time) / tau) / tau**~unfinished for tau in (tau1, tau2))
    return np.log(w * first + (1 - w) * second).sum()


WRONG = [
    ("1.1", lambda v, t: (v < t).sum() / len(v), "equal to t"),
    ("1.2", lambda v: np.std(v) / np.mean(v), "standard deviation"),
    ("2.1", lambda v, mu, b: -np.log(stats.nbinom(mu / b, 1 / (1 + b)).pmf(v)).sum(), "sign"),
    ("2.1", lambda v, mu, b: stats.nbinom(mu / b, b / (1 + b)).logpmf(v).sum(), "one minus that"),
    ("2.2", lambda v: (v.mean() ** 2 / v.var(), v.var() / v.mean()), "1 + b"),
    ("3.1", lambda a: np.exp(-a / 2) / np.exp(-a / 2).sum(), "underflows"),
    ("3.2", lambda ll, k: 2 * (3 * k - ll), "not free"),
    (
        "4.1",
        lambda y, m, p: len(y) * (np.log(2 * np.pi * np.mean((y - m) ** 2)) + 1) + 2 * p,
        "σ is fitted too",
    ),
    ("4.2", lambda f, gamma, phi: f * phi / gamma, "gets there later"),
    ("5.1", lambda seen, null: (null >= seen).mean(), "add 1"),
    ("5.2", lambda v, ll: (v[ll > max(ll) - 3.84].min(), v[ll > max(ll) - 3.84].max()), "twice the loss"),
    ("6.1", lambda v: stats.poisson(v.mean()).logpmf(v).sum(), "helped to fit"),
    ("6.2", lambda cost, extra: stats.chi2.cdf(cost * extra, extra), "one minus it"),
    ("7.1", lambda y, w, mu: w * np.prod(stats.poisson(mu).pmf(y), axis=1), "Divide by the sum"),
    ("7.2", lambda k, genes: 2 * k * genes, "shares are fitted"),
    ("8.1", lambda y, mu, z: np.log((1 - z) * (y == 0) + z * stats.poisson.pmf(y, mu)), "z for 1 − z"),
    ("8.2", lambda aic, y: aic + np.log(y).sum(), "doubles"),
    ("8.2", lambda aic, y: 1 / 0, "ZeroDivisionError"),
    ("8.2", lambda aic, y: 7, "It should give"),
    ("9.1", lambda y, a, i, alphas, b: stats.nbinom(a * alphas[i], 1 / (1 + b)).logpmf(y).sum(), "multiplies b"),
    ("9.2", lambda before, after: stats.ttest_ind(np.log(after), np.log(before)).confidence_interval(), "Take exp"),
    ("9.3", lambda slide_sd, cell_sd, k, n: np.hypot(slide_sd, cell_sd) / np.sqrt(k * n), "cells as replicates"),
    ("1.2", lambda v: pd.Series(v).std() / v.mean(), "standard deviation"),
    ("2.1", nb_by_formula, "overflow"),
    ("2.1", lambda v, mu, b: nb_by_formula(v, mu, b, math.gamma), "overflow"),
    ("3.2", lambda ll, k: 2 * k - 2 * ll, "number of components"),
    ("3.3", lambda v: ranking(v)["weight"].iloc[0], "pick by name"),
    ("4.1", lambda *given: normal_aic(*given, lambda residuals: np.std(residuals, ddof=1)), "ddof=1"),
    ("4.1", lambda *given: normal_aic(*given, np.std), "do not subtract"),
    ("5.2", lambda v, ll: (4, 8), "It should give 2 numbers: [0.5, 2.5]"),
    ("5.3", lambda v, mu, b: (stats.nbinom(mu / b, 1 / (1 + b)).std(), v.std()), "single cells"),
    ("7.3", lambda low, high: high / low, "Divide the largest"),
    ("8.2", lambda aic, y: aic + 2 * np.log(np.prod(y)), "Add their logs"),
    ("4.1", lambda *given: round(normal_aic(*given), 2), "rounded"),
    ("1.1", lambda v, t: round(np.mean(v <= t), 1), "rounded"),
    ("1.1", lambda v, t: np.mean(v <= t) if t else None, "gave None"),
    ("1.1", lambda v, t: v <= t, "It should give one number"),
    ("2.1", lambda v, mu, b: v[v < 0], "It should give one number"),
    ("3.2", lambda ll, k: -2 * ll + 2 * 3 * k - 1, "brackets"),
    ("5.1", lambda seen, null: np.sum(null >= seen) / (len(null) + 1), "on top"),
    ("2.1", lambda v, mu, b: stats.nbinom(mu / b, b).logpmf(v).sum(), "and not b"),
    ("9.5", lambda y, a, powers: np.argmax([power_fit(y, a, p) for p in powers]), "the place"),
    ("11.1", lambda gains, n, extra: (gains > math.log(n)).sum() / len(gains), "Every extra"),
    ("11.2", lambda fold, s, c, n: (2.8 / math.log(fold)) ** 2 * (s * s + c * c / n), "both"),
    ("11.3", lambda aics, m: np.average(m, weights=np.exp(aics.min() - aics)), "−Δ/2"),
    ("9.5", lambda y, a, powers: max(power_fit(y, a, p) for p in powers), "the highest ℓ"),
    ("11.1", lambda gains, n, extra: np.mean(gains - 2 * extra > 0), "AIC's charge"),
    ("11.1", lambda gains, n, extra: np.mean(2 * gains > extra * math.log(n)), "already 2Δℓ"),
    ("11.1", lambda gains, n, extra: np.mean(gains > 2 * extra * math.log(n)), "not Δℓ"),
    ("11.2", lambda fold, s, c, n: math.ceil(2 * (2.8 / math.log(fold)) ** 2 * (s * s + c * c / n)), "rounded up"),
    ("11.3", lambda aics, m: np.sum(m * np.exp(-(aics - aics.min()) / 2)), "by their sum"),
    ("11.3", lambda aics, m: np.sum(m * np.exp(-aics / 2)) / np.sum(np.exp(-aics / 2)), "smallest AIC first"),
    ("10.1", each_kind_truncated, "Mix the two kinds first"),
    ("10.2", lambda shortest, tau1, tau2, w: w * math.exp(-shortest / tau1), "Divide by the share"),
    ("10.3", lambda v, limit, mu, sigma: np.log(stats.norm.pdf(v, mu, sigma)).sum(), "anywhere below"),
]


def said(capsys, number, answer):
    check(number, answer)
    return capsys.readouterr().out


@pytest.mark.parametrize("number, answer, hint", WRONG)
def test_a_wrong_answer_gets_its_hint_in_a_few_lines(capsys, number, answer, hint):
    verdict = said(capsys, number, answer)
    assert "not yet" in verdict and hint in verdict and len(verdict) < 400


UNKNOWN = [
    ("3.2", lambda ll, k: -2 * ll + 6 * k - 2.5),  # within 1%, but not by rounding
    ("3.2", lambda ll, k: -2 * ll + 18),  # on the first case alone, this counts the last share
    ("2.1", lambda v, mu, b: stats.nbinom(mu / b, 1 + b).logpmf(v).sum()),  # NaN, with no overflow
    ("2.1", lambda v, mu, b: stats.nbinom(mu, b).logpmf(v).sum()),
]


@pytest.mark.parametrize("number, answer", UNKNOWN)
def test_an_unknown_mistake_gets_the_right_result_and_no_hint(capsys, number, answer):
    advice = said(capsys, number, answer).splitlines()[1]
    assert re.fullmatch(r"It should give one number: [-\d.]+", advice)


def test_the_statistics_module_may_be_used(capsys):
    def fano(values):
        return statistics.variance(values) / statistics.mean(values)

    def moments(values):
        return statistics.mean(values) / (fano(values) - 1), fano(values) - 1

    def errors(values, mu, b):
        return np.sqrt(np.array([mu * (1 + b), statistics.pvariance(values)]) / len(values))

    for number, answer in {"1.2": fano, "2.2": moments, "5.3": errors}.items():
        assert said(capsys, number, answer) == f"Exercise {number}: correct.\n"


@pytest.mark.parametrize("wrap", [float, np.atleast_1d, np.atleast_2d, pd.Series, np.float32, lambda x: (x,)])
def test_a_right_number_passes_in_any_wrapping(capsys, wrap):
    assert said(capsys, "4.1", lambda *given: wrap(normal_aic(*given))) == "Exercise 4.1: correct.\n"


@pytest.mark.parametrize("result", ["0.43", {"alpha": 1}, (1, [2, 3]), (1, None), 1j, np.mean, iter([1]), "a " * 900])
def test_a_result_that_is_no_number_is_described_and_not_blamed_on_an_error(capsys, result):
    verdict = said(capsys, "2.2", lambda values: result)
    assert f"of type {type(result).__name__}" in verdict and "Error" not in verdict and len(verdict) < 400


def test_a_call_in_place_of_the_function_is_explained(capsys):
    assert "the function itself" in said(capsys, "1.1", 0.29)


def known_answer(number, index):
    return lambda *case: list(EXERCISES[number].answers(*case))[index][0]


@pytest.mark.parametrize("number", EXERCISES)
def test_every_known_mistake_is_told_apart(capsys, number):
    assert number in [case[0] for case in WRONG]
    cases, answers = EXERCISES[number]
    with np.errstate(all="ignore"):
        hints = [hint for _, hint in answers(*cases[0])]
    assert hints[0] == RIGHT
    for index, hint in enumerate(hints):
        assert ("correct." if hint == RIGHT else hint) in said(capsys, number, known_answer(number, index))


@pytest.mark.parametrize("number", EXERCISES)
def test_no_answer_passes_that_ignores_an_argument(capsys, number):
    right = known_answer(number, 0)
    for case in EXERCISES[number].cases:
        for i, fixed in enumerate(case):

            def ignoring(*given, i=i, fixed=fixed):
                return right(*given[:i], fixed, *given[i + 1 :])

            assert "not yet" in said(capsys, number, ignoring)


def test_a_solution_leaves_the_students_names_alone():
    sources = [
        "import numpy as np\nfrom aiclab.course import check, solution",
        "def ecdf_at(values, t):\n    return np.mean(values < t)\ny = 'mine'",
        """with solution("1.1"):
            def ecdf_at(values, t):
                return np.mean(values <= t)
            y, extra = 1, 2
            check("1.1", ecdf_at)""",
        """with solution("1.1"):
            y = ecdf_at = extra = 1
            1 / 0""",
        """check("1.1", ecdf_at)\nprint(y, "extra" in globals())""",
    ]
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    cells[3].metadata.tags = ["raises-exception"]
    cells = execute(nbformat.v4.new_notebook(cells=cells)).cells
    assert cells[2].outputs[0].data["text/plain"] == "Exercise 1.1: correct."
    assert cells[3].outputs[0].ename == "ZeroDivisionError"
    assert "not yet" in cells[4].outputs[0].text and cells[4].outputs[0].text.endswith("mine False\n")
