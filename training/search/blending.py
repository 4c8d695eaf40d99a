"""Blends out-of-fold scores, keeping only the members that earn their time in a prediction."""

from typing import Generic, TypeVar

import numpy as np

from siterisk.runtime.arrays import Floats, softmax
from training.search.calibration import fit_pool
from training.search.validation import Folds

Key = TypeVar("Key")
_EVENNESS = 120  # out-of-fold scores are noisy, so a blend does better on near-equal weights
_SMALLEST_SHARE = 0.1


class Blending(Generic[Key]):
    def __init__(
        self,
        scores: dict[Key, Floats],
        folds: Folds,
        members: list[Key] | None,
        evenness: float = _EVENNESS,
    ) -> None:
        """Without `members`, it drops the slightest until each has a fair share."""
        self._folds, self._priors = folds, (evenness, folds.shrinkage)
        self.alone = {
            key: fit_pool([one], folds.truth, folds.weights, *self._priors)
            for key, one in scores.items()
        }
        keys = list(members or scores)
        while True:
            self._parts = [self.alone[key].logits([scores[key]]) for key in keys]
            pool = fit_pool(self._parts, folds.truth, folds.weights, *self._priors)
            if (
                members
                or len(keys) == 1
                or pool.weights.min() > _SMALLEST_SHARE * pool.weights.sum()
            ):
                break
            keys.pop(int(pool.weights.argmin()))
        pairs = list(zip(keys, pool.weights.tolist(), strict=True))
        self.shares = {key: weight / (float(pool.weights.sum()) or 1) for key, weight in pairs}
        # The blend is the sum of each member's raw scores times its weight, plus the bias.
        self.weights = {key: weight * float(self.alone[key].weights[0]) for key, weight in pairs}
        self.bias = pool.bias + sum(weight * self.alone[key].bias for key, weight in pairs)
        self.probabilities = softmax(pool.logits(self._parts))

    def loss(self) -> float:
        """With each fold's weights fitted on the other folds."""
        stacked, truth, weights = np.asarray(self._parts), self._folds.truth, self._folds.weights
        losses = np.zeros(len(truth))
        for fold in range(self._folds.count):
            inside = self._folds.fold == fold
            pool = fit_pool(
                list(stacked[:, ~inside]), truth[~inside], weights[~inside], *self._priors
            )
            losses[inside] = pool.losses(list(stacked[:, inside]), truth[inside])
        return float(np.average(losses, weights=weights))
