"""The grader in a bundle of format 1. It answers until the model is trained again."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from siterisk.kinds.site_risk.grader.graded import Graded
from siterisk.kinds.site_risk.grader.grading import dense_product, sparse_product
from siterisk.kinds.site_risk.notes import Library
from siterisk.kinds.site_risk.search.rules import NOTE, RISK_LEVELS
from siterisk.runtime.arrays import sigmoid
from siterisk.tables.cells import fold
from siterisk.text.vocabulary import Vocabulary
from siterisk.text.words import length, terms

_HEAVIEST = 4


class FirstFormatGrader:
    def __init__(self, folder: Path, library: Library) -> None:
        self._arrays, self._library = load_file(folder / "grader.safetensors"), library
        self._vocabulary = Vocabulary(self._arrays["hashes"], self._arrays["idf"])

    def grade(self, texts: Sequence[str]) -> Graded:
        arrays, vectors = self._arrays, self._library.encoder.embed(texts)
        by_rules = np.array(list(map(self._features, texts))).reshape(-1, len(arrays["rules"]))
        logits = (
            dense_product(by_rules, arrays["rules"])
            + sparse_product(list(map(self._vocabulary.vector, texts)), arrays["sparse"])
            + dense_product(vectors, arrays["embedding"])
            + arrays["bias"]
        )
        (hazard, grave), (sharpness, typical) = sigmoid(logits).T, arrays["weighing"]
        odds = np.exp(np.clip(sharpness * (logits[:, 1] - typical), -6, 20))
        weights = np.clip((hazard - 0.5) / 0.3, 0, 1) * _HEAVIEST * odds / (odds + _HEAVIEST - 1)
        weights[[not terms(text) for text in texts]] = 0
        chances = np.stack([1 - hazard, hazard * (1 - grave), hazard * grave], axis=1)
        none = np.zeros(len(texts), bool)
        return Graded(chances, weights, np.full(len(texts), -1), none, none, vectors)

    def _features(self, note: str) -> list[float]:
        rules, text = self._library.rules, fold(note)
        (praise, denied), (fault, absent) = rules.find("praise", text), rules.find("fault", text)
        is_negated = sum(map(len, rules.find("negation", text))) > len(absent)
        against = bool(denied or fault or is_negated)
        high, medium, low = (len(set(rules.mentions(f"{NOTE} {one}", text))) for one in RISK_LEVELS)
        flags = [praise, denied, fault, absent, is_negated, praise and not against, against]
        counts = [min(high, 3) ** 0.5, min(medium, 1), min(low, 1)]
        return [*(float(bool(flag)) for flag in flags), *counts, math.log1p(length(note)) / 2 - 1]
