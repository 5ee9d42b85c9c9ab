"""Everything that is worked out for one column of data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..core.model import Model
from ..fitting import Fit
from ..inference.clusters import ClusterTest, anova
from ..inference.comparison import check_comparable, compare
from ..inference.contrasts import is_mixture, primary
from ..inference.replicates import Replicates, grouped, refit
from ..inference.significance import Significance, goodness_of_fit, likelihood_ratio_test
from ..models.counts import NegativeBinomial
from ..models.distribution import Distribution
from ..models.groups import ByGroup
from .conditions import LEVEL, Answer, accounts
from .numerals import figures

T = TypeVar("T")
FIT, MIXTURE, CLUSTER = "goodness of fit", "likelihood ratio", "cluster test"
CRITERIA = {"aic": "AIC", "aicc": "AICc"}
CLOSE = 10  # a curve that is further behind than this has next to no support
_STRAY = 5  # fewer values than this are outliers, and not a population
# By luck a mixture leads in AIC by about 1 for each extra parameter. Far past that, no test is run.
_DECISIVE, _PER_PARAMETER = 30, 4
_COSTLY = 20_000  # past this many rows × parameters², 199 refits take over a second


def attempt(jobs: Mapping[Any, Callable[[], T]]) -> tuple[dict[Any, T], dict[Any, Exception]]:
    """The results of the jobs that succeed, and the others' errors, which may be of any kind."""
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
        The name of the model that is checked: the one asked for, or else the best, unless that is
        a mixture which a test does not bear out.
    answers : list
        What is reported: first the model on which the verdict rests, then any close curves.
    unit : str
        The user's word for a replicate.
    """

    fits: dict[Any, Fit]
    chosen: Any
    judged: Fit  # the chosen fit, with any replicates allowed to differ
    answers: list[Answer]
    unit: str
    criterion: str
    simulations: int
    tables: dict[str, pd.DataFrame]
    notes: list[str]

    @property
    def fit(self) -> Fit:
        return self.fits[self.chosen]

    @property
    def column(self) -> str:
        return "the data" if self.fit.data.name is None else str(self.fit.data.name)

    def p_value(self, test: str) -> float:
        """That of one of the checks, or NaN if it was not run."""
        return self.tables["checks"].set_index("test")["p_value"].get(test, np.nan)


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
    """Rank the fits, choose what to report, check it, and compare any conditions."""
    check_comparable(fits)
    jobs = {name: partial(_answer, name, fits, replicate, paired) for name in fits}
    answers, failed = _gathered(jobs, {}, failed)
    if reported is not None and reported not in answers:
        reason = failed.get(reported, f"The models are {[*answers]}.")
        raise ValueError(f"reported={reported!r} is not a model that was fitted. {reason}")
    is_small = any(one.judged.n_obs < 40 * one.judged.n_params for one in answers.values())
    criterion = "aicc" if is_small else "aic"

    def ranked() -> list[Answer]:
        return sorted(answers.values(), key=lambda one: getattr(one.judged, criterion))

    if is_mixture(ranked()[0].fit) and reported is None:
        rivals, unfitted = attempt(_fair_rivals(ranked()[0].fit, fits))
        jobs = {name: partial(_answer, name, rivals, replicate, paired) for name in rivals}
        answers, failed = _gathered(jobs, answers, {**failed, **unfitted})
    order = ranked()
    chosen = answers.get(reported, order[0])
    if simulations is None:
        simulations = 199 if chosen.judged.n_obs * chosen.judged.n_params**2 < _COSTLY else 39

    checks, singles = [], [one for one in order if not is_mixture(one.fit)]
    simpler = [one for one in singles if one.judged.n_params < chosen.judged.n_params]
    if is_mixture(chosen.fit) and simpler and reported is None:  # the AIC is too kind to mixtures
        is_borne_out, check = _contest(chosen, simpler[0], simulations, rng)
        checks.append(check)
        chosen = chosen if is_borne_out else simpler[0]
    checks.append(
        _check(FIT, chosen.name, partial(goodness_of_fit, chosen.judged, simulations, rng))
    )

    given = [chosen] if reported is not None else _answering([chosen, *order], criterion)
    lead, judged = given[0], {one.name: one.judged for one in order}
    tables = {
        "answer": pd.concat(_with_ratios(one) for one in given).reset_index(drop=True),
        "ranking": _ranked(judged, failed, criterion),
        "estimates": chosen.summary.rename_axis("parameter").reset_index(),
    }
    if len(lead.fit.data.groups) > 1:
        tables["ratios"] = lead.ratios
        if lead.replicates is None:
            table = _ranked(*attempt(accounts(lead.fit)), criterion)
            tables["differences"] = table.rename(columns={"model": "differs"})
        elif (name := primary(lead.fit)) in lead.replicates.estimates:
            checks.append(_check(CLUSTER, name, partial(anova, lead.replicates, name, paired)))
    if lead.replicates and not lead.replicates.are_rows:
        tables["replicates"] = lead.replicates.estimates.rename_axis("replicate").reset_index()
    tables["checks"] = pd.DataFrame(checks)
    doubted = dict.fromkeys([chosen, lead])
    notes = [f"In the {one.name} model: {note}" for one in doubted for note in one.judged.notes]
    unit = str(getattr(replicate, "name", None) or "replicate")
    unit = unit.lower() if unit.istitle() else unit
    fits = {one.name: one.fit for one in order}
    return Analysis(
        fits, chosen.name, chosen.judged, given, unit, criterion, simulations, tables, notes
    )


def _answer(name: Any, fits: Mapping[Any, Fit], replicate: Any, paired: bool | None) -> Answer:
    """One model's answer, or an error if it cannot be fitted to each replicate."""
    if replicate is None:
        return Answer(name, fits[name], None, paired)
    if not fits[name].data.groups and any(fit.data.groups for fit in fits.values()):
        raise ValueError("It pools the conditions, which the replicates' estimates judge instead.")
    answer = Answer(name, fits[name], Replicates(fits[name], replicate), paired)
    assert answer.judged  # fitted now, so that a failure stops no other model
    return answer


def _gathered(
    jobs: Mapping[Any, Callable[[], Answer]],
    answers: dict[Any, Answer],
    failed: Mapping[Any, Exception],
) -> tuple[dict[Any, Answer], dict[Any, Exception]]:
    done, errors = attempt(jobs)
    if not (answers or done):
        raise [*errors.values()][-1]
    return answers | done, {**failed, **errors}


def _fair_rivals(mixture: Fit, fits: Mapping[Any, Fit]) -> dict[str, Callable[[], Fit]]:
    """Single populations whose skew, offset or long tails a mixture would take for two.

    Neither density has a limit to run off to on Normal data, as a shifted lognormal has.
    """
    from scipy import stats

    rivals: dict[str, Model] = {"Negative Binomial": NegativeBinomial()}
    if not mixture.model.discrete:
        skewed, tailed = Distribution(stats.genextreme), Distribution(stats.t, df=3)
        rivals = {"skewed (extreme-value)": skewed, "long-tailed (Student's t)": tailed}
    tried = [repr(grouped(fit).model) for fit in fits.values()]
    return {
        name: partial(refit, mixture, ByGroup(model) if mixture.data.groups else model)
        for name, model in rivals.items()
        if name not in fits and repr(model) not in tried
    }


def _contest(mixture: Answer, single: Answer, n: int, rng: Any) -> tuple[bool, dict[str, Any]]:
    """Whether the mixture is borne out, and the row of the checks that says why."""
    one, two, subject = single.judged, mixture.judged, f"{mixture.name} against {single.name}"
    row: dict[str, Any] = {"test": MIXTURE, "of": subject, "p_value": np.nan}
    held = two.memberships.to_numpy() * two.data.rows.weights.T
    if max(held[points].sum(axis=0).min() for points in two.data.rows.members()) < _STRAY:
        return False, row | {"note": f"A state of under {_STRAY} values is no population."}
    if one.aic - two.aic > _DECISIVE + _PER_PARAMETER * (two.n_params - one.n_params):
        return True, row | {"note": "A lead far beyond chance bore out the mixture."}
    row = _check(MIXTURE, subject, partial(likelihood_ratio_test, one, two, n, rng))
    return row["p_value"] <= LEVEL, row


def _answering(order: list[Answer], criterion: str) -> list[Answer]:
    """The best single population that tells the conditions apart, and any curves close to it.

    Parameters for each replicate weigh heavily on a larger curve, so it may be close either way.
    """
    lead = min(order, key=lambda one: (not one.fit.data.groups, is_mixture(one.fit)))

    def is_close(one: Answer) -> bool:
        pairs = (one.fit, lead.fit), (one.judged, lead.judged)
        return any(
            getattr(own, criterion) < getattr(best, criterion) + CLOSE for own, best in pairs
        )

    curves = [one for one in order if one.fit.data.rows.x is not None and is_close(one)]
    return list(dict.fromkeys([lead, *curves]))


def _with_ratios(answer: Answer) -> pd.DataFrame:
    ratios = answer.ratios.assign(model=answer.name).rename(columns={"contrast": "of"})
    return pd.concat([answer.sizes, ratios]) if len(ratios) else answer.sizes


def _ranked(
    fits: Mapping[Any, Fit], failed: Mapping[Any, Exception], criterion: str
) -> pd.DataFrame:
    """The table of `compare`, with a row at its foot for each model that could not be fitted."""
    table = compare(fits, criterion).reset_index().astype({"n_params": "Int64"})
    notes = [" ".join(fits[name].notes) for name in table["model"]]
    notes += [f"Not fitted. {error}" for error in failed.values()]
    return table.reindex(range(len(notes))).assign(model=[*table["model"], *failed], note=notes)


def _check(
    test: str, subject: Any, run: Callable[[], Significance | ClusterTest]
) -> dict[str, Any]:
    """A row of the checks. A test that could not be run has no p-value, and says why."""
    try:
        found = run()
    except ValueError as error:
        return {"test": test, "of": subject, "p_value": np.nan, "note": str(error)}
    note = ""
    if isinstance(found, ClusterTest):
        note = f"F({found.degrees[0]:.4g}, {found.degrees[1]:.4g}) = {figures(found.statistic)}"
    elif found.n_failed:
        note = f"{found.n_failed} simulations could not be fitted, which raises p"
    return {"test": test, "of": subject, "p_value": found.p_value, "note": note}
