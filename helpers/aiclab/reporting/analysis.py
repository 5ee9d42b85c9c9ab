"""Everything that is worked out for one column of data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..fitting import Fit
from ..inference.clusters import ClusterTest
from ..inference.comparison import check_comparable, compare
from ..inference.significance import Significance, goodness_of_fit, likelihood_ratio_test
from .conditions import Conditions, is_mixture
from .numerals import figures

T = TypeVar("T")
FIT, MIXTURE, CLUSTER = "goodness of fit", "likelihood ratio", "cluster test"
LEVEL = 0.05
_COSTLY = 20_000  # a fit of this cost takes some hundredths of a second


def attempt(jobs: Mapping[Any, Callable[[], T]]) -> tuple[dict[Any, T], dict[Any, Exception]]:
    """The results of the jobs that succeed, and the errors of the rest. A user's function may raise anything."""
    done, failed = {}, {}
    for name, job in jobs.items():
        try:
            done[name] = job()
        except Exception as error:
            failed[name] = error
    return done, failed


@dataclass(frozen=True, eq=False)
class Analysis:
    """The results for one column.

    Attributes
    ----------
    fits : dict
        By name, best first.
    chosen
        The name of the fit that is reported: the best, unless that is a mixture which a test does not bear out.
    compared
        The name of the fit whose conditions are compared, or None.
    """

    fits: dict[Any, Fit]
    chosen: Any
    compared: Any
    criterion: str
    simulations: int
    has_replicates: bool
    tables: dict[str, pd.DataFrame]
    notes: list[str]

    @property
    def fit(self) -> Fit:
        return self.fits[self.chosen]

    @property
    def column(self) -> str:
        return "the data" if self.fit.data.name is None else str(self.fit.data.name)


def _ranked(fits: Mapping[Any, Fit], failed: Mapping[Any, Exception], criterion: str) -> pd.DataFrame:
    """The table of `compare`, with a row at its foot for each model that could not be fitted."""
    table = compare(fits, criterion).reset_index().astype({"n_params": "Int64"})
    table = table.reindex(range(len(fits) + len(failed))).assign(model=[*table["model"], *failed])
    notes = [" ".join(fits[name].notes) if name in fits else f"Not fitted. {failed[name]}" for name in table["model"]]
    return table.assign(note=notes)


def _check(test: str, subject: Any, run: Callable[[], Significance | ClusterTest]) -> dict[str, Any]:
    """A row of the checks. A test that could not be run has no p-value, and says why."""
    try:
        found = run()
    except ValueError as error:
        return {"test": test, "of": subject, "p_value": np.nan, "note": f"Not run. {error}"}
    if isinstance(found, ClusterTest):
        (between, within), statistic = found.degrees, figures(found.statistic)
        note = f"F({between:.4g}, {within:.4g}) = {statistic}, {found.n_clusters} replicates"
    else:
        note = f"{found.n_failed} simulations could not be fitted, which raises p" if found.n_failed else ""
    return {"test": test, "of": subject, "p_value": found.p_value, "note": note}


def analyse(
    fits: Mapping[Any, Fit],
    failed: Mapping[Any, Exception],
    replicate: Any,
    simulations: int | None,
    rng: Any,
    *,
    paired: bool | None = None,
    reported: Any = None,
) -> Analysis:
    """Rank the fits; then check the best, give its intervals, and compare any conditions."""
    check_comparable(fits)
    criterion = "aicc" if any(fit.n_obs < 40 * fit.n_params for fit in fits.values()) else "aic"
    tables = {"ranking": _ranked(fits, failed, criterion)}
    fits = {name: fits[name] for name in tables["ranking"]["model"] if name in fits}

    chosen, checks = next(iter(fits)), []
    if simulations is None:
        simulations = 199 if fits[chosen].maximum.cost() < _COSTLY else 39
    simpler = [name for name, fit in fits.items() if not is_mixture(fit) and fit.n_params < fits[chosen].n_params]
    if is_mixture(fits[chosen]) and simpler:  # the AIC is too kind to mixtures
        test = partial(likelihood_ratio_test, fits[simpler[0]], fits[chosen], simulations, rng)
        checks.append(_check(MIXTURE, f"{chosen} against {simpler[0]}", test))
        chosen = simpler[0] if checks[0]["p_value"] > LEVEL else chosen
    checks.append(_check(FIT, chosen, partial(goodness_of_fit, fits[chosen], simulations, rng)))
    summary = fits[chosen].summary()
    tables["estimates"] = summary.rename_axis("parameter").reset_index()

    compared = next((name for name in [chosen, *fits] if len(fits[name].data.groups) > 1), None)
    if compared is not None:
        conditions = Conditions(fits[compared])
        tables["differences"] = _ranked(*attempt(conditions.rivals()), criterion).rename(columns={"model": "differs"})
        tables["ratios"] = conditions.contrasts(summary if compared == chosen else fits[compared].summary())
        if replicate is not None:
            checks += [_check(CLUSTER, names, test) for names, test in conditions.cluster_tests(replicate)]
    tables["checks"] = pd.DataFrame(checks)
    notes = [
        f"In the {name} model: {note}" for name in dict.fromkeys([*fits][:1] + [chosen]) for note in fits[name].notes
    ]
    if fits[chosen].maximum.degrees() is None and fits[chosen].n_obs < 10 * fits[chosen].n_params:
        notes.append("With so few rows for each parameter, the intervals are rough, and tend to be too narrow.")
    return Analysis(fits, chosen, compared, criterion, simulations, replicate is not None, tables, notes)
