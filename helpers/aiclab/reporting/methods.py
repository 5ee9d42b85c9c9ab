"""The methods paragraph, which says what was done and nothing else."""

from importlib.metadata import version
from typing import Any

from ..inference.contrasts import COUNTS_ROWS, primary
from ..inference.replicates import grouped
from .analysis import FIT, MIXTURE, Analysis
from .glossary import entry, listed, plural, term

_NOISES = {
    "constant": "Normal, and of constant size",
    "proportional": "Normal, and proportional to it",
    "known": "Normal, with each value's known standard deviation",
}
_SIMULATED = {
    MIXTURE: "The likelihood ratio of the mixture to the best single population",
    FIT: "Goodness of fit (Anderson–Darling distance)",
}


def methods(found: Analysis) -> str:
    """The sentences that apply: of the model, then of the data, then of the intervals and tests."""
    return " ".join(filter(None, _of_model(found) + _of_data(found) + _of_inference(found)))


def _of_model(found: Analysis) -> list[Any]:
    lead = found.lead
    words, x = entry(lead.fit), lead.fit.data.x_name
    against = "" if x is None else f" (y) against {x} (x)"
    equation = words.equation and f", {words.equation}, where {words.meaning}"
    noise = str(getattr(grouped(lead.fit).model, "noise", "")).removesuffix("()")
    unit = found.unit if "replicates" in found.tables else "condition"
    shared = listed(term(lead.fit, name) for name in grouped(lead.judged).shared)
    return [
        f"Models of {found.column}{against} were fitted by maximum likelihood, "
        f"with aiclab {version('aiclab')}.",
        len(found.fits) > 1
        and f"The {listed(found.fits)} models were ranked by the Akaike information criterion "
        f"({found.criterion}).",
        f"Estimates are from the {lead.name} model{equation}.",
        noise and f"The noise round the curve was {_NOISES.get(noise, noise)}.",
        lead.judged.data.groups
        and f"Each {unit} had its own parameters{shared and ', except for the '}{shared}.",
    ]


def _of_data(found: Analysis) -> list[Any]:
    lead = found.lead
    rows, counts = lead.fit.data.rows, []
    for i, points in enumerate(rows.members()):
        n = f"{rows.weights[0, points].sum():.0f} values"
        if lead.replicates:
            n = f"{sum(lead.replicates.condition == i)} {plural(found.unit)} ({n})"
        counts.append(f"{n} for {lead.groups[i]}" if lead.groups else n)
    return [
        f"There were {listed(counts)}.",
        lead.judged.n_obs < lead.fit.n_obs
        and f"The values of each {found.unit} were averaged before fitting.",
        rows.exposure is not None
        and (
            f"They were out of {(rows.weights * rows.exposure).sum():.0f} trials in all."
            if "trials" in lead.fit.model.uses
            else "The mean of each count was taken to be proportional to its exposure, so means "
            "and any burst sizes are per unit of that."
        ),
        rows.censored is not None
        and f"Of the values, {rows.weights[rows.censored != 0].sum():.0f} were treated as "
        "censored.",
        rows.truncated
        and "The likelihood was truncated to the range from {:g} to {:g}.".format(*rows.truncated),
        rows.resolution
        and f"Each value was taken to stand for an interval of width {rows.resolution:g}.",
    ]


def _of_inference(found: Analysis) -> list[Any]:
    lead = found.lead
    intervals, test = "profile-likelihood intervals", "a likelihood-ratio test"
    if lead.replicates and lead.replicates.estimates.size:
        intervals = f"t intervals of the estimates for each {found.unit}"
        if lead.replicates.are_rows:
            intervals += " (for other parameters than the mean, profile-likelihood intervals)"
        if logged := listed(term(lead.fit, name) for name in lead.replicates.geometric):
            intervals += f", on a log scale and about a geometric mean for the {logged}"
        test = "a paired t test" if lead.paired else "Welch's t test"
        test += (
            " on those estimates for a difference (of arithmetic means), or on their logarithms "
            "for a ratio (of geometric means)"
        )
    name = primary(lead.fit)
    apart = f", separately for the {term(lead.fit, name)} and for the rest" if name else ""
    return [
        f"Intervals are 95% {intervals}.",
        len(lead.ratios) and f"Conditions were compared with {lead.groups[0]} by {test}.",
        COUNTS_ROWS in lead.ratios.to_numpy()
        and "Where a whole condition was at 0 or infinity, a profile-likelihood limit and a "
        "likelihood-ratio test on the individual values took the place of the t test.",
        any(lead.ratios.p_holm > lead.ratios.p_value)
        and f"P-values were adjusted by Holm's method{apart}.",
    ] + [
        f"{_SIMULATED[check.test]} was tested by a parametric bootstrap with "
        f"{found.simulations} simulations."
        for check in found.checks
        if check.p_value >= 0
    ]
