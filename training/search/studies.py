"""Where an Optuna study is kept: beside its files, or in the shared database."""

from functools import cache
from pathlib import Path
from secrets import token_hex
from typing import Any

import sqlalchemy as sa
from optuna.storages import BaseStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend, JournalStorage

from siterisk.runtime.deployment import database_url
from siterisk.store.database import POSTGRES_OPTIONS, Database

_SCHEMA = "optuna"


def storage_and_name(folder: Path) -> tuple[BaseStorage, str]:
    if (url := database_url()) is None:
        # A journal, because Optuna's SQL storage takes longer than a small table's trials.
        lock: Any = _NoLock()
        return JournalStorage(JournalFileBackend(str(folder / "study.log"), lock)), "search"
    # Its trials' scores and weights are in this folder, so only this folder may resume it.
    if not (names := list(folder.glob("*.study"))):
        (names := [folder / f"{token_hex(4)}.study"])[0].touch()
    title = folder.as_posix().rpartition("/studies/")[2]
    return _shared_storage(url), f"{title} {names[0].stem}"


@cache
def _shared_storage(url: str) -> RDBStorage:
    database = Database(url)
    with database.writing("studies") as connection:
        connection.execute(sa.schema.CreateSchema(_SCHEMA, if_not_exists=True))
    options = POSTGRES_OPTIONS | {"options": f"-c search_path={_SCHEMA}"}
    with database.writing("studies"):  # two that made Optuna's tables at once would clash
        return RDBStorage(url, {"connect_args": options, "pool_pre_ping": True})


class _NoLock:
    """DVC runs one stage at a time, and a lock file would outlast a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass
