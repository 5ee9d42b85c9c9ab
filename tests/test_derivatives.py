"""Every gradient and Hessian agrees with central differences of the log-probability."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import aiclab as al
from aiclab.core import recording
from aiclab.fitting import applied
from aiclab.observations import Observations
from oracles import draw_nb

NB, POISSON, RNG = al.NegativeBinomial(), al.Poisson(), np.random.default_rng(0)
X, SIZE, GROUP = RNG.uniform(1, 6, 60), RNG.uniform(0.5, 2, 60), np.arange(60) % 3
COUNTS, LENGTHS = draw_nb(RNG, 4, 1.2, 60), RNG.gamma(6, 0.5, 60)
TABLE, MANY = draw_nb(RNG, 4, 1.2, (60, 2)), draw_nb(RNG, 3, 2, 3000)
SIDE = RNG.choice([0, 0, 1, -1], 60)


def saturation(x, v, k):
    return v * x / (k + x)


def density(family):
    return al.Distribution(family, loc=0)


CASES = {
    "Poisson": (POISSON, COUNTS, {}),
    "Poisson, exposure": (POISSON, COUNTS, {"exposure": SIZE}),
    "NB": (NB, COUNTS, {}),
    "NB, large counts": (NB, COUNTS * 700, {}),
    "NB, exposure": (NB, COUNTS, {"exposure": SIZE}),
    "NB, large counts and exposure": (NB, COUNTS * 700, {"exposure": SIZE}),
    "NB, many exposures": (NB, MANY, {"exposure": RNG.lognormal(0, 0.5, 3000)}),
    "NB, frequencies": (NB, COUNTS, {"frequency": GROUP}),
    "NB, table": (NB, TABLE, {"exposure": SIZE}),
    "NB, censored": (NB, COUNTS, {"censored": SIDE}),
    "Normal": (al.Normal(), LENGTHS, {}),
    "Normal, truncated": (al.Normal(), LENGTHS, {"truncated": (0.2, 9)}),
    "zero-inflated Poisson": (al.ZeroInflated(POISSON), COUNTS, {}),
    "zero-inflated NB": (al.ZeroInflated(NB), COUNTS, {"exposure": SIZE}),
    "zero-inflated NB, many exposures": (al.ZeroInflated(NB), MANY, {"exposure": RNG.lognormal(0, 0.5, 3000)}),
    "two NBs": (al.Mixture(NB, 2), COUNTS, {"exposure": SIZE}),
    "three Poissons": (al.Mixture(POISSON, 3), COUNTS, {}),
    "two NBs, table": (al.Mixture(NB, 2), TABLE, {}),
    "two zero-inflated Poissons": (al.Mixture(al.ZeroInflated(POISSON), 2), COUNTS, {}),
    "two Normals": (al.Mixture(al.Normal(), 2), LENGTHS, {}),
    "two exponentials, censored": (al.Mixture(density(stats.expon), 2), LENGTHS, {"censored": SIDE}),
    "NB by group": (al.ByGroup(NB), COUNTS, {"group": GROUP}),
    "NB by group, alpha shared": (al.ByGroup(NB, "alpha"), COUNTS, {"group": GROUP, "exposure": SIZE}),
    "NB by group, b shared": (al.ByGroup(NB, "b"), COUNTS, {"group": GROUP}),
    "two Poissons by group": (al.ByGroup(al.Mixture(POISSON, 2), "w1"), COUNTS, {"group": GROUP}),
    "Weibull by group": (al.ByGroup(density(stats.weibull_min), "c"), LENGTHS, {"group": GROUP, "censored": SIDE}),
    **{
        f"{family.name}{label}": (density(family), LENGTHS, recorded)
        for family in (stats.expon, stats.gamma, stats.lognorm, stats.weibull_min, stats.fisk)
        for label, recorded in [("", {}), (", censored and truncated", {"censored": SIDE, "truncated": (0.2, None)})]
    },
    **{
        f"curve, {noise}": (al.Regression(saturation, noise=noise), LENGTHS, {"x": X})
        for noise in ("constant", "proportional", "lognormal")
    },
    **{
        f"curve, {noise}": (al.Regression(saturation, noise=noise), COUNTS, {"x": X, "exposure": SIZE})
        for noise in (POISSON, NB)
    },
    "tubulin": (al.TubulinConservation(), LENGTHS, {"x": X}),
    "tubulin, lognormal": (al.TubulinConservation("lognormal"), LENGTHS, {"x": X}),
    "curve by group": (al.ByGroup(al.Regression(saturation), "k"), LENGTHS, {"x": X, "group": GROUP}),
}


def prepared(model, y, given):
    """The model as it is fitted, its rows, and a theta that is inside its range and not at a peak."""
    data = Observations.of(model, y, **given)
    model = applied(model, data.columns, data.groups)
    high = model.ranges[1]
    share = np.linspace(0.2, 0.4, len(high))  # rising, so that a mixture's states are in order
    return model, data.rows, share * np.where(high == 1, 1, 6 * max(1, np.mean(y) / 10))


def is_exact(model, rows):
    """Curves, states, a Normal and a shared alpha leave out terms of the Hessian that vanish near a peak."""
    approximate = any(one.state is not None or one.reciprocal or one.normal_noise for one in model.parameters)
    return rows.x is None and not approximate


def slope(function, theta):
    """The derivative by each parameter, along the first axis."""
    steps = np.diag(theta * 1e-4)
    return np.array([(function(theta + step) - function(theta - step)) / (2 * step.sum()) for step in steps])


def same(found, expected, scale):
    """Compared for relative changes in the parameters, so that no entry is excused for being small."""
    return found * scale == approx(expected * scale, rel=2e-4, abs=2e-5 * np.abs(expected * scale).max())


@pytest.mark.parametrize("case", [case for case in CASES if prepared(*CASES[case])[1].complete])
def test_scores_and_hessians(case):
    model, rows, theta = prepared(*CASES[case])
    weights = np.random.default_rng(2).uniform(0, 2, rows.weights.shape)

    def log_p(at):
        return recording.log_recorded(model, at[None], rows)[0]

    with np.errstate(all="ignore"):
        found = model.derivatives(theta[None], rows)
        present = rows.weights[0] > 0
        assert found.value[0, present] == approx(log_p(theta)[present], rel=1e-10)
        assert same(found.scores[0][:, present], slope(log_p, theta)[:, present], theta[:, None])
        if is_exact(model, rows):
            hessian = slope(lambda at: slope(log_p, at) @ weights[0], theta)
            assert same(found.hessian(weights)[0], hessian, np.outer(theta, theta))


@pytest.mark.parametrize("case", CASES)
def test_the_surface_that_the_solver_climbs(case):
    model, rows, theta = prepared(*CASES[case])
    first = np.zeros(1, dtype=int)

    def height(at):
        return recording.log_recorded(model, at[None], rows)[0] @ rows.weights[0]

    with np.errstate(all="ignore"):
        surface = model.surface(rows)
        value, gradient, hessian = (part[0] for part in surface.slopes(theta[None], first))
        assert [value, surface.height(theta[None], first)[0]] == approx([height(theta)] * 2, rel=1e-7)
        assert same(gradient, slope(height, theta), theta)
        if is_exact(model, rows):
            assert same(hessian, slope(lambda at: slope(height, at), theta), np.outer(theta, theta))


@pytest.mark.parametrize("case", [case for case, (*_, given) in CASES.items() if "x" in given])
def test_a_curves_hessian_is_right_on_average(case):
    """It leaves out terms whose mean is zero, so it is checked on many rows drawn from theta itself."""
    model, rows, theta = prepared(*CASES[case])
    rows, first = rows.at(np.arange(60).repeat(1000)), np.zeros(1, dtype=int)
    theta = np.where([name.startswith("sigma") for name in model.names], theta / 10, theta)
    with np.errstate(all="ignore"):
        rows = replace(rows, y=model.draw(theta[None], rows, 1, np.random.default_rng(3)).astype(float))
        expected = slope(lambda at: slope(lambda near: model.log_prob(near[None], rows).sum(), at), theta)
        found = model.surface(rows).slopes(theta[None], first)[2][0]
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert found / scale == approx(expected / scale, abs=0.03)


def test_a_normals_hessian_is_exact_at_its_peak():
    model, rows, _ = prepared(*CASES["Normal"])
    theta = np.array([LENGTHS.mean(), LENGTHS.std()])
    expected = slope(lambda at: slope(lambda near: stats.norm.logpdf(LENGTHS, *near).sum(), at), theta)
    assert model.slopes(theta[None], rows)[2][0] == approx(expected, rel=1e-4, abs=1e-3)
