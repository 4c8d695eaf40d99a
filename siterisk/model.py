"""Predicting in this process."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from siterisk.operations import PREDICT, HasOperations, Operation
from siterisk.predictor import Predictor, open_predictor
from siterisk.registry import open_registry
from siterisk.tables.frames import as_frame, as_records, frame_table, is_frame, shaped_like
from siterisk.workspace import Workspace


@dataclass(frozen=True)
class Model(HasOperations):
    """Takes a DataFrame, a list of dicts or one dict, and answers in the same form."""

    predictor: Predictor
    version: int | None = None  # None for a bundle opened by its path

    @property
    def name(self) -> str:
        return self.predictor.bundle.manifest.model

    @property
    def trained_on(self) -> dict[str, Any]:
        return self.predictor.bundle.manifest.trained_on

    def _ask(self, operation: Operation, /, records: Any = None, **options: Any) -> Any:
        predictor = self.predictor
        records = [] if records is None and not operation.needs_records else records
        name = predictor.operation_for(operation.name, _names(records))
        if name == PREDICT.name and is_frame(records):
            table = frame_table(records, predictor.schema.names)
            columns = predictor.predict_columns(table, options)
            return as_frame(columns, records, name in predictor.grouped)
        answers = predictor.answer(name, predictor.table(as_records(records), name), options)
        return shaped_like(
            records, answers, name in predictor.grouped or not operation.needs_records
        )


def load(name_or_path: str | PathLike[str], workspace: str | PathLike[str] | None = None) -> Model:
    """A model's champion in the workspace (by default, the one around us), or a bundle folder."""
    path = Path(name_or_path)
    if isinstance(name_or_path, PathLike) or path.name != name_or_path or _is_bundle(path):
        return Model(open_predictor(path))
    registry = open_registry(Workspace.around(Path(workspace) if workspace else None))
    champion = registry.required_champion(path.name)
    return Model(open_predictor(champion.bundle), champion.number)


def _names(records: Any) -> Iterable[Any]:
    return records.columns if is_frame(records) else chain.from_iterable(as_records(records))


def _is_bundle(path: Path) -> bool:
    return (path / "manifest.json").is_file()
