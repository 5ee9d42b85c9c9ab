"""What one model says of each condition, and of how they differ."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from pandas import DataFrame, concat

from ..core.parameters import Parameter
from ..fitting import Fit
from ..inference.contrasts import compared, primary, quantity, table_of
from ..inference.profiles import interval, of_theta
from ..inference.replicates import Replicates, grouped, noise
from .numerals import ENDS

LEVEL = 0.05
NOTHING = "nothing"
_MOST_CHOICES = 4  # of more parameters than this, not every subset is tried


@dataclass(eq=False)
class Answer:
    """A named fit's estimates and contrasts, which count the replicates if there are any."""

    name: Any
    fit: Fit
    judged: Fit  # the fit that is ranked and tested, in which any replicates may differ
    replicates: Replicates | None
    paired: bool | None

    @property
    def groups(self) -> tuple[Any, ...]:
        """The conditions, with the control first."""
        return self.fit.data.groups

    @property
    def leading(self) -> list[str]:
        """What the verdict rests on: the primary quantity, or all if there is none."""
        name = primary(self.fit)
        return [name] if name else compared(self.fit)

    @cached_property
    def summary(self) -> DataFrame:
        return (self.replicates or self.fit).summary(1 - LEVEL)

    @cached_property
    def ratios(self) -> DataFrame:
        """The table of `contrasts`, which is empty with no conditions."""
        return table_of(self.fit, self.replicates, self.paired)

    @cached_property
    def sizes(self) -> DataFrame:
        """Each condition's mean and parameters, with the primary quantity first."""
        found, split, rows = self.replicates, grouped(self.fit), []
        for name in compared(self.fit):
            one = split.inner.quantities.get(name, Parameter(name))
            for i, group in enumerate(split.groups):
                if found and name in found.estimates:
                    ends = found.interval(one, i, 1 - LEVEL)[:3]
                elif found and found.estimates.size:
                    continue  # the replicates are too small to have one each
                elif name in split.inner.quantities:
                    label = replace(one, where=(group,)).label if self.groups else name
                    ends = self.summary.loc[label, ENDS]
                else:
                    mean = of_theta(self.fit, quantity(self.fit, name, i))
                    ends = [*mean.value(self.fit.maximum.theta), *interval(self.fit, mean)]
                rows.append([self.name, name, group, *ends])
        return DataFrame(rows, columns=["model", "parameter", "of", *ENDS])

    @property
    def table(self) -> DataFrame:
        """The sizes, with any contrasts below them."""
        ratios = self.ratios.assign(model=self.name).rename(columns={"contrast": "of"})
        return concat([self.sizes, ratios]) if len(ratios) else self.sizes


def accounts(fit: Fit) -> dict[str, tuple[str, ...]]:
    """What is shared, by each choice of what differs.

    If the parameters are many or in doubt, or refits are slow, it is only none or all.
    """
    split, found = grouped(fit), {}
    left_out = [] if fit.data.rows.x is None else noise(split.inner)
    names = [name for name in split.inner.quantities if name not in fit and name not in left_out]
    if len(names) > _MOST_CHOICES:
        names = [name for name in names if name in split.model.names]
    n = len(names)
    is_slow = fit.n_obs > 1000 and not fit.model.built_in  # then each refit is a long search
    for size in [0, n] if n > _MOST_CHOICES or fit.notes or is_slow else range(n + 1):
        for some in combinations(names, size):
            shared = [*split.shared, *some]
            inner = split.model.freeing(shared)
            if {*shared} <= {*inner.names}:
                held = {inner.names.index(name) for name in shared}
                differ = [name for name in names if {*inner.quantities[name].inputs} - held]
                found[", ".join(differ) or NOTHING] = some
    return found
