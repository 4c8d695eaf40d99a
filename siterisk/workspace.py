"""Where things are in a workspace."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path

from siterisk.errors import SiteriskError, quoted

log = getLogger(__name__)


def check_model_name(name: str) -> str:
    # The name becomes a folder, a DVC stage and part of a parameter path, where a dot breaks.
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", name):
        raise SiteriskError(
            f"{quoted(name)} cannot name a model. Start with a letter, "
            "and use up to 64 letters, digits, hyphens and underscores."
        )
    return name


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def around(cls, folder: Path | None = None) -> "Workspace":
        folder = (folder or Path.cwd()).resolve()
        for root in (folder, *folder.parents):
            if (root / "params.yaml").is_file() and (root / "dvc.yaml").is_file():
                return cls(root)
        raise SiteriskError(
            f"{folder} is not in a workspace. Change into one, or run `siterisk init DIR`."
        )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    def data(self, name: str) -> Path:
        return self.root / "data" / name

    def snapshot(self, name: str) -> Path:
        """The labels that training takes and, in a retraining run, the parent bundle."""
        return self.root / "snapshots" / name

    def prepared(self, name: str) -> Path:
        return self.root / "prepared" / name

    def bundle(self, name: str) -> Path:
        return self.root / "models" / name

    def report(self, name: str) -> Path:
        return self.root / "reports" / name

    def store(self, *parts: str) -> Path:
        """A path among the stores, which DVC never deletes. Its folder exists."""
        path = self.root.joinpath(".siterisk", *parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @contextmanager
    def lock(self, name: str, waiting_for: str | None = None) -> Iterator[None]:
        """Excludes other threads and processes, and is freed even by a SIGKILL."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.store("locks", f"{name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if waiting_for:
                log.info("Waiting for %s to end.", waiting_for)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
