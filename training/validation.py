"""Cross-validates a trial, and prunes a poor one halfway."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np
import optuna

from siterisk.arrays import Floats, Indices, Mask
from siterisk.identity import Identities
from siterisk.settings import TrainSettings
from training.calibration import fit_pool
from training.search import Attempt, Proposal, assign_folds


class Folds:
    def __init__(
        self,
        rows: Indices,
        truth: Indices,
        weights: Floats,
        identities: Identities,
        settings: TrainSettings,
        threads: Executor | None,
        shrinkage: float = 0,
    ) -> None:
        self.rows, self.truth, self.weights = rows, truth[rows], weights[rows]
        self.fold = assign_folds(identities[rows], self.truth, settings.folds, settings.seed)
        self.count, self.shrinkage = int(self.fold.max()) + 1, shrinkage
        self._map = threads.map if threads else map

    def attempt(
        self,
        trial: optuna.Trial,
        proposal: Proposal,
        params: dict[str, Any],
        score_fold: Callable[[int], Floats],
    ) -> Attempt:
        """A trial's loss is taken after calibration, as its scores will be served."""
        half = (self.count + 1) // 2
        parts = list(self._map(score_fold, range(half)))
        early = self.loss(self._in_row_order(parts), self.fold < half)
        trial.report(early, step=0)
        if proposal.params is None and trial.should_prune():
            return Attempt(params, early, None)
        scores = self._in_row_order([*parts, *self._map(score_fold, range(half, self.count))])
        return Attempt(params, self.loss(scores), scores)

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
