"""Everything that is worked out for one column of data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy import nan
from pandas import DataFrame, concat
lazy from scipy import stats

from ..core.model import Model
from ..fitting import Fit
from ..inference.comparison import check_comparable, compare
from ..inference.contrasts import is_mixture, sharing
from ..inference.replicates import Replicates, grouped, refit
from ..inference.significance import goodness_of_fit, likelihood_ratio_test
from ..models.counts import NegativeBinomial
from ..models.distribution import Distribution
from ..models.groups import ByGroup
from .conditions import LEVEL, Answer, accounts

FIT, MIXTURE = "goodness of fit", "likelihood ratio"
CLOSE = 10  # a curve that is further behind than this has next to no support
_STRAY = 5  # fewer values than this are outliers, and not a population
# By luck a mixture leads in AIC by about 1 for each extra parameter. Far past that, no test is run;
# nor is one if the lead is so slight that the single population keeps substantial support.
_SLIGHT, _DECISIVE, _PER_PARAMETER = 4, 30, 4
_COSTLY = 20_000  # past this many rows × parameters², 199 refits take over a second
_ONE_COUNT = "Each replicate is one count, and the t test allows for any spread between them."
_TOO_NARROW = "A state is at its least width, and may be a chance cluster, which would mislead it."

Failures = dict[Any, Exception]


def attempt(job: Callable[[Any, Any], Any], items: Mapping[Any, Any], failed: Failures) -> dict:
    """What `job(name, item)` gives for each item. An error of any kind goes into `failed`."""
    done = {}
    for name, item in items.items():
        try:
            done[name] = job(name, item)
        except Exception as error:
            failed[name] = error
    return done


class Check(NamedTuple):
    """A test of some model or quantity. One that was not run has no p-value, and says why."""

    test: str
    of: Any
    p_value: float = nan
    note: str = ""


@dataclass(eq=False)
class Analysis:
    """The results for one column.

    Attributes
    ----------
    fits : dict
        By name, best first.
    chosen : Answer
        The model that is checked: the one asked for, or else the best, unless that is a mixture
        which a test does not bear out.
    lead, close : Answer, and a list of them
        What is reported: the model on which the verdict rests, and any curves close to it.
    unit : str
        The user's word for a replicate.
    exposure : str or None
        The name of the column of any exposures.
    """

    column: str
    fits: dict[Any, Fit]
    chosen: Answer
    lead: Answer
    close: list[Answer]
    unit: str
    criterion: str
    simulations: int
    checks: list[Check]
    tables: dict[str, DataFrame]
    notes: list[str]
    exposure: str | None = None


def analyse(
    fits: Mapping[Any, Fit],
    failed: Failures,
    replicate: Any,
    simulations: int | None,
    rng: Any,
    *,
    paired: bool | None = None,
    reported: Any = None,
) -> Analysis:
    """Rank the fits, choose what to report, check it, and compare any conditions."""
    check_comparable(fits)
    has_conditions = any(fit.data.groups for fit in fits.values())

    def answer(name: Any, fit: Fit) -> Answer:
        if replicate is None:
            return Answer(name, fit, fit, None, paired)
        if has_conditions and not fit.data.groups:
            raise ValueError("It pools the conditions, which the replicates' estimates judge.")
        replicates = Replicates(fit, replicate)
        return Answer(name, fit, replicates.levelled, replicates, paired)

    answers = attempt(answer, fits, failed)
    if not answers:
        raise [*failed.values()][-1]
    if reported not in [None, *answers]:
        reason = failed.get(reported, f"The models are {[*answers]}.")
        raise ValueError(f"reported={reported!r} is not a model that was fitted. {reason}")
    is_small = any(one.judged.n_obs < 40 * one.judged.n_params for one in answers.values())
    label = "AICc" if is_small else "AIC"
    criterion = label.lower()
    score = attrgetter(f"judged.{criterion}")

    best = min(answers.values(), key=score).fit
    if is_mixture(best) and reported is None:
        rivals = _fair_rivals(best, fits)
        answers |= attempt(lambda name, model: answer(name, refit(best, model)), rivals, failed)
    order = sorted(answers.values(), key=score)
    chosen = answers.get(reported, order[0])
    size = chosen.judged.n_params
    is_costly = chosen.judged.n_obs * size**2 >= _COSTLY or chosen.judged.notes
    # Of 29 simulations, all must fall short for p to be under 5%, so false alarms are 1 in 30.
    simulations = simulations or (29 if is_costly else 199)

    checks = []
    simpler = [one for one in order if not is_mixture(one.fit) and one.judged.n_params < size]
    if is_mixture(chosen.fit) and simpler and reported is None:  # the AIC is too kind to mixtures
        chosen, check = _contest(chosen, simpler[0], simulations, rng)
        checks.append(check)
    own = chosen.replicates
    if own and own.are_rows and own.estimates.size and own.split.discrete:
        checks.append(Check(FIT, chosen.name, note=_ONE_COUNT))
    elif "chance cluster" in str(chosen.judged.notes):
        checks.append(Check(FIT, chosen.name, note=_TOO_NARROW))
    else:
        checks.append(_check(FIT, chosen.name, goodness_of_fit, chosen.judged, simulations, rng))

    lead, *close = _answering([chosen, *order], criterion) if reported is None else [chosen]
    tables = {
        "answer": concat([one.table for one in [lead, *close]], ignore_index=True),
        "ranking": _ranked({one.name: one.judged for one in order}, failed, criterion),
        "estimates": chosen.summary.reset_index(names="parameter"),
    }
    if len(lead.groups) > 1:
        if not lead.replicates:
            tables["differences"] = _differences(lead.fit, criterion)
        tables["ratios"] = lead.ratios
    if lead.replicates and not lead.replicates.are_rows:
        tables["replicates"] = lead.replicates.estimates.reset_index(names="replicate")
    tables["checks"] = DataFrame(checks)

    column = str(best.data.name or "the data")
    unit = str(getattr(replicate, "name", None) or "replicate")
    unit = unit.lower() if unit.istitle() else unit
    fits = {one.name: one.fit for one in order}
    return Analysis(column, fits, chosen, lead, close, unit, label, simulations, checks, tables, [])


def _fair_rivals(mixture: Fit, fits: Mapping[Any, Fit]) -> dict[str, Model]:
    """Single populations whose skew, offset or long tails a mixture would take for two.

    Neither density has a limit to run off to on Normal data, as a shifted lognormal has.
    """
    rivals: dict[str, Model] = {
        "skewed (extreme-value)": Distribution(stats.genextreme),
        "long-tailed (Student's t)": Distribution(stats.t, df=3),
    }
    if mixture.model.discrete:
        rivals = {} if "trials" in mixture.model.uses else {"Negative Binomial": NegativeBinomial()}
    tried = [repr(grouped(fit).model) for fit in fits.values()]
    return {
        name: ByGroup(model) if mixture.data.groups else model
        for name, model in rivals.items()
        if name not in fits and repr(model) not in tried
    }


def _contest(mixture: Answer, single: Answer, n: int, rng: Any) -> tuple[Answer, Check]:
    """The mixture if it is borne out, or else the single population; and the check that decided."""
    one, two, subject = single.judged, mixture.judged, f"{mixture.name} against {single.name}"
    held = two.memberships.to_numpy() * two.data.rows.weights.T
    smaller = max(held[points].sum(axis=0).min() for points in two.data.rows.members())
    lead = one.aic - two.aic
    if smaller < _STRAY or lead < _SLIGHT:
        note = "A state is no population if it holds only a few values, or gains little in AIC."
        return single, Check(MIXTURE, subject, note=note)
    if lead > _DECISIVE + _PER_PARAMETER * (two.n_params - one.n_params):
        return mixture, Check(MIXTURE, subject, note="A decisive lead bore out the mixture.")
    check = _check(MIXTURE, subject, likelihood_ratio_test, one, two, n, rng)
    return mixture if check.p_value <= LEVEL else single, check


def _answering(order: list[Answer], criterion: str) -> list[Answer]:
    """The best single population that tells the conditions apart, and any curves close to it.

    Parameters for each replicate weigh heavily on a larger curve, so it may be close either way.
    """
    lead = min(order, key=lambda one: (not one.groups, is_mixture(one.fit)))
    if lead.fit.data.rows.x is None:
        return [lead]
    scores = attrgetter(f"fit.{criterion}", f"judged.{criterion}")
    close = [one for one in order if any(scores(one) < np.add(scores(lead), CLOSE))]
    return list(dict.fromkeys([lead, *close]))


def _differences(fit: Fit, criterion: str) -> DataFrame:
    """The ranking of each choice of the parameters that differ between conditions."""
    failed: Failures = {}
    fits = attempt(lambda _, shared: sharing(fit, shared), accounts(fit), failed)
    return _ranked(fits, failed, criterion).rename(columns={"model": "differs"})


def _ranked(fits: Mapping[Any, Fit], failed: Failures, criterion: str) -> DataFrame:
    """The table of `compare`, with a row at its foot for each model that could not be fitted."""
    table = compare(fits, criterion).reset_index().astype({"n_params": "Int64"})
    notes = [" ".join(fits[name].notes) for name in table.model]
    notes += [f"Not fitted. {error}" for error in failed.values()]
    return table.reindex(range(len(notes))).assign(model=[*table.model, *failed], note=notes)


def _check(test: str, subject: Any, run: Callable[..., Any], *arguments: Any) -> Check:
    try:
        found = run(*arguments)
    except ValueError as error:
        return Check(test, subject, note=str(error))
    note = f"{found.n_failed} simulations could not be fitted, which raises p"
    return Check(test, subject, found.p_value, note if found.n_failed else "")
