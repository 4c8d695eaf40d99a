"""A record's own features, followed by its group in each relation."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from siterisk.kinds.severity.features import Encoded, Encoder, Matrix
from siterisk.runtime.arrays import Indices
from siterisk.schema import Value, Values


class Link(BaseModel):
    field: str
    groups: list[str]  # one more code follows, for a missing or unseen value: it links nothing

    @cached_property
    def _codes(self) -> dict[Value, int]:
        return {group: code for code, group in enumerate(self.groups)}

    def codes(self, values: Values) -> list[int]:
        known, unlinked = self._codes, len(self.groups)
        return [known.get(value, unlinked) for value in values[self.field]]


class GraphEncoder(Encoder):
    links: list[Link] = []

    @property
    def fields(self) -> list[str]:
        return super().fields + [link.field for link in self.links]

    def encode(self, values: Values) -> Encoded:
        own = super().encode(values)
        codes = np.array([link.codes(values) for link in self.links], np.int32).T
        amounts = np.hstack([own.amounts, np.ones(codes.shape, np.float32)])
        return Encoded(np.hstack([own.slots, codes]), amounts, own.width)

    def inputs(self, records: Encoded) -> Matrix:
        return records[:, : len(self.features)].dense()

    def groups(self, records: Encoded) -> Indices:
        """Record by relation."""
        return records.slots[:, len(self.features) :].astype(np.int64)
