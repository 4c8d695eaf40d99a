"""What every trainer of classes shares: settling verdicts, class shares and review thresholds."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from siterisk.classes.answers import ClassAnswers
from siterisk.classes.outcomes import Outcomes, Scale
from siterisk.classes.predictor import OUTCOMES
from siterisk.errors import SiteriskError
from siterisk.runtime.arrays import Floats, Indices, log_losses
from siterisk.schema import RecordSchema
from siterisk.tables.cells import category_key, to_text
from training.contract import DataSet, Rows, Trainer, Training, TrainingSetup
from training.reporting.scores import lead
from training.search.calibration import review_threshold


@dataclass(frozen=True)
class Result:
    validated: Indices  # the rows that were cross-validated
    probabilities: Floats  # out of fold, for those rows
    account: dict[str, Any]  # fields of `Training`


class ClassTrainer(Trainer):
    """Its data set's facts hold `levels`, the classes, and whether they are `ordered`."""

    def settle(self, data: DataSet, verdicts: list[Any]) -> str | None:
        """The majority. A tie goes to the graver level or, with no known order, to the latest."""
        levels = data.facts["levels"]
        spelling = {category_key(level): level for level in levels}
        keys = [category_key(to_text(verdict)) for verdict in reversed(verdicts)]
        votes = Counter(spelling[key] for key in keys if key in spelling)
        gravity = levels.index if data.facts["ordered"] else lambda _: 0
        return max(votes, key=lambda level: (votes[level], gravity(level)), default=None)

    def weights(self, rows: Rows) -> Floats:
        return np.where(rows.from_expert, self.settings.train.label_weight, 1.0)

    def outcomes(self, data: DataSet, labels: list[str]) -> Outcomes:
        """Its thresholds are yet to be fitted."""
        levels, company_shares = data.facts["levels"], None
        shares = self.settings.train.class_shares
        if given := {category_key(level): share for level, share in shares.items()}:
            if given.keys() != set(map(category_key, levels)):
                raise SiteriskError(f"`class_shares` must name exactly: {', '.join(levels)}.")
            company_shares = [given[category_key(level)] / sum(given.values()) for level in levels]
        counts = np.bincount(class_numbers(data, labels), minlength=len(levels)) + 0.5
        return Outcomes(
            levels=levels,
            ordered=data.facts["ordered"],
            shares=(counts / counts.sum()).tolist(),
            company_shares=company_shares,
            scales={len(levels): Scale(names=levels, group_of_level=list(range(len(levels))))},
        )

    def shares(self, data: DataSet, labels: list[str]) -> dict[str, Any]:
        """What every answer says of the classes in training."""
        outcomes, counts = self.outcomes(data, labels), Counter(labels)
        found = {
            "class_shares": {one: round(counts[one] / len(labels), 4) for one in outcomes.levels}
        }
        if outcomes.company_shares:
            adjusted_to = np.round(outcomes.company_shares, 4)
            found["adjusted_to"] = dict(zip(outcomes.levels, adjusted_to, strict=True))
        return found

    def finish(
        self, setup: TrainingSetup, rows: Rows, schema: RecordSchema, result: Result
    ) -> Training:
        """Fits the thresholds to the validated rows' out-of-fold probabilities, and saves them."""
        outcomes = self.outcomes(setup.data, rows.labels)
        truth = class_numbers(setup.data, rows.labels)[result.validated]
        for scale in outcomes.scales.values():
            verdicts = ClassAnswers(outcomes, scale, result.probabilities, {})
            wrong = verdicts.chosen != scale.groups[truth]
            weights, rate = outcomes.share_ratios[truth], self.settings.train.error_rate
            scale.review_below = review_threshold(verdicts.confidence, wrong, weights, rate)
        (setup.bundle / OUTCOMES).write_text(outcomes.model_dump_json(indent=1), "utf-8")

        losses = log_losses(result.probabilities, truth)
        training = Training(
            record_schema=schema,
            trained_on=self.shares(setup.data, rows.labels),
            lead_over_baseline=lead(-np.log(outcomes.shares)[truth] - losses),
        )
        return training.model_copy(update=result.account)


def class_numbers(data: DataSet, labels: list[str]) -> Indices:
    index = {level: at for at, level in enumerate(data.facts["levels"])}
    return np.array([index[label] for label in labels], np.intp)
