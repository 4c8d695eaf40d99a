"""The factors of a scenario: their groups, roles, directions and terms."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from siterisk.runtime.arrays import Floats, Indices, Mask
from siterisk.schema import RecordField

FACTORS = "factors.json"
UNKNOWN = 0.5  # what stands in for an empty factor


class Factor(BaseModel):
    name: str
    group: str
    role: Literal["condition", "hazard", "barrier"]
    safer: Literal["higher", "lower"]
    terms: list[str]  # from the lowest value to the highest

    @property
    def field(self) -> RecordField:
        """A term stands for the middle of its band."""
        terms = {term: (at + 0.5) / len(self.terms) for at, term in enumerate(self.terms)}
        return RecordField(name=self.name, type="number", minimum=0, maximum=1, terms=terms)

    def term(self, value: float) -> str:
        return self.terms[max(int(np.ceil(value * len(self.terms))) - 1, 0)]


class Factors(BaseModel):
    """Inside a model each factor is an adversity, for which higher is always worse."""

    factors: list[Factor]

    def having(self, role: str) -> Mask:
        return np.array([factor.role == role for factor in self.factors])

    @cached_property
    def groups(self) -> Indices:
        names = list(dict.fromkeys(factor.group for factor in self.factors))
        return np.array([names.index(factor.group) for factor in self.factors])

    @cached_property
    def _higher_is_safer(self) -> Mask:
        return np.array([factor.safer == "higher" for factor in self.factors])

    def flipped(self, values: Floats) -> Floats:
        """Values as adversities, and the other way round."""
        return np.where(self._higher_is_safer, 1 - values, values)

    def adversities(self, columns: dict[str, list[Any]]) -> Floats:
        values = np.array([columns[factor.name] for factor in self.factors], float).T
        return self.flipped(np.nan_to_num(values, nan=UNKNOWN))

    def simulate(self, count: int, random: np.random.Generator) -> Floats:
        """Adversities. A group's factors mostly go together, and few hazards are there at once."""
        shape, hazards = (count, len(self.factors)), self.having("hazard")
        levels = random.uniform(-0.05, 1.05, (count, self.groups.max() + 1))[:, self.groups]
        scatter = random.choice([0.05, 0.15, 0.4], (count, 1)) * random.normal(size=shape)
        draws = random.random(shape) * hazards
        present = (draws == draws.max(axis=1, keepdims=True)) | (random.random(shape) < 0.15)
        return np.clip(levels + scatter, 0, 1) * (present | ~hazards)
