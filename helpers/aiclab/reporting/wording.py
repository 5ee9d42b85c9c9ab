"""The results and the cautions, in words."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..inference.contrasts import is_mixture, recur
from .analysis import CLOSE, CRITERIA, FIT, MIXTURE, Analysis
from .conditions import LEVEL, NOTHING, Answer
from .glossary import entry, listed, plural, term
from .numerals import figures, p_value, with_interval

_MOST_TOLD = 3  # with more conditions than this, the secondary parameters are left to the tables
_ENOUGH = 10  # rows for each parameter, for the χ² cut to hold


def verdict(found: Analysis) -> list[str]:
    """The answer first; then the other parameters, the close curves, and the ranking."""
    lead, *close = found.answers
    answer = _told(lead, lead.leading, f"For {found.column}, by the {lead.name} model, the")
    if len(lead.ratios):
        answer += [_judged(found, lead), *_if_paired(found, lead)]
    if found.chosen != lead.name and is_mixture(found.fit):
        answer.append(f"That is for one population, but {found.chosen} fitted the data better.")
    rest = [name for name in lead.sizes["parameter"].unique() if name not in lead.leading]
    others = _told(lead, rest) if len(lead.fit.data.groups) <= _MOST_TOLD else []
    paragraphs = [answer, others + _meaning(lead)]
    for one in close:
        opening = f"By the {one.name} model, which may also suit the data, the"
        paragraphs.append(_told(one, one.leading, opening) + _meaning(one))
    return [" ".join(sentences) for sentences in [*paragraphs, _of_models(found)] if sentences]


def _told(answer: Answer, names: list[str], opening: str = "The") -> list[str]:
    """For each quantity, a sentence of its size in each condition, and one for each contrast."""
    sentences = []
    for name in names:
        sizes = [row for _, row in answer.sizes.iterrows() if row["parameter"] == name]
        each = listed(f"{_size(row)} for {row['of']}".removesuffix(" for ") for row in sizes)
        sentences += [f"{opening} {term(answer.fit, name)} was {each}.", *_contrasts(answer, name)]
        opening = "The"
    return sentences


def _meaning(answer: Answer) -> list[str]:
    meaning = entry(answer.fit).meaning
    return [f"Here {meaning}."] if meaning else []


def _size(row: pd.Series) -> str:
    """Where an interval has no end, the estimate may be only where a search stopped."""
    estimate, low, high = with_interval(row)
    if np.isnan(row["low"]):
        return "not determined" if np.isnan(row["estimate"]) else f"{estimate} (no interval)"
    is_known = np.isfinite([row["estimate"], row["low"], row["high"]]).all()
    return f"{estimate if is_known else 'not determined'} (95% interval {low} to {high})"


def _contrasts(answer: Answer, name: str) -> list[str]:
    sentences = []
    for _, row in answer.ratios[answer.ratios["parameter"] == name].iterrows():
        kind = "difference" if " − " in row["contrast"] else "ratio"
        text = f"The {kind} {row['contrast']} was {_size(row)}"
        if row["p_value"] >= 0:
            text += f", {p_value(row['p_holm'])}"
        if row["p_value"] < row["p_holm"]:
            text += " after Holm's correction"
        if row["p_value"] <= LEVEL < row["p_holm"]:
            text += ", which overturns what the interval alone suggests"
        sentences.append(f"{text}: {row['note']}." if row.get("note") else f"{text}.")
    return sentences


def _outcome(answer: Answer) -> str:
    """Whether the conditions differ, by the same p-values as stand beside the intervals."""
    rows = answer.ratios[answer.ratios["parameter"].isin(answer.leading)]
    if (clear := rows["p_holm"] <= LEVEL).any():
        rows, words = rows[clear], "the conditions differed in"
    elif rows["p_holm"].notna().any():
        words = "the conditions were not shown to differ in"
    else:
        words = "there is no verdict on"
    return f"{words} the {listed(term(answer.fit, name) for name in rows['parameter'].unique())}."


def _judged(found: Analysis, lead: Answer) -> str:
    if lead.replicates:
        design = "paired" if lead.paired else "unpaired"
        return f"Counting {plural(found.unit)}, taken as {design}, {_outcome(lead)}"
    text = f"Taking every row as independent, {_outcome(lead)}"
    gap = found.tables["differences"].set_index("differs")["delta"].get(NOTHING, 0)
    if gap > CLOSE and not (lead.ratios["p_holm"] <= LEVEL).any():  # as for a dead enzyme
        text += (
            " There was strong evidence that they differ in some way, though no one parameter "
            f"shows it (Δ{CRITERIA[found.criterion]} = {figures(gap)} for no difference)."
        )
    return text


def _if_paired(found: Analysis, lead: Answer) -> list[str]:
    """The other reading, if labels recur and the user has not said what that means."""
    if not (lead.replicates and lead.paired is None and recur(lead.replicates)):
        return []
    paired = replace(lead, paired=True)
    try:
        reading = [_outcome(paired), *_contrasts(paired, lead.leading[0])]
    except ValueError as error:
        reading = [f"there is no verdict. {error}"]
    return [
        f"But the same labels for {found.unit} occur in more than one condition. Taken as paired,",
        *reading,
        f"Set paired=True if a label means the same {found.unit} in each condition, or "
        "paired=False if they are only numbered alike.",
    ]


def _of_models(found: Analysis) -> list[str]:
    ranking, n = found.tables["ranking"], found.fit.n_obs
    best, *others = ranking["model"][np.isfinite(ranking["delta"])]
    text = [f"The only model ranked was {best} (n = {n})."]
    if others:
        gap = ranking["delta"][1]
        text = [
            f"The best of {len(others) + 1} models (n = {n}) was {best}, with an Akaike weight of "
            f"{figures(ranking['weight'][0])}. The next was {others[0]} "
            f"(Δ{CRITERIA[found.criterion]} = {figures(gap)})"
            f"{', which did about as well' if gap < 2 else ''}."
        ]
    for test, subject, p, note in found.tables["checks"].to_numpy():
        if np.isnan(p):
            text.append(f"There is no p-value for {subject} ({test}). {note}".strip())
        elif test == MIXTURE:
            outcome = "bore out the mixture" if p <= LEVEL else "did not bear out the mixture"
            text.append(f"A likelihood-ratio test of {subject} {outcome} ({p_value(p)}).")
        elif test == FIT:
            outcome = "failed" if p <= LEVEL else "passed"
            text.append(f"The {subject} model {outcome} its test of fit ({p_value(p)}).")
    return text


def cautions(found: Analysis) -> list[str]:
    """What the user should know or do, which has no place in a paper as it stands."""
    lead, delta = found.answers[0], found.tables["ranking"].set_index("model")["delta"]
    unjudged, unfitted = listed(delta.index[np.isinf(delta)]), listed(delta.index[delta.isna()])
    is_exact = lead.replicates or any(one.normal_noise for one in lead.fit.maximum.model.parameters)
    cases: list[tuple[Any, str]] = [
        (
            found.p_value(FIT) <= LEVEL,
            f"The {found.chosen} model failed its test of fit, so the results are in doubt.",
        ),
        (
            is_mixture(found.fit),
            f"The parameters of the {found.chosen} model are in a table below. Its states need not "
            "be kinds of cell: any spread that the single populations lack can favour a mixture.",
        ),
        (
            not lead.replicates,
            "No replicates were named, so this treats rows as independent. If they share dishes, "
            "animals or days, the intervals are too narrow: name that column as the replicate.",
        ),
        (
            not is_exact and lead.fit.n_obs < _ENOUGH * lead.fit.n_params,
            "With so few rows for each parameter, the intervals tend to be too narrow.",
        ),
        (
            found.answers[1:],
            "The intervals do not allow for the choice of model. If you know which curve suits "
            "the experiment, name it with reported=.",
        ),
        (unjudged, f"The rows were too few to judge {unjudged}."),
        (unfitted, f"No fit was found for {unfitted} (the ranking says why)."),
        (not entry(lead.fit).equation, f"Add the {lead.name} model's equation to the methods."),
    ]
    return [*found.notes, *(text for applies, text in cases if applies)]
