"""Fits a contender on some of the rows, and cross-validates it."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
import optuna
from scipy import sparse

from siterisk.predictor import Floats
from siterisk.severity.outcomes import Indices
from training.calibration import fit_pool
from training.search import Attempt, Proposal, assign_folds, choose_params
from training.severity.base import Accidents
from training.severity.contenders import CONTENDERS
from training.severity.fitted import Fitted, Problem

MOST_DENSE_ROWS = 50_000


def fit_contender(
    name: str,
    params: dict[str, Any],
    accidents: Accidents,
    rows: Indices,
    seed: int,
) -> Fitted:
    truth, weights = accidents.truth[rows], accidents.weights[rows]
    totals = np.bincount(truth, weights, accidents.classes)
    if params["balance"]:
        # Calibration restores the true shares afterwards.
        weights = weights * (totals.sum() / np.count_nonzero(totals) / totals[truth])
    # A class with no row here gets an all but weightless one, so that no library drops it.
    absent = np.flatnonzero(totals == 0)
    records = accidents.encoded[np.append(rows, np.full(len(absent), rows[0]))]
    truth, weights = np.append(truth, absent), np.append(weights, np.full(len(absent), 0.01))
    if len(accidents.truth) <= MOST_DENSE_ROWS:
        inputs = records.dense()
    else:
        starts = np.arange(0, records.slots.size + 1, records.slots.shape[1], dtype=np.int32)
        parts = (records.amounts.ravel(), records.slots.ravel(), starts)
        inputs = sparse.csr_matrix(parts, shape=(len(records), records.width))
    problem = Problem(inputs, truth, weights, accidents.classes, seed)
    return CONTENDERS[name].fit(params, problem)


class CrossValidation:
    def __init__(
        self, accidents: Accidents, rows: Indices, folds: int, seed: int, threads: Executor
    ) -> None:
        self._accidents, self._seed, self._threads = accidents, seed, threads
        self.rows = rows
        self.truth, self.weights = accidents.truth[rows], accidents.weights[rows]
        self.fold = assign_folds(accidents.rows.identities[rows], self.truth, folds, seed)
        self.folds = int(self.fold.max()) + 1

    def attempt(self, trial: optuna.Trial, proposal: Proposal) -> Attempt:
        """A trial's loss is taken after calibration, as its scores will be served."""
        name = proposal.contender
        params = choose_params(trial, proposal, CONTENDERS[name].space(len(self._accidents.truth)))
        scores = np.zeros((len(self.rows), self._accidents.classes))

        def score_fold(fold: int) -> None:
            inside = self.fold == fold
            fitted = fit_contender(name, params, self._accidents, self.rows[~inside], self._seed)
            scores[inside] = fitted.scores(self._accidents.encoded[self.rows[inside]])

        half = (self.folds + 1) // 2
        list(self._threads.map(score_fold, range(half)))
        early = self._loss(scores, self.fold < half)
        trial.report(early, step=0)
        if proposal.params is None and trial.should_prune():
            return Attempt(params, early, None)
        list(self._threads.map(score_fold, range(half, self.folds)))
        return Attempt(params, self._loss(scores, self.fold >= 0), scores)

    def _loss(self, scores: Floats, chosen: np.ndarray) -> float:
        truth, weights = self.truth[chosen], self.weights[chosen]
        losses = fit_pool([scores[chosen]], truth, weights).losses([scores[chosen]], truth)
        return float(np.average(losses, weights=weights))
