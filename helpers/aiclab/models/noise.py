"""How observations scatter round a curve: each kind of noise is a family, given the curve."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy import inf
lazy from scipy.stats import lognorm

from ..core.model import Model
from ..core.parameters import Parameter
from .binomial import Binomial
from .counts import ALPHA, NegativeBinomial, Poisson
from .distribution import Distribution
from .normal import SIGMA, Normal


class Noise(NamedTuple):
    family: Callable[[], Model]
    arguments: Callable[..., tuple[Any, ...]]  # the family's, from the curve m and the noise's size
    power: int  # the variance is roughly in proportion to this power of the curve
    parameters: tuple[Parameter, ...] = ()  # its size, if that is fitted
    limits: tuple[float, float] = (0, inf)  # of the curve


_CONSTANT = Noise(Normal, lambda m, s: (m, s), 0, (SIGMA,), (-inf, inf))
NOISES = {
    "constant": _CONSTANT,
    "known": _CONSTANT._replace(parameters=()),
    "proportional": Noise(Normal, lambda m, s: (m, s * m), 2, (SIGMA,)),
    "lognormal": Noise(lambda: Distribution(lognorm, loc=0), lambda m, s: (s, m), 2, (SIGMA,)),
    "Poisson()": Noise(Poisson, lambda m, s: (m,), 1),
    "NegativeBinomial()": Noise(NegativeBinomial, lambda m, s: (m, s * m), 2, (ALPHA,)),
    "Binomial()": Noise(Binomial, lambda m, s: (m,), 1, (), (0, 1)),
}
