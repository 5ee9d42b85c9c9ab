"""How observations scatter round a curve: each kind of noise is a family, given the curve."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.model import Model
from ..core.parameters import Parameter
from .binomial import Binomial
from .counts import ALPHA, NegativeBinomial, Poisson
from .distribution import Distribution
from .normal import SIGMA, Normal


class Noise(NamedTuple):
    """Both functions take the curve m, the noise's own parameter s as a column, and the rows."""

    family: Callable[[], Model]
    arguments: Callable[..., tuple[Any, ...]]  # the family's parameters
    variance: Callable[..., Any]  # of y for each unit of exposure, or roughly so
    parameters: tuple[Parameter, ...] = ()
    limits: tuple[float, float] = (0, np.inf)  # of the curve


def _lognormal() -> Model:
    from scipy.stats import lognorm

    return Distribution(lognorm, loc=0)


def _relative(m: Any, s: Any, rows: Any) -> Any:
    return (s * m) ** 2


_ANY = -np.inf, np.inf
NOISES: dict[str, Noise] = {
    "constant": Noise(Normal, lambda m, s, rows: (m, s), lambda m, s, rows: s**2, (SIGMA,), _ANY),
    "proportional": Noise(Normal, lambda m, s, rows: (m, s * m), _relative, (SIGMA,)),
    "lognormal": Noise(_lognormal, lambda m, s, rows: (s, m), _relative, (SIGMA,)),
    "known": Noise(
        Normal, lambda m, s, rows: (m, rows.error), lambda m, s, rows: rows.error**2, (), _ANY
    ),
    "Poisson()": Noise(Poisson, lambda m, s, rows: (m,), lambda m, s, rows: m / rows.scale),
    "NegativeBinomial()": Noise(
        NegativeBinomial,
        lambda m, s, rows: (m, s * m),
        lambda m, s, rows: m / rows.scale + s * m**2,
        (ALPHA,),
    ),
    "Binomial()": Noise(
        Binomial,
        lambda m, s, rows: (m,),
        lambda m, s, rows: m * (1 - m) / rows.scale,
        (),
        (0, 1),
    ),
}
