"""Calibrates the cuts between the levels, and the similarity from which an accident is close."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from siterisk.kinds.site_risk.levels import USUAL_CUTS, level_probabilities, match_losses
from siterisk.runtime.arrays import Floats, Indices, log_losses

_CLOSE_QUANTILE = 0.1
# In logarithms. The first two cuts may only fall, so that no grave or doubtful note is let off.
_SHIFT_BOUNDS = [(-0.5, 0), (-0.5, 0), (-0.05, 0.15)]
_STIFFNESS = np.array([100, 100, 400])


def cuts_from_levels(burdens: Floats, levels: Indices) -> Floats:
    """Dozens of experts' levels move the cuts a little, and a few move them hardly at all."""

    def loss(shifts: Floats) -> float:
        chances = level_probabilities(burdens, np.exp(shifts) * np.array(USUAL_CUTS))
        return float(log_losses(chances, levels).sum() + _STIFFNESS @ shifts**2)

    return USUAL_CUTS * np.exp(minimize(loss, np.zeros(3), bounds=_SHIFT_BOUNDS).x)


def close_from_examples(nearest: Floats) -> float:
    """From each grave example's nearest accident: a corpus will hold a match for most of those."""
    return float(np.quantile(nearest, _CLOSE_QUANTILE))


def close_from_verdicts(start: float, similarities: Floats, relevant: Floats) -> float:
    def loss(close: float) -> float:
        return float(match_losses(similarities, relevant, close).sum() + 100 * (close - start) ** 2)

    return float(minimize_scalar(loss, bounds=(-1, 1)).x) if len(relevant) else start


def out_of_fold(count: int, losses: Callable[[Indices, Indices], Floats]) -> Floats:
    """`losses` fits on the first rows that it is given, and scores the second."""
    found, rows = np.zeros(count), np.arange(count)
    for fold in range(min(count, 4)):
        found[rows % 4 == fold] = losses(rows[rows % 4 != fold], rows[rows % 4 == fold])
    return found
