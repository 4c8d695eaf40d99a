"""An expert's rating: agreement, or a corrected likelihood and severity."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from siterisk.errors import SiteriskError, quoted
from siterisk.kinds.fall_risk.factors import Factor
from siterisk.kinds.fall_risk.network import LEVELS
from siterisk.labels.habits import Chances
from siterisk.runtime.arrays import Floats, sigmoid
from siterisk.schema import RecordField
from siterisk.tables.cells import category_key, to_text
from siterisk.tables.table import Table

OUTPUTS = ("likelihood", "severity")
COLUMNS = {f"expert_{name}": name for name in OUTPUTS}
AGREE = {"agree": True}
AGREEING_WITHIN = 0.05
_NUMBER = {"type": "number", "minimum": 0, "maximum": 1}
SCHEMA = {
    "anyOf": [
        {
            "type": "object",
            "properties": {"agree": {"type": "boolean", "const": True}},
            "required": ["agree"],
        },
        {"type": "object", "properties": dict.fromkeys(OUTPUTS, _NUMBER), "minProperties": 1},
    ]
}
_SLIGHT = 0.02  # finer than anyone rates
_QUARTERS, _SPREAD = np.array([0.25, 0.5, 0.75]), 0.08


def rating_field(name: str) -> RecordField:
    return Factor(name=name, group="", role="hazard", safer="lower", terms=LEVELS).field


def read_rating(label: Any) -> dict[str, Any]:
    """A value that is left out is one that the expert agrees with."""
    if (
        label is True
        or label == AGREE
        or (isinstance(label, str) and category_key(label) == "agree")
    ):
        return dict(AGREE)
    given: dict[Any, Any] = (
        {COLUMNS.get(key, key): one for key, one in label.items()}
        if isinstance(label, dict)
        else {}
    )
    if isinstance(given.get("agree"), bool):  # a correction beside it is what counts
        del given["agree"]
    rating = {}
    for name in given.keys() & set(OUTPUTS):
        try:
            (rating[name],) = rating_field(name).parse(Table({name: [to_text(given[name])]}, 1))
        except SiteriskError:
            raise SiteriskError(
                f"The {name} must be from 0 to 1, and is {quoted(given[name])}."
            ) from None
    if given.keys() - set(OUTPUTS) or all(value is None for value in rating.values()):
        raise SiteriskError(
            'Give {"agree": true}, or a `likelihood` or `severity` from 0 to 1, or both.'
        )
    return {name: rating[name] for name in OUTPUTS if rating.get(name) is not None}


def as_array(ratings: Sequence[dict[str, Any]]) -> Floats:
    return np.array([[rating[name] for name in OUTPUTS] for rating in ratings], float).reshape(
        -1, 2
    )


def rating_losses(answers: Floats, ratings: Floats) -> Floats:
    """The mean absolute difference, rounded off so that agreement is no perfect score to defend."""
    return np.hypot(answers - ratings, _SLIGHT).mean(axis=-1)


def rating_chances(answer: Floats, rating: Floats) -> Chances:
    """Over the quarters of both scales, since many experts rate no more finely."""
    below = sigmoid((_QUARTERS - answer[:, None]) / _SPREAD)
    by_quarter, steps = np.diff(below, prepend=0, append=1), np.arange(4.0)
    first, second = np.searchsorted(_QUARTERS, rating)
    gravity = np.add.outer(steps, steps).ravel()
    return Chances(np.outer(*by_quarter).ravel(), int(4 * first + second), gravity)
