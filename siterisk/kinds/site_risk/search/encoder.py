"""Sentence embeddings of length one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from siterisk.runtime.arrays import Floats
from siterisk.text.network import TextNetwork

ENCODER = "encoder"
_CHUNK = 20_000


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._network = TextNetwork(folder, ENCODER)

    def embed(self, texts: Sequence[str]) -> Floats:
        """A long text is the mean of its windows, so nothing is cut. A repeat is read once."""
        row_of = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        distinct = list(row_of) or [""]
        chunks = (distinct[at : at + _CHUNK] for at in range(0, len(distinct), _CHUNK))
        vectors = np.concatenate([np.add.reduceat(*self._network.run(chunk)) for chunk in chunks])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
        return vectors[[row_of[text] for text in texts]]
