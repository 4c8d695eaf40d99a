"""The workspace's MLflow registry: versions, their lineage and the champion alias."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from siterisk import champions, telemetry
from siterisk.errors import NotFoundError
from siterisk.workspace import Workspace


class Lineage(BaseModel):
    """What a version was made from."""

    data_hash: str
    settings_hash: str
    labels_hash: str
    label_count: int
    bundle_hash: str
    commit: str | None = None
    uncommitted_changes: bool | None = None
    parent_version: int | None = None
    retraining_run: str | None = None

    @property
    def inputs(self) -> str:
        return f"{self.data_hash}:{self.settings_hash}:{self.labels_hash}"

    @property
    def fingerprint(self) -> str:
        """Equal for two trainings that are one version."""
        return f"{self.inputs}:{self.bundle_hash}"


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str
    artifacts: Path  # the MLflow run's: model/, report/ and lineage/
    lineage: Lineage

    @property
    def bundle(self) -> Path:
        return self.artifacts / "model" / champions.BUNDLE_IN_MODEL

    @property
    def report(self) -> Path:
        return self.artifacts / "report" / "report.html"

    def scores(self) -> dict[str, Any]:
        return json.loads((self.artifacts / "report" / "metrics.json").read_bytes())


class Registry:
    def __init__(self, workspace: Workspace) -> None:
        telemetry.opt_out()
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
        from mlflow import MlflowClient

        self.workspace = workspace
        with workspace.lock("registry"):
            if not champions.database_of(workspace).exists():
                _create_database(workspace)
        champions.follow_move(workspace)
        uri = champions.tracking_uri(workspace)
        self.client = MlflowClient(tracking_uri=uri, registry_uri=uri)

    def experiment(self, name: str) -> str:
        if found := self.client.get_experiment_by_name(name):
            if found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            return found.experiment_id
        location = f"{champions.artifact_root(self.workspace)}/{name}"
        return self.client.create_experiment(name, artifact_location=location)

    def register(self, name: str, run_id: str, lineage: Lineage) -> Version:
        """Makes a version of the model that the run has logged."""
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        tags = lineage.model_dump(exclude_none=True)
        created = self.client.create_model_version(name, source, run_id, tags=tags)
        return self.version(name, int(created.version))

    def versions(self, name: str) -> list[Version]:
        return stored_versions(self.workspace, name)

    def version(self, name: str, number: int) -> Version:
        for version in self.versions(name):
            if version.number == number:
                return version
        raise NotFoundError(f"{name} has no version {number}. See `siterisk status {name}`.")

    def champion(self, name: str) -> Version | None:
        champion = champions.champions(self.workspace).get(name)
        return self.version(name, champion.version) if champion else None

    def set_champion(self, name: str, number: int) -> None:
        self.client.set_registered_model_alias(name, champions.ALIAS, str(number))


def stored_versions(workspace: Workspace, name: str) -> list[Version]:
    """Oldest first, without importing MLflow."""
    rows = champions.query(
        workspace,
        "SELECT version, run_id, source, json_group_object(key, value) FROM model_versions "
        "JOIN model_version_tags USING (workspace, name, version) "
        "WHERE name = ? AND current_stage != 'Deleted_Internal' GROUP BY version ORDER BY version",
        name,
    )
    return [
        Version(
            name,
            int(number),
            run_id,
            champions.local_path(source).parent,
            Lineage.model_validate_json(tags),
        )
        for number, run_id, source, tags in rows
        if "bundle_hash" in json.loads(tags)
    ]


def run_page(workspace: Workspace, version: Version) -> str:
    """Where MLflow's UI shows its run."""
    rows = champions.query(
        workspace, "SELECT experiment_id FROM runs WHERE run_uuid = ?", version.run_id
    )
    return f"#/experiments/{rows[0][0]}/runs/{version.run_id}" if rows else ""


def _create_database(workspace: Workspace) -> None:
    """Builds it aside, so that neither a reader nor a kill ever meets half a schema."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    path = champions.database_of(workspace)
    with TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        SqlAlchemyStore(f"sqlite:///{partial}", champions.artifact_root(workspace)).engine.dispose()
        partial.replace(path)
