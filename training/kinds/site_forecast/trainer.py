"""The site-forecast kind's trainer. Reading its files needs none of the libraries that fit it."""

from typing import Any

from siterisk.kinds.site_forecast.predictor import ForecastPredictor
from siterisk.predictor import Predictor
from siterisk.tables.table import Table
from training.contract import (
    Attached,
    DataSet,
    Evaluation,
    ParsedData,
    Rows,
    Trainer,
    Training,
    TrainingSetup,
)
from training.kinds.site_forecast.sources import parse_log


class ForecastTrainer(Trainer):
    def parse(self, table: Table, attached: Attached) -> ParsedData:
        return parse_log(table, attached, self.settings.data)

    def settle(self, data: DataSet, verdicts: list[Any]) -> bool:
        """The majority. A tie goes to there having been an accident."""
        return bool(2 * sum(verdicts) >= len(verdicts))

    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        from training.kinds.site_forecast.fitting import fit_forecast

        return fit_forecast(rows, setup)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.site_forecast.evaluation import evaluate

        assert isinstance(predictor, ForecastPredictor)
        return evaluate(predictor, holdout)
