"""The severity kind's trainer. Reading a table needs none of the libraries that fit it."""

from training.classes.trainer import Result
from training.contract import TrainingSetup
from training.kinds.severity.base import Accidents, SeverityTrainer


class BlendTrainer(SeverityTrainer):
    def fit(self, accidents: Accidents, setup: TrainingSetup) -> Result:
        from training.kinds.severity.selection import select_contenders

        return select_contenders(accidents, self.settings.train, setup)
