"""Calibrates and blends out-of-fold scores, and finds where answers need review."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from siterisk.runtime.arrays import Floats, Indices, Mask, log_losses, softmax, wilson_interval

_ONE_SIDED_90 = 1.2816


@dataclass(frozen=True)
class Pool:
    """A weighted sum of scores plus a bias for each class. With one member, it only calibrates."""

    weights: Floats
    bias: Floats

    def logits(self, scores: Sequence[Floats]) -> Floats:
        return np.tensordot(self.weights, np.asarray(scores), 1) + self.bias

    def losses(self, scores: Sequence[Floats], truth: Indices) -> Floats:
        return log_losses(softmax(self.logits(scores)), truth)


def fit_pool(
    scores: Sequence[Floats],
    truth: Indices,
    weights: Floats,
    evenness: float = 0,
    shrinkage: float = 0,
) -> Pool:
    """The pool of least log loss.

    `evenness` draws the members' weights towards each other, and `shrinkage` the bias to zero.
    """
    from scipy.optimize import minimize

    # Classes come first in memory, because sums along a short last axis are slow.
    stacked = np.ascontiguousarray(np.asarray(scores).transpose(0, 2, 1))
    members, classes, rows = stacked.shape
    stacked = stacked - stacked.mean(axis=1, keepdims=True)
    spread = stacked.std(axis=(1, 2)) + 1e-9
    flat = stacked.reshape(members, -1) / spread[:, None]
    # Half a row of each class keeps an absent class possible, and certainty out of reach.
    target = (np.eye(classes)[:, truth] * rows + 0.5) / (rows + 0.5 * classes)
    share = weights / weights.sum()

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = (point[:members] @ flat).reshape(classes, rows) + point[members:, None]
        logits -= logits.max(axis=0)
        logits -= np.log(np.exp(logits).sum(axis=0))
        error = (np.exp(logits) - target) * share
        uneven = point[:members] / spread - np.mean(point[:members] / spread)
        loss = -(logits * target).sum(axis=0) @ share + evenness / rows * uneven @ uneven
        slope = flat @ error.ravel() + 2 * evenness / rows * uneven / spread
        pull = shrinkage / rows * point[members:]
        bias_slope = error.sum(axis=1) + 2 * pull
        return float(loss + pull @ point[members:]), np.concatenate([slope, bias_slope])

    start = np.concatenate([np.minimum(spread, 1) / members, np.zeros(classes)])
    bounds = [(0, None)] * members + [(None, None)] * classes
    best = minimize(objective, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return Pool(best[:members] / spread, best[members:])


def review_threshold(confidence: Floats, wrong: Mask, weights: Floats, error_rate: float) -> float:
    """The lowest confidence above which errors stay within the rate, with 90% assurance.

    Above 1 where there is none: then every answer needs review.
    """
    order = np.argsort(-confidence, kind="stable")
    confidence, weights = confidence[order], weights[order]
    total = np.cumsum(weights)
    errors = np.cumsum(weights * wrong[order]) / total
    rows = total**2 / np.cumsum(weights**2)
    wilson_bound = wilson_interval(errors, rows, _ONE_SIDED_90)[1]
    ends_a_tie = np.append(confidence[1:] < confidence[:-1], True)
    allowed = np.flatnonzero((wilson_bound <= error_rate) & ends_a_tie)
    # Many sure answers must not carry a toss-up through on their average.
    floor = max(0.5, 1 - 3 * error_rate)
    return max(floor, float(confidence[allowed[-1]])) if len(allowed) else 2.0
