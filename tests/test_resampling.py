import os
import threading
import time
import tracemalloc

import joblib
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import aiclab as al
from aiclab.inference.runs import run
from oracles import conservation, draw_nb
from tools.lessons import execute

NB = al.NegativeBinomial()
TWO = al.Mixture(NB, 2)


@pytest.mark.parametrize("kind", ["parametric", "nonparametric"])
@pytest.mark.parametrize("mu", [8, 1e6])
def test_the_bootstrap_recovers_the_standard_error_of_a_mean(kind, mu):
    y = draw_nb(np.random.default_rng(0), mu, 4, 300)
    result = al.bootstrap(al.fit(NB, y), 2000, kind, rng=1)
    assert result.replicates["mu"].std() == approx(stats.sem(y), rel=0.06)
    assert list(result.interval().loc["mu"]) == approx(y.mean() + 1.96 * stats.sem(y) * np.array([-1, 1]), rel=0.01)


def test_pairs_keep_each_y_with_its_x():
    rng = np.random.default_rng(1)
    x = rng.uniform(1, 9, 400)
    y = rng.normal(2 * x, x**2 / 10)
    fit = al.fit(al.Regression(lambda x, c: c * x, {"c": 1}), y, x=x)
    sandwich = np.sqrt(np.sum((x * (y - x * (x @ y) / (x @ x))) ** 2)) / (x @ x)
    assert al.bootstrap(fit, 1000, "nonparametric", rng=0).replicates["c"].std() == approx(sandwich, rel=0.08)


def test_one_seed_gives_the_same_replicates_on_any_number_of_workers():
    y = draw_nb(np.random.default_rng(2), 40, 2, 200)
    one, two = al.fit(NB, y), al.fit(TWO, y)
    first, second = (al.bootstrap(two, 150, rng=7, n_jobs=n).replicates for n in (1, 2))
    assert first.equals(second) and not first.duplicated().any()
    assert (first["mu1"] <= first["mu2"]).all()
    tests = [al.likelihood_ratio_test(one, two, 150, rng=7, n_jobs=n).replicates for n in (1, 2)]
    assert np.array_equal(*tests) and tests[0].min() > -1e-8


def test_failed_replicates_are_counted_and_widen_the_interval():
    """Drawn from these four rows, 32% of samples have no spread."""
    result = al.bootstrap(al.fit(al.Normal(), [1, 1, 1, 5]), 1000, "nonparametric", rng=0)
    assert len(result.replicates) == 1000 and result.n_failed == approx(1000 * (0.75**4 + 0.25**4), abs=45)
    assert result.interval().loc["mu", "high"] == np.inf and f"{result.n_failed} failed" in repr(result)


def test_the_boundary_test_is_half_zero_and_half_chi_squared():
    y = np.random.default_rng(3).poisson(20, 2000)
    test = al.likelihood_ratio_test(al.fit(al.Poisson(), y), al.fit(NB, y), 3000, rng=0)
    assert np.mean(test.replicates < 1e-6) == approx(0.5, abs=0.05)
    assert np.mean(test.replicates > stats.chi2.ppf(0.9, 1)) == approx(0.05, abs=0.013)


def test_no_gain_has_a_p_value_of_one_and_a_huge_gain_the_smallest():
    for y, expected in [([4, 5, 5, 6, 5, 4, 6, 5], 1), ([0, 0, 1, 40, 3, 90, 0, 17], 1 / 100)]:
        assert al.likelihood_ratio_test(al.fit(al.Poisson(), y), al.fit(NB, y), 99, rng=0).p_value == expected


def test_a_regular_test_follows_the_f_distribution():
    rng = np.random.default_rng(4)
    x, y = rng.normal(size=(2, 15))
    line = (
        al.fit(al.Distribution(stats.norm), y),
        al.fit(al.Regression(lambda x, a, c: a + c * x, {"a": 1, "c": 1}), y, x),
    )
    assert al.likelihood_ratio_test(*line, 300, rng=0).p_value == approx(stats.linregress(x, y).pvalue, abs=0.08)


def test_goodness_of_fit_is_valid_for_counts():
    y = [0] * 18 + [1] * 18 + [2] * 9 + [3] * 4 + [4]
    assert al.goodness_of_fit(al.fit(al.Poisson(), y), 499, rng=0).p_value > 0.5


def test_goodness_of_fit_is_anderson_darling_for_a_density():
    y = np.random.default_rng(5).gamma(3, size=200)
    u = stats.norm.cdf(np.sort(y), y.mean(), y.std())
    textbook = -200 - np.mean(np.arange(1, 400, 2) * np.log(u * (1 - u[::-1])))
    test = al.goodness_of_fit(al.fit(al.Normal(), y), 99, rng=0)
    assert test.statistic == approx(textbook, rel=0.15) and test.p_value == 0.01


def test_goodness_of_fit_sees_a_wrong_curve():
    rng = np.random.default_rng(6)
    d = rng.uniform(20, 200, 300)
    y = rng.normal(conservation(d, 0.8, 40), 3)
    line = al.Regression(lambda x, a, c: a + c * x, {"a": 1, "c": 1})
    wrong, right = (al.goodness_of_fit(al.fit(m, y, x=d), 99, rng=0).p_value for m in (line, al.TubulinConservation()))
    assert wrong == 0.01 and right > 0.05


@pytest.mark.parametrize("name", ["boundary", "components", "fit"])
def test_the_tests_hold_their_level(name):
    """With 9 replicates, a true null should give p <= 0.2 a fifth of the time."""
    rng, rejected = np.random.default_rng(7), 0
    for _ in range(150):
        y = rng.poisson(5, 60) if name == "boundary" else draw_nb(rng, 5, 2, 60)
        null, other = (al.Poisson(), NB) if name == "boundary" else (NB, TWO)
        if name == "fit":
            rejected += al.goodness_of_fit(al.fit(null, y), 9, rng).p_value <= 0.2
        else:
            rejected += al.likelihood_ratio_test(al.fit(null, y), al.fit(other, y), 9, rng).p_value <= 0.2
    assert stats.binomtest(rejected, 150, 0.2).pvalue > 0.01


def test_joint_fits_resample_like_any_other():
    rng = np.random.default_rng(8)
    exposure = rng.uniform(1, 2, 120)
    table = draw_nb(rng, np.outer(rng.choice([1, 6], 120) * exposure, [3, 8]), 8)
    apart, joint = (al.fit(model, table, exposure=exposure) for model in (NB, TWO))
    assert al.likelihood_ratio_test(apart, joint, 9, rng=0).p_value == 0.1
    assert al.goodness_of_fit(apart, 19, rng=0).p_value == 0.05 < al.goodness_of_fit(joint, 19, rng=0).p_value
    assert al.cross_validate({"apart": apart, "joint": joint}, 4, rng=0).index[0] == "joint"
    for result in (
        al.profile(joint),
        *(al.bootstrap(joint, 39, kind, rng=0) for kind in ("parametric", "nonparametric")),
    ):
        low, high = result.interval().loc["mu2[1]", ["low", "high"]]
        assert 35 < low < 48 < high < 62


def test_a_long_column_is_not_simulated_many_times_at_once():
    fit = al.fit(al.Distribution(stats.poisson), np.random.default_rng(9).poisson(3, 100_000))
    tracemalloc.start()
    result = al.bootstrap(fit, 200, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.n_failed == 0 and peak < 200 * 100_000 * 8 / 2


def test_too_few_replicates_for_a_level_are_pointed_out():
    result = al.bootstrap(al.fit(NB, [1, 4, 9, 0]), 39, rng=0)
    assert "note" not in result.interval() and "needs 199 replicates" in result.interval(0.99).loc["mu", "note"]


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_every_back_end_gives_the_same_answers_for_a_users_lambda(backend):
    x = np.linspace(1, 9, 400)
    fit = al.fit(al.Regression(lambda x, c: c * x), np.random.default_rng(10).normal(2 * x), x=x)
    with joblib.parallel_config(backend=backend):
        spread = al.bootstrap(fit, 1500, rng=0, n_jobs=2).replicates
        workers = run(lambda: (os.getpid(), threading.get_ident()), [()] * 4, 4, 2, "Asking")
    assert (os.getpid(), threading.get_ident()) not in workers
    assert spread.equals(al.bootstrap(fit, 1500, rng=0).replicates) and not spread.duplicated().any()


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading"])
def test_a_workers_failure_reaches_the_caller_and_stops_the_run(backend, tmp_path):
    def work(i):
        if i == 3:
            raise ZeroDivisionError("in job 3")
        time.sleep(0.05)
        (tmp_path / str(i)).touch()

    with joblib.parallel_config(backend=backend):
        with pytest.raises(ZeroDivisionError, match="in job 3"):
            run(work, [(i,) for i in range(200)], 200, 2, "Failing")
        assert len(list(tmp_path.iterdir())) < 100
        assert run(abs, [(-1,), (-2,)], 2, 2, "Recovering") == [1, 2]


def test_an_interrupt_stops_a_run():
    done = []

    def work(i):
        if i == 3:
            raise KeyboardInterrupt
        done.append(i)

    with pytest.raises(KeyboardInterrupt):
        run(work, [(i,) for i in range(100)], 100, 1, "Counting")
    assert done == [0, 1, 2]


def test_the_progress_bar_shows_and_leaves_no_text_in_a_notebook():
    import nbformat

    source = """
import time
from aiclab.inference import runs
shown, display = [], runs.display
runs.display = lambda bundle, **options: shown.append(bundle) or display(bundle, **options)
_ = runs.run(time.sleep, [(0.4,)] * 4, 4, 1, "Sleeping")
"""
    cells = [nbformat.v4.new_code_cell(text) for text in (source, "print(shown)")]
    working, report = execute(nbformat.v4.new_notebook(cells=cells), TQDM_DISABLE="").cells
    assert "/4" in report.outputs[0].text
    assert [output.data for output in working.outputs] == [{"text/plain": ""}]
