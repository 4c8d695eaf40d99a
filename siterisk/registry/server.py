"""The registry of an MLflow server, and this machine's copies of what it has downloaded."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from logging import ERROR, getLogger
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from siterisk.errors import SiteriskError, UnavailableError
from siterisk.registry.versions import Registry, Version
from siterisk.workspace import Workspace

if TYPE_CHECKING:
    from mlflow import MlflowClient

_KEPT_BUNDLES = 6  # of one model: its champion, a candidate, and those that the gate compares
_CLIENT_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # MLflow's own seven take four minutes to fail
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


class ServerRegistry(Registry):
    poll_seconds = 1

    def __init__(self, workspace: Workspace, uri: str) -> None:
        super().__init__(workspace)
        address = urlsplit(uri)
        self.uri = uri
        self.page = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self._last = workspace.store("downloads", _digest(self.page), "champions.json")

    @cached_property
    def _client(self) -> "MlflowClient":
        os.environ.update(_CLIENT_DEFAULTS | os.environ)
        getLogger("urllib3.connectionpool").setLevel(ERROR)  # or it logs each poll of an outage
        return self._connect()

    @contextmanager
    def calling(self, only_runs: bool = False) -> Iterator["MlflowClient"]:
        client = self._client
        from mlflow.exceptions import MlflowException
        from requests import RequestException

        try:
            yield client
        except (MlflowException, RequestException) as error:
            # Without its message, which may hold the address's password.
            code = getattr(error, "error_code", "INTERNAL_ERROR")
            if code in ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE"):
                raise UnavailableError(
                    f"MLflow at {self.page} is not available. Check it and its stores."
                ) from None
            raise SiteriskError(
                f"MLflow at {self.page} refused with {code}. Check your credentials for it."
            ) from None

    def remember(self, served: list[Version]) -> None:
        rows = [one.row for one in served]
        with self.workspace.lock("downloads"):
            (partial := self._last.with_suffix(".partial")).write_text(json.dumps(rows))
            partial.replace(self._last)

    def remembered(self) -> list[Version]:
        rows = json.loads(self._last.read_bytes()) if self._last.exists() else []
        return list(map(self._from_row, rows))

    def fetch(self, version: Version, part: str) -> Path:
        copies = self._last.parent / _digest(version.name) / part
        folder = copies / _digest(version.source)
        if not folder.exists():
            with self.workspace.lock(f"download-{copies.parent.name}-{part}"):
                if not folder.exists():
                    self._download(version, part, folder)
                    by_use = sorted(copies.iterdir(), key=lambda one: one.stat().st_mtime)
                    for old in by_use[:-_KEPT_BUNDLES] if part == "model" else []:
                        shutil.rmtree(old.rename(copies / "partial"))
        folder.touch()
        return folder

    def _download(self, version: Version, part: str, folder: Path) -> None:
        """Aside, so that a kill leaves no half of it under its name."""
        aside = folder.with_name("partial")
        shutil.rmtree(aside, ignore_errors=True)
        aside.mkdir(parents=True)
        try:
            with self.calling() as client:
                client.get_run(version.run_id)  # so that a failure below is the files'
            try:
                Path(client.download_artifacts(version.run_id, part, str(aside))).rename(folder)
            except Exception:
                raise UnavailableError(
                    f"The {part} of {version.name} version {version.number} did not download from "
                    f"{self.page}. Check MLflow's artifact store, and this machine's disk."
                ) from None
            folder.touch()
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def _digest(text: str) -> str:
    """A folder's name for what a server chose."""
    return sha256(text.encode()).hexdigest()[:20]
