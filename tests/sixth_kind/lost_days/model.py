"""A toy kind, written against the contract alone: the days that an accident costs, by trade."""

import json
from typing import Literal

import numpy as np

from siterisk.errors import SiteriskError
from siterisk.predictor import Predictor
from siterisk.settings import DataSettings, ModelSettings, Section


class Data(DataSettings):
    target: str
    """Column that holds the days lost."""
    longest: float = 365
    """Longer absences count as this many days."""


class Settings(ModelSettings):
    kind: Literal["lost-days"]
    data: Data


class MeanPredictor(Predictor):
    operations = {"predict": Section, "explain": Section}

    def __init__(self, bundle):
        super().__init__(bundle)
        self.means = json.loads((bundle.folder / "means.json").read_text())

    def predict(self, table, options):
        return [
            {
                "prediction": self.means.get(trade, self.means[""]),
                "needs_review": trade not in self.means,
                "warnings": [],
            }
            for trade in self.schema.parse(table)["trade"]
        ]

    def explain(self, table, options):
        answers = self.predict(table, options)
        for answer, trade in zip(answers, table.column("trade"), strict=True):
            gap = answer["prediction"] - self.means[""]
            factor = {"field": "trade", "value": trade, "contribution": gap}
            answer["explanation"] = {"factors": [factor]}
        return answers

    def label_schema(self):
        return {"type": "number"}

    def check_label(self, label):
        try:
            return float(label)
        except (TypeError, ValueError):
            raise SiteriskError("Give the days as a number.") from None

    def label_columns(self):
        return {self.bundle.settings.data.target: ""}

    def own_labels(self, table, labels):
        return [answer["prediction"] for answer in self.answer("predict", table)]

    def losses(self, table, labels):
        return np.abs(np.subtract(self.own_labels(table, labels), labels))

    def baseline_losses(self, labels):
        return np.abs(np.subtract(self.means[""], labels))
