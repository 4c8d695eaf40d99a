"""The models being served: pinned versions, or whichever are the champions."""

import threading
import time
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path
from typing import Any

from siterisk.champions import Champion, champions, no_champion
from siterisk.model import Model
from siterisk.predictor import open_predictor
from siterisk.workspace import Workspace

log = getLogger(__name__)
_POLL_SECONDS = 0.25
_RETRY_SECONDS = 10


@dataclass(frozen=True)
class _Failure:
    version: int
    error: str
    at: float


class ServedModels:
    def __init__(self) -> None:
        # Replaced whole, so that a request sees the old models or the new and needs no lock.
        self._models: dict[str, Model] = {}
        self._failures: dict[str, _Failure] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._models

    def get(self, name: str) -> Model:
        if (model := self._models.get(name)) is None:
            raise no_champion(name, list(self._models))
        return model

    def versions(self) -> dict[str, int]:
        return {name: model.version or 0 for name, model in self._models.items()}

    def pin(self, folder: Path) -> None:
        """Loads each NAME/VERSION bundle in the folder."""
        self._models = {
            bundle.parent.name: Model(open_predictor(bundle), int(bundle.name))
            for bundle in sorted(folder.glob("*/*"))
        }

    def follow(self, workspace: Workspace) -> None:
        """Loads the champions, and from then on each new one."""

        def watch() -> None:
            while True:
                time.sleep(_POLL_SECONDS)
                try:
                    self._refresh(workspace)
                except Exception as error:
                    log.error("The registry cannot be read (%s). Serving goes on.", error)
                    time.sleep(_RETRY_SECONDS)

        self._refresh(workspace)
        threading.Thread(target=watch, daemon=True).start()

    def _refresh(self, workspace: Workspace) -> None:
        for name, champion in champions(workspace).items():
            served, failure = self._models.get(name), self._failures.get(name)
            if served and served.version == champion.version:
                self._failures.pop(name, None)
            elif not (
                failure
                and failure.version == champion.version
                and time.monotonic() < failure.at + _RETRY_SECONDS
            ):
                self._swap(champion)

    def _swap(self, champion: Champion) -> None:
        name, version = champion.name, champion.version
        try:
            model = Model(open_predictor(champion.bundle), version)
        except Exception as error:  # whatever is wrong with it, the old one must go on
            log.error("%s version %s does not load, so it is not served: %s", name, version, error)
            self._failures[name] = _Failure(version, str(error), time.monotonic())
        else:
            self._models = self._models | {name: model}
            self._failures.pop(name, None)
            log.info("Serving %s version %s.", name, version)

    def describe(self) -> dict[str, Any]:
        return {
            "models": [_describe(name, model) for name, model in self._models.items()],
            "failed_to_load": [
                {"name": name, "version": failure.version, "error": failure.error}
                for name, failure in self._failures.copy().items()
            ],
        }


def _describe(name: str, model: Model) -> dict[str, Any]:
    predictor = model.predictor
    return {
        "name": name,
        "kind": predictor.bundle.settings.kind,
        "version": model.version,
        "trained_on": model.trained_on,
        "validated": predictor.bundle.manifest.validated,
        "operations": list(predictor.operations),
        "record_schema": predictor.schema.model_dump(),
        "label_schema": predictor.label_schema(),
        "details": predictor.details(),
        "example": predictor.schema.examples(1)[0],
    }
