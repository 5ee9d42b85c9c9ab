"""A test of conditions in which dishes, and not cells, are the replicates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import fdtrc

from ..fitting import Fit
from .comparison import check_comparable
from .contrasts import check_pairs, sharing
from .replicates import Replicates, TTest, grouped, name_of_mean, noise


@dataclass(frozen=True, repr=False)
class ClusterTest:
    """The result of `cluster_test`.

    Attributes
    ----------
    statistic : float
        F: the variance of the estimates between groups, over that within them. For two, it is t².
    degrees : (float, float)
        The degrees of freedom on which F is read.
    n_clusters : int
    n_tested : int
        How many parameters were tested. F is that of the clearest, and p is multiplied by this.
    """

    statistic: float
    degrees: tuple[float, float]
    n_clusters: int
    n_tested: int = 1

    @property
    def p_value(self) -> float:
        return min(self.n_tested * float(fdtrc(*self.degrees, self.statistic)), 1.0)

    def __repr__(self) -> str:
        basis = f"on {self.degrees[0]:.3g} and {self.degrees[1]:.3g} degrees of freedom"
        result = f"p-value {self.p_value:.3g} ({self.n_clusters} clusters)"
        return f"F = {self.statistic:.4g} {basis}, {result}"


def cluster_test(
    null_fit: Fit, other_fit: Fit, cluster: Any, *, paired: bool = False
) -> ClusterTest:
    """Do the groups differ by more than the dishes within a group do?

    The model is fitted to each cluster, as in `contrasts`, and the test is the ANOVA of those
    estimates, or of their logs if all are positive. For two groups it is Welch's or the paired
    t test. What is tested is the mean, if the null has no groups. Otherwise it is each parameter
    that the null pools and the other fit splits, and the noise only if there is nothing else.

    Parameters
    ----------
    null_fit : Fit
        The model with the groups pooled, or a `ByGroup` that shares more than the other does.
    other_fit : Fit
        A `ByGroup` of the same model, fitted to the same rows.
    cluster : list, array or Series
        Each row's dish, slide or animal. A cluster is one label within one group.
    paired : bool
        Whether one label in two groups means the same animal, day or preparation.
    """
    pooled = _pooled(null_fit, other_fit)
    found = Replicates(other_fit, cluster, "cluster")
    if paired:
        check_pairs(found)
    average = name_of_mean(other_fit)
    if average in found.estimates and not null_fit.data.groups:
        return _clearest(found, [average], paired)
    if found.are_rows:
        return _extra_squares(found.levelled, sharing(found.levelled, pooled))
    tested = [name for name in pooled if name not in noise(found.split.model)]
    return _clearest(found, tested or pooled, paired)


def _pooled(null_fit: Fit, other_fit: Fit) -> list[str]:
    """The parameters that the null pools and the other fit does not."""
    check_comparable({"null_fit": null_fit, "other_fit": other_fit}, paired=True)
    if len(other_fit.data.groups) < 2:
        raise ValueError(
            "The second fit must be a ByGroup of two or more groups, and the first must pool them."
        )
    null, other = grouped(null_fit), grouped(other_fit)
    pooled = null.shared if null_fit.data.groups else other.inner.names
    fields = ["x", "exposure", "group"] if null_fit.data.groups else ["x", "exposure"]
    rows = null_fit.data.rows, other_fit.data.rows
    same = all(np.array_equal(*(getattr(one, name) for one in rows)) for name in fields)
    if not (same and repr(null.model) == repr(other.model) and {*other.shared} < {*pooled}):
        raise ValueError(
            "The null must pool what the other fit splits: the same model, with the same x and "
            "exposure, and either no groups or the same groups with more parameters shared."
        )
    return [name for name in pooled if name not in other.shared]


def _clearest(found: Replicates, names: list[Any], paired: bool) -> ClusterTest:
    """The test of each quantity that every replicate determines, with Bonferroni's correction."""
    tests = [anova(found, name, paired) for name in names if name in found.estimates]
    tests = [replace(test, n_tested=len(names)) for test in tests if np.isfinite(test.statistic)]
    if not tests:
        raise ValueError(
            f"The clusters cannot measure {', '.join(names)}: they are too small to have estimates "
            "of their own, or some leave it undetermined, or all are alike. See al.contrasts."
        )
    return min(tests, key=lambda test: test.p_value)


@np.errstate(all="ignore")
def anova(found: Replicates, name: Any, paired: bool | None) -> ClusterTest:
    """The ANOVA of the replicates' estimates, or of their logs if all are positive."""
    values = found.estimates[name].to_numpy()
    values = np.log(values) if values.min() > 0 else values
    groups = np.split(values, np.bincount(found.condition).cumsum()[:-1])
    between, within = len(groups) - 1, len(values) - len(groups)
    if paired:  # each replicate's own level is taken out
        groups = list(groups - np.mean(groups, axis=0))
        within -= len(groups[0]) - 1
    elif between == 1:
        welch = TTest.of(*groups)
        f = (welch.estimate / welch.error) ** 2
        return ClusterTest(float(f), (1, float(welch.degrees)), len(values))
    centre = np.concatenate(groups).mean()
    explained = sum(len(one) * (one.mean() - centre) ** 2 for one in groups)
    residual = sum(len(one) * one.var() for one in groups)
    f = (explained / between) / (residual / within)
    return ClusterTest(float(f), (between, within), len(values))


def _extra_squares(other: Fit, null: Fit) -> ClusterTest:
    """When each cluster is a row: the extra sum-of-squares F, as 2Δℓ = n log(RSS₀/RSS₁)."""
    extra, spare = other.n_params - null.n_params, other.n_obs - other.n_params + 1
    ratio = np.expm1(2 * (other.log_likelihood - null.log_likelihood) / other.n_obs)
    return ClusterTest(max(float(ratio) * spare / extra, 0), (extra, spare), other.n_obs)
