"""A test of conditions in which dishes, and not cells, are the replicates."""

from dataclasses import dataclass, replace
from math import expm1
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.special import fdtrc
lazy from scipy.stats import f_oneway

from ..fitting import Fit
from ..numerics import quietly
from .comparison import check_comparable
from .contrasts import check_pairs, sharing
from .replicates import Replicates, grouped, name_of_mean, noise, t_test


@dataclass(frozen=True)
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
        between, within = self.degrees
        return (
            f"F = {self.statistic:.4g} on {between:.3g} and {within:.3g} degrees of freedom, "
            f"p-value {self.p_value:.3g} ({self.n_clusters} clusters)"
        )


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
        names: list[Any] = [average]
    elif found.are_rows:
        return _extra_squares(found.levelled, sharing(found.levelled, pooled))
    else:
        names = [name for name in pooled if name not in noise(found.split.model)] or pooled
    tests = [anova(found, name, paired) for name in names if name in found.estimates]
    tests = [replace(test, n_tested=len(names)) for test in tests if np.isfinite(test.statistic)]
    if not tests:
        raise ValueError(
            f"The clusters cannot measure {', '.join(names)}: they are too small to have estimates "
            "of their own, or some leave it undetermined, or all are alike. See al.contrasts."
        )
    return min(tests, key=lambda test: test.p_value)


def _pooled(null_fit: Fit, other_fit: Fit) -> list[str]:
    """The parameters that the null pools and the other fit does not."""
    check_comparable({"null_fit": null_fit, "other_fit": other_fit}, paired=True)
    if len(other_fit.data.groups) < 2:
        raise ValueError(
            "The second fit must be a ByGroup of two or more groups, and the first must pool them."
        )
    null, other = grouped(null_fit), grouped(other_fit)
    pooled = null.shared if null_fit.data.groups else other.inner.names
    designs = map(attrgetter("x", "exposure", "group"), (null_fit.data.rows, other_fit.data.rows))
    same_x, same_exposure, same_groups = map(np.array_equal, *designs)
    is_nested = repr(null.model) == repr(other.model) and {*other.shared} < {*pooled}
    if not (is_nested and same_x and same_exposure and (same_groups or not null_fit.data.groups)):
        raise ValueError(
            "The null must pool what the other fit splits: the same model, with the same x and "
            "exposure, and either no groups or the same groups with more parameters shared."
        )
    return [name for name in pooled if name not in other.shared]


@quietly
def anova(found: Replicates, name: Any, paired: bool | None) -> ClusterTest:
    """The ANOVA of the replicates' estimates, or of their logs if all are positive."""
    groups: Any = [found.of(name, i) for i in np.unique(found.condition)]
    if min(found.estimates[name]) > 0:
        groups = [*map(np.log, groups)]
    n, k = len(found.name), len(groups)
    within = n - k
    if paired:  # each replicate's own level is taken out, which costs degrees of freedom
        groups -= np.mean(groups, axis=0)
        within -= n // k - 1
    elif k == 2:
        welch = t_test(*groups)
        return ClusterTest(welch.t**2, (1, welch.degrees), n)
    return ClusterTest(f_oneway(*groups).statistic * within / (n - k), (k - 1, within), n)


def _extra_squares(other: Fit, null: Fit) -> ClusterTest:
    """When each cluster is a row: the extra sum-of-squares F, as 2Δℓ = n log(RSS₀/RSS₁)."""
    n, extra = other.n_obs, other.n_params - null.n_params
    spare = n - other.n_params + 1
    ratio = expm1(2 * (other.log_likelihood - null.log_likelihood) / n)
    return ClusterTest(max(ratio * spare / extra, 0), (extra, spare), n)
