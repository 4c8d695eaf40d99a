"""The severity kind's trainer. Reading a table needs none of the libraries that fit it."""

from training.contract import Job, Rows, Training
from training.severity.base import SeverityTrainer


class BlendTrainer(SeverityTrainer):
    def train(self, rows: Rows, job: Job) -> Training:
        from training.severity.contest import hold_contest

        accidents = self.accidents(rows, job.data)
        result = hold_contest(accidents, self.settings.train, job)
        training = self.finish(job, accidents, result.validated, result.probabilities)
        return training.model_copy(update=result.account)
