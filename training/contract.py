"""The training half of a kind's contract."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import BaseModel

from siterisk.bundle import Bundle
from siterisk.kinds import kind_named
from siterisk.predictor import Predictor
from siterisk.runtime.arrays import Mask
from siterisk.schema import RecordSchema
from siterisk.settings import ModelSettings
from siterisk.tables.identity import Identities
from siterisk.tables.table import Table
from siterisk.tables.writing import write_table

Stored = TypeVar("Stored", bound=BaseModel)


class ColumnRole(BaseModel):
    name: str
    role: str  # input, link, target, id, ignored or left out
    type: str = ""
    note: str = ""


class DataSet(BaseModel):
    """What was found in a file."""

    file: str
    rows: int = 0  # in that file
    record_schema: RecordSchema
    columns: list[ColumnRole]
    notes: list[str] = []
    facts: dict[str, Any] = {}  # whatever else the kind carries from reading to training


Attached = Mapping[str, list[Table]]  # further files, by the option that brought them


@dataclass
class ParsedData:
    data: DataSet
    table: Table  # the records
    labels: list[Any]  # None where a record has none
    aside: dict[str, Table] = field(default_factory=dict)  # learned from, and never scored
    holdout: Mask | None = None  # where the kind chooses it, as by time


@dataclass
class Rows:
    table: Table
    labels: list[Any]
    identities: Identities
    from_expert: Mask

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, chosen: Mask) -> "Rows":
        rows = np.flatnonzero(chosen).tolist()
        labels = [self.labels[row] for row in rows]
        return Rows(self.table.take(rows), labels, self.identities[rows], self.from_expert[rows])


@dataclass(frozen=True)
class TrainingSetup:
    data: DataSet
    aside: dict[str, Table]
    bundle: Path  # an empty folder for the weights
    study: Path  # survives a kill, so that the search resumes
    parent: Bundle | None  # in a retraining run: reuse what it tuned

    def inherited(self, file: str, form: type[Stored]) -> Stored | None:
        """That JSON file of the parent's bundle."""
        if self.parent is None:
            return None
        return form.model_validate_json((self.parent.folder / file).read_bytes())


class TrialRecord(BaseModel):
    number: int
    contender: str
    params: dict[str, Any]
    loss: float
    pruned: bool
    hurried: bool = False  # by the time cap
    started: float
    seconds: float


class Training(BaseModel):
    """What a trainer says of the weights that it wrote."""

    record_schema: RecordSchema
    trained_on: dict[str, Any]
    # For each of the experts' rows, in order, the loss of an answer that had not seen it. The gate
    # needs them only of a kind that can be without a holdout.
    expert_losses: list[float] = []
    # Standard errors by which cross-validation beats the trivial answer.
    lead_over_baseline: float
    trials: list[TrialRecord] = []
    leaderboard: list[dict[str, Any]] = []
    notes: list[str] = []
    fit_seconds: float = 0


@dataclass
class Evaluation:
    """Scores on the holdout, and how the report shows them."""

    metrics: dict[str, Any]
    calibration: list[dict[str, float]] = field(
        default_factory=list
    )  # rows of `predicted` and `observed`
    figures: dict[str, str] = field(default_factory=dict)  # SVG by name
    template: str = "report.html"
    context: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sample:
    """Simulated data, and the settings to add it with."""

    name: str
    columns: dict[str, list[Any]]
    data: dict[str, Any]
    train: dict[str, Any] = field(default_factory=dict)
    attached: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    is_slow: bool = False  # the demo trains it last

    def write(self, folder: Path) -> tuple[Path | None, dict[str, list[Path]]]:
        """Its file, and the further ones."""
        file = folder / f"{self.name}.csv" if self.columns else None
        if file:
            write_table([self.columns], file)
        for option, columns in self.attached.items():
            write_table([columns], folder / f"simulated-{option}.csv")
        further = {option: [folder / f"simulated-{option}.csv"] for option in self.attached}
        return file, further


class Trainer(ABC):
    shipped: ClassVar[dict[str, Path]] = {}  # what stands in for a further file that is not given
    needs_file: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True  # if not, it has no holdout until that is large enough

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def parse(self, table: Table, attached: Attached) -> ParsedData:
        """The file's roles and schema, its records and their labels."""

    def completed(self, label: Any, prediction: Any) -> Any:
        """What a stored label says, given the answer that its reviewer had before them."""
        return label

    @abstractmethod
    def settle(self, data: DataSet, verdicts: list[Any]) -> Any:
        """One label from several reviewers' verdicts, oldest first. None if none is usable."""

    @abstractmethod
    def train(self, rows: Rows, setup: TrainingSetup) -> Training:
        """Writes weights into `setup.bundle`. The holdout is not among the rows."""

    @abstractmethod
    def evaluate(self, predictor: Predictor, holdout: Rows, data: DataSet) -> Evaluation: ...


def trainer_for(settings: ModelSettings) -> Trainer:
    return resolve_name(kind_named(settings.kind).trainer)(settings)
