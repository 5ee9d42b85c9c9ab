"""The methods paragraph, which says what was done and nothing else."""

from importlib.metadata import version

from ..inference.contrasts import primary
from ..inference.replicates import grouped
from .analysis import CRITERIA, FIT, MIXTURE, Analysis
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
    return " ".join([*_of_model(found), *_of_data(found), *_of_inference(found)])


def _of_model(found: Analysis) -> list[str]:
    lead = found.answers[0]
    data, words = lead.fit.data, entry(lead.fit)
    against = "" if data.x_name is None else f" (y) against {data.x_name} (x)"
    text = [
        f"Models of {found.column}{against} were fitted by maximum likelihood, "
        f"with aiclab {version('aiclab')}."
    ]
    if len(found.fits) > 1:
        text.append(
            f"The {listed(found.fits)} models were ranked by the Akaike information criterion "
            f"({CRITERIA[found.criterion]})."
        )
    equation = words.equation and f", {words.equation}, where {words.meaning}"
    text.append(f"Estimates are from the {lead.name} model{equation}.")
    if kind := str(getattr(grouped(lead.fit).model, "noise", "")).removesuffix("()"):
        text.append(f"The noise round the curve was {_NOISES.get(kind, kind)}.")
    if lead.judged.data.groups:
        unit = found.unit if lead.replicates and not lead.replicates.are_rows else "condition"
        shared = listed(term(lead.fit, name) for name in grouped(lead.judged).shared)
        text.append(f"Each {unit} had its own parameters{shared and ', except for the '}{shared}.")
    return text


def _of_data(found: Analysis) -> list[str]:
    lead = found.answers[0]
    rows, counts = lead.fit.data.rows, []
    for i, points in enumerate(rows.members()):
        n = f"{rows.weights[0, points].sum():.0f} values"
        if lead.replicates:
            n = f"{sum(lead.replicates.condition == i)} {plural(found.unit)} ({n})"
        counts.append(f"{n} for {lead.fit.data.groups[i]}" if lead.fit.data.groups else n)
    text = [f"There were {listed(counts)}."]
    if lead.judged.n_obs < lead.fit.n_obs:
        text.append(f"The values of each {found.unit} were averaged before fitting.")
    if rows.exposure is not None and "trials" not in getattr(lead.fit.model, "uses", ()):
        text.append("The mean of each count was taken to be proportional to its exposure.")
    if rows.censored is not None:
        censored = rows.weights[rows.censored != 0].sum()
        text.append(f"Of the values, {censored:.0f} were treated as censored.")
    if rows.truncated:
        low, high = rows.truncated
        text.append(f"The likelihood was truncated to the range from {low:g} to {high:g}.")
    if step := getattr(rows, "resolution", 0):
        text.append(f"Each value was taken to stand for an interval of width {step:g}.")
    return text


def _of_inference(found: Analysis) -> list[str]:
    lead = found.answers[0]
    intervals, test = "profile-likelihood intervals", "a likelihood-ratio test"
    if lead.replicates and lead.replicates.estimates.size:
        intervals = f"t intervals of the estimates for each {found.unit}"
        if lead.replicates.are_rows:
            intervals += " (for other parameters than the mean, profile-likelihood intervals)"
        intervals += ", on a log scale for a parameter that must be positive"
        test = "a paired t test" if lead.paired else "Welch's t test"
        test += " on those estimates, or for a ratio on their logarithms"
    text = [f"Intervals are 95% {intervals}."]
    if len(lead.ratios):
        text.append(f"Conditions were compared with {lead.fit.data.groups[0]} by {test}.")
    if (lead.ratios["p_holm"] > lead.ratios["p_value"]).any():
        name = primary(lead.fit)
        apart = f", separately for the {term(lead.fit, name)} and for the rest" if name else ""
        text.append(f"P-values were adjusted by Holm's method{apart}.")
    return text + [
        f"{what} was tested by a parametric bootstrap with {found.simulations} simulations."
        for name, what in _SIMULATED.items()
        if found.p_value(name) >= 0
    ]
