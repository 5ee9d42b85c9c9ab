"""The derivatives of a mixture, from those of its states."""

import numpy as np

from . import Array, log_sum
from .differences import Derivatives


def mixed(states: Derivatives, log_f: Array, weights: Array) -> Derivatives:
    """With P = Σ w f, the score is P′/P, and the Hessian is P″/P less the score's outer product.

    `log_f` is (sets, k, points), and `weights` is (sets, k). `states` has a row for each of the last states of each
    set; any before those have no parameters. Theta holds those states' parameters, then all the weights but the last.
    """
    (sets, k), own = weights.shape, states.scores.shape[1]
    by_state = states.scores.reshape(sets, -1, *states.scores.shape[1:])
    count = by_state.shape[1]
    size, places = count * own, np.arange(count * own).reshape(count, own)
    log_p = log_sum(log_f + np.log(weights)[..., None], axis=1)
    ratios = np.exp(np.minimum(log_f - log_p[:, None], 100))  # f/P
    shares = ratios[:, -count:] * weights[:, -count:, None]
    pulls = by_state * shares[:, :, None]
    scores = np.concatenate([pulls.reshape(sets, size, -1), ratios[:, :-1] - ratios[:, -1:]], axis=1)

    def hessian(cells: Array) -> Array:
        cells = cells[:, None]
        found = (scores * -cells) @ scores.mT
        within = states.hessian((shares * cells).reshape(sets * count, -1)).reshape(sets, count, own, own)
        found[:, places[:, :, None], places[:, None]] += within + (pulls * cells[:, None]) @ by_state.mT
        signs = np.eye(k, k - 1) - (np.arange(k) == k - 1)[:, None]  # d(weights)/d(theta)
        cross = np.vecdot(by_state, (ratios[:, -count:] * cells)[:, :, None])[..., None] * signs[-count:, None]
        found[:, :size, size:] += (cross := cross.reshape(sets, size, -1))
        found[:, size:, :size] += cross.mT
        return found

    return Derivatives(log_p, scores, hessian)
