"""What every severity model does once it has probabilities: answer, explain and assess."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from siterisk.bundle import Bundle
from siterisk.classes.answers import ClassAnswers
from siterisk.classes.outcomes import needs_order
from siterisk.classes.predictor import ClassPredictor
from siterisk.kinds.severity.contributions import shapley_values
from siterisk.kinds.severity.features import Encoded, Encoder
from siterisk.kinds.severity.register import priority, risk_register
from siterisk.kinds.severity.settings import (
    AssessOptions,
    ExplainOptions,
    PredictOptions,
    SeverityTraining,
)
from siterisk.kinds.severity.terms import TERMS
from siterisk.predictor import Answer
from siterisk.runtime.arrays import Floats, Indices, softmax
from siterisk.settings import Section, validated
from siterisk.tables.cells import category_key, tidy
from siterisk.tables.table import Table

ENCODER, BACKGROUND = "encoder.json", "background.safetensors"


class SeverityPredictor(ClassPredictor):
    class_noun = "level"
    operations: ClassVar[dict[str, type[Section]]] = {
        "predict": PredictOptions,
        "explain": PredictOptions,
        "assess": AssessOptions,
    }
    instant = True
    encoder_type: ClassVar[type[Encoder]] = Encoder

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.encoder = self.encoder_type.model_validate_json((bundle.folder / ENCODER).read_bytes())

    @abstractmethod
    def logits(self, records: Encoded) -> Floats:
        """Calibrated scores for one block of records."""

    def calibrated(self, records: Encoded) -> Floats:
        """Probabilities at the training data's class shares."""
        distinct, place = records.distinct()
        return softmax(np.concatenate([self.logits(block) for block in distinct.blocks()]))[place]

    def probabilities(self, table: Table) -> Floats:
        return self.calibrated(self.encode(table))

    def warnings(self, table: Table) -> dict[int, list[str]]:
        return self.schema.warnings(self.schema.parse(table))

    def encode(self, table: Table) -> Encoded:
        return self.encoder.encode(self.schema.parse(table))

    def _verdicts(self, table: Table, options: PredictOptions) -> ClassAnswers:
        scale, values = self.outcomes.scale(options.scale), self.schema.parse(table)
        calibrated = self.calibrated(self.encoder.encode(values))
        return ClassAnswers(self.outcomes, scale, calibrated, self.schema.warnings(values))

    def predict(self, table: Table, options: PredictOptions) -> list[Answer]:
        return self._verdicts(table, options).answers()

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        checked = validated(PredictOptions, options, "options")
        return self.marked(self._verdicts(table, checked).columns())

    def explain(self, table: Table, options: PredictOptions | ExplainOptions) -> list[Answer]:
        scale = self.outcomes.scale(options.scale)
        answers, encoded = self.predict(table, options), self.encode(table)
        for row, answer in enumerate(answers):
            index = scale.names.index(answer["prediction"])

            def probability(records: Encoded, index: int = index) -> Floats:
                by_level = self.outcomes.adjusted(self.calibrated(records))
                return scale.probabilities(by_level)[:, index]

            typical, shares = shapley_values(
                encoded[[row]], self._background, self.factor_of_feature, probability
            )
            factors = [
                self.factor(index, table, row) | {"contribution": round(float(shares[index]), 6)}
                for index in np.argsort(-np.abs(shares), kind="stable")
            ]
            answer["explanation"] = {"typical_probability": round(typical, 6), "factors": factors}
        return answers

    def factor(self, index: int, table: Table, row: int) -> dict[str, Any]:
        name = self.schema.names[index]
        cell = table.column(name)[row]
        return {"field": name, "value": tidy(cell) if category_key(cell) else None}

    @cached_property
    def factor_of_feature(self) -> Indices:
        return np.array([self.schema.names.index(field) for field in self.encoder.fields])

    @cached_property
    def _background(self) -> Encoded:
        from safetensors.numpy import load_file

        stored = load_file(self.bundle.folder / BACKGROUND)
        return Encoded(stored["slots"], stored["amounts"], self.encoder.width)

    def details(self) -> dict[str, Any]:
        """The default risk matrix: each cell's priority, by likelihood and then severity."""
        if not self.outcomes.ordered:
            return {"matrix": None}
        size, training = min(len(self.outcomes.levels), 5), self.bundle.settings.train
        assert isinstance(training, SeverityTraining)
        steps = range(1, size + 1)
        cells = [
            [priority(row, column, size, training.risk_tolerance) for column in steps]
            for row in steps
        ]
        return {"matrix": {"severities": TERMS[size], "priorities": cells}}

    def assess(self, table: Table, options: AssessOptions) -> list[Answer]:
        if not self.outcomes.ordered:
            raise needs_order("A risk assessment")
        size = options.scale or len(self.outcomes.levels)
        if options.scale is None and table.find(options.likelihood):
            size = min(size, 5)
        training = self.bundle.settings.train
        assert isinstance(training, SeverityTraining)
        tolerance = training.risk_tolerance if options.tolerance is None else options.tolerance
        answers = self.predict(table, PredictOptions(scale=size))
        return risk_register(table, answers, self.outcomes, size, tolerance, options)
