"""Hidden states: each row comes from one of several models, and which one is not recorded."""

from functools import partialmethod
from typing import Any

import numpy as np
from scipy.special import softmax

from ..core.model import Model
from ..core.recording import log_seen
from ..core.rows import Rows
from ..numerics import Array
from ..numerics.differences import Derivatives
from .wrapper import Wrapper


class States(Wrapper):
    """P(y) = Σ w f(y), with an f for each part.

    Theta holds each part's parameters in turn, and then all the weights but the last.
    """

    def __init__(self, model: Model, k: int) -> None:
        super().__init__(model)
        self.k = k
        if {"x", "group"} & {*self.uses}:
            raise TypeError(
                f"{type(self).__name__} takes a model with no predictor and no groups, not "
                f"{model!r}. Put ByGroup on the outside, as in ByGroup({type(self).__name__}(...))."
                " Write a model with a predictor as a Likelihood."
            )

    def weights(self, theta: Array) -> Array:
        """(states, sets). If the others total over one, the last is negative, and has no log."""
        weights = theta.T[self.n_params + 1 - self.k : self.n_params]
        return np.vstack([weights, np.round(1 - weights.sum(axis=0), 14)])

    def _log_terms(self, theta: Array, log_f: list[Array]) -> Array:
        """log(w f), as (states, sets, ...)."""
        return (np.log(self.weights(theta)).T + np.array(np.broadcast_arrays(*log_f)).T).T

    def _mixed(self, method: str, theta: Array, *more: Any) -> Array:
        """log Σ w f, where a method gives each state's log f."""
        return np.logaddexp.reduce(self._log_terms(theta, self.each(method, theta, *more)))

    log_prob = partialmethod(_mixed, "log_prob")
    log_tail = partialmethod(_mixed, "log_tail")

    def shares(self, theta: Array, rows: Rows) -> Array:
        """The probability that each point is in each state: (states, sets, points)."""
        log_f = [log_seen(*part.at(theta)) for part in self.parts(rows)]
        return softmax(self._log_terms(theta, log_f), axis=0)

    def memberships(self, theta: Array, rows: Rows) -> Array:
        """The same for one set, (states, points), with a state's own states told apart."""
        found = self.shares(theta, rows)[:, 0]
        if isinstance(self.model, States):  # extra zeros round a mixture
            inner = np.nan_to_num(self.model.memberships(theta, rows))
            return np.vstack([found[0], found[1] * inner])
        return found

    def expected(self, theta: Array, rows: Rows) -> Any:
        pairs = zip(self.weights(theta), self.each("expected", theta, rows))
        return sum((weight * mean.T).T for weight, mean in pairs)

    def draw(self, theta: Array, rows: Rows, sets: int, rng: np.random.Generator) -> Array:
        shape = (sets, 1, rows.points) if rows.y.ndim == 3 else (sets, rows.points)
        chosen = rng.choice(self.k, shape, p=self.weights(theta)[:, 0])
        return np.choose(chosen, self.each("draw", theta, rows, sets, rng))

    def derivatives(self, theta: Array, rows: Rows) -> Derivatives:
        """The score is P′/P, and the Hessian is P″/P less the score's outer product.

        With g and H the derivatives of a state's log f, its block of P″/P is (w f/P)(H + g g′). The
        blocks between a state and the weights total zero at a peak, and are left out.
        """
        log_f, gs, hs = zip(*self.each("derivatives", theta, rows))
        weights = self.weights(theta)[..., None]
        log_p = np.logaddexp.reduce(log_f + np.log(weights))
        f_over_p = np.exp(np.minimum(log_f - log_p, 100))
        shares = weights * f_over_p
        by_states = [g * share[:, None] for g, share in zip(gs, shares)]
        by_weights = f_over_p[:-1] - f_over_p[-1]  # the last weight is what the others leave
        scores = np.hstack([*by_states, by_weights.swapaxes(0, 1)])

        def hessian(cells: Array) -> Array:
            found = (scores * -cells[:, None]) @ scores.mT
            for (_, at, *_), g, h, held in zip(self.parts(rows), gs, hs, shares * cells):
                found[:, at[:, None], at] += h(held) + g * held[:, None] @ g.mT
            return found

        return Derivatives(log_p, scores, hessian)
