"""Each slip gets an error that names the cause, and input past a limit is refused before any work."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import aiclab as al

NB, Y = al.NegativeBinomial(), [1, 2, 3, 8, 0, 12]
FIT, MANY = al.fit(NB, Y), np.arange(2002)


def line(x, a):
    return a * x


CASES = {
    r"new rows need their y": lambda: al.fit(al.Regression(line), Y, range(6)).log_prob(x=[1, 2]),
    r"number of states must be a whole number.*2\.0": lambda: al.Mixture(NB, 2.0),
    r"fractional: 2\.5 at position 1.*normalised or logged": lambda: al.fit(NB, [1, 2.5, 3, 8, 0, 12]),
    r"1 value is missing: nan at position 1.*dropna": lambda: al.fit(NB, [1, np.nan, 3, 8, 0, 12]),
    r"2 values are missing: nan at row b": lambda: al.fit(NB, pd.Series([1, None, None], list("abc"), "Int64")),
    r"missing: nan at position 2": lambda: al.fit(NB, np.ma.array([1, 2, 3], mask=[0, 0, 1])),
    r"negative: -1 at row 1 of column g": lambda: al.fit(NB, pd.DataFrame({"f": [1, 2], "g": [0, -1]})),
    r"infinite: inf at position 0": lambda: al.fit(al.Normal(), [np.inf, 1, 2]),
    r"not a number: 'three' at position 2": lambda: al.fit(NB, [1, 2, "three"]),
    r"not str": lambda: al.fit(NB, "Rex1"),
    r"not a number: 1j": lambda: al.fit(NB, np.array([1j, 2])),
    r"y is empty": lambda: al.fit(NB, []),
    r"unequal lengths": lambda: al.fit(NB, [[1, 2], [3]]),
    r"y has 670 values but x has 669": lambda: al.fit(al.TubulinConservation(), np.arange(670), x=np.arange(669)),
    r"different row labels": lambda: al.fit(NB, pd.Series([1, 2], [0, 1]), exposure=pd.Series([1, 2], [1, 2])),
    r"zero spread": lambda: al.fit(al.Normal(), [2.5] * 5),
    r"needs a predictor": lambda: al.fit(al.TubulinConservation(), Y),
    r"does not use x": lambda: al.fit(NB, Y, x=Y),
    r"takes no exposure": lambda: al.fit(al.Normal(), Y, exposure=np.ones(6)),
    r"zero or negative: 0 at position 4": lambda: al.fit(NB, Y, exposure=Y),
    r"diameters above zero": lambda: al.fit(al.TubulinConservation(), Y, x=Y),
    r"y above zero": lambda: al.fit(al.Regression(line, {"a": 1}, noise="lognormal"), Y, x=np.arange(1, 7)),
    r"describes one column": lambda: al.fit(al.Normal(), np.eye(3)),
    r"repeated column names": lambda: al.fit(NB, pd.DataFrame(np.eye(2), columns=["g", "g"])),
    r"parentheses": lambda: al.fit(al.NegativeBinomial, Y),
    r"use compare_each": lambda: al.fit(NB, sparse.eye_array(3, format="csr")),
    r"predictor": lambda: al.Mixture(al.TubulinConservation(), 2),
    r"model of counts.*not Normal": lambda: al.ZeroInflated(al.Normal()),
    r"negative or fractional: -1 at position 0": lambda: al.fit(NB, [1, 2], frequency=[-1, 3]),
    r"negative or fractional: 0\.5 at position 1": lambda: al.fit(NB, [1, 2], frequency=[1, 0.5]),
    r"frequencies total 0": lambda: al.fit(NB, [1, 2], frequency=[0, 0]),
    r"not 0, 1 or -1: 2 at position 1": lambda: al.fit(NB, [1, 2], censored=[1, 2]),
    r"y has 6 values but censored has 2": lambda: al.fit(NB, Y, censored=[0, 1]),
    r"outside truncated=\(1, None\): 0 at position 4": lambda: al.fit(NB, Y, truncated=(1, None)),
    r"low < high": lambda: al.fit(NB, Y, truncated=(20, 0)),
    r"one pair \(low, high\)": lambda: al.fit(NB, Y, truncated=1),
    r"a name for each of the 3 columns": lambda: al.compare_each({"NB": NB}, np.eye(3), names=["a", "b"]),
    r"pass both, or neither": lambda: al.compare_each({"NB": al.ByGroup(NB)}, np.eye(3)),
    r"folds has one label": lambda: al.cross_validate({"NB": FIT}, ["a"] * 6),
    r"\bc\b.*start|start.*\bc\b": lambda: al.Regression(line, {"c": 1}),
    r"Check the spelling": lambda: al.Regression(line, {"a": 1}, {"A": (0, 1)}),
    r"start of a must be a number from 2": lambda: al.Regression(line, {"a": 1}, {"a": (2, 3)}),
    r"noise must be one of": lambda: al.TubulinConservation("normal"),
    r"family itself": lambda: al.Distribution(stats.gamma(2)),
    r"Cannot fix floc": lambda: al.Distribution(stats.gamma, floc=0),
    r"n must be a whole number, which": lambda: al.Distribution(stats.binom),
    r"Pass the simpler fit first": lambda: al.likelihood_ratio_test(FIT, al.fit(al.Poisson(), Y), 9),
    r"such as 0\.95": lambda: al.profile(FIT).interval(95),
    r"kind must be": lambda: al.bootstrap(FIT, 9, "pairs"),
    r"folds must be a whole number from 2 to 6": lambda: al.cross_validate({"NB": FIT}),
    r"need their exposure": lambda: al.fit(NB, Y, exposure=np.ones(6)).log_prob([1]),
    r"In y \(Rex1\)": lambda: al.fit(NB, pd.Series([0.5, 2], name="Rex1")),
    r"fit used no exposure": lambda: FIT.predict(exposure=[2]),
    r"columns of a DataFrame": lambda: al.fit(al.Regression(line, {"a": 1}), Y, x=(Y, Y)),
    r"not 95": lambda: al.plot.profile(al.profile(FIT), level=95),
    # The limits. The huge inputs are views of a single number, so a check that came late would exhaust memory.
    r"from 1 to 12": lambda: al.Mixture(NB, 13),
    r"from 1 to 1,000,000": lambda: al.bootstrap(FIT, 10**9),
    r"above the limit of 1e\+10": lambda: al.fit(NB, [1, 1e11]),
    r"the limit is 50,000,000": lambda: al.fit(NB, np.broadcast_to(1, 10**11)),
    r"Use fewer columns or states": lambda: al.fit(al.Mixture(NB, 3), np.ones((5, 500))),
    r"1,000,000 columns": lambda: al.compare_each({"NB": NB}, sparse.coo_array((10, 10**10))),
    r"limit of 50,000 refits": lambda: al.cross_validate({"N": al.fit(al.Normal(), np.arange(60_000))}, 60_000),
    r"group has 1,001 different labels, and the limit is 1,000": lambda: al.fit(al.ByGroup(NB), MANY, group=MANY // 2),
    r"1,001 different labels": lambda: al.compare_each({"NB": al.ByGroup(NB)}, MANY[:, None], group=MANY // 2),
    r"1,001 parameters, and the limit is 1,000": lambda: al.fit(al.ByGroup(NB, "b"), MANY, group=MANY % 1000),
    r"cluster has 2,002 different labels": lambda: al.cluster_test(
        al.fit(NB, MANY), al.fit(al.ByGroup(NB), MANY, group=MANY % 2), MANY
    ),
    r"from 1 to 1e\+12": lambda: al.fit(NB, [1, 2], frequency=[1e12, 1]),
    r"frequency has 100,000,000,000 values": lambda: al.fit(NB, Y, frequency=np.broadcast_to(1, 10**11)),
    r"censored has 100,?000,?000,?000": lambda: al.fit(NB, Y, censored=np.broadcast_to(1, 10**11)),
    r"folds has 60,000 different labels": lambda: al.cross_validate(
        {"N": al.fit(al.Normal(), np.arange(60_000))}, np.arange(60_000)
    ),
}


@pytest.mark.parametrize("cause", CASES)
def test_the_error_names_the_cause(cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        CASES[cause]()


def advice(call, *arguments, **keywords):
    with pytest.raises(ValueError) as caught:
        call(*arguments, **keywords)
    return str(caught.value)


def test_the_remedy_for_blanks_keeps_the_other_columns_whole():
    table = pd.DataFrame({"long": [1.0, 2, 4, 9], "short": [1, 3, None, None]})
    for_column, for_table = advice(al.fit, al.Normal(), table["short"]), advice(al.fit, NB, table)
    assert "this column alone" in for_column and "table.dropna" not in for_column
    assert "compare_each" in for_table and "dropna" not in for_table


@pytest.mark.parametrize("treatment", [[0, 0, 0, 1, 1, 1], list("aaabbb")])
def test_the_remedy_for_a_treatment_as_x_is_not_an_exposure(treatment):
    message = advice(al.fit, NB, Y, x=treatment)
    assert "ByGroup" in message and "Regression" in message and "exposure" not in message


def test_the_remedy_for_rows_in_another_order_keeps_the_pairs():
    x = pd.Series([1.0, 2, 3, 4], list("abcd"))
    y, x = 2 * x + [0.1, -0.1, 0.1, -0.1], x[::-1]
    message = advice(al.fit, al.Regression(line), y, x)
    assert "x.loc[y.index]" in message and "to_numpy" not in message
    assert al.fit(al.Regression(line), y, x.loc[y.index])["a"] == pytest.approx(x @ y / (x @ x))
