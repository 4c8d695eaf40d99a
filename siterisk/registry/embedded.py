"""The workspace's own registry, on SQLite.

Importing MLflow takes seconds. So what its client last said is kept in a small file, which stands
for as long as MLflow's database is unchanged.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from siterisk.errors import SiteriskError
from siterisk.registry.versions import Registry, Version, every, quieten_mlflow
from siterisk.runtime.deployment import sqlite_url
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_ARTIFACTS = "/.siterisk/artifacts/"
_STORED_PATHS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
    ("model_versions", "source"),
]
_NOTHING: dict[str, Any] = {"stamp": [None], "versions": [], "champions": [], "experiments": {}}


class EmbeddedRegistry(Registry):
    page, poll_seconds = "http://127.0.0.1:5000", 0.25

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._file, self._copy_file = workspace.store("mlflow.db"), workspace.store("registry.json")
        self.uri, self._copy = sqlite_url(self._file), _NOTHING
        self.artifact_root = workspace.store("artifacts").as_uri()

    def champions(self) -> dict[str, Version]:
        return {row[0]: self._from_row(row) for row in self._current()["champions"]}

    def registered(self, name: str) -> list[Version]:
        return [self._from_row(row) for row in self._current()["versions"] if row[0] == name]

    def experiment_of(self, name: str) -> str | None:
        return self._current()["experiments"].get(name)

    def fetch(self, version: Version, part: str) -> Path:
        return Path(url2pathname(urlparse(version.source).path)).with_name(part)

    def bundle_place(self, version: Version) -> str:
        return str(version.bundle)

    def artifact_location(self, name: str) -> str:
        return f"{self.artifact_root}/{name}"

    @contextmanager
    def calling(self, only_runs: bool = False) -> Iterator["MlflowClient"]:
        quieten_mlflow()
        import_module("mlflow.tracking")  # before the lock, so that no reader waits for it
        with self.workspace.lock("registry"):
            was_current = self._is_current()
            client = self._client
            try:
                yield client
            finally:
                self._keep_copy(None if only_runs and was_current else client)

    def _stamp(self) -> list[Any]:
        files = [one for one in (self._file, Path(f"{self._file}-wal")) if one.exists()]
        return [
            self.artifact_root,
            *([one.stat().st_mtime_ns, one.stat().st_size] for one in files),
        ]

    def _is_current(self) -> bool:
        if self._copy["stamp"] != (stamp := self._stamp()):
            with suppress(OSError, ValueError):
                self._copy = json.loads(self._copy_file.read_bytes())
        return bool(self._copy["stamp"] == stamp)

    def _current(self) -> dict[str, Any]:
        if not self._file.exists():
            return _NOTHING
        if not self._is_current():
            with self.workspace.lock("registry"):  # a writer may be about to bring it up to date
                if self._copy["stamp"][1:] == self._stamp()[1:] and not self._is_current():
                    self._follow_move()  # it has only moved, so MLflow has nothing new to say
                    self._keep_copy(None)
                is_current = self._is_current()
            if not is_current:
                with self.calling():
                    pass
        return self._copy

    def _keep_copy(self, client: "MlflowClient | None") -> None:
        """Without a client, only its stamp is renewed."""
        copy = self._copy | {"stamp": self._stamp()}
        if client:
            copy["versions"] = [one.row for one in self._read_versions(client, "")]
            copy["champions"] = [one.row for one in self._read_champions(client).values()]
            found = every(client.search_experiments)
            copy["experiments"] = {one.name: one.experiment_id for one in found}
        self._copy = copy
        with suppress(OSError):  # on a full disk, this process still has it
            (unfinished := self._copy_file.with_suffix(".partial")).write_text(json.dumps(copy))
            unfinished.replace(self._copy_file)

    @cached_property
    def _client(self) -> "MlflowClient":
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        if not self._file.exists():
            # Built aside, so that neither a reader nor a kill ever meets half a schema.
            with TemporaryDirectory(dir=self._file.parent) as folder:
                MlflowClient(sqlite_url(unfinished := Path(folder, self._file.name)))
                unfinished.replace(self._file)
        try:
            client = self._connect()
        except MlflowException:
            self._migrate()
            client = self._connect()
        if self._copy["stamp"][0] != self.artifact_root:
            self._follow_move()
        return client

    def _migrate(self) -> None:
        """To the schema of the MLflow that is installed now."""
        before = shutil.copyfile(self._file, self._file.with_suffix(".before-upgrade.db"))
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", self.uri]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            shutil.copyfile(before, self._file)
            raise SiteriskError(
                f"This MLflow cannot open {self._file} ({done.stderr.strip().splitlines()[-1]}). "
                "Install the version of MLflow that last wrote it, or a later one."
            )

    def _follow_move(self) -> None:
        """MLflow stores absolute paths, and its client cannot change them."""

        def moved(uri: str | None) -> str | None:
            _, found, rest = (uri or "").rpartition(_ARTIFACTS)
            return f"{self.artifact_root}/{rest}" if found else uri

        with closing(sqlite3.connect(self._file, timeout=60)) as database, database:
            database.create_function("moved", 1, moved)
            for table, column in _STORED_PATHS:
                new = f"moved({column})"
                database.execute(f"UPDATE {table} SET {column} = {new} WHERE {column} != {new}")
        for part in ("versions", "champions"):
            for row in self._copy[part]:
                row[3] = moved(row[3])
