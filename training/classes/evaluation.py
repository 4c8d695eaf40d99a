"""Scores a model of classes on the holdout."""

from typing import Any

import numpy as np

from siterisk.classes.answers import ClassAnswers
from siterisk.classes.outcomes import Outcomes
from siterisk.classes.predictor import ClassPredictor
from siterisk.runtime.arrays import Floats, Indices, log_losses
from training.contract import Evaluation, Rows
from training.reporting.figures import calibration_figure
from training.reporting.scores import (
    Score,
    calibration_bins,
    class_scores,
    confusion_matrix,
    mean_loss,
)


def evaluate_classes(
    predictor: ClassPredictor, holdout: Rows, probabilities: Floats, error_rate: float
) -> Evaluation:
    truth = predictor.truth(holdout.labels)
    confusion, overall, by_class = scores_of(predictor.outcomes, probabilities, truth)
    metrics: dict[str, Any] = {"holdout_rows": len(truth), **overall}
    metrics["needs_review"] = _review(predictor, holdout, probabilities, truth)
    calibration = calibration_bins(probabilities, truth)
    return Evaluation(
        metrics=metrics,
        calibration=calibration,
        figures={"calibration": calibration_figure(calibration)},
        context={
            "outcomes": predictor.outcomes,
            "noun": predictor.class_noun,
            "confusion": confusion.tolist(),
            "by_class": by_class,
            "error_rate": error_rate,
        },
    )


def scores_of(
    outcomes: Outcomes, probabilities: Floats, truth: Indices
) -> tuple[Indices, dict[str, Score], list[dict[str, Score]]]:
    """The confusion matrix, the overall scores and each class's."""
    confusion = confusion_matrix(truth, outcomes.decide(probabilities), len(outcomes.levels))
    overall, by_class = class_scores(
        confusion, int(outcomes.decide(np.array([outcomes.shares]))[0])
    )
    loss = mean_loss(log_losses(probabilities, truth), -np.log(outcomes.shares)[truth])
    return confusion, {"log_loss": loss} | overall, by_class


def _review(
    predictor: ClassPredictor, holdout: Rows, probabilities: Floats, truth: Indices
) -> dict[str, float]:
    """How the flag does on the answers as served, at the company's shares if it gave them."""
    outcomes, warnings = predictor.outcomes, predictor.warnings(holdout.table)
    verdicts = ClassAnswers(outcomes, outcomes.scale(None), probabilities, warnings)
    flagged, wrong = np.array(verdicts.needs_review), verdicts.chosen != truth
    weights = outcomes.share_ratios[truth]
    found = {"share": np.average(flagged, weights=weights), "other_rows": (~flagged).sum()}
    if not flagged.all():
        found["error_of_others"] = np.average(wrong[~flagged], weights=weights[~flagged])
    return {name: round(float(value), 4) for name, value in found.items()}
