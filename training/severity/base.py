"""What every severity trainer shares: the table, the levels, the thresholds and the report."""

from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import save

from siterisk.arrays import Floats, Indices, log_losses
from siterisk.errors import SiteriskError
from siterisk.identity import Identities
from siterisk.predictor import Predictor
from siterisk.schema import RecordSchema, Values
from siterisk.severity.answers import BACKGROUND, ENCODER, OUTCOMES, SeverityPredictor
from siterisk.severity.features import Encoded, Encoder
from siterisk.severity.outcomes import Outcomes, needs_order
from siterisk.severity.verdicts import Verdicts
from siterisk.tables.cells import category_key, to_text
from siterisk.tables.table import Table
from training.calibration import review_threshold
from training.contract import DataSet, Evaluation, Job, Rows, Trainer, Training
from training.severity.accidents import understand_accidents
from training.severity.columns import observed_schema
from training.severity.copies import fold_identities
from training.severity.levels import build_scales

_BACKGROUND_ROWS = 48


@dataclass
class Accidents:
    """The training rows as numbers."""

    rows: Rows
    schema: RecordSchema
    encoder: Encoder
    encoded: Encoded
    truth: Indices
    weights: Floats
    classes: int

    @cached_property
    def identities(self) -> Identities:
        """Rows that share one must share a fold."""
        own = self.rows.identities
        return own if self.schema.id else fold_identities(own, self.truth)


@dataclass(frozen=True)
class Result:
    validated: Indices  # the rows that were cross-validated, the experts' among them
    probabilities: Floats  # out of fold, for those rows
    account: dict[str, Any]  # fields of `Training`


class SeverityTrainer(Trainer):
    @abstractmethod
    def fit(self, accidents: Accidents, job: Job) -> Result:
        """Writes into the bundle whatever gives the probabilities."""

    def train(self, rows: Rows, job: Job) -> Training:
        accidents = self.accidents(rows, job.data)
        result = self.fit(accidents, job)
        training = self._finish(job, accidents, result.validated, result.probabilities)
        return training.model_copy(update=result.account)

    def read(self, table: Table) -> tuple[DataSet, list[Any]]:
        return understand_accidents(table, self.settings.data)

    def understand(self, table: Table) -> tuple[DataSet, list[Any]]:
        data, labels = self.read(table)
        self._outcomes(data, np.zeros(0, np.intp))  # a faulty setting stops us before the search
        return data, labels

    def settle(self, data: DataSet, verdicts: list[Any]) -> str | None:
        """The majority. A tie goes to the graver level or, with no known order, to the latest."""
        levels = data.facts["levels"]
        spelling = {category_key(level): level for level in levels}
        keys = [category_key(to_text(verdict)) for verdict in reversed(verdicts)]
        votes = Counter(spelling[key] for key in keys if key in spelling)
        gravity = levels.index if data.facts["ordered"] else lambda _: 0
        return max(votes, key=lambda level: (votes[level], gravity(level)), default=None)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.severity.evaluation import evaluate

        assert isinstance(predictor, SeverityPredictor)
        return evaluate(predictor, holdout, data, self.settings.train.error_rate)

    def fit_encoder(self, schema: RecordSchema, values: Values) -> Encoder:
        return Encoder.fit(schema, values)

    def accidents(self, rows: Rows, data: DataSet) -> Accidents:
        values = data.record_schema.parse(rows.table)
        schema = observed_schema(data.record_schema, rows.table, values)
        encoder = self.fit_encoder(schema, values)
        index = {level: at for at, level in enumerate(data.facts["levels"])}
        truth = np.array([index[label] for label in rows.labels])
        weights = np.where(rows.from_expert, self.settings.train.label_weight, 1.0)
        return Accidents(rows, schema, encoder, encoder.encode(values), truth, weights, len(index))

    def _finish(
        self, job: Job, accidents: Accidents, validated: Indices, probabilities: Floats
    ) -> Training:
        """Fits the thresholds to the validated rows' out-of-fold probabilities, and saves."""
        outcomes = self._outcomes(job.data, accidents.truth)
        truth = accidents.truth[validated]
        for scale in outcomes.scales.values():
            verdicts = Verdicts(outcomes, scale, probabilities, {})
            wrong = verdicts.chosen != scale.groups[truth]
            weights, rate = outcomes.share_ratios[truth], self.settings.train.error_rate
            scale.review_below = review_threshold(verdicts.confidence, wrong, weights, rate)
        (job.bundle / OUTCOMES).write_text(outcomes.model_dump_json(indent=1), "utf-8")
        (job.bundle / ENCODER).write_text(accidents.encoder.model_dump_json(), "utf-8")
        shuffled = np.random.default_rng(self.settings.train.seed).permutation(len(accidents.truth))
        typical = accidents.encoded[shuffled[:_BACKGROUND_ROWS]]
        arrays = {"slots": typical.slots.copy("C"), "amounts": typical.amounts.copy("C")}
        (job.bundle / BACKGROUND).write_bytes(save(arrays))

        losses = log_losses(probabilities, truth)
        from_expert = accidents.rows.from_expert[validated]
        gains = -np.log(outcomes.shares)[truth] - losses
        shares = np.bincount(accidents.truth, minlength=accidents.classes) / len(accidents.truth)
        trained_on = {"class_shares": dict(zip(outcomes.levels, shares.round(4), strict=True))}
        if outcomes.company_shares:
            adjusted_to = np.round(outcomes.company_shares, 4)
            trained_on["adjusted_to"] = dict(zip(outcomes.levels, adjusted_to, strict=True))
        return Training(
            record_schema=accidents.schema,
            trained_on=trained_on,
            expert_losses=losses[from_expert].tolist(),
            lead_over_baseline=float(gains.mean() / (gains.std() / len(gains) ** 0.5 + 1e-12)),
        )

    def _outcomes(self, data: DataSet, truth: Indices) -> Outcomes:
        settings, levels, ordered = self.settings.train, data.facts["levels"], data.facts["ordered"]
        if settings.miss_cost != 1 and not ordered:
            raise needs_order("The setting `miss_cost`")
        company_shares = None
        if given := {category_key(level): share for level, share in settings.class_shares.items()}:
            if given.keys() != set(map(category_key, levels)):
                raise SiteriskError(f"`class_shares` must name exactly: {', '.join(levels)}.")
            company_shares = [given[category_key(level)] / sum(given.values()) for level in levels]
        counts = np.bincount(truth, minlength=len(levels)) + 0.5
        return Outcomes(
            levels=levels,
            ordered=ordered,
            shares=(counts / counts.sum()).tolist(),
            company_shares=company_shares,
            miss_cost=settings.miss_cost,
            scales=build_scales(levels, ordered, settings.scales),
        )
