"""The fall-risk kind's trainer. Reading its files needs no torch."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from siterisk.kinds.fall_risk.predictor import FallRiskPredictor
from siterisk.kinds.fall_risk.ratings import OUTPUTS, as_array
from siterisk.predictor import Predictor
from siterisk.tables.table import Table
from training.contract import (
    Attached,
    DataSet,
    Evaluation,
    ParsedData,
    Rows,
    Sample,
    Trainer,
    Training,
    TrainingSetup,
)
from training.kinds.fall_risk.scenarios import parse_scenarios, read_factors


class FallRiskTrainer(Trainer):
    shipped: ClassVar[dict[str, Path]] = {"factors": Path(__file__).with_name("factors.csv")}
    needs_file = needs_labels = False

    def parse(self, table: Table, attached: Attached) -> ParsedData:
        return parse_scenarios(table, read_factors(attached["factors"]), self.settings.data)

    def completed(self, label: Any, prediction: Any) -> dict[str, float]:
        return {name: label[name] if name in label else prediction[name] for name in OUTPUTS}

    def settle(self, data: DataSet, verdicts: list[Any]) -> dict[str, Any]:
        """The median of each value. Each reviewer's risk is kept, to show how far they agree."""
        ratings = as_array(verdicts)
        medians = dict(zip(OUTPUTS, np.median(ratings, axis=0).tolist(), strict=True))
        return medians | {"risks": ratings.prod(axis=1).tolist()}

    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        from training.kinds.fall_risk.tuning import fit_ratings

        return fit_ratings(rows, setup, self.settings.train)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.fall_risk.evaluation import evaluate

        assert isinstance(predictor, FallRiskPredictor)
        return evaluate(predictor, holdout)


def no_ratings(rows: int = 0) -> Sample:
    """The demo's model has no file, because a simulated rating must never pass for an expert's."""
    return Sample("fall", {}, {})
