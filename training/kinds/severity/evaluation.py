"""Scores a severity model on the holdout."""

from datetime import date

import numpy as np

from siterisk.kinds.severity.answers import SeverityPredictor
from siterisk.kinds.severity.features import Encoded
from siterisk.runtime.arrays import Indices, log_losses
from training.classes.evaluation import evaluate_classes, scores_of
from training.contract import DataSet, Evaluation, Rows
from training.kinds.severity.columns import infer_field
from training.reporting.figures import bars

_IMPORTANCE_CELLS = 100_000
_LATEST_SHARE = 0.25
_FEWEST_LATEST_ROWS = 10


def evaluate(
    predictor: SeverityPredictor, holdout: Rows, data: DataSet, error_rate: float
) -> Evaluation:
    encoded, truth = predictor.encode(holdout.table), predictor.truth(holdout.labels)
    probabilities = predictor.calibrated(encoded)
    found = evaluate_classes(predictor, holdout, probabilities, error_rate)
    found.template, found.context["latest"] = "severity.html", None
    if latest := _latest_period(holdout, data):
        column, start, rows = latest
        scores = scores_of(predictor.outcomes, probabilities[rows], truth[rows])[1]
        found.metrics["latest_period"] = {"rows": len(rows), **scores}
        found.context["latest"] = {"column": column, "start": start}
    importance = _importance(predictor, encoded, truth)
    found.figures["importance"] = bars(importance, "Rise in log loss when the column is shuffled")
    return found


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
