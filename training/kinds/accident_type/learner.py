"""What the selection and a retraining run ask of each contender."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from siterisk.runtime.arrays import Floats, Indices
from training.kinds.accident_type.corpus import Corpus
from training.search.spaces import Space


@dataclass(frozen=True)
class Watch:
    """How a long fit is overseen."""

    seconds: float
    checkpoint: Path | None = None
    is_hopeless: Callable[[], bool] = lambda: False  # asked once, after the first epoch


class Learner(ABC):
    base: str | None = None  # the pretrained model
    revision: str | None = None
    hurried = False  # whether the time cap has shortened a fit

    def __init__(self, name: str, corpus: Corpus, seed: int) -> None:
        self.name, self.corpus, self.seed = name, corpus, seed

    @abstractmethod
    def space(self) -> Space: ...

    @abstractmethod
    def fit(self, params: dict[str, Any], rows: Indices, watch: Watch) -> bool:
        """Starts afresh. False if it was given up."""

    @abstractmethod
    def absorb(self, new: Indices, known: Indices, watch: Watch) -> None:
        """Learns the new rows too, without forgetting the known."""

    @abstractmethod
    def scores(self, rows: Indices) -> Floats: ...

    @abstractmethod
    def keep(self, folder: Path) -> None:
        """Writes what `restore` needs."""

    @abstractmethod
    def restore(self, params: dict[str, Any], folder: Path) -> None:
        """Makes it ready to absorb more rows."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Writes what serves. It learns no more after that."""
