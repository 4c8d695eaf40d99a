"""Scores a severity model on the holdout."""

from datetime import date
from typing import Any

import numpy as np

from siterisk.arrays import Floats, Indices, log_losses
from siterisk.severity.answers import SeverityPredictor
from siterisk.severity.features import Encoded
from siterisk.severity.settings import PredictOptions
from training.contract import DataSet, Evaluation, Rows
from training.figures import bars, calibration_figure
from training.scores import Score, calibration_bins, class_scores, confusion_matrix, mean_loss
from training.severity.columns import infer_field

_IMPORTANCE_CELLS = 100_000
_REVIEW_ROWS = 50_000
_LATEST_SHARE = 0.25
_FEWEST_LATEST_ROWS = 10


def evaluate(
    predictor: SeverityPredictor, holdout: Rows, data: DataSet, error_rate: float
) -> Evaluation:
    outcomes = predictor.outcomes
    encoded, truth = predictor.encode(holdout.table), predictor.truth(holdout.labels)
    probabilities = predictor.calibrated(encoded)
    confusion, overall, by_class = _scores(predictor, probabilities, truth)
    metrics: dict[str, Any] = {"holdout_rows": len(truth), **overall}
    metrics["needs_review"] = _review(predictor, holdout, truth)
    latest = _latest_period(holdout, data)
    if latest:
        column, start, rows = latest
        scores = _scores(predictor, probabilities[rows], truth[rows])[1]
        metrics["latest_period"] = {"rows": len(rows), **scores}
    calibration = calibration_bins(probabilities, truth)
    importance = _importance(predictor, encoded, truth)
    return Evaluation(
        metrics=metrics,
        calibration=calibration,
        figures={
            "calibration": calibration_figure(calibration),
            "importance": bars(importance, "Rise in log loss when the column is shuffled"),
        },
        template="severity.html",
        context={
            "outcomes": outcomes,
            "confusion": confusion.tolist(),
            "by_class": by_class,
            "error_rate": error_rate,
            "latest": {"column": column, "start": start} if latest else None,
        },
    )


def _scores(
    predictor: SeverityPredictor, probabilities: Floats, truth: Indices
) -> tuple[Indices, dict[str, Score], list[dict[str, Score]]]:
    outcomes = predictor.outcomes
    confusion = confusion_matrix(truth, outcomes.decide(probabilities), len(outcomes.levels))
    overall, by_class = class_scores(
        confusion, int(outcomes.decide(np.array([outcomes.shares]))[0])
    )
    loss = mean_loss(log_losses(probabilities, truth), -np.log(outcomes.shares)[truth])
    return confusion, {"log_loss": loss} | overall, by_class


def _review(predictor: SeverityPredictor, holdout: Rows, truth: Indices) -> dict[str, float]:
    """How the flag does on the answers as served, at the company's shares if it gave them."""
    rows = range(0, len(truth), len(truth) // _REVIEW_ROWS + 1)
    answers = predictor.predict(holdout.table.take(rows), PredictOptions())
    flagged = np.array([answer["needs_review"] for answer in answers])
    wrong = predictor.truth([answer["prediction"] for answer in answers]) != truth[rows]
    weights = predictor.outcomes.share_ratios[truth[rows]]
    found = {"share": np.average(flagged, weights=weights), "other_rows": (~flagged).sum()}
    if not flagged.all():
        found["error_of_others"] = np.average(wrong[~flagged], weights=weights[~flagged])
    return {name: round(float(value), 4) for name, value in found.items()}


def _importance(predictor: SeverityPredictor, encoded: Encoded, truth: Indices) -> dict[str, float]:
    random, names = np.random.default_rng(0), predictor.schema.names
    rows = random.permutation(len(truth))[: min(2_000, max(200, _IMPORTANCE_CELLS // len(names)))]
    sample, other = encoded[rows], encoded[np.roll(rows, 1)]

    def loss_without(name: str | None) -> float:
        swapped = np.array([field == name for field in predictor.encoder.fields])
        slots = np.where(swapped, other.slots, sample.slots)
        amounts = np.where(swapped, other.amounts, sample.amounts)
        probabilities = predictor.calibrated(Encoded(slots, amounts, sample.width))
        return float(log_losses(probabilities, truth[rows]).mean())

    whole = loss_without(None)
    rises = {name: loss_without(name) - whole for name in names}
    return dict(sorted(rises.items(), key=lambda item: -item[1])[:20])


def _latest_period(holdout: Rows, data: DataSet) -> tuple[str, date, Indices] | None:
    """The first date column, whether an input or not, and the holdout's latest quarter by it."""
    for column in data.columns:
        if column.type == "date":
            days = infer_field(holdout.table, column.name, "date").parse(holdout.table)
            ordinals = np.array([day.toordinal() if isinstance(day, date) else 0 for day in days])
            if np.count_nonzero(ordinals) * _LATEST_SHARE >= _FEWEST_LATEST_ROWS:
                start = int(np.quantile(ordinals[ordinals > 0], 1 - _LATEST_SHARE))
                return column.name, date.fromordinal(start), np.flatnonzero(ordinals >= start)
    return None
