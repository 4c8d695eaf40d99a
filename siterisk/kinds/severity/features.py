"""Turns parsed values into numbers, by the same code in training and serving."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from siterisk.schema import RecordField, RecordSchema, Value, Values
from siterisk.tables.cells import fold, to_text

Matrix = NDArray[np.float32]
Reading = Literal["category", "code", "month", "weekday", "presence", "rank"]

_RARE_BELOW = 3
_MOST_CODES = 30
_MOST_SLOTS = 3_000
_BLOCK_CELLS = 2_000_000


def _key(reading: Reading, value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, date):
        return str(value.month if reading == "month" else value.weekday())
    return "present" if reading == "presence" else to_text(value)


class Feature(BaseModel):
    """One reading of a field: a number's rank, or an indicator for each common key."""

    field: str
    reading: Reading
    keys: list[str] = []  # one more slot follows, shared by rare and unseen keys
    knots: list[float] = []
    ranks: list[float] = []

    @cached_property
    def slots(self) -> dict[str, int]:
        return {key: slot for slot, key in enumerate(self.keys)}


@dataclass
class Encoded:
    """For each record and feature, the slot that it fills and the amount."""

    slots: NDArray[np.int32]
    amounts: Matrix
    width: int

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, rows: Any) -> "Encoded":
        return Encoded(self.slots[rows], self.amounts[rows], self.width)

    def dense(self) -> Matrix:
        matrix = np.zeros((len(self), self.width), np.float32)
        matrix[np.arange(len(self))[:, None], self.slots] = self.amounts
        return matrix

    def distinct(self) -> tuple["Encoded", Any]:
        """Each different record once, and where each of ours is among those."""
        if len(self) < 100:
            return self, slice(None)
        joined = np.ascontiguousarray(np.hstack([self.slots, self.amounts.view(np.int32)]))
        keys = joined.view(f"V{joined[0].nbytes}").ravel()
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        return self[first], place

    def blocks(self) -> list["Encoded"]:
        """Pieces whose dense form stays within a few megabytes."""
        step = max(1, min(2_000, _BLOCK_CELLS // self.width))
        return [self[start : start + step] for start in range(0, max(len(self), 1), step)]


class Encoder(BaseModel):
    features: list[Feature]

    @classmethod
    def fit(cls, schema: RecordSchema, values: Values) -> "Encoder":
        # By name, so that the order of a file's columns changes nothing.
        fields = sorted(schema.fields, key=lambda field: fold(field.name))
        rows = len(values[fields[0].name])
        most_keys = min(max(100, rows // 100), 500, max(8, _MOST_SLOTS // len(fields)))
        return cls(
            features=[
                feature
                for field in fields
                for feature in _features_of(field, values[field.name], most_keys)
            ]
        )

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0] + [len(feature.keys) + 1 for feature in self.features]).tolist()

    @property
    def fields(self) -> list[str]:
        """The field behind each column of an `Encoded`."""
        return [feature.field for feature in self.features]

    @property
    def width(self) -> int:
        return self._starts[-1]

    def encode(self, values: Values) -> Encoded:
        rows = len(values[self.features[0].field])
        slots = np.empty((len(self.features), rows), np.int32)
        amounts = np.ones(slots.shape, np.float32)
        for index, (feature, start) in enumerate(zip(self.features, self._starts, strict=False)):
            column = values[feature.field]
            if feature.reading == "rank":
                slots[index] = start
                ranks = np.interp(np.array(column, float), feature.knots, feature.ranks)
                amounts[index] = np.where(np.isnan(ranks), 0, ranks)
            else:
                known, other = feature.slots, len(feature.keys)
                slot_of = {
                    value: start + known.get(_key(feature.reading, value), other)
                    for value in set(column)
                }
                slots[index] = np.fromiter(map(slot_of.__getitem__, column), np.int32, rows)
        return Encoded(slots.T, amounts.T, self.width)


def _features_of(field: RecordField, column: list[Value], most_keys: int) -> list[Feature]:
    counts = Counter(column)

    def indicators(reading: Reading) -> Feature:
        by_key: Counter[str] = Counter()
        for value, count in counts.items():
            by_key[_key(reading, value)] += count
        common = sorted(by_key, key=lambda key: (-by_key[key], key))[:most_keys]
        keys = sorted(key for key in common if by_key[key] >= _RARE_BELOW)
        return Feature(field=field.name, reading=reading, keys=keys)

    if field.type == "category":
        return [indicators("category")]
    if field.type == "date":
        # The year is no input: it would carry how the records were collected, not the hazard.
        return [indicators("month"), indicators("weekday")]
    numbers = np.sort([value for value in column if isinstance(value, float)] or [0.0])
    knots = np.unique(np.quantile(numbers, np.linspace(0, 1, 33)))
    # Ranks, from -1 to 1, are unmoved by outliers and units.
    below = np.searchsorted(numbers, knots, "left") + np.searchsorted(numbers, knots, "right")
    ranks = below / len(numbers) - 1
    rank = Feature(field=field.name, reading="rank", knots=knots.tolist(), ranks=ranks.tolist())
    # A few whole numbers are as often codes as quantities, so they are read both ways.
    could_be_codes = len(counts) <= _MOST_CODES and bool(np.all(numbers % 1 == 0))
    return [rank, indicators("code" if could_be_codes else "presence")]
