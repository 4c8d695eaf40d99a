"""Where things are in a workspace."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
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
    def try_lock(self, name: str, wait: bool = False) -> Iterator[bool]:
        """Excludes other threads and processes, and is freed even by a SIGKILL."""
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.store("locks", f"{name}.lock"), blocking=wait))
            except Timeout:
                yield False
            else:
                yield True

    def lock(self, name: str, waiting_for: str | None = None) -> AbstractContextManager[None]:
        return patiently(lambda wait: self.try_lock(name, wait), waiting_for)


@contextmanager
def patiently(
    try_lock: Callable[[bool], AbstractContextManager[bool]], waiting_for: str | None
) -> Iterator[None]:
    """Takes a lock, and says so if it has to wait."""
    with ExitStack() as held:
        if not (waiting_for and held.enter_context(try_lock(False))):
            if waiting_for:
                log.info("Waiting for %s to end.", waiting_for)
            held.enter_context(try_lock(True))
        yield
