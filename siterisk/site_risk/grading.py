"""Tells praise from a hazard, and a grave hazard from a trivial one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from siterisk.arrays import Floats, Indices, sigmoid
from siterisk.site_risk.rules import Rules
from siterisk.text.vocabulary import Vocabulary
from siterisk.text.words import length, terms

GRADES = ["green", "amber", "red"]
HEAVIEST = 4  # the most that one note can weigh
GRADER = "grader.safetensors"


def rule_features(rules: Rules, text: str) -> list[float]:
    return [*rules.features(text), math.log1p(length(text)) / 2 - 1]


@dataclass(frozen=True)
class Graded:
    logits: Floats  # for each note: of being a hazard, and of being grave if so
    weights: Floats  # what each adds to its window's burden

    @classmethod
    def of(cls, logits: Floats, sharpness: float, grave_logit: float) -> "Graded":
        """A typical grave hazard weighs 1, and what is more likely praise weighs nothing."""
        is_hazard = np.clip((sigmoid(logits[:, 0]) - 0.5) / 0.3, 0, 1)
        odds = np.exp(np.clip(sharpness * (logits[:, 1] - grave_logit), -6, 20))
        gravity = HEAVIEST * odds / (odds + HEAVIEST - 1)
        return cls(logits, is_hazard * gravity)

    @property
    def probabilities(self) -> Floats:
        hazard, grave = sigmoid(self.logits).T
        return np.stack([1 - hazard, hazard * (1 - grave), hazard * grave], axis=1)

    def __getitem__(self, rows: Indices | list[int]) -> "Graded":
        return Graded(self.logits[rows], self.weights[rows])


class Grader:
    def __init__(self, arrays: dict[str, Any], rules: Rules) -> None:
        self._arrays, self._rules = arrays, rules
        self._vocabulary = Vocabulary(arrays["hashes"], arrays["idf"])

    def wording(self, texts: Sequence[str]) -> Floats:
        """The part of the logits that needs no embedding."""
        arrays, logits = self._arrays, np.zeros((len(texts), 2))
        for row, text in enumerate(texts):
            features, (columns, values) = (
                rule_features(self._rules, text),
                self._vocabulary.vector(text),
            )
            logits[row] = features @ arrays["rules"] + values @ arrays["sparse"][columns]
        return logits + arrays["bias"]

    def grade(self, texts: Sequence[str], wording: Floats, vectors: Floats) -> Graded:
        logits = wording + np.einsum("nd,dk->nk", vectors, self._arrays["embedding"])
        graded = Graded.of(logits, *self._arrays["weighing"])
        graded.weights[[not terms(text) for text in texts]] = 0
        return graded
