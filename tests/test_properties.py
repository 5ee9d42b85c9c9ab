"""What must hold for any input. Any NumPy warning fails a test, by the setting in pyproject.toml."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import aiclab as al
from aiclab.core.rows import Rows
from aiclab.numerics import nbinom
from oracles import conservation, draw_nb, exact_log_pmf, recorded_log_likelihood

NB = al.NegativeBinomial()
TWO = al.Mixture(NB, 2)
WEIBULL = al.Distribution(stats.weibull_min, loc=0)
seeds = st.integers(0, 2**32)


def powers(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


@st.composite
def drawn(draw):
    rng = np.random.default_rng(draw(seeds))
    return draw_nb(rng, draw(powers(-1, 6)), draw(powers(-1, 3)), draw(st.integers(2, 60)))


samples = drawn() | st.lists(st.integers(0, 12) | st.integers(0, 10**9), min_size=1, max_size=25).map(np.array)


def log_prob(y, mu, b):
    return NB.log_prob(np.array([[mu, b]]), Rows(np.array([y], dtype=float), np.ones((1, len(y)))))[0]


@pytest.mark.parametrize("alpha, expected", [(1e8, -2.259095989027), (1e12, -2.259095974028), (1e15, -2.259095974027)])
def test_log_probabilities_near_the_poisson_limit(alpha, expected):
    assert log_prob([7], 5, 5 / alpha)[0] == approx(expected, abs=1e-12)
    assert log_prob([7, 10**6], 5, 5 / alpha)[0] == approx(expected, abs=1e-12)  # a large count changes the formula


@given(powers(-6, 9), st.just(0.0) | powers(-16, 9), st.floats(-3, 6), st.integers(0, 40))
def test_log_probabilities_agree_with_mpmath(mu, b, z, small):
    for y in (small, max(0, round(mu + z * np.sqrt(mu * (1 + b))))):
        assert log_prob([y], mu, b)[0] == approx(exact_log_pmf(y, mu, b), rel=1e-11, abs=1e-10)


@given(powers(-6, 3), st.just(0.0) | powers(-16, 2))
def test_probabilities_sum_to_one_and_to_the_cdf(mu, b):
    y = np.arange(int(3 * mu + 60 * (1 + b)))
    p = np.exp(log_prob(y, mu, b))
    assert (p.sum(), y @ p) == approx((1, mu), rel=1e-9)
    assert nbinom.tail(y, np.array(mu), np.array(b), False) == approx(p.cumsum(), abs=1e-8)


@given(samples, st.booleans(), seeds)
def test_no_nearby_parameter_beats_a_fit(y, exposed, seed):
    rng = np.random.default_rng(seed)
    e = rng.lognormal(0, 1, len(y)) if exposed else np.ones(len(y))
    fit = al.fit(NB, y, exposure=e if exposed else None)

    def height(mu, b):
        return sum(exact_log_pmf(count, mu * scale, b * scale) for count, scale in zip(y, e, strict=True))

    assert fit.log_likelihood == approx(height(*fit.params), abs=1e-7)
    for factors in np.exp(rng.normal(0, [[1e-3, 1e-2], [0, 0.1], [0.05, 0]])):
        assert height(*(fit.params + [0, 1e-3]) * factors) < fit.log_likelihood + 1e-6


@given(samples, seeds)
def test_no_nearby_parameter_beats_a_mixture(y, seed):
    fit = al.fit(TWO, y)
    for mu1, b1, mu2, b2, w in fit.params.to_numpy() * np.exp(np.random.default_rng(seed).normal(0, 0.01, (3, 5))):
        p = [
            min(w, 1) * np.exp(exact_log_pmf(v, mu1, b1)) + max(1 - w, 0) * np.exp(exact_log_pmf(v, mu2, b2)) for v in y
        ]
        assert np.log(np.maximum(p, 1e-300)).sum() < fit.log_likelihood + 1e-5


@given(samples)
def test_a_nested_model_never_wins_and_nothing_is_nan(y):
    chains = [
        [al.Poisson(), NB, al.ZeroInflated(NB), TWO, al.Mixture(NB, 3)],
        [al.Poisson(), al.ZeroInflated(al.Poisson()), al.Mixture(al.Poisson(), 2), TWO],
    ]
    for chain in chains:
        fits = [al.fit(model, y) for model in chain]
        assert np.diff([fit.log_likelihood for fit in fits]).min() > -1e-6
        assert "nan" not in repr(fits).lower() and fits[-1]["mu1"] <= fits[-1]["mu2"]


@given(samples, seeds)
def test_row_order_and_dtype_change_nothing_and_input_is_untouched(y, seed):
    shuffled = np.random.default_rng(seed).permutation(y).astype(float)
    before = shuffled.copy()
    assert al.fit(TWO, shuffled).log_likelihood == approx(al.fit(TWO, y.tolist()).log_likelihood, abs=1e-5)
    assert np.array_equal(shuffled, before) and shuffled.flags.writeable


@given(seeds, powers(-9, 9), st.sampled_from(["constant", "proportional", "lognormal"]))
def test_units_change_no_weight(seed, unit, noise):
    rng = np.random.default_rng(seed)
    d = rng.uniform(30, 200, 25)
    y = conservation(d, 0.9, 35) * rng.lognormal(0, 0.15, 25)

    def weights(u):
        fits = [al.fit(al.Normal(), y * u), al.fit(al.TubulinConservation(noise), y * u, x=d * u)]
        return al.akaike_weights([fit.aic for fit in fits])

    assert weights(unit) == approx(weights(1), abs=1e-6)


@given(drawn(), powers(-9, 9), seeds)
def test_the_unit_of_exposure_changes_no_likelihood(y, unit, seed):
    exposure = np.random.default_rng(seed).lognormal(0, 0.5, len(y))
    first, second = (al.fit(TWO, y, exposure=exposure * u).log_likelihood for u in (1, unit))
    assert first == approx(second, abs=1e-5)


@given(seeds, st.sampled_from([NB, TWO, al.ZeroInflated(NB)]))
def test_a_batched_fit_equals_the_single_fit(seed, model):
    rng = np.random.default_rng(seed)
    table = draw_nb(rng, 10 ** rng.uniform(-1, 4, 4), 2, (40, 4))
    alone = [al.fit(model, y).log_likelihood for y in table.T]
    assert list(al.compare_each({"model": model}, table)["log_likelihood"]) == approx(alone, abs=1e-5)


def grouped(rng, y):
    """Up to four groups, in random order and of at least two rows each."""
    return rng.permutation(np.arange(len(y)) % min(rng.integers(1, 5), len(y) // 2))


@given(drawn(), st.booleans(), seeds)
def test_groups_that_share_nothing_are_separate_fits_and_sharing_never_gains(y, exposed, seed):
    rng = np.random.default_rng(seed)
    group, exposure = grouped(rng, y), rng.lognormal(0, 0.5, len(y)) if exposed else None
    own = [al.fit(NB, y[group == g], exposure=exposure[group == g] if exposed else None) for g in set(group)]
    apart, pooled = al.fit(al.ByGroup(NB), y, None, exposure, group=group), al.fit(NB, y, None, exposure)
    assert apart.aic == approx(sum(fit.aic for fit in own), abs=1e-5)
    for shared in ("mu", "b", "alpha"):
        fit = al.fit(al.ByGroup(NB, shared), y, None, exposure, group=group)
        assert pooled.log_likelihood - 1e-5 < fit.log_likelihood < apart.log_likelihood + 1e-5
        assert "nan" not in repr(fit).lower()


@given(drawn(), st.sampled_from(["mu", "b", "alpha"]), seeds)
def test_the_names_and_order_of_groups_change_nothing(y, shared, seed):
    rng = np.random.default_rng(seed)
    group, order, model = grouped(rng, y), rng.permutation(len(y)), al.ByGroup(NB, shared)
    first, second = al.fit(model, y, group=group), al.fit(model, y[order], group=np.array(list("zyxw"))[group[order]])
    assert first.log_prob()[order] == approx(second.log_prob(), abs=1e-3)
    assert first.log_likelihood == approx(second.log_likelihood, abs=1e-6)


@given(seeds, st.sampled_from([al.Poisson(), NB, al.ZeroInflated(NB), TWO, al.Normal(), WEIBULL]), st.booleans())
def test_frequencies_are_repeated_rows(seed, model, censor):
    rng = np.random.default_rng(seed)
    y, frequency = 1 + draw_nb(rng, 10 ** rng.uniform(1, 3), 2, 15), rng.integers(0, 6, 15) + (np.arange(15) < 5)
    censored = censor * (np.arange(15) >= 11) * rng.choice([-1, 1], 15)
    short = al.fit(model, y, frequency=frequency, censored=censored)
    long = al.fit(model, y.repeat(frequency), censored=censored.repeat(frequency))
    assert (short.bic, short.aicc) == approx((long.bic, long.aicc), abs=1e-4)
    assert short.log_prob()[frequency > 0] @ frequency[frequency > 0] == approx(long.log_likelihood, abs=1e-4)


@given(seeds, powers(-9, 9), st.floats(0, 20), st.integers(2, 60))
def test_an_exponentials_mean_is_the_time_at_risk_for_each_ending(seed, unit, dead_time, n):
    rng = np.random.default_rng(seed)
    wait, limit = rng.exponential(1, n), np.append(np.inf, rng.uniform(0, 3, n - 1))
    at_risk, seen = np.minimum(wait, limit), wait <= limit
    y, model = (dead_time + at_risk) * unit, al.Distribution(stats.expon, loc=0)
    fit = al.fit(model, y, censored=~seen, truncated=(dead_time * unit, None))
    assert fit["scale"] / unit == approx(at_risk.sum() / seen.sum(), rel=1e-4)


@given(seeds, powers(-6, 6))
def test_a_censored_normal_is_its_mirror_image_and_no_nearby_parameter_beats_it(seed, unit):
    rng = np.random.default_rng(seed)
    y, censored = rng.normal(3, 1, 25) * unit, rng.choice([-1, 0, 1], 25) * (np.arange(25) > 7)
    low = y.min() - 2 * unit
    fit = al.fit(al.Normal(), y, censored=censored, truncated=(low, None))
    mirror = al.fit(al.Normal(), -y, censored=-censored, truncated=(None, -low))
    assert list(mirror.params * [-1, 1] / unit) == approx(list(fit.params / unit), abs=1e-4)
    nearby = fit.params.to_numpy() * np.vstack([[1, 1], np.exp(rng.normal(0, 0.01, (4, 2)))])
    heights = [recorded_log_likelihood(stats.norm(*theta), y, censored, (low, None)) for theta in nearby]
    assert [heights[0], max(heights)] == approx([fit.log_likelihood] * 2, abs=1e-6)
