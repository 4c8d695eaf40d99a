"""Scores with their 95% intervals, each beside the trivial answer's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from siterisk.runtime.arrays import Floats, Indices, Mask

Score = dict[str, float]
FEWEST_VALIDATED = 10
CLEAR_LEAD = 1.28  # in standard errors: 90%, one-sided
_VALIDATION_LEAD = 2.58  # 99.5%, for the search's more hopeful figure
_RESAMPLES = 1_000


def score(value: Any, low: Any, high: Any, baseline: Any) -> Score:
    parts = {"value": value, "low": low, "high": high, "baseline": baseline}
    return {name: round(float(part), 4) for name, part in parts.items()}


def mean_loss(losses: Floats, baseline_losses: Floats) -> Score:
    mean, margin = losses.mean(), 1.96 * losses.std() / len(losses) ** 0.5
    return score(mean, max(0, mean - margin), mean + margin, baseline_losses.mean())


def lead(gains: Floats) -> float:
    """The mean in standard errors."""
    return float(gains.mean() / (gains.std() / len(gains) ** 0.5 + 1e-12))


def beats_trivial(holdout_gains: Floats, validation_lead: float, did_before: bool) -> bool:
    """Whether a version is validated. A small holdout may fail to show a lead, but can deny one."""
    if not len(holdout_gains):
        return validation_lead >= CLEAR_LEAD
    ahead = lead(holdout_gains)
    is_likely = validation_lead >= (CLEAR_LEAD if did_before else _VALIDATION_LEAD)
    return ahead >= CLEAR_LEAD or (is_likely and ahead > -CLEAR_LEAD)


def lead_on_few(gains: Floats, from_expert: Mask) -> float:
    """On the file's rows where there are enough, so that no flood of labels can pass for skill."""
    groups = [gains[~from_expert], gains]
    return next((lead(group) for group in groups if len(group) >= FEWEST_VALIDATED), 0)


def confusion_matrix(truth: Indices, answers: Indices, classes: int) -> NDArray[Any]:
    """Rows are the truth, columns the answer."""
    return np.bincount(truth * classes + answers, minlength=classes**2).reshape(classes, classes)


def _measures(confusion: NDArray[Any], present: NDArray[Any]) -> dict[str, Floats]:
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    actual, answered = confusion.sum(axis=-1), confusion.sum(axis=-2)
    by_class = {
        "precision": hits / np.maximum(answered, 1e-9),
        "recall": hits / np.maximum(actual, 1e-9),
        "f1": 2 * hits / np.maximum(actual + answered, 1e-9),
    }
    overall = {f"macro_{name}": part[..., present].mean(axis=-1) for name, part in by_class.items()}
    rows = actual.sum(axis=-1)
    overall["weighted_f1"] = (by_class["f1"] * actual).sum(axis=-1) / rows
    return {"accuracy": hits.sum(axis=-1) / rows} | overall | by_class


def class_scores(
    confusion: NDArray[Any], trivial_answer: int
) -> tuple[dict[str, Score], list[dict[str, Score]]]:
    """The overall scores and each class's, with intervals from a Bayesian bootstrap."""
    present = confusion.sum(axis=1) > 0
    trivial = np.zeros_like(confusion)
    trivial[:, trivial_answer] = confusion.sum(axis=1)
    # The prior keeps an interval wide where a class has a few rows and all went one way.
    prior = present[:, None] * 1 / len(confusion)
    resampled = np.random.default_rng(0).gamma(confusion + prior, size=(_RESAMPLES, *trivial.shape))
    values, baselines, draws = (_measures(one, present) for one in (confusion, trivial, resampled))
    overall: dict[str, Score] = {}
    by_class: list[dict[str, Score]] = [{} for _ in confusion]
    for name, value in values.items():
        low, high = np.quantile(draws[name], [0.025, 0.975], axis=0)
        parts = (value, np.minimum(low, value), np.maximum(high, value), baselines[name])
        if value.ndim == 0:
            overall[name] = score(*parts)
        else:
            for scores, *own in zip(by_class, *parts, strict=True):
                scores[name] = score(*own)
    return overall, by_class


def calibration_bins(probabilities: Floats, truth: Indices) -> list[dict[str, float]]:
    """Every class's probability against how often it came true, in up to ten equal groups."""
    predicted = probabilities.ravel()
    happened = np.eye(probabilities.shape[1])[truth].ravel()
    groups = np.array_split(np.argsort(predicted, kind="stable"), min(10, len(truth) // 20 + 1))
    return [
        {"predicted": float(predicted[rows].mean()), "observed": float(happened[rows].mean())}
        for rows in groups
    ]
