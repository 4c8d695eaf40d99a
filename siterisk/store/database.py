"""The connection to the database: the workspace's SQLite file, or PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects import postgresql, sqlite

from siterisk.errors import SiteriskError, UnavailableError
from siterisk.store.tables import REVISION

# Cut off from the server, we give a lock up in 10 s. The server frees it only after 40.
T = TypeVar("T")
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "options": "-c tcp_keepalives_idle=25 -c tcp_keepalives_interval=5 -c tcp_keepalives_count=3",
}


def now(days_ago: float = 0) -> str:
    return (datetime.now(UTC) - timedelta(days_ago)).isoformat(timespec="seconds")


def lock_number(name: str) -> sa.ColumnElement[int]:
    """PostgreSQL's advisory locks go by number."""
    return sa.func.hashtextextended(f"siterisk {name}", 0)


def insert_into(table: sa.Table, connection: sa.Connection) -> postgresql.Insert | sqlite.Insert:
    """An insert that can say what to do on a conflict."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)


def in_parts(values: Iterable[T]) -> Iterator[Sequence[T]]:
    """A statement takes only so many values."""
    values = list(values)
    return (values[at : at + 5_000] for at in range(0, len(values), 5_000))


def among(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    column: sa.Column[Any],
    values: Iterable[Any],
) -> list[dict[str, Any]]:
    return [
        dict(row)
        for part in in_parts(set(values))
        for row in connection.execute(query.where(column.in_(part))).mappings()
    ]


@contextmanager
def reaching_database() -> Iterator[None]:
    try:
        yield
    except sa.exc.OperationalError as error:
        cause = str(error.orig).strip().partition("\n")[0]
        raise UnavailableError(
            f"The database is not available ({cause}). Check its server and disk, and try again."
        ) from None


class Database:
    def __init__(self, place: Path | str) -> None:
        """A SQLite file, or PostgreSQL's URL."""
        self.is_shared = not isinstance(place, Path)
        create = partial(
            sa.create_engine,
            hide_parameters=True,
            json_serializer=lambda value: to_json(value, inf_nan_mode="null").decode(),
            max_overflow=-1,  # a thread may hold a lock's connection while it asks for another
        )
        if isinstance(place, Path):
            url = sa.URL.create("sqlite", database=str(place))
            self.engine = create(url, connect_args={"timeout": 60, "isolation_level": None})
            sa.event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = create(place, connect_args=POSTGRES_OPTIONS, pool_pre_ping=True)
        with self.writing() as connection:
            _migrate(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with reaching_database(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, group: str = "lasting") -> Iterator[sa.Connection]:
        """A transaction with its group's write lock: what it reads stays true, and ids commit in
        order."""
        with reaching_database(), self.engine.begin() as connection:
            if self.is_shared:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number(group))))
            else:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every table as it is at one moment, while others go on writing."""
        with self.reading() as connection:
            if self.is_shared:
                connection.execution_options(isolation_level="REPEATABLE READ")
            else:
                connection.exec_driver_sql("BEGIN")
            yield connection

    def rows(self, query: sa.Executable) -> list[dict[str, Any]]:
        with self.reading() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def scalar(self, query: sa.Select[Any]) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def purge(self) -> None:
        """SQLite's write-ahead log still holds what was deleted."""
        if not self.is_shared:
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _configure_sqlite(connection: Any, _: object) -> None:
    # FULL puts a label on disk before its commit returns; secure_delete overwrites erased text.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(connection: sa.Connection) -> None:
    if sa.inspect(connection).has_table("alembic_version"):
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        if found == REVISION:
            return
        if found > REVISION:
            raise SiteriskError("A later siterisk wrote this database. Upgrade siterisk.")
    migrate(connection, "head")


def migrate(connection: sa.Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, revision)
