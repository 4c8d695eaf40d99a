"""The labels and losses of a model that answers with one of several classes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from siterisk.bundle import Bundle
from siterisk.classes.outcomes import Outcomes
from siterisk.errors import SiteriskError, quoted, suggest
from siterisk.labels.habits import Chances
from siterisk.predictor import Predictor
from siterisk.runtime.arrays import Floats, Indices, last_class_losses, log_losses
from siterisk.tables.cells import category_key, to_text
from siterisk.tables.table import Table

OUTCOMES = "outcomes.json"


class ClassPredictor(Predictor):
    class_noun: ClassVar[str]

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.outcomes = Outcomes.model_validate_json((bundle.folder / OUTCOMES).read_bytes())
        self._index = {category_key(level): at for at, level in enumerate(self.outcomes.levels)}

    @abstractmethod
    def probabilities(self, table: Table) -> Floats:
        """Calibrated, at the training data's class shares."""

    @abstractmethod
    def warnings(self, table: Table) -> dict[int, list[str]]:
        """For each record that lies outside what the model has seen, the reasons."""

    def label_schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": self.outcomes.levels}

    def check_label(self, label: Any) -> str:
        text, levels = to_text(label), self.outcomes.levels
        if category_key(text) not in self._index:
            hint = suggest(text, levels)
            raise SiteriskError(f"{quoted(text)} is not a {self.class_noun}. {hint}")
        return levels[self._index[category_key(text)]]

    def label_columns(self) -> dict[str, str]:
        return {self.bundle.manifest.settings["data"]["target"] or "completion": ""}

    def own_labels(self, table: Table, labels: Sequence[Any]) -> list[Any]:
        return [answer["prediction"] for answer in self.answer("predict", table)]

    def truth(self, labels: Sequence[Any]) -> Indices:
        index = {label: self._index[category_key(self.check_label(label))] for label in set(labels)}
        return np.array([index[label] for label in labels], dtype=np.intp)

    def losses(self, table: Table, labels: Sequence[Any]) -> Floats:
        return log_losses(self.probabilities(table), self.truth(labels))

    def baseline_losses(self, labels: Sequence[Any]) -> Floats:
        return -np.log(self.outcomes.shares)[self.truth(labels)]

    def gravest_losses(self, table: Table, labels: Sequence[Any]) -> Floats | None:
        if not self.outcomes.ordered or len(self.outcomes.levels) == 2:
            return None
        return last_class_losses(self.probabilities(table), self.truth(labels))

    def chances(self, table: Table, labels: Sequence[Any]) -> list[Chances | None]:
        outcomes, unfamiliar = self.outcomes, self.warnings(table)
        count = len(outcomes.levels)
        gravity = np.arange(count, dtype=float) if outcomes.ordered or count == 2 else None
        shares = np.array(outcomes.shares) if self.bundle.manifest.validated else None
        pairs = zip(self.probabilities(table), self.truth(labels).tolist(), strict=True)
        return [
            None if row in unfamiliar else Chances(*pair, gravity, shares)
            for row, pair in enumerate(pairs)
        ]
