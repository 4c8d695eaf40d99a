"""The tables of `.siterisk/siterisk.db`, and the connection to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from siterisk.errors import SiteriskError
from siterisk.workspace import Workspace

REVISION = "0002"

metadata = sa.MetaData()

labels = sa.Table(
    "labels",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("key", sa.Text),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("label", sa.JSON, nullable=False),
    sa.Column("reviewer", sa.Text, nullable=False),
    sa.Column("prediction", sa.JSON),
    sa.Column("agreement", sa.Boolean),
    sa.Column("prediction_id", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("at", sa.Text, nullable=False),
    sa.UniqueConstraint("model", "key", name="one_label_per_key"),
    sa.Index("labels_in_order", "model", "id"),
)
retractions = sa.Table(
    "retractions",
    metadata,
    sa.Column("label_id", sa.Integer, sa.ForeignKey("labels.id"), primary_key=True),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
)
# How far each training took the labels. `run_id` is empty for a manual one.
intakes = sa.Table(
    "intakes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, unique=True),
    sa.Column("through_label", sa.Integer, nullable=False),
    sa.Column("failed", sa.Boolean, nullable=False),
)
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False, index=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("reasons", sa.JSON, nullable=False),
    sa.Column("evidence", sa.JSON, nullable=False),
    sa.Column("applied", sa.Boolean, nullable=False),
)
policies = sa.Table(
    "policies",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("policy", sa.JSON, nullable=False),
)
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("rate", sa.Integer, nullable=False),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("revoked_at", sa.Text),
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def open_engine(path: Path) -> sa.Engine:
    url, options = (
        sa.URL.create("sqlite", database=str(path)),
        {"timeout": 60, "isolation_level": None},
    )
    engine = sa.create_engine(url, connect_args=options, hide_parameters=True)
    sa.event.listen(engine, "connect", _configure)
    return engine


class Database:
    def __init__(self, workspace: Workspace) -> None:
        self.engine = open_engine(workspace.store("siterisk.db"))
        with workspace.lock("database"), self.writing() as connection:
            _migrate(connection)

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """A transaction that holds the write lock from its start, so what it reads stays true."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        with self.engine.connect() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def scalar(self, query: sa.Select[Any]) -> Any:
        with self.engine.connect() as connection:
            return connection.scalar(query)


def _configure(connection: Any, _: object) -> None:
    # FULL puts a label on disk before its commit returns; secure_delete overwrites erased text.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _migrate(connection: sa.Connection) -> None:
    if sa.inspect(connection).has_table("alembic_version"):
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        if found == REVISION:
            return
        if found > REVISION:
            raise SiteriskError("A later siterisk wrote this workspace. Upgrade siterisk.")
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    location = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, "head")
