"""The fall-risk kind's predictor."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load_file

from siterisk.bundle import Bundle
from siterisk.kinds.fall_risk import ratings
from siterisk.kinds.fall_risk.experience import EXPERIENCE, Experience
from siterisk.kinds.fall_risk.explanation import explain_scenario
from siterisk.kinds.fall_risk.factors import FACTORS, Factors
from siterisk.kinds.fall_risk.network import NETWORK, forward, level_of, risk_of
from siterisk.kinds.fall_risk.settings import SuggestOptions
from siterisk.labels.habits import Chances
from siterisk.predictor import Answer, Predictor
from siterisk.runtime.arrays import Floats
from siterisk.settings import Section, validated
from siterisk.tables.frames import flat_columns
from siterisk.tables.table import Table

_FAR = 0.3  # a novelty
_TERMS = ["Low", "Medium", "High", "Critical"]
_CANDIDATES = 600
_UNRATED = "no expert has calibrated this model yet"
_UNLIKE = "no expert has rated a scenario like this one"


class FallRiskPredictor(Predictor):
    operations: ClassVar[dict[str, type[Section]]] = {
        "predict": Section,
        "explain": Section,
        "suggest": SuggestOptions,
    }
    instant = content_is_identity = True

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self.factors = Factors.model_validate_json((bundle.folder / FACTORS).read_bytes())
        self.weights, stored = (load_file(bundle.folder / name) for name in (NETWORK, EXPERIENCE))
        self.experience = Experience(self.factors, stored["rated"], float(stored["scatter"][0]))
        self._mean_rating = stored["mean_rating"]

    def outputs(self, table: Table) -> Floats:
        return forward(self.weights, self.factors.adversities(self.schema.parse(table)))[1]

    def predict(self, table: Table, options: Section) -> list[Answer]:
        columns = self._columns(table)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def predict_columns(self, table: Table, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        validated(Section, options, "options")
        columns = self._columns(table)
        columns["warnings"] = list(map("; ".join, columns["warnings"]))
        return self.marked(columns)

    def _columns(self, table: Table) -> dict[str, list[Any]]:
        values = self.schema.parse(table)
        adversities = self.factors.adversities(values)
        (middle, outputs), novelty = (
            forward(self.weights, adversities),
            self.experience.novelty(adversities),
        )
        margins = self.experience.margins(novelty)[:, None]
        columns = {
            "likelihood": outputs[:, 0],
            "severity": outputs[:, 1],
            "risk": outputs.prod(axis=1),
            "risk_low": (outputs - margins).clip(0).prod(axis=1),
            "risk_high": (outputs + margins).clip(max=1).prod(axis=1),
            "risk_without_barriers": risk_of(
                self.weights, np.maximum(adversities, self.factors.having("barrier"))
            ),
            "initial_risk": middle[:, 0],
            "mitigation_effectiveness": 1 - middle[:, 1],
        }
        numbers = dict(
            zip(columns, np.array(list(columns.values())).round(6).tolist(), strict=True)
        )
        warnings: list[list[str]] = [[] for _ in range(len(table))]
        for name, cells in values.items():
            for row in range(len(table)) if None in cells else ():
                if cells[row] is None:
                    warnings[row].append(f"{name}: is empty, and taken as middling")
        is_rated = len(self.experience.rated) > 0
        for far in np.flatnonzero((novelty > _FAR) | (not is_rated)):
            warnings[far].append(_UNLIKE if is_rated else _UNRATED)
        levels, unvalidated = (
            list(map(level_of, numbers["risk"])),
            not self.bundle.manifest.validated,
        )
        review = [bool(own) or unvalidated for own in warnings]
        return {
            "prediction": levels,
            **numbers,
            "risk_level": levels,
            "needs_review": review,
            "warnings": warnings,
        }

    def explain(self, table: Table, options: Section) -> list[Answer]:
        risk, scenarios = (
            partial(risk_of, self.weights),
            self.factors.adversities(self.schema.parse(table)),
        )
        return [
            answer | {"explanation": explain_scenario(self.factors, risk, adversities)}
            for answer, adversities in zip(self.predict(table, options), scenarios, strict=True)
        ]

    def suggest(self, table: Table, options: SuggestOptions) -> list[Answer]:
        """The scenarios most worth a rating: of the given records, or of simulated ones."""
        if len(table):
            candidates = self.factors.adversities(self.schema.parse(table))
        else:
            candidates = self.factors.simulate(
                _CANDIDATES, np.random.default_rng(options.seed)
            ).round(2)
        chosen = self.experience.most_informative(candidates, min(options.count, len(candidates)))
        values = self.factors.flipped(candidates[chosen]).round(6).tolist()
        records = [dict(zip(self.schema.names, row, strict=True)) for row in values]
        answers = self.predict(self.table(records), Section())
        return [
            {"record": record} | answer for record, answer in zip(records, answers, strict=True)
        ]

    def remarks(self, explanation: dict[str, Any]) -> list[str]:
        return [
            f"With {one['field']} at {one['to']}, the risk falls to {one['risk']:.2f}."
            for one in explanation["improvements"]
        ]

    def sheet(
        self, operation: str, table: Table, options: Mapping[str, Any]
    ) -> dict[str, list[Any]] | None:
        """Scenarios to rate come without the model's own answers, which would sway the expert."""
        if operation != "suggest":
            return None
        blanks = dict.fromkeys(self.label_columns(), "")
        return flat_columns(
            [one["record"] | blanks for one in self.answer(operation, table, options)]
        )

    def details(self) -> dict[str, Any]:
        weights = {
            name: one.round(4).tolist() for name, one in self.weights.items() if name[0] == "w"
        }
        return self.factors.model_dump() | {"weights": weights}

    def doubt(self, answer: Answer) -> float:
        return float(answer["risk_high"] - answer["risk_low"])

    def label_schema(self) -> dict[str, Any]:
        return ratings.SCHEMA

    def label_form(self, answer: Answer) -> dict[str, Any]:
        own = {name: answer[name] for name in ratings.OUTPUTS}
        return {
            "choices": [{"words": "I agree", "label": own}],
            "numbers": [{"name": name, "value": own[name], "terms": _TERMS} for name in own],
            "remark": f"Risk {answer['risk']:.2f}",
        }

    def label_columns(self) -> dict[str, str]:
        return ratings.COLUMNS

    def check_label(self, label: Any) -> dict[str, Any]:
        return ratings.read_rating(label)

    def own_labels(self, table: Table, labels: Sequence[Any]) -> list[Any]:
        return [
            dict(zip(ratings.OUTPUTS, row, strict=True))
            for row in self.outputs(table).round(6).tolist()
        ]

    def agrees(self, label: Any, own: Any) -> bool:
        return all(
            abs(label.get(name, own[name]) - own[name]) <= ratings.AGREEING_WITHIN for name in own
        )

    def losses(self, table: Table, labels: Sequence[Any]) -> Floats:
        return ratings.rating_losses(self.outputs(table), ratings.as_array(labels))

    def baseline_losses(self, labels: Sequence[Any]) -> Floats:
        return ratings.rating_losses(self._mean_rating, ratings.as_array(labels))

    def chances(self, table: Table, labels: Sequence[Any]) -> list[Chances | None]:
        pairs = zip(self.own_labels(table, labels), labels, strict=True)
        return [ratings.rating_chances(*ratings.as_array([own, own | one])) for own, one in pairs]

    def misbehaviour(self) -> list[str]:
        safest, worst = risk_of(self.weights, np.outer([0, 1], np.ones(len(self.schema.names))))
        fault = f"From the safest scenario to the worst, its risk runs {safest:.2f} to {worst:.2f}."
        return [fault] if safest > 0.25 or worst <= 0.5 else []
