"""The results and the cautions, in words."""

from dataclasses import replace

import numpy as np
from pandas import DataFrame, Series

from ..inference.contrasts import COUNTS_ROWS, compared, is_mixture, recur
from .analysis import CLOSE, FIT, MIXTURE, Analysis
from .conditions import LEVEL, NOTHING, Answer
from .glossary import entry, listed, plural, term
from .numerals import ENDS, figures, p_value, with_interval

_MOST_TOLD = 3  # with more conditions than this, the secondary parameters are left to the tables
_OUTCOMES = {  # by the test, and whether its p-value is small
    (MIXTURE, True): "A likelihood-ratio test of {} bore out the mixture ({}).",
    (MIXTURE, False): "A likelihood-ratio test of {} did not bear out the mixture ({}).",
    (FIT, True): "The {} model failed its test of fit ({}), so the results are in doubt.",
    (FIT, False): "The {} model passed its test of fit ({}).",
}


def verdict(found: Analysis) -> list[str]:
    """The answer first; then the other parameters, the close curves, and the ranking."""
    lead, chosen = found.lead, found.chosen
    subject = found.column
    if found.exposure:
        subject += f" per unit of {found.exposure}"
    if x := lead.fit.data.x_name:
        subject += f" against {x}"
    answer = _told(lead, lead.leading, f"For {subject}, by the {lead.name} model, the")
    if len(lead.ratios):
        answer += _by_replicates(lead, found.unit) if lead.replicates else _by_rows(found)
    if chosen is not lead and is_mixture(chosen.fit):
        answer.append(f"That is for one population, but {chosen.name} fitted the data better.")
    rest = compared(lead.fit)[len(lead.leading) :]  # the leading ones come first
    others = _told(lead, rest) if len(lead.groups) <= _MOST_TOLD else []
    paragraphs = [answer, others + _meaning(lead)]
    for one in found.close:
        opening = f"By the {one.name} model, which may also suit the data, the"
        paragraphs.append(_told(one, one.leading, opening) + _meaning(one))
    return [" ".join(sentences) for sentences in [*paragraphs, _of_models(found)] if sentences]


def _rows(table: DataFrame, name: str) -> list[Series]:
    return [row for _, row in table.iterrows() if row.parameter == name]


def _told(answer: Answer, names: list[str], opening: str = "The") -> list[str]:
    """For each quantity, a sentence of its size in each condition, and one for each contrast."""
    sentences = []
    for name in names:
        rows = _rows(answer.sizes, name)
        if each := listed(f"{_size(row)} for {row.of}".removesuffix(" for ") for row in rows):
            if answer.replicates and name in answer.replicates.geometric:
                each += ", as a geometric mean of the replicates"
            sentences.append(f"{opening} {term(answer.fit, name)} was {each}.")
            sentences += map(_contrast, _rows(answer.ratios, name))
            opening = "The"
    return sentences


def _meaning(answer: Answer) -> list[str]:
    """What the parameters are, unless the replicates are too small to give them all."""
    meaning = entry(answer.fit).meaning
    are_given = {*compared(answer.fit)} <= {*answer.sizes.parameter}
    return [f"Here {meaning}."] if meaning and are_given else []


def _size(row: Series) -> str:
    """Where an interval has no end, the estimate may be only where a search stopped."""
    estimate, low, high = with_interval(row)
    if np.isnan(row.estimate) or np.isinf([*row[ENDS]]).any():
        estimate = "not determined"
    ends = "no interval" if np.isnan(row.low) else f"95% interval {low} to {high}"
    return f"{estimate} ({ends})"


def _contrast(row: Series) -> str:
    kind = "difference" if " − " in row.contrast else "ratio"
    text = f"The {kind} {row.contrast} was {_size(row)}"
    if row.p_value >= 0:
        text += f", {p_value(row.p_holm)}"
    if row.p_value < row.p_holm:
        text += " after Holm's correction"
    if row.p_value <= LEVEL < row.p_holm:
        text += ", which overturns what the interval alone suggests"
    return f"{text}: {row.note}." if row.get("note") else f"{text}."


def _outcome(answer: Answer) -> str:
    """Which conditions differ, by the same p-values as stand beside the intervals."""
    rows, control = answer.ratios.query("parameter in @answer.leading"), answer.groups[0]
    differences = "; ".join(
        f"{listed(own.contrast.str[: -len(f' / {control}')])} differed from {control} in the "
        f"{term(answer.fit, name)}"
        for name, own in rows.query("p_holm <= @LEVEL").groupby("parameter")
    )
    terms = listed(term(answer.fit, name) for name in rows.parameter.unique())
    if not rows.p_holm.count():
        return f"there is no verdict on the {terms}"
    return differences or f"the conditions were not shown to differ in the {terms}"


def _by_rows(found: Analysis) -> list[str]:
    text = [f"Taking every row as independent, {_outcome(found.lead)}."]
    gap = found.tables["differences"].set_index("differs").delta.get(NOTHING, 0)
    if gap > CLOSE and not any(found.lead.ratios.p_holm <= LEVEL):  # as for a dead enzyme
        text.append(
            "There was strong evidence that they differ in some way, though no one parameter "
            f"shows it (Δ{found.criterion} = {figures(gap)} for no difference)."
        )
    return text


def _by_replicates(lead: Answer, unit: str) -> list[str]:
    """If labels recur and the user has not said what that means, this gives both readings."""
    design = "paired" if lead.paired else "unpaired"
    text = f"Counting {plural(unit)}, taken as {design}, {_outcome(lead)}."
    if COUNTS_ROWS in lead.ratios.to_numpy():
        text += (
            " But for a condition that is wholly at 0 or infinity, the limit and the p-value count "
            "single values or individuals, and allow for no spread between replicates."
        )
    if lead.paired is not None or not recur(lead.replicates):  # type: ignore[arg-type]
        return [text]
    paired = replace(lead, paired=True)
    try:
        reading = [f"{_outcome(paired)}.", *map(_contrast, _rows(paired.ratios, lead.leading[0]))]
    except ValueError as error:
        reading = [f"there is no verdict. {error}"]
    return [
        f"{text} But the same labels for {unit} occur in more than one condition. Taken as paired,",
        *reading,
        f"Set paired=True if a label means the same {unit} in each condition, or paired=False if "
        "they are only numbered alike.",
    ]


def _of_models(found: Analysis) -> list[str]:
    ranking = found.tables["ranking"]
    text = [
        f"The best model by the {found.criterion} (n = {found.lead.judged.n_obs}) was "
        f"{ranking.model[0]}, with an Akaike weight of {figures(ranking.weight[0])}."
    ]
    if rivals := listed(ranking.model[ranking.delta < 2][1:]):
        text.append(f"Within 2 of it, and so about as good, came {rivals}.")
    for test, subject, p, note in found.checks:
        if np.isnan(p):
            text.append(f"The {test} test was not run for {subject}. {note}")
        else:
            text.append(_OUTCOMES[test, p <= LEVEL].format(subject, p_value(p)))
    return text


def cautions(found: Analysis) -> list[str]:
    """What the user should know or do, which has no place in a paper as it stands."""
    lead, chosen, ranking = found.lead, found.chosen, found.tables["ranking"]
    unranked = listed(ranking.model[~np.isfinite(ranking.delta)])
    cases = [
        (
            is_mixture(chosen.fit),
            f"The parameters of the {chosen.name} model are in a table below. Its states need not "
            "be kinds of cell: any spread that the single populations lack can favour a mixture.",
        ),
        (
            not lead.replicates,
            "No replicates were named, so this treats rows as independent. If they share dishes, "
            "animals or days, the intervals are too narrow. Where each of the columns under one "
            'name is a dish, as in Prism, set replicate="column". Otherwise set replicate= to a '
            "column that names each row's dish, with the conditions one below another. "
            "Intervals may also be too narrow with under ten rows for each parameter.",
        ),
        (
            found.close,
            "The intervals do not allow for the choice of model. If you know which curve suits "
            "the experiment, name it with reported=.",
        ),
        (unranked, f"The ranking leaves out {unranked}, for lack of a fit or of enough rows."),
        (not entry(lead.fit).equation, f"Add the {lead.name} model's equation to the methods."),
    ]
    doubts = [f"In the {lead.name} model: {note}" for note in lead.judged.notes]
    return found.notes + doubts + [text for applies, text in cases if applies]
