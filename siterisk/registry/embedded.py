"""The workspace's own registry, on SQLite.

Importing MLflow takes seconds, so reading goes straight to its tables.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from siterisk.registry.versions import ALIAS, Registry, Version
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_STORED_PATHS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]


class EmbeddedRegistry(Registry):
    page, poll_seconds = "http://127.0.0.1:5000", 0.25

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._file = workspace.store("mlflow.db")
        self.uri = f"sqlite:///{self._file}"
        self.artifact_root = workspace.store("artifacts").as_uri()

    def champions(self) -> dict[str, Version]:
        aliased = "JOIN registered_model_aliases USING (workspace, name, version) WHERE alias = ?"
        found = self._versions(aliased, ALIAS)
        return {one.name: one for one in found}

    def registered(self, name: str) -> list[Version]:
        return self._versions("WHERE name = ? AND current_stage != 'Deleted_Internal'", name)

    def fetch(self, version: Version, part: str) -> Path:
        return Path(url2pathname(urlparse(version.source).path)).with_name(part)

    def bundle_place(self, version: Version) -> str:
        return str(version.bundle)

    def experiment_of(self, name: str) -> str | None:
        found = self._query("SELECT experiment_id FROM experiments WHERE name = ?", name)
        return str(found[0][0]) if found else None

    def artifact_location(self, name: str) -> str:
        return f"{self.artifact_root}/{name}"

    def _connect(self) -> "MlflowClient":
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        with self.workspace.lock("registry"):
            if not self._file.exists():
                # Built aside, so that neither a reader nor a kill ever meets half a schema.
                with TemporaryDirectory(dir=self._file.parent) as folder:
                    partial = Path(folder, self._file.name)
                    SqlAlchemyStore(f"sqlite:///{partial}", self.artifact_root).engine.dispose()
                    partial.replace(self._file)
        self._query("SELECT 1")  # mends it after a move
        return super()._connect()

    def _versions(self, condition: str, *values: str) -> list[Version]:
        rows = self._query(
            "SELECT name, version, run_id, source, (SELECT json_group_object(key, value) "
            "FROM model_version_tags t WHERE t.name = v.name AND t.version = v.version) "
            f"FROM model_versions v {condition} ORDER BY name",
            *values,
        )
        return [
            Version(name, int(number), run_id, source, json.loads(tags), self)
            for name, number, run_id, source, tags in rows
        ]

    def _query(self, statement: str, *values: str) -> list[Any]:
        if not self._file.exists():
            return []
        with closing(sqlite3.connect(self._file, timeout=60)) as database, database:
            self._follow_move(database)
            return database.execute(statement, values).fetchall()

    def _follow_move(self, database: sqlite3.Connection) -> None:
        """Rewrites MLflow's absolute paths where the workspace has been moved or copied."""
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        before = database.execute(query).fetchone()[0].rpartition("/")[0]
        if before != self.artifact_root:
            for table, column in _STORED_PATHS:
                database.execute(
                    f"UPDATE {table} SET {column} = :here || substr({column}, length(:before) + 1) "
                    f"WHERE substr({column}, 1, length(:before) + 1) = :before || '/'",
                    {"here": self.artifact_root, "before": before},
                )
