"""The site-risk kind's trainer. Reading its files needs no torch."""

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from siterisk.kinds.site_risk.grader.graded import GRADES
from siterisk.kinds.site_risk.levels import LEVELS
from siterisk.kinds.site_risk.predictor import SiteRiskPredictor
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
from training.kinds.site_risk.sources import parse_sites


class SiteRiskTrainer(Trainer):
    shipped: ClassVar[dict[str, Path]] = {"rules": Path(__file__).with_name("rules.csv")}
    needs_labels = False

    def parse(self, table: Table, attached: Attached) -> ParsedData:
        return parse_sites(table, attached, self.settings.data)

    def settle(self, data: DataSet, verdicts: list[Any]) -> dict[str, Any]:
        """The majority. A tie goes to the graver grade or level, and to a match being relevant."""
        (key,) = verdicts[-1].keys() - {"accident"}
        order: list[Any] = {"grade": GRADES, "level": LEVELS}.get(key) or [False, True]
        votes = Counter(verdict[key] for verdict in verdicts)
        return verdicts[-1] | {key: max(votes, key=lambda one: (votes[one], order.index(one)))}

    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        from training.kinds.site_risk.fitting import fit_sites

        return fit_sites(rows, setup, self.settings.train)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.site_risk.evaluation import evaluate

        assert isinstance(predictor, SiteRiskPredictor)
        return evaluate(predictor, holdout)
