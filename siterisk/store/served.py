"""The log of served answers: those that need review, and each site's windows.

It has a file of its own. Nothing in it outlives its retention, so it has no migrations.
"""

import json
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from siterisk.identity import digest
from siterisk.store.database import open_engine
from siterisk.workspace import Workspace

MOST_ENTRIES = 50_000  # of one model; the oldest go first

_served = sa.Table(
    "served",
    sa.MetaData(),
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),  # a later answer about it replaces this one
    sa.Column("record_key", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("answer", sa.JSON, nullable=False),
    sa.Column("doubt", sa.Float),  # empty unless it needs review
    sa.Column("site", sa.Text),
    sa.Column("window_start", sa.Text),
    sa.Column("rows", sa.Integer, nullable=False),  # that the answer rests on
    sa.Index("served_by_age", "model", "at"),
)
_SHOWN = [_served.c[name] for name in ("model", "version", "at", "record", "answer")]


def record_key(record: dict[str, str]) -> str:
    return str(digest(json.dumps(record, sort_keys=True)))


class ServedLog:
    def __init__(self, workspace: Workspace) -> None:
        self._engine = open_engine(workspace.store("served.db"))
        with workspace.lock("database"):
            _served.create(self._engine, checkfirst=True)

    def _rows(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        with self._engine.connect() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def add(self, entries: list[dict[str, Any]]) -> None:
        """A request with only some of a window's notes must not hide what all of them said."""
        new = insert(_served)
        newer = new.on_conflict_do_update(
            index_elements=_served.primary_key,
            set_=dict(new.excluded),
            where=new.excluded.rows >= _served.c.rows,
        )
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.execute(newer, entries)

    def _delete(self, model: str, chosen: sa.ColumnElement[bool]) -> None:
        with self._engine.begin() as connection:
            connection.execute(_served.delete().where(_served.c.model == model, chosen))
        with self._engine.connect() as connection:
            # The write-ahead log still holds the old pages.
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def trim(self, model: str, days: int) -> None:
        oldest = (datetime.now(UTC) - timedelta(days)).isoformat(timespec="seconds")
        own = sa.select(_served.c.subject).where(_served.c.model == model)
        surplus = own.order_by(_served.c.at.desc()).offset(MOST_ENTRIES)
        self._delete(model, (_served.c.at <= oldest) | _served.c.subject.in_(surplus))

    def erase(self, model: str, record: dict[str, str]) -> None:
        self._delete(model, _served.c.record_key == record_key(record))

    def models(self) -> list[str]:
        return [row["model"] for row in self._rows(sa.select(_served.c.model).distinct())]

    def waiting(
        self, model: str, labelled: Collection[str], most: int
    ) -> tuple[int, list[dict[str, Any]]]:
        """How many unlabelled answers need review, and the most doubtful of them."""
        own = _served.c.model == model
        query = sa.select(_served.c.subject, _served.c.record_key).where(
            own, _served.c.doubt.is_not(None)
        )
        found = self._rows(query.order_by(_served.c.doubt.desc(), _served.c.subject))
        subjects = [row["subject"] for row in found if row["record_key"] not in labelled]
        first = sa.select(*_SHOWN).where(own, _served.c.subject.in_(subjects[:most]))
        return len(subjects), self._rows(first.order_by(_served.c.doubt.desc(), _served.c.subject))

    def windows(self, model: str, each_site: int) -> list[dict[str, Any]]:
        """Each site's latest windows, oldest first."""
        place = sa.func.row_number().over(
            partition_by=_served.c.site, order_by=_served.c.window_start.desc()
        )
        own = (_served.c.model == model) & _served.c.site.is_not(None)
        ranked = sa.select(_served.c.subject, place.label("place")).where(own).subquery()
        latest = sa.select(ranked.c.subject).where(ranked.c.place <= each_site)
        query = sa.select(*_SHOWN).where(own, _served.c.subject.in_(latest))
        return self._rows(query.order_by(_served.c.site, _served.c.window_start))
