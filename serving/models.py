"""The models being served: pinned versions, or whichever are the champions."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path
from typing import Any

from siterisk.model import Model
from siterisk.predictor import open_predictor
from siterisk.registry.versions import Registry, Version, no_champion

log = getLogger(__name__)
_RETRY_SECONDS = 10


@dataclass(frozen=True)
class _Failure:
    version: int
    error: str
    at: float

    def rules_out(self, version: int) -> bool:
        return self.version == version and time.monotonic() < self.at + _RETRY_SECONDS


class ServedModels:
    def __init__(self) -> None:
        # Replaced whole, so that a request sees the old models or the new and needs no lock.
        self._models: dict[str, Model] = {}
        self._candidates: dict[str, Model] = {}
        self._failures: dict[str, _Failure] = {}
        self._tried_candidates: dict[str, _Failure] = {}
        self.registry_is_up: bool | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._models

    def get(self, name: str) -> Model:
        if (model := self._models.get(name)) is None:
            raise no_champion(name, list(self._models))
        return model

    def candidate(self, name: str) -> Model | None:
        """The version in shadow, whose answers no caller ever gets."""
        return self._candidates.get(name)

    def all(self) -> list[Model]:
        return list(self._models.values())

    def versions(self) -> dict[str, int]:
        return {name: model.version or 0 for name, model in self._models.items()}

    def pin(self, folder: Path) -> None:
        """Loads each NAME/VERSION bundle in the folder."""
        self._models = {
            bundle.parent.name: Model(open_predictor(bundle), int(bundle.name))
            for bundle in sorted(folder.glob("*/*"))
        }

    def follow(self, registry: Registry, candidate_of: Callable[[str], int | None]) -> None:
        """Loads the champions, and from then on each new one and each candidate."""

        def watch() -> None:
            while True:
                time.sleep(registry.poll_seconds)
                if self._refresh(registry):
                    self._refresh_candidates(registry, candidate_of)

        is_up = self._refresh(registry)
        # As if we had never stopped: what cannot be had leaves the one before it serving.
        for version in registry.remembered():
            is_wanted = version.name in self._failures or not is_up
            if is_wanted and (model := _load(version, {})):
                self._models = {version.name: model} | self._models
        threading.Thread(target=watch, daemon=True).start()

    def _refresh(self, registry: Registry) -> bool:
        was_up, before = self.registry_is_up, self._models
        try:
            champions = list(registry.champions().values())
            self._serve(champions)
            if self._models is not before:
                served = self.versions()
                known = {one.name: one for one in registry.remembered()}
                known |= {one.name: one for one in champions if served.get(one.name) == one.number}
                registry.remember(list(known.values()))
        except Exception as error:
            if was_up is not False:
                log.error("The champions cannot be followed, but serving goes on. %s", error)
            self.registry_is_up = False
        else:
            self.registry_is_up = True
        return self.registry_is_up

    def _serve(self, champions: list[Version]) -> None:
        for champion in champions:
            name = champion.name
            if self.versions().get(name) == champion.number:
                self._failures.pop(name, None)
            elif model := _load(champion, self._failures):
                self._models = self._models | {name: model}
                log.info("Serving %s version %s.", name, champion.number)

    def _refresh_candidates(
        self, registry: Registry, candidate_of: Callable[[str], int | None]
    ) -> None:
        for name in self._models:
            try:
                number, loaded = candidate_of(name), self._candidates.get(name)
                if number is None:
                    self._candidates.pop(name, None)
                elif not (loaded and loaded.version == number) and (
                    model := _load(registry.version(name, number), self._tried_candidates)
                ):
                    self._candidates[name] = model
                    log.info("Running %s version %s in shadow.", name, number)
            except Exception:  # a store is down, which /metrics tells
                self._candidates.pop(name, None)

    def failures(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "version": failure.version, "error": failure.error}
            for name, failure in self._failures.copy().items()
        ]

    def describe(self) -> dict[str, Any]:
        models = [_describe(name, model) for name, model in self._models.items()]
        return {"models": models, "failed_to_load": self.failures()}


def _load(version: Version, failures: dict[str, _Failure]) -> Model | None:
    name, number = version.name, version.number
    if name in failures and failures[name].rules_out(number):
        return None
    try:
        model = Model(open_predictor(version.bundle), number)
    except Exception as error:  # whatever is wrong with it, the old one must go on
        log.error("%s version %s does not load, so it is not served: %s", name, number, error)
        failures[name] = _Failure(number, str(error), time.monotonic())
        return None
    failures.pop(name, None)
    if model.predictor.outdated:
        log.warning("%s version %s: %s.", name, number, model.predictor.outdated)
    return model


def _describe(name: str, model: Model) -> dict[str, Any]:
    predictor = model.predictor
    return {
        "name": name,
        "kind": predictor.bundle.settings.kind,
        "version": model.version,
        "trained_on": model.trained_on,
        "validated": predictor.bundle.manifest.validated,
        "outdated": predictor.outdated,
        "content_is_identity": predictor.content_is_identity,
        "operations": list(predictor.operations),
        "record_schema": predictor.schema.model_dump(),
        "label_schema": predictor.label_schema(),
        "details": predictor.details(),
        "example": predictor.schema.examples(1)[0],
    }
