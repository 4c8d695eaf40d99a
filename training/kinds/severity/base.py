"""What every severity trainer shares: the table as numbers, the scales and the report."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from safetensors.numpy import save

from siterisk.classes.outcomes import Outcomes, needs_order
from siterisk.kinds.severity.answers import BACKGROUND, ENCODER, SeverityPredictor
from siterisk.kinds.severity.features import Encoded, Encoder
from siterisk.predictor import Predictor
from siterisk.runtime.arrays import Floats, Indices
from siterisk.schema import RecordSchema, Values
from siterisk.tables.identity import Identities
from siterisk.tables.table import Table
from training.classes.trainer import ClassTrainer, Result, class_numbers
from training.contract import (
    Attached,
    DataSet,
    Evaluation,
    ParsedData,
    Rows,
    Training,
    TrainingSetup,
)
from training.kinds.severity.accidents import parse_accidents
from training.kinds.severity.columns import observed_schema
from training.kinds.severity.copies import fold_identities
from training.kinds.severity.levels import build_scales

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


class SeverityTrainer(ClassTrainer):
    @abstractmethod
    def fit(self, accidents: Accidents, setup: TrainingSetup) -> Result:
        """Writes into the bundle whatever gives the probabilities."""

    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        accidents = self.accidents(rows, setup.data)
        result = self.fit(accidents, setup)
        (setup.bundle / ENCODER).write_text(accidents.encoder.model_dump_json(), "utf-8")
        shuffled = np.random.default_rng(self.settings.train.seed).permutation(len(rows))
        typical = accidents.encoded[shuffled[:_BACKGROUND_ROWS]]
        arrays = {"slots": typical.slots.copy("C"), "amounts": typical.amounts.copy("C")}
        (setup.bundle / BACKGROUND).write_bytes(save(arrays))
        return self.finish(setup, rows, accidents.schema, result)

    def read(self, table: Table) -> tuple[DataSet, list[Any]]:
        return parse_accidents(table, self.settings.data)

    def parse(self, table: Table, attached: Attached) -> ParsedData:
        data, labels = self.read(table)
        self.outcomes(data, [])  # a faulty setting stops us before the search
        return ParsedData(data, table, labels)

    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation:
        from training.kinds.severity.evaluation import evaluate

        assert isinstance(predictor, SeverityPredictor)
        return evaluate(predictor, holdout, data, self.settings.train.error_rate)

    def fit_encoder(self, schema: RecordSchema, values: Values) -> Encoder:
        return Encoder.fit(schema, values)

    def accidents(self, rows: Rows, data: DataSet) -> Accidents:
        values = data.record_schema.parse(rows.table)
        schema = observed_schema(data.record_schema, rows.table, values)
        encoder = self.fit_encoder(schema, values)
        truth, classes = class_numbers(data, rows.labels), len(data.facts["levels"])
        encoded = encoder.encode(values)
        return Accidents(rows, schema, encoder, encoded, truth, self.weights(rows), classes)

    def outcomes(self, data: DataSet, labels: list[str]) -> Outcomes:
        settings, outcomes = self.settings.train, super().outcomes(data, labels)
        if settings.miss_cost != 1 and not outcomes.ordered:
            raise needs_order("The setting `miss_cost`")
        outcomes.miss_cost = settings.miss_cost
        outcomes.scales = build_scales(outcomes.levels, outcomes.ordered, settings.scales)
        return outcomes
