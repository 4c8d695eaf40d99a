"""Calibrates the cuts between the levels, and the similarity from which an accident is close."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from siterisk.arrays import Floats, Indices, log_losses
from siterisk.site_risk.levels import level_probabilities, match_losses

FEWEST_WINDOWS = 20
_QUANTILES = [0.5, 0.8, 0.95]
# In typical grave hazards. Whatever past windows held, one of the gravest makes a window high, and
# a few trivial ones leave it low.
_USUAL, _LOWEST, _HIGHEST = [0.5, 1.8, 6.0], [0.2, 0.6, 2.0], [1.0, 2.5, np.inf]
_CLOSE_QUANTILE = 0.1


def cuts_from_history(burdens: Floats) -> Floats:
    if len(burdens) < FEWEST_WINDOWS:
        return np.array(_USUAL)
    cuts = np.clip(np.quantile(burdens, _QUANTILES), _LOWEST, _HIGHEST)
    return np.maximum(cuts, 1.5 * np.append(0, cuts[:-1]))


def cuts_from_levels(start: Floats, burdens: Floats, levels: Indices) -> Floats:
    """Experts' levels move the cuts, more so the more there are."""

    def cuts_at(shifts: Floats) -> Any:
        return np.cumprod(
            np.append(
                start[0] * np.exp(shifts[0]), (start[1:] / start[:-1]) ** np.exp(shifts[1:] / 2)
            )
        )

    def loss(shifts: Floats) -> float:
        return float(
            log_losses(level_probabilities(burdens, cuts_at(shifts)), levels).sum()
            + shifts @ shifts
        )

    return cuts_at(minimize(loss, np.zeros(3), bounds=[(-5, 5)] * 3).x) if len(levels) else start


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
