"""Each factor's share of an answer, as Shapley values against typical training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siterisk.kinds.severity.features import Encoded
from siterisk.runtime.arrays import Floats


def shapley_values(
    record: Encoded,
    background: Encoded,
    factor_of_feature: NDArray[Any],
    probability: Callable[[Encoded], Floats],
) -> tuple[float, Floats]:
    """The background's mean probability, and contributions that add up from it to the record's.

    Each background row is turned into the record one factor at a time, in a seeded order and
    in its reverse. A factor's contribution is the mean change at its step.
    """
    factors = int(factor_of_feature.max()) + 1
    forward = np.random.default_rng(0).random((len(background), factors)).argsort(axis=1)
    step_of_factor = np.concatenate([forward, factors - 1 - forward])
    changes, starts = [], []
    walks_at_once = max(1, 500_000 // (factors * len(factor_of_feature)))
    for first in range(0, len(step_of_factor), walks_at_once):
        steps = step_of_factor[first : first + walks_at_once]
        origin = background[np.arange(first, first + len(steps)) % len(background)]
        # Axes: walk, step, feature.
        turned = steps[:, None, factor_of_feature] < np.arange(factors + 1)[None, :, None]
        slots = np.where(turned, record.slots, origin.slots[:, None])
        amounts = np.where(turned, record.amounts, origin.amounts[:, None])
        flat = (-1, len(factor_of_feature))
        walks = probability(Encoded(slots.reshape(flat), amounts.reshape(flat), record.width))
        walks = walks.reshape(len(steps), factors + 1)
        changes.append(np.take_along_axis(np.diff(walks, axis=1), steps, axis=1))
        starts.append(walks[:, 0])
    return float(np.concatenate(starts).mean()), np.concatenate(changes).mean(axis=0)
