"""Versions, their lineage and the champion alias, wherever MLflow keeps them."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from siterisk.bundle import FORMAT_VERSION
from siterisk.errors import ConflictError, NotFoundError, quoted, suggest
from siterisk.kinds import outdated
from siterisk.runtime import telemetry
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

ALIAS = "champion"
OURS = "siterisk"  # the tag of our registered models: a server may hold other teams' too
BUNDLE_IN_MODEL = "data/bundle"
PARTS = ("model", "report", "lineage")  # of a version's artifacts


class Lineage(BaseModel):
    """What a version was made from."""

    data_hash: str
    settings_hash: str
    labels_hash: str
    label_count: int
    bundle_hash: str
    bundle_format: int = 1
    commit: str | None = None
    uncommitted_changes: bool | None = None
    parent_version: int | None = None
    retraining_run: str | None = None

    @property
    def setup(self) -> str:
        """Equal for two trainings that differ only in their labels."""
        return f"{self.data_hash}:{self.settings_hash}"

    @property
    def inputs(self) -> str:
        return f"{self.setup}:{self.labels_hash}"

    @property
    def fingerprint(self) -> str:
        """Equal for two trainings that are one version."""
        return f"{self.inputs}:{self.bundle_hash}"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str
    source: str  # the URI of its MLflow model, which has the other parts beside it
    tags: dict[str, str] = field(compare=False)
    registry: "Registry" = field(repr=False, compare=False)

    @property
    def row(self) -> list[Any]:
        """For a JSON file. With a registry, it makes the version again."""
        return [self.name, self.number, self.run_id, self.source, self.tags]

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage.model_validate(self.tags)

    def part(self, name: str) -> Path:
        """A folder on this machine, downloaded if need be."""
        return self.registry.fetch(self, name)

    @property
    def bundle(self) -> Path:
        return self.part("model") / BUNDLE_IN_MODEL

    @property
    def report(self) -> Path:
        return self.part("report") / "report.html"

    @cached_property
    def settings(self) -> dict[str, Any]:
        """From its lineage, so that no bundle is downloaded. Empty if its files are lost."""
        from siterisk.workspace.params import read_entries  # a bento has no YAML library

        lineage = Workspace(self.part("lineage"))
        return read_entries(lineage)[self.name] if lineage.params.exists() else {}

    @property
    def kind(self) -> str:
        return self.settings.get("kind", "")

    @property
    def outdated(self) -> str | None:
        if self.lineage.bundle_format == FORMAT_VERSION or not self.kind:
            return None
        return outdated(self.kind, self.lineage.bundle_format, self.name)

    @cached_property
    def label_ids(self) -> set[int]:
        """Of the labels that it was made from. A version that has lost its files holds none."""
        if self.lineage.label_count and (file := self.part("lineage") / "labels.json").exists():
            return set(json.loads(file.read_bytes()))
        return set()

    def scores(self) -> dict[str, Any]:
        return json.loads((self.part("report") / "metrics.json").read_bytes())


class Registry(ABC):
    uri: str
    page: str  # where MLflow's UI is
    poll_seconds: float  # how often a service may ask for the champions

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._champions: dict[str, Version] = {}

    def champions(self) -> dict[str, Version]:
        with self.calling() as client:
            return self._read_champions(client)

    def registered(self, name: str) -> list[Version]:
        """In any order, with those that were registered by hand."""
        with self.calling() as client:
            return self._read_versions(client, f"name = '{name}'")

    def experiment_of(self, name: str) -> str | None:
        with self.calling() as client:
            found = client.get_experiment_by_name(name)
        return found.experiment_id if found else None

    def _read_champions(self, client: "MlflowClient") -> dict[str, Version]:
        found = {}
        for model in every(partial(client.search_registered_models, f"tags.{OURS} = 'true'")):
            if (number := model.aliases.get(ALIAS)) is not None:
                known = self._champions.get(model.name)
                if not known or known.number != int(number):
                    known = self._version(client.get_model_version(model.name, number))
                found[model.name] = known
        self._champions = found
        return found

    def _read_versions(self, client: "MlflowClient", condition: str) -> list[Version]:
        return list(map(self._version, every(partial(client.search_model_versions, condition))))

    def _from_row(self, row: list[Any]) -> Version:
        name, number, run_id, source, tags = row
        return Version(name, number, run_id, source, tags, self)

    def _version(self, found: Any) -> Version:
        number, tags = int(found.version), dict(found.tags)
        return Version(found.name, number, found.run_id, found.source, tags, self)

    @abstractmethod
    def fetch(self, version: Version, part: str) -> Path: ...

    def remember(self, served: list[Version]) -> None:  # noqa: B027
        """So that a service can start with them while the registry cannot be reached."""

    def remembered(self) -> list[Version]:
        return []

    def bundle_place(self, version: Version) -> str:
        """For people, without downloading it."""
        return f"{version.source}/{BUNDLE_IN_MODEL}"

    def artifact_location(self, name: str) -> str | None:
        return None

    def _connect(self) -> "MlflowClient":
        quieten_mlflow()
        from mlflow import MlflowClient

        return MlflowClient(tracking_uri=self.uri, registry_uri=self.uri)

    @abstractmethod
    def calling(self, only_runs: bool = False) -> AbstractContextManager["MlflowClient"]:
        """MLflow's client, for one block at a time. With `only_runs`, no version changes in it."""

    def versions(self, name: str) -> list[Version]:
        """Oldest first."""
        own = (one for one in self.registered(name) if "bundle_hash" in one.tags)
        return sorted(own, key=lambda one: one.number)

    def version(self, name: str, number: int) -> Version:
        for version in self.versions(name):
            if version.number == number:
                return version
        raise NotFoundError(f"{name} has no version {number}. See `siterisk status {name}`.")

    def champion(self, name: str) -> Version | None:
        return self.champions().get(name)

    def required_champion(self, name: str) -> Version:
        if name not in (found := self.champions()):
            raise no_champion(name, list(found))
        return found[name]

    def experiment(self, name: str) -> str:
        """The model's experiment, made if need be."""
        with self.calling() as client:
            taken = client.search_registered_models(f"name = '{name}'")
            if taken and OURS not in taken[0].tags:
                raise ConflictError(
                    f"MLflow has a model {name} that siterisk did not make. Choose another name."
                )
            if (found := client.get_experiment_by_name(name)) is None:
                return client.create_experiment(name, self.artifact_location(name))
            if found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            return found.experiment_id

    def register(self, name: str, run_id: str, lineage: Lineage) -> Version:
        """Makes a version of the model that the run has logged."""
        with self.calling() as client:
            if not client.search_registered_models(f"name = '{name}'"):
                client.create_registered_model(name, {OURS: "true"})
            source = f"{client.get_run(run_id).info.artifact_uri}/model"
            tags = lineage.model_dump(exclude_none=True)
            created = client.create_model_version(name, source, run_id, tags=tags)
        return self.version(name, int(created.version))

    def set_champion(self, name: str, number: int) -> None:
        with self.calling() as client:
            client.set_registered_model_alias(name, ALIAS, str(number))


def quieten_mlflow() -> None:
    """Call before importing it."""
    telemetry.opt_out()
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")


def every(search: Callable[..., Any]) -> Iterator[Any]:
    """The results of all of a search's pages."""
    page = search()
    yield from page
    while page.token:
        yield from (page := search(page_token=page.token))


def no_champion(name: str, served: list[str]) -> NotFoundError:
    if served:
        return NotFoundError(f"No model {quoted(name)} has a champion. {suggest(name, served)}")
    return NotFoundError(
        f"No model {quoted(name)} has a champion. Run `siterisk train`, "
        "or `siterisk status` to see what the gate decided."
    )
