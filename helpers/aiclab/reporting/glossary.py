"""The worksheets' models in words."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..fitting import Fit
from ..inference.replicates import grouped


class Entry(NamedTuple):
    """A model's equation, a clause that says what its parameters are, and its own `_TERMS`."""

    equation: str
    meaning: str
    terms: dict[str, str] = {}


_TERMS = {  # the parameters' names in prose
    "mu": "mean",
    "b": "burst size",
    "alpha": "burst frequency",
    "zero_weight": "share of extra zeros",
    "p": "fraction",
    "sigma": "standard deviation",
    "s": "spread of the logs",
    "a": "shape",
    "c": "shape",
    "loc": "location",
    "vmax": "Vmax",
    "K": "half-saturation constant K",
    "ec50": "EC50",
    "hill": "Hill slope",
    "half_life": "half-life",
}
_BURSTS = "P(y) = Γ(y + α) / (Γ(α) y!) · b^y / (1 + b)^(y + α)"
_BURST_MEANING = (
    "αb (mu) is the mean and the variance is 1 + b times that; if the counts are made in bursts, "
    "as transcripts are, the burst size b is the average number made in one burst, and the burst "
    "frequency α (alpha) is the number of bursts in one lifetime of the product"
)

# By how the model's repr begins. Meaning is not guessed from the names in a user's own model.
_ENTRIES: dict[str, Any] = {
    "Poisson()": ("P(y) = μ^y exp(−μ) / y!", "μ (mu) is the mean count"),
    "NegativeBinomial()": (_BURSTS, _BURST_MEANING),
    "ZeroInflated(NegativeBinomial())": (
        f"a share z of the counts are zero, and for the rest {_BURSTS}",
        f"z (zero_weight) is the share of extra zeros; for the rest, {_BURST_MEANING}",
        {"mu": "mean without the extra zeros"},
    ),
    "Binomial()": (
        "P(y of n) = C(n, y) f^y (1 − f)^(n − y)",
        "the fraction f (p in the tables) is the chance that any one of the n is counted",
    ),
    "Normal()": (
        "y ~ Normal(μ, σ)",
        "μ (mu) is the mean, and σ (sigma) the standard deviation",
    ),
    "Distribution(lognorm, loc=0)": (
        "ln y ~ Normal(ln m, s)",
        "m (scale) is the median, and s the standard deviation of the natural logs",
        {"scale": "median"},
    ),
    "Distribution(genextreme)": (
        "P(Y ≤ y) = exp(−(1 − c (y − loc) / scale)^(1/c))",
        "37% of values lie below the location (loc), the scale is the width, and the lower the "
        "shape c, the longer is the tail to the right",
    ),
    "Distribution(t, df=3)": (
        "(y − loc) / scale ~ Student's t with 3 degrees of freedom",
        "the location (loc) is the mean and the median, and the scale is the width",
        {"loc": "mean"},
    ),
    "Distribution(gamma, loc=0)": (
        "f(y) = y^(a − 1) exp(−y / scale) / (Γ(a) scale^a)",
        "the shape a is like a number of steps, the scale the mean of one, and a × scale the mean",
    ),
    "Distribution(weibull_min, loc=0)": (
        "P(Y > y) = exp(−(y / scale)^c)",
        "63% of values lie below the scale, and the shape c is above 1 if the hazard rises with y",
    ),
    "Distribution(expon, loc=0)": (
        "P(Y > y) = exp(−y / scale)",
        "the scale is the mean",
        {"scale": "mean"},
    ),
    "Regression(flat,": ("y = level", "the level is the response at every x"),
    "Regression(line,": (
        "y = intercept + slope · x",
        "the intercept is the response at x = 0, and the slope its change for each unit of x",
    ),
    "Regression(saturation,": (
        "y = Vmax · x / (K + x)",
        "Vmax is the greatest response, and K the x that gives half of it",
    ),
    "Regression(dose_response,": (
        "y = baseline + (plateau − baseline) / (1 + (EC50 / x)^h)",
        "the baseline is the response at no dose, the plateau that at a very high one, the EC50 "
        "(or IC50) the dose halfway between them, and the Hill slope h the steepness",
    ),
    "Regression(logistic,": (
        "f = 1 / (1 + exp(−slope · (x − EC50)))",
        "the EC50 is the x at which the fraction f that responds is a half, and the slope the "
        "change in the log odds of responding for each unit of x",
    ),
    "Regression(all_or_none,": (
        "f = 1 / (1 + (EC50 / x)^h)",
        "the EC50 is the dose at which the fraction f that responds is a half, and the Hill slope "
        "h the steepness of its change between 0 and 1",
    ),
    "Regression(decay,": (
        "y = plateau + amplitude · 0.5^(x / half-life)",
        "the plateau is where the response ends, the amplitude how far it falls, and the half-life "
        "the x in which half of what is left of that fall takes place",
    ),
}


def entry(fit: Fit) -> Entry:
    """The words for a fit's model. Those for a user's own have no equation."""
    model = repr(grouped(fit).model)
    known = (words for start, words in _ENTRIES.items() if model.startswith(start))
    return Entry(*next(known, ("", "")))


def term(fit: Fit, name: str) -> str:
    """A parameter's name in prose."""
    words = entry(fit)
    return (_TERMS | words.terms).get(name, name) if words.equation else name


def listed(items: Iterable[Any]) -> str:
    """As in "a, b and c"."""
    words = [*map(str, items)]
    return ", ".join([*words[:-2], " and ".join(words[-2:])])


def plural(word: str) -> str:
    """Dishes from "dish", and mice from "mouse"."""
    if word.endswith(("fish", "s")):
        return word
    regular = f"{word}es" if word.endswith(("sh", "ch")) else f"{word}s"
    irregular = {"mouse": "mice", "larva": "larvae", "fly": "flies", "colony": "colonies"}
    return irregular.get(word, regular)
