"""The site-risk kind's trainer. Reading its files needs no torch."""

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

from siterisk.predictor import Predictor
from siterisk.site_risk.graded import GRADES
from siterisk.site_risk.levels import LEVELS
from siterisk.site_risk.predictor import SiteRiskPredictor
from siterisk.tables.table import Table
from training.contract import (
    Attached,
    DataSet,
    Evaluation,
    Job,
    Rows,
    Trainer,
    Training,
    Understood,
)
from training.site_risk.sources import understand_sites


class SiteRiskTrainer(Trainer):
    attachments = ("notes", "rules", "examples")
    shipped: ClassVar[dict[str, Path]] = {"rules": Path(__file__).with_name("rules.csv")}
    needs_labels = False

    def understand(self, table: Table, attached: Attached) -> Understood:
        return understand_sites(table, attached, self.settings.data)

    def settle(self, data: DataSet, verdicts: list[Any]) -> dict[str, Any]:
        """The majority. A tie goes to the graver grade or level, and to a match being relevant."""
        (key,) = verdicts[-1].keys() - {"accident"}
        order: list[Any] = {"grade": GRADES, "level": LEVELS}.get(key) or [False, True]
        votes = Counter(verdict[key] for verdict in verdicts)
        return verdicts[-1] | {key: max(votes, key=lambda one: (votes[one], order.index(one)))}

    def train(self, rows: Rows, job: Job) -> Training:
        from training.site_risk.fitting import fit_sites

        return fit_sites(rows, job, self.settings.train)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.site_risk.evaluation import evaluate

        assert isinstance(predictor, SiteRiskPredictor)
        return evaluate(predictor, holdout)
