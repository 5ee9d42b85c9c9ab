"""The derivatives of a mixture, from those of its states."""

import numpy as np

from . import Array, log_sum
from .differences import Derivatives


def mixed(states: Derivatives, log_f: Array, weights: Array) -> Derivatives:
    """With P = Σ w f, the score is P′/P, and the Hessian is P″/P less the score's outer product.

    With g and H the derivatives of a state's log f, the only blocks of P″/P that are not zero are

        (w f/P) (H + g g′)   within that state, and
        ±(f/P) g             between it and a weight: + for its own, and − for every one if it is the last state.

    `log_f` is (sets, k, points), and `weights` is (sets, k). `states` has a row for each state of each set, except
    for a state of extra zeros, which comes first and has no parameters.
    """
    (sets, k), each = weights.shape, states.scores.shape[1]
    by_state = states.scores.reshape(sets, -1, *states.scores.shape[1:])
    fitted = by_state.shape[1]
    size, places = fitted * each, np.arange(fitted * each).reshape(fitted, each)
    log_p = log_sum(log_f + np.log(weights)[..., None], axis=1)
    ratios = np.exp(np.minimum(log_f - log_p[:, None], 100))  # f/P
    shares = ratios[:, -fitted:] * weights[:, -fitted:, None]
    pulls = by_state * shares[:, :, None]
    scores = np.concatenate([pulls.reshape(sets, size, -1), ratios[:, :-1] - ratios[:, -1:]], axis=1)

    def hessian(counted: Array) -> Array:
        counted = counted[:, None]
        found = (scores * -counted) @ scores.mT
        within = states.hessian((shares * counted).reshape(sets * fitted, -1)).reshape(sets, fitted, each, each)
        found[:, places[:, :, None], places[:, None]] += within + (pulls * counted[:, None]) @ by_state.mT
        signs = np.eye(k, k - 1) - (np.arange(k) == k - 1)[:, None]  # d(weights)/d(theta)
        cross = np.vecdot(by_state, (ratios[:, -fitted:] * counted)[:, :, None])[..., None] * signs[-fitted:, None]
        cross = cross.reshape(sets, size, -1)
        found[:, :size, size:] += cross
        found[:, size:, :size] += cross.mT
        return found

    return Derivatives(log_p, scores, hessian)
