"""The clock table gives the figures that SciPy and R's glm.nb and nlminb give."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import aiclab as al

NB = al.NegativeBinomial()
SIZE = al.ByGroup(NB, "alpha")
HYPOTHESES = {"nothing": NB, "frequency": al.ByGroup(NB, "b"), "size": SIZE, "both": al.ByGroup(NB)}
FITTED = {
    "Nr1d1": [-11403.193, -11360.385, -11333.494, -11318.995],
    "Cry1": [-9106.519, -8978.457, -8963.965, -8956.668],
}
HELD_OUT = {
    "Nr1d1": [-11421.06, -11410.83, -11402.22, -11399.28],
    "Cry1": [-9127.33, -9019.96, -9000.16, -9015.54],
}


@pytest.fixture(scope="module")
def clock(outside):
    outside("smFISH_RC.csv")
    table = al.datasets.clock_counts()
    return table.assign(place=table.groupby(["time", "slide"]).ngroup())


def fitted(model, cells, gene, by="time"):
    return al.fit(model, cells[gene], exposure=cells["area"], group=None if model is NB else cells[by])


@pytest.mark.parametrize("gene", FITTED)
def test_four_hypotheses(clock, gene):
    fits = {name: fitted(model, clock, gene) for name, model in HYPOTHESES.items()}
    assert [fit.n_params for fit in fits.values()] == [2, 7, 7, 12] and al.compare(fits).index[0] == "both"
    assert [fit.log_likelihood for fit in fits.values()] == approx(FITTED[gene], abs=1e-3)
    held_out = al.cross_validate(fits, folds=clock["place"]).loc[list(fits), "log_likelihood"]
    assert list(held_out) == approx(HELD_OUT[gene], abs=0.01)


def test_both_genes_at_once(clock):
    found = al.compare_each(HYPOTHESES, clock[list(FITTED)], clock["area"], group=clock["time"])
    for gene, heights in FITTED.items():
        own = found[found["column"] == gene].set_index("model")
        assert list(own.loc[list(HYPOTHESES), "log_likelihood"]) == approx(heights, abs=1e-3)


@pytest.mark.parametrize("gene, cosine, slides", [("Nr1d1", -11346.514, -11290.478), ("Cry1", -8991.150, -8938.993)])
def test_a_cosine_and_a_mean_for_each_slide(clock, gene, cosine, slides):
    model = al.Regression(lambda x, mean, size, peak: mean * np.exp(size * np.cos(np.pi * (x - peak) / 12)), noise=NB)
    fits = (
        al.fit(model, clock[gene], clock["time"], clock["area"]),
        fitted(SIZE, clock, gene, "place"),
    )
    assert [fit.n_params for fit in fits] == [4, 19]
    assert [fit.log_likelihood for fit in fits] == approx([cosine, slides], abs=1e-3)


@pytest.mark.parametrize("name", ["mu", "b"])
def test_a_fold_change(clock, name):
    fit = fitted(SIZE, clock[clock["time"].isin([21, 25])], "Cry1")
    fold = al.profile(fit, {"fold": lambda p: p[f"{name}[25]"] / p[f"{name}[21]"]})
    assert [fold.estimates["fold"], *fold.interval().loc["fold"]] == approx([1.601, 1.472, 1.741], abs=6e-4)


@pytest.mark.parametrize("gene, expected", [("Nr1d1", 9), ("Cry1", 6)])
def test_slides_of_one_time_seem_to_differ_if_cells_are_the_replicates(clock, gene, expected):
    gains = []
    for _, cells in clock.groupby("time"):
        for pair in itertools.combinations(cells["slide"].unique(), 2):
            two = cells[cells["slide"].isin(pair)]
            gains.append(fitted(SIZE, two, gene, "slide").log_likelihood - fitted(NB, two, gene).log_likelihood)
    assert len(gains) == 18 and np.sum(stats.chi2.sf(2 * np.array(gains), 1) < 0.05) == expected


@pytest.mark.parametrize("gene", FITTED)
def test_slides_as_replicates(clock, gene):
    """With alpha shared, each slide's mean is near its total count over its total area."""
    test = al.cluster_test(fitted(NB, clock, gene), fitted(SIZE, clock, gene), clock["slide"])
    totals = clock.groupby("place")[[gene, "area"]].sum()
    rough = stats.f_oneway(*np.log(totals[gene] / totals["area"]).to_numpy().reshape(6, 3))
    assert test.degrees == (5, 12) and test.statistic == approx(rough.statistic, rel=0.15)
    assert gene == "Cry1" or test.p_value == approx(0.022, abs=0.001)


@pytest.mark.parametrize(
    "gene, name, by_slides, by_cells",
    [
        ("Cry1", "mu", [1.5836, 1.2174, 2.0599], None),
        ("Nr1d1", "b", [1.6034, 0.7494, 3.4308], [1.31, 2.02]),
    ],
)
def test_fold_changes_by_slides(clock, gene, name, by_slides, by_cells):
    cells = clock[clock["time"].isin([21, 25])]
    fit = fitted(al.ByGroup(NB), cells, gene)
    found = al.contrasts(fit, cells["slide"], paired=False).set_index("parameter").loc[name]
    assert list(found[["estimate", "low", "high"]]) == approx(by_slides, abs=2e-4)
    if by_cells:
        found = al.contrasts(fit).set_index("parameter").loc[name]
        assert list(found[["low", "high"]]) == approx(by_cells, abs=0.005)
