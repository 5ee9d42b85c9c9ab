"""The derivatives of a mixture, from those of its states."""

import numpy as np

from . import Array, log_sum
from .differences import Derivatives


def mixed(states: Derivatives, log_f: Array, weights: Array) -> Derivatives:
    """With P = Σ w f, the score is P′/P, and the Hessian is P″/P less the score's outer product.

    With g and H the derivatives of a state's log f, P″/P has only two kinds of block:

        (w f/P) (H + g g′)   within a state, and
        (f/P) g dw           between a state and the weights.

    `log_f` is (sets, k, points), and `weights` is (sets, k). `states` has a row for each state of
    each set, except for a state of extra zeros, which comes first and has no parameters.
    """
    sets, k = weights.shape
    g = states.scores.reshape(sets, -1, *states.scores.shape[1:])
    _, fitted, each, _ = g.shape
    size = fitted * each  # the states' parameters come first in theta, and then the weights
    log_p = log_sum(log_f + np.log(weights)[..., None], axis=1)
    f_over_p = np.exp(np.minimum(log_f - log_p[:, None], 100))
    shares = (f_over_p * weights[..., None])[:, -fitted:]
    by_states = g * shares[:, :, None]
    by_weights = f_over_p[:, :-1] - f_over_p[:, -1:]  # the last weight is what the others leave
    scores = np.concatenate([by_states.reshape(sets, size, -1), by_weights], axis=1)

    def hessian(cells: Array) -> Array:
        cells = cells[:, None]
        found = (scores * -cells) @ scores.mT

        own = states.hessian((shares * cells).reshape(sets * fitted, -1))
        within = own.reshape(sets, fitted, each, each) + (by_states * cells[:, None]) @ g.mT
        places = np.arange(size).reshape(fitted, each)
        found[:, places[:, :, None], places[:, None]] += within

        dw = np.eye(k, k - 1)
        dw[-1] = -1
        pull = np.vecdot(g, (f_over_p[:, -fitted:] * cells)[:, :, None])
        between = (pull[..., None] * dw[-fitted:, None]).reshape(sets, size, -1)
        found[:, :size, size:] += between
        found[:, size:, :size] += between.mT
        return found

    return Derivatives(log_p, scores, hessian)
