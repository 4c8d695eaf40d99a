"""Cross-validates a trial, and prunes a poor one halfway."""

import time
from collections.abc import Callable

import numpy as np

from siterisk.runtime.arrays import Floats, Indices, Mask
from siterisk.settings import TrainSettings
from siterisk.tables.identity import Identities
from training.search import Ask, Attempt
from training.search.calibration import fit_pool
from training.search.threads import side_by_side


def assign_folds(identities: Identities, classes: Indices, folds: int, seed: int) -> Indices:
    """Stratified folds that keep rows of one identity together. There may be fewer than asked."""
    _, first, group = np.unique(identities, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), classes[first]))
    return (order.argsort() % folds)[group]


class Folds:
    def __init__(
        self,
        rows: Indices,
        truth: Indices,
        weights: Floats,
        identities: Identities,
        settings: TrainSettings,
        shrinkage: float = 0,
    ) -> None:
        self.rows, self.truth, self.weights = rows, truth[rows], weights[rows]
        self.fold = assign_folds(identities[rows], self.truth, settings.folds, settings.seed)
        self.count, self.shrinkage = int(self.fold.max()) + 1, shrinkage

    def attempt(self, ask: Ask, score_fold: Callable[[int], Floats]) -> Attempt:
        """A trial's loss is taken after calibration, as its scores will be served."""
        half = (self.count + 1) // 2
        parts = side_by_side(score_fold, range(half))
        if ask.is_hopeless(early := self.loss(self._in_row_order(parts), self.fold < half)):
            return Attempt(early, None)
        scores = self._in_row_order([*parts, *side_by_side(score_fold, range(half, self.count))])
        return Attempt(self.loss(scores), scores)

    def _in_row_order(self, parts: list[Floats]) -> Floats:
        scores = np.zeros((len(self.rows), parts[0].shape[1]))
        for fold, part in enumerate(parts):
            scores[self.fold == fold] = part
        return scores

    def loss(self, scores: Floats, chosen: Mask | slice = np.s_[:]) -> float:
        truth, weights, members = self.truth[chosen], self.weights[chosen], [scores[chosen]]
        losses = fit_pool(members, truth, weights, shrinkage=self.shrinkage).losses(members, truth)
        return float(np.average(losses, weights=weights))


def median_milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(15):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return float(np.median(times) * 1000)
