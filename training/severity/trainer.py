"""The severity kind's trainer. Reading a table needs none of the libraries that fit it."""

from training.classes.trainer import Result
from training.contract import Job
from training.severity.base import Accidents, SeverityTrainer


class BlendTrainer(SeverityTrainer):
    def fit(self, accidents: Accidents, job: Job) -> Result:
        from training.severity.contest import hold_contest

        return hold_contest(accidents, self.settings.train, job)
