"""Locks for everyone who shares a PostgreSQL database. A SIGKILL frees them."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from logging import getLogger

import sqlalchemy as sa

from siterisk.errors import UnavailableError
from siterisk.store.database import Database, lock_number

log = getLogger(__name__)
_CHECK_SECONDS, _RETRY_SECONDS = 0.1, 0.03


@contextmanager
def advisory_lock(database: Database, name: str, wait: bool, vital: bool) -> Iterator[bool]:
    """Gives whether it was taken. If a vital one is lost, this process ends."""
    number = lock_number(name)
    with database.reading() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        # A statement that waited would hold a snapshot. DBOS's migrations, which run under one of
        # these locks, wait for every snapshot to end.
        while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(number))):
            if not wait:
                yield False
                return
            time.sleep(_RETRY_SECONDS)
        try:
            with _ending_if_lost(connection, name) if vital else nullcontext():
                yield True
        finally:
            with suppress(sa.exc.OperationalError):  # then it went with the connection
                connection.execute(sa.select(sa.func.pg_advisory_unlock(number)))


@contextmanager
def _ending_if_lost(connection: sa.Connection, name: str) -> Iterator[None]:
    """A restarted server has forgotten the lock, and would give it to another beside us."""
    done = threading.Event()

    def watch() -> None:
        try:
            while not done.wait(_CHECK_SECONDS):
                connection.execute(sa.select(1))
        except sa.exc.DBAPIError:
            log.error("Error: The database went away with the lock %s. Run this again.", name)
            os._exit(UnavailableError.exit_code)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
