"""Predicting in this process."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

from siterisk.predictor import Predictor, open_predictor
from siterisk.registry import open_registry
from siterisk.tables.frames import as_frame, as_records, frame_table, is_frame, shaped_like
from siterisk.workspace import Workspace


@dataclass(frozen=True)
class Model:
    """Takes a DataFrame, a list of dicts or one dict, and answers in the same form."""

    predictor: Predictor
    version: int | None = None  # None for a bundle opened by its path

    @property
    def name(self) -> str:
        return self.predictor.bundle.manifest.model

    @property
    def trained_on(self) -> dict[str, Any]:
        return self.predictor.bundle.manifest.trained_on

    def predict(self, records: Any, **options: Any) -> Any:
        if (operation := self.predictor.operation_for("predict", _names(records))) != "predict":
            return self._answer(operation, records, options)
        if is_frame(records):
            table = frame_table(records, self.predictor.schema.names)
            columns = self.predictor.predict_columns(table, options)
            return as_frame(columns, records, "predict" in self.predictor.grouped)
        return self._answer("predict", records, options)

    def explain(self, records: Any, **options: Any) -> Any:
        return self._answer("explain", records, options)

    def assess(self, records: Any, **options: Any) -> Any:
        return self._answer("assess", records, options)

    def match(self, records: Any, **options: Any) -> Any:
        return self._answer("match", records, options)

    def suggest(self, **options: Any) -> list[dict[str, Any]]:
        return self._answer("suggest", [], options)

    def _answer(self, operation: str, records: Any, options: dict[str, Any]) -> Any:
        table = self.predictor.table(as_records(records), operation)
        answers = self.predictor.answer(operation, table, options)
        return shaped_like(records, answers, operation in self.predictor.grouped)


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
