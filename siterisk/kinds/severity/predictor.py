"""The severity kind's predictor: a calibrated blend of contenders."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel

from siterisk.bundle import Bundle
from siterisk.classes.answers import ClassAnswers
from siterisk.kinds.severity.answers import SeverityPredictor
from siterisk.kinds.severity.features import Encoded
from siterisk.kinds.severity.scorers import Scorer, open_scorer
from siterisk.kinds.severity.settings import ExplainOptions, PredictOptions
from siterisk.predictor import Answer
from siterisk.runtime.arrays import Floats, softmax
from siterisk.settings import Section
from siterisk.tables.table import Table

BLEND = "blend.json"


class Member(BaseModel):
    contender: str
    params: dict[str, Any]
    file: str
    gives_shares: bool
    weight: float  # of its scores in the blend; zero where it only answers on request
    own_weight: float  # with `own_bias`, calibrates it alone
    own_bias: list[float]


class Blend(BaseModel):
    members: list[Member]
    bias: list[float]


class BlendPredictor(SeverityPredictor):
    operations: ClassVar[dict[str, type[Section]]] = SeverityPredictor.operations | {
        "explain": ExplainOptions
    }

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.blend = Blend.model_validate_json((bundle.folder / BLEND).read_bytes())
        self._open = cache(lambda file, shares: open_scorer(bundle.folder / file, shares))
        self._bias = np.array(self.blend.bias)
        self._blended = [
            (member.weight, self.scorer(member)) for member in self.blend.members if member.weight
        ]

    def scorer(self, member: Member) -> Scorer:
        return self._open(member.file, member.gives_shares)

    def logits(self, records: Encoded) -> Floats:
        inputs = records.dense()
        logits = np.zeros((len(inputs), 1)) + self._bias
        for weight, score in self._blended:
            logits += weight * score(inputs)
        return logits

    def explain(self, table: Table, options: PredictOptions | ExplainOptions) -> list[Answer]:
        answers = super().explain(table, options)
        if isinstance(options, ExplainOptions) and options.contenders:
            inputs, scale = self.encode(table).dense(), self.outcomes.scale(options.scale)
            for member in self.blend.members:
                alone = softmax(member.own_weight * self.scorer(member)(inputs) + member.own_bias)
                opinions = ClassAnswers(self.outcomes, scale, alone, {}).answers()
                for answer, opinion in zip(answers, opinions, strict=True):
                    answer["explanation"].setdefault("contenders", {})[member.contender] = {
                        "prediction": opinion["prediction"],
                        "probabilities": opinion["probabilities"],
                        "in_blend": member.weight > 0,
                    }
        return answers
