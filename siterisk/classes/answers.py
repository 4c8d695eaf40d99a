"""The answers that probabilities lead to, by record or by column."""

from typing import Any

import numpy as np

from siterisk.classes.outcomes import Outcomes, Scale
from siterisk.predictor import Answer
from siterisk.runtime.arrays import Floats


class ClassAnswers:
    def __init__(
        self, outcomes: Outcomes, scale: Scale, calibrated: Floats, warnings: dict[int, list[str]]
    ) -> None:
        by_level = outcomes.adjusted(calibrated)
        self._names, self._warnings = scale.names, warnings
        self._probabilities = scale.probabilities(by_level).round(6)
        # The coarse answer is the group of the fine one, so scales never contradict each other.
        self.chosen = scale.groups[outcomes.decide(by_level)]
        self.confidence = self._probabilities[np.arange(len(by_level)), self.chosen]
        self.needs_review = (self.confidence < scale.review_below).tolist()
        for row in warnings:
            self.needs_review[row] = True

    def answers(self) -> list[Answer]:
        rows = zip(self.chosen.tolist(), self._probabilities.tolist(), strict=True)
        return [
            {
                "prediction": self._names[chosen],
                "probabilities": dict(zip(self._names, probabilities, strict=True)),
                "needs_review": self.needs_review[row],
                "warnings": self._warnings.get(row, []),
            }
            for row, (chosen, probabilities) in enumerate(rows)
        ]

    def columns(self) -> dict[str, list[Any]]:
        warnings = [""] * len(self.chosen)
        for row, reasons in self._warnings.items():
            warnings[row] = "; ".join(reasons)
        by_name = zip(self._names, self._probabilities.T.tolist(), strict=True)
        return {
            "prediction": [self._names[chosen] for chosen in self.chosen.tolist()],
            **{f"probability_{name}": probabilities for name, probabilities in by_name},
            "needs_review": self.needs_review,
            "warnings": warnings,
        }
