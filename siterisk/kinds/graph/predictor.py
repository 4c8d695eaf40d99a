"""Attaches each record, alone, to the stored training graph."""

from functools import cached_property
from typing import Any

import numpy as np

from siterisk.bundle import Bundle
from siterisk.kinds.graph.features import GraphEncoder
from siterisk.kinds.severity.answers import SeverityPredictor
from siterisk.kinds.severity.features import Encoded
from siterisk.runtime.arrays import Floats, Indices
from siterisk.runtime.onnx import onnx_session
from siterisk.tables.table import Table

# It holds what each group says to a newcomer, so it needs neither the rows nor torch.
NETWORK = "network.onnx"


class GraphPredictor(SeverityPredictor):
    encoder_type = GraphEncoder
    encoder: GraphEncoder

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._session = onnx_session(bundle.folder / NETWORK)

    def logits(self, records: Encoded) -> Floats:
        feed = {"inputs": self.encoder.inputs(records), "groups": self.encoder.groups(records)}
        return self._session.run(None, feed)[0].astype(float)

    @cached_property
    def factor_of_feature(self) -> Indices:
        """Each relation's neighbourhood is a factor of its own, after the record's fields."""
        own = [self.schema.names.index(feature.field) for feature in self.encoder.features]
        return np.array([*own, *(len(self.schema.names) + np.arange(len(self.encoder.links)))])

    def factor(self, index: int, table: Table, row: int) -> dict[str, Any]:
        names = self.schema.names
        if index < len(names):
            return super().factor(index, table, row) | {"source": "record"}
        field = names.index(self.encoder.links[index - len(names)].field)
        return super().factor(field, table, row) | {"source": "neighbourhood"}
