"""The work on counts, each job beside its peer. A job takes a random generator and yields rows."""

import numpy as np
from scipy.special import expit, gammaln, xlogy

import aiclab as al
import baseline
import outside
import peers
import samples
from timing import Row, timed

NB = al.NegativeBinomial()
MIXTURE = al.Mixture(NB, 2)
MEAN_BY_GROUP = al.ByGroup(NB, shared=["alpha"])


def log_pmf(y, mean, phi):
    """The NB as a plain sum of logs. SciPy's and statsmodels' forms lose digits near the Poisson limit."""
    rising = np.append(0, np.log1p(np.arange(y.max()) * phi).cumsum())[y.astype(int)]
    spread = (y + 1 / phi) * np.log1p(mean * phi) if phi else mean
    return rising + xlogy(y, mean) - spread - gammaln(y + 1)


def statsmodels_height(result):
    return np.nan if result is None else log_pmf(result.model.endog, result.predict(), result.params[-1]).sum()


def statsmodels_zinb_height(result, y, exposure):
    if result is None or not result.params[-1] >= 0:
        return np.nan
    logit, log_mean, phi = result.params
    counted = np.log(expit(-logit)) + log_pmf(y, np.exp(log_mean) * exposure, phi)
    return np.where(y == 0, np.logaddexp(np.log(expit(logit)), counted), counted).sum()


def nb_fit(rng, large=False):
    for name, y in samples.counts(rng):
        if (len(y) > 10_000) == large:
            (ours, fit), (theirs, peer) = timed(al.fit, NB, y), timed(peers.statsmodels_nb, y)
            yield Row(name, ours, theirs, fit.log_likelihood - peer.llf)


def large_nb_fit(rng):
    return nb_fit(rng, large=True)


def mixture_fit(rng):
    for name, y in samples.counts(rng, two_states=True):
        (ours, fit), (theirs, peer) = timed(al.fit, MIXTURE, y), timed(baseline.mixture, y)
        a1, b1, a2, b2, w = peer[0]
        both = np.log(w) + log_pmf(y, a1 * b1, 1 / a1), np.log1p(-w) + log_pmf(y, a2 * b2, 1 / a2)
        yield Row(name, ours, theirs, fit.log_likelihood - np.logaddexp(*both).sum())


def nb_bootstrap(rng):
    for name, y in samples.counts(rng):
        n = 20 if len(y) < 10_000 else 2
        ours = timed(al.bootstrap, al.fit(NB, y), 2000, rng=0)[0] / 2000
        yield Row(name, ours, timed(peers.bebi103_bootstrap, y, n)[0] / n)


def mixture_test(rng):
    for name, y in samples.counts(rng):
        one, two, n = al.fit(NB, y), al.fit(MIXTURE, y), 10 if len(y) < 10_000 else 1
        theirs = timed(peers.baseline_test, len(y), (one["alpha"], one["b"]), n)[0] / n
        yield Row(name, timed(al.likelihood_ratio_test, one, two, 200, rng=0)[0] / 200, theirs)


def nb_by_group(rng):
    for name, y, area, group in samples.grouped_counts(rng):
        ours, fit = timed(al.fit, MEAN_BY_GROUP, y, exposure=area, group=group)
        theirs, peer = timed(peers.statsmodels_nb_by_group, y, area, group)
        yield Row(name, ours, theirs, fit.log_likelihood - statsmodels_height(peer))


def beside_peer(model, matrix, some, theirs, heights, **keywords):
    """Our time a gene on the whole matrix, beside the peer's seconds and log-likelihoods on `some` of its genes."""
    ours, found = timed(al.compare_each, {"model": model}, matrix.table, **keywords)
    found = found["log_likelihood"].to_numpy()
    gaps = found[some] - np.where(np.isfinite(heights), heights, np.nan)
    remarks = []
    if missed := np.sum(~(gaps < 0.01) & np.isfinite(found[some])):
        remarks.append(f"the peer fails or is lower for {missed} of {len(some)}")
    if failed := np.isnan(found).sum():
        remarks.append(f"WE FAIL for {failed} of {len(found)}")
    return Row(matrix.name, ours / len(found), theirs / len(some), np.nanmin(gaps), "; ".join(remarks))


def random_genes(rng, matrix, most):
    return rng.choice(matrix.table.shape[1], min(most, matrix.table.shape[1]), replace=False)


def every_gene(rng, exposed=False):
    for matrix in samples.matrices(rng):
        exposure = matrix.depth if exposed else None
        some = random_genes(rng, matrix, 100 if len(matrix.depth) < 10_000 else 2)
        theirs, results = timed(lambda ys, e: [peers.statsmodels_nb(y, e) for y in ys], matrix.columns(some), exposure)
        yield beside_peer(NB, matrix, some, theirs, list(map(statsmodels_height, results)), exposure=exposure)


def every_gene_with_exposure(rng):
    return every_gene(rng, exposed=True)


def beside_glm_gp(rng, model, matrix, cell_type, **keywords):
    some = random_genes(rng, matrix, 4_000_000 // len(matrix.depth))
    counts = matrix.columns(some)
    theirs, phis, means = outside.glm_gp(counts, matrix.depth, cell_type)
    heights = [log_pmf(y, mean, phi).sum() for y, mean, phi in zip(counts, means, phis, strict=True)]
    return beside_peer(model, matrix, some, theirs, heights, exposure=matrix.depth, **keywords)


def every_gene_by_type(rng):
    simulated = [samples.simulated_matrix(rng, cells, 1_000, types=5) for cells in (300, 3_000)]
    for matrix in [*simulated, *samples.pbmc()]:
        yield beside_glm_gp(rng, MEAN_BY_GROUP, matrix, matrix.cell_type, group=matrix.cell_type)


def every_gene_zero_inflated(rng):
    for matrix in samples.few_genes(rng):
        some = random_genes(rng, matrix, 30)
        counts = matrix.columns(some)
        theirs, results = timed(lambda ys, e: [peers.statsmodels_zinb(y, e) for y in ys], counts, matrix.depth)
        heights = [statsmodels_zinb_height(result, y, matrix.depth) for result, y in zip(results, counts, strict=True)]
        yield beside_peer(al.ZeroInflated(NB), matrix, some, theirs, heights, exposure=matrix.depth)
