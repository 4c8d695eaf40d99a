"""What a contender is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from siterisk.kinds.severity.features import Encoded, Matrix
from siterisk.kinds.severity.scorers import Arrays, log_of_shares, open_scorer
from siterisk.runtime.arrays import Floats, Indices


@dataclass(frozen=True)
class Problem:
    """One fold's rows. Every class is among them."""

    inputs: Any  # dense, or SciPy's sparse rows for a large table
    truth: Indices
    weights: Floats
    classes: int
    seed: int


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Matrix], Floats]  # the library's own, record by class
    export: Callable[[], bytes | Arrays]  # ONNX, or the arrays that `scorers.py` runs
    gives_shares: bool = False

    def scores(self, records: Encoded) -> Floats:
        raw = np.concatenate([self.predict(block.dense()) for block in records.blocks()])
        return log_of_shares(raw) if self.gives_shares else raw

    def save(self, folder: Path, name: str, check_on: Encoded) -> Path:
        """Exports, and proves on those records that the file gives the library's outputs."""
        exported = self.export()
        if isinstance(exported, bytes):
            path = folder / f"{name}.onnx"
        else:
            path = folder / f"{name}.safetensors"
            exported = save({key: np.ascontiguousarray(part) for key, part in exported.items()})
        path.write_bytes(exported)
        reloaded = open_scorer(path, self.gives_shares)(check_on.dense())
        np.testing.assert_allclose(
            reloaded, self.scores(check_on), rtol=1e-3, atol=1e-3, err_msg=f"{name}'s export"
        )
        return path


def by_class(scores: Floats) -> Floats:
    """For two classes the libraries give one margin. This splits it between the two."""
    if scores.ndim == 2 and scores.shape[1] > 1:
        return scores
    return scores.reshape(-1, 1) * [-0.5, 0.5]
