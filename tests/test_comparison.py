import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import aiclab as al

NB, Y = al.NegativeBinomial(), pd.Series([21, 24, 26, 27, 29, 30, 31, 33, 35, 38], name="a")


def test_weights_do_not_overflow_and_keep_their_order():
    assert al.akaike_weights([100, 102, 1600]) == approx([0.7310586, 0.2689414, 0], abs=1e-7)
    assert al.akaike_weights({"x": np.inf, "y": 1e6}).to_dict() == {"x": 0, "y": 1}
    with pytest.raises(ValueError, match="missing"):
        al.akaike_weights([1, np.nan])


def test_aicc_is_infinite_without_enough_rows():
    fits = [al.fit(al.Normal(), np.arange(n)) for n in (2, 3, 4)]
    assert [fit.aicc - fit.aic for fit in fits] == approx([np.inf, np.inf, 12])
    assert al.fit(al.Mixture(NB, 2), [1, 5, 9, 30]).aicc == np.inf


@pytest.mark.parametrize("criterion, extra", [("aic", 2), ("aicc", 2 + 12 / 7 - 4 / 8), ("bic", np.log(10))])
def test_the_table(criterion, extra):
    """The NB ends at the Poisson limit here, so it trails by exactly the charge for one parameter."""
    table = al.compare({"NB": al.fit(NB, Y), "Poisson": al.fit(al.Poisson(), Y[::-1])}, criterion)
    assert list(table) == ["log_likelihood", "n_params", criterion, "delta", "weight", "note"]
    assert table.loc["Poisson", "note"] == "" and "Poisson limit" in table.loc["NB", "note"]
    assert list(table.index) == ["Poisson", "NB"] and list(table["delta"]) == approx([0, extra])
    assert list(table["log_likelihood"]) == approx([stats.poisson.logpmf(Y, Y.mean()).sum()] * 2)
    assert table.loc["NB", "weight"] == approx(1 / (1 + np.exp(extra / 2)))


@pytest.mark.parametrize(
    "model, y, cause",
    [
        (al.Normal(), Y[1:], "one has 10 rows and the other 9"),
        (al.Normal(), (Y + 1).rename("b"), "one is of 'a' and the other of 'b'"),
        (al.Normal(), np.log(Y), "at position 0, one has 21 and the other 3.04"),
        (NB, Y, "not on one scale"),
    ],
)
def test_unlike_fits_are_refused(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        al.compare({"first": al.fit(al.Normal(), Y), "second": al.fit(model, y)})


def test_leave_one_out_against_a_plain_loop():
    y, x = Y.to_numpy(float), np.array([1.0, 3, 2, 5, 4, 7, 6, 9, 8, 12])
    level, line = [], []
    for i in range(10):
        xs, ys = np.delete(x, i), np.delete(y, i)
        level.append(stats.norm.logpdf(y[i], ys.mean(), ys.std()))
        slope = np.polyfit(xs, ys, 1)
        line.append(stats.norm.logpdf(y[i], np.polyval(slope, x[i]), np.std(ys - np.polyval(slope, xs))))
    model = al.Regression(lambda x, a, c: a + c * x, {"a": 0, "c": 1})
    table = al.cross_validate({"level": al.fit(al.Normal(), y), "line": al.fit(model, y, x=x)}, folds=10)
    gaps = np.subtract(line, level)
    assert list(table.index) == ["line", "level"]
    assert list(table.loc["level"]) == approx([sum(level), gaps.sum(), 10 * stats.sem(gaps)], rel=1e-5)


def test_every_model_gets_the_same_folds():
    """One model in two forms, one of which works on distinct values and the other on rows."""
    y = np.random.default_rng(0).poisson(4, 90)
    fits = {"table": al.fit(al.Poisson(), y), "rows": al.fit(al.Poisson(), y, exposure=np.ones(90))}
    first, second = (al.cross_validate(fits, 7, rng=seed) for seed in (1, 2))
    assert first["delta"].max() < 1e-9 and abs(first.iloc[0, 0] - second.iloc[0, 0]) > 1e-3
    with pytest.raises(ValueError, match="another order"):
        al.cross_validate(fits | {"sorted": al.fit(NB, np.sort(y))})


def test_there_is_no_column_of_notes_when_there_are_none():
    assert list(al.compare({"Poisson": al.fit(al.Poisson(), Y)}))[-1] == "weight"


def test_a_fold_that_fails_is_not_dropped():
    with pytest.raises(ValueError, match="could not be refitted"):
        al.cross_validate({"Normal": al.fit(al.Normal(), [1, 1, 1, 5])}, folds=4)


def test_folds_give_the_same_scores_on_any_number_of_workers():
    fits = {"NB": al.fit(NB, np.random.default_rng(1).negative_binomial(2, 0.1, 80))}
    alone, spread = (al.cross_validate(fits, 5, rng=0, n_jobs=n) for n in (1, 2))
    assert spread.equals(alone)
