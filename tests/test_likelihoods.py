"""A likelihood that a user writes is checked, and is then enough for everything."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng
from pytest import approx
from scipy import special, stats

import aiclab as al
from aiclab.core.model import Model
from aiclab.core.parameters import Parameter, unpack
from oracles import climb, normal_log_likelihood, recorded_log_likelihood

POSITIVE = (0, None)
WAITS, X = default_rng(0).exponential(6, 120), np.linspace(1, 9, 120)
READS, DEPTH = np.array([820, 95, 410, 1630, 205, 1210]), np.array([8, 1, 4, 16, 2, 12])


def own(log_prob, discrete=False, sample=None, **bounds):
    return al.Likelihood(log_prob, bounds=bounds, discrete=discrete, sample=sample)


def test_an_array_from_outside_the_function_is_never_mispaired():
    with pytest.raises(ValueError, match=r"\bx\b"):
        al.fit(own(lambda y, mu: stats.poisson.logpmf(y, mu * DEPTH), True, mu=POSITIVE), READS)
    fit = al.fit(own(lambda y, x, mu: stats.poisson.logpmf(y, mu * x), True, mu=POSITIVE), READS, DEPTH)
    assert fit.log_likelihood == approx(-24.379, abs=1e-3)
    assert fit.predict() == approx(DEPTH * READS.sum() / DEPTH.sum(), rel=1e-6)


def test_a_curve_that_depends_on_other_rows_is_fitted_whole_and_never_split():
    y = default_rng(1).normal(X, 1)
    model = al.Regression(lambda x, a, b: a + b * (x - x.mean()))
    fit = al.fit(model, y, X)
    assert [fit["a"], fit["b"]] == approx([y.mean(), np.polyfit(X, y, 1)[0]])
    assert al.bootstrap(fit, 400, rng=0).replicates["a"].std() == approx(fit["sigma"] / np.sqrt(120), rel=0.15)
    for call in (lambda: fit.predict([1, 2]), lambda: al.fit(al.ByGroup(model), y, X, group=X > 5)):
        with pytest.raises(ValueError, match="other rows"):
            call()


@pytest.mark.parametrize(
    "model, x, total",
    [
        (own(lambda y, x, a, b, s: -np.log(s) - ((y - a - b * x) / s) ** 2 / 2, s=POSITIVE), X, r"total 2\.507"),
        (own(lambda y, m, s: -np.log(s) - ((y - m) / s) ** 2 / 2, s=POSITIVE), None, r"total 2\.507"),
        (own(lambda y, m, s: stats.norm.logpdf(np.log(y), m, s), s=POSITIVE), None, r"total \d.*more than one"),
        (own(lambda y, s: stats.expon.logpdf(y, 0, s) - np.log(2), s=POSITIVE), None, r"total 0\.5 .*less than one"),
        (own(lambda y, x, s: stats.expon.logpdf(y, 0, s * x) - 0.1, s=POSITIVE), X, r"total 0\.9048"),
    ],
)
def test_a_wrong_total_is_refused_and_given(model, x, total):
    with pytest.raises(ValueError, match=total):
        al.fit(model, WAITS, x)


def test_a_lognormal_without_its_jacobian_is_refused_when_the_total_is_low():
    y = WAITS / 1000
    total = np.exp(np.log(y).mean() + np.log(y).var() / 2)
    with pytest.raises(ValueError, match="less than one") as caught:
        al.fit(own(lambda y, m, s: stats.norm.logpdf(np.log(y), m, s), s=POSITIVE), y)
    assert f"total {total:.4g}" in str(caught.value)


RIGHT = {
    "unguarded exponential": (own(lambda y, k: np.log(k) - k * y, k=POSITIVE), lambda k: stats.expon(0, 1 / k), [0.2]),
    "bounded": (own(lambda y, a: np.log(a) + (a - 1) * np.log(y), a=POSITIVE), stats.powerlaw, [2.5]),
    "heavy-tailed": (own(lambda y, m, s: stats.cauchy.logpdf(y, m, s), s=POSITIVE), stats.cauchy, [4e4, 30]),
    "Pareto": (own(lambda y, a: np.log(a) - (a + 1) * np.log(y), a=POSITIVE), stats.pareto, [0.7]),
    "narrow": (own(lambda y, m, s: stats.norm.logpdf(y, m, s), s=POSITIVE), stats.norm, [3e-6, 1e-9]),
    "binomial": (own(lambda y, p: stats.binom.logpmf(y, 9, p), True, p=(0, 1)), lambda p: stats.binom(9, p), [0.4]),
    "from one": (own(lambda y, p: np.log(p) + (y - 1) * np.log1p(-p), True, p=(0, 1)), stats.geom, [0.01]),
    "large counts": (own(lambda y, m: stats.poisson.logpmf(y, m), True, m=POSITIVE), stats.poisson, [2e6]),
}


@pytest.mark.parametrize("case", RIGHT)
def test_a_right_likelihood_fits_and_its_cdf_mean_and_draws_follow(case):
    model, family, truth = RIGHT[case]
    y = family(*truth).rvs(80, random_state=default_rng(2))
    fit = al.fit(model, y)
    found = family(*fit.params)
    assert fit.log_likelihood == approx(recorded_log_likelihood(found, y), abs=1e-6)
    assert fit.log_likelihood > recorded_log_likelihood(family(*truth), y) - 1e-9 and fit.notes == ()
    assert fit.cdf(y) == approx(found.cdf(y), abs=1e-5)
    quartiles, draws = found.ppf([0.1, 0.5, 0.9]), fit.sample(20_000, rng=0)
    assert (draws[:, None] <= quartiles).mean(axis=0) == approx(found.cdf(quartiles), abs=0.015)
    if np.isfinite(found.mean()):
        assert fit.predict()[0] == approx(found.mean(), rel=1e-4, abs=0)
    else:
        with pytest.raises(ValueError, match="no mean"):
            fit.predict()


def test_censoring_written_by_hand_fits_with_a_note_and_points_to_the_argument():
    y, cut = np.minimum(WAITS, 8), WAITS > 8
    fit = al.fit(own(lambda y, x, k: (1 - x) * np.log(k) - k * y, k=POSITIVE), y, cut)
    assert fit["k"] == approx((~cut).sum() / y.sum(), rel=1e-6) and "censored=" in fit.notes[0]
    for call in (fit.cdf, fit.predict, fit.sample, lambda: al.bootstrap(fit, 9)):
        with pytest.raises(ValueError, match="censored="):
            call()


@pytest.mark.parametrize(
    "sample", [lambda rng, size, k: rng.exponential(k, size), lambda rng, size, k: rng.gamma(2, 0.5 / k, size)]
)
def test_a_sampler_that_disagrees_is_refused_on_first_use(sample):
    fit = al.fit(own(lambda y, k: np.log(k) - k * y, sample=sample, k=POSITIVE), WAITS)
    for call in (fit.sample, lambda: al.bootstrap(fit, 9), lambda: al.goodness_of_fit(fit, 9)):
        with pytest.raises(ValueError, match="sampler.*disagrees"):
            call()


def test_a_sampler_that_agrees_is_used():
    model = own(lambda y, k: np.log(k) - k * y, sample=lambda rng, size, k: rng.exponential(1 / k, size), k=POSITIVE)
    fit = al.fit(model, WAITS)
    assert fit.sample(5, rng=3) == approx(default_rng(3).exponential(WAITS.mean(), 5), rel=1e-6)


def test_a_likelihood_with_x_has_a_cdf_for_each_row():
    y = default_rng(4).normal(2 * X, 1.5)
    fit = al.fit(own(lambda y, x, c, s: stats.norm.logpdf(y, c * x, s), s=POSITIVE), y, X)
    residuals = y - X * (X @ y) / (X @ X)
    assert fit.log_likelihood == approx(normal_log_likelihood(residuals), abs=1e-7)
    assert fit.residuals() == approx(residuals / np.sqrt(np.mean(residuals**2)), abs=1e-3)


class BetaBinomial(Model):
    """Successes in twenty tries, whose chance varies from row to row."""

    parameters = (Parameter("a", low=0), Parameter("b", low=0))
    discrete = True

    def log_prob(self, theta, rows):
        a, b = unpack(theta)
        return stats.betabinom.logpmf(rows.y, 20, a, b)


SUCCESSES = stats.betabinom.rvs(20, 2, 5, size=200, random_state=default_rng(5))


def height(y, a, b, **recorded):
    return recorded_log_likelihood(stats.betabinom(20, np.exp(a), np.exp(b)), y, **recorded)


def test_a_new_family_fits_and_has_a_distribution():
    fit, (best, top) = al.fit(BetaBinomial(), SUCCESSES), climb(lambda a, b: height(SUCCESSES, a, b), [1, 1])
    assert [*fit.params, fit.log_likelihood] == approx([*np.exp(best), top], rel=1e-5)
    known = stats.betabinom(20, *np.exp(best))
    assert fit.cdf(np.arange(21)) == approx(known.cdf(np.arange(21)), abs=1e-5)
    assert fit.predict()[0] == approx(known.mean(), rel=1e-5)
    assert fit.sample(20_000, rng=0).var() == approx(known.var(), rel=0.05)
    for a in fit.summary().loc["a", ["low", "high"]]:
        assert 2 * (top - climb(lambda b, a=a: height(SUCCESSES, np.log(a), b), [1])[1]) == approx(3.8415, abs=2e-3)


def test_a_new_family_is_plotted():
    fit = al.fit(BetaBinomial(), SUCCESSES)
    known = stats.betabinom.cdf(np.arange(SUCCESSES.min(), SUCCESSES.max()), 20, *fit.params)
    drawn = [np.array(one.data_source.data.get("y", [np.nan])) for one in al.plot.ecdf(SUCCESSES, fit).renderers]
    assert any((np.abs(heights[:, None] - known) < 1e-6).any(axis=0).all() for heights in drawn)


def test_a_new_family_resamples_and_is_ranked():
    fit, binomial = al.fit(BetaBinomial(), SUCCESSES), al.fit(al.Distribution(stats.binom, n=20, loc=0), SUCCESSES)
    for kind in ("parametric", "nonparametric"):
        found = al.bootstrap(fit, 300, kind, rng=0).replicates
        assert (20 * found["a"] / (found["a"] + found["b"])).std() == approx(stats.sem(SUCCESSES), rel=0.15)
    assert al.likelihood_ratio_test(binomial, fit, 19, rng=0).p_value == 0.05 < al.goodness_of_fit(fit, 39, 0).p_value
    assert al.cross_validate({"binomial": binomial, "new": fit}, 5, rng=0).index[0] == "new"
    each = al.compare_each({"new": BetaBinomial()}, pd.DataFrame({"hits": SUCCESSES, "misses": 20 - SUCCESSES}))
    assert list(each["a"]) == approx(list(fit.params), rel=1e-4)


def test_a_new_family_goes_inside_every_wrapper():
    rng = default_rng(6)
    other, group = stats.betabinom.rvs(20, 30, 5, size=200, random_state=rng), np.arange(400) // 200
    both, padded = np.append(SUCCESSES, other), np.append(SUCCESSES, [0] * 60)

    def pmf(y, a, b):
        return stats.betabinom.pmf(np.arange(21), 20, np.exp(a), np.exp(b))[y]

    def mixed(first, second, logit):
        return np.log(special.expit(logit) * first + special.expit(-logit) * second).sum()

    top = climb(lambda a, c, b: np.log(pmf(SUCCESSES, a, b) * pmf(other, c, b)).sum(), [1, 3, 1.5])[1]
    assert al.fit(al.ByGroup(BetaBinomial(), "b"), both, group=group).log_likelihood == approx(top, abs=1e-5)
    top = climb(lambda a, b, w: mixed(padded == 0, pmf(padded, a, b), w), [1, 1.5, -1])[1]
    assert al.fit(al.ZeroInflated(BetaBinomial()), padded).log_likelihood == approx(top, abs=1e-5)
    top = climb(lambda a, b, c, d, w: mixed(pmf(both, a, b), pmf(both, c, d), w), [0.7, 1.6, 3.4, 1.6, 0.1])[1]
    assert al.fit(al.Mixture(BetaBinomial(), 2), both).log_likelihood == approx(top, abs=1e-4)
    y = SUCCESSES[SUCCESSES > 1]
    recorded = {"censored": y >= 9, "truncated": (2, None)}
    top = climb(lambda a, b: height(y.clip(max=9), a, b, **recorded), [1, 1.5])[1]
    assert al.fit(BetaBinomial(), y.clip(max=9), **recorded).log_likelihood == approx(top, abs=1e-5)


def test_compare_each_refuses_what_fit_refuses():
    class AtMostTen(BetaBinomial):
        def check(self, rows):
            if rows.y.max() > 10:
                raise ValueError("No count may pass ten.")

    table = pd.DataFrame({"large": SUCCESSES, "small": SUCCESSES // 2})
    with pytest.raises(ValueError, match="may pass ten"):
        al.fit(AtMostTen(), table["large"])
    models = {"checked": AtMostTen(), "halved": own(lambda y, m: stats.poisson.logpmf(y, m) - 0.7, True, m=POSITIVE)}
    found = al.compare_each(models, table).set_index(["column", "model"])
    assert "may pass ten" in found.loc[("large", "checked"), "note"]
    assert "less than one" in found.loc[("small", "halved"), "note"]
    assert list(found["aic"].dropna().index) == [("small", "checked")]


BETA = own(lambda y, a, b: (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b))


def test_a_pole_that_holds_more_than_floats_can_reach_is_refused():
    y = default_rng(0).beta(0.1, 0.1, 200)
    with pytest.raises(ValueError, match="total"):
        al.fit(BETA, y[y < 1 - 1e-12])


@pytest.mark.parametrize("a, b", [(0.5, 0.5), (2, 0.4), (0.3, 3)])
def test_a_density_with_much_of_its_mass_beside_a_pole(a, b):
    y = default_rng(0).beta(a, b, 200)
    fit = al.fit(BETA, y)
    best = stats.beta(*stats.beta.fit(y, floc=0, fscale=1))
    assert fit.log_likelihood == approx(best.logpdf(y).sum(), abs=1e-5)
    assert fit.cdf([1e-9, 0.3, 0.99]) == approx(best.cdf([1e-9, 0.3, 0.99]), abs=1e-4)


class Successes(Model):
    """A Beta-Binomial of 20 trials, whose guess from the moments is negative if the counts vary too little."""

    discrete = True
    parameters = (Parameter("a", low=0), Parameter("b", low=0))

    def log_prob(self, theta, rows):
        return stats.betabinom.logpmf(rows.y, 20, *unpack(theta))

    def guess(self, rows):
        p = rows.average(rows.y) / 20
        excess = rows.average((rows.y - 20 * p[:, None]) ** 2) / (20 * p * (1 - p)) - 1
        return np.column_stack([p, 1 - p]) * (19 / excess - 1)[:, None]


def test_an_impossible_guess_costs_neither_the_fit_nor_its_note():
    y = np.repeat([4, 5, 6, 7, 8], [10, 20, 30, 20, 10])
    fit = al.fit(Successes(), y)
    assert fit.log_likelihood == approx(stats.binom.logpmf(y, 20, 0.3).sum(), abs=0.01)
    # Far out, rounding in SciPy's formula decides which of the two notes it is.
    assert any("runs off" in note or "barely determined" in note for note in fit.notes)
