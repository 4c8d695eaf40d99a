"""The log of served answers: those that need review, and each site's windows."""

import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from siterisk.identity import digest
from siterisk.store.database import Database, now
from siterisk.store.tables import served

MOST_ENTRIES = 50_000  # of one model; the oldest go first

_SHOWN = [served.c[name] for name in ("model", "version", "at", "record", "answer")]


def record_key(record: dict[str, str]) -> str:
    return str(digest(json.dumps(record, sort_keys=True)))


class ServedLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entries: list[dict[str, Any]]) -> None:
        """A request with only some of a window's notes must not hide what all of them said."""
        new = (postgresql if self._database.is_shared else sqlite).insert(served)
        newer = new.on_conflict_do_update(
            index_elements=served.primary_key,
            set_=dict(new.excluded),
            where=new.excluded.rows >= served.c.rows,
        )
        with self._database.writing("served") as connection:
            connection.execute(newer, entries)

    def _delete(self, model: str, chosen: sa.ColumnElement[bool]) -> None:
        with self._database.writing("served") as connection:
            deleted = connection.execute(served.delete().where(served.c.model == model, chosen))
        if deleted.rowcount:
            self._database.purge()

    def trim(self, model: str, days: int) -> None:
        oldest = now(days_ago=days)
        own = sa.select(served.c.subject).where(served.c.model == model)
        surplus = own.order_by(served.c.at.desc()).offset(MOST_ENTRIES)
        self._delete(model, (served.c.at <= oldest) | served.c.subject.in_(surplus))

    def erase(self, model: str, record: dict[str, str]) -> None:
        self._delete(model, served.c.record_key == record_key(record))

    def models(self) -> list[str]:
        return [row["model"] for row in self._database.rows(sa.select(served.c.model).distinct())]

    def waiting(
        self, model: str, labelled: Collection[str], most: int
    ) -> tuple[int, list[dict[str, Any]]]:
        """How many unlabelled answers need review, and the most doubtful of them."""
        own = served.c.model == model
        query = sa.select(served.c.subject, served.c.record_key).where(
            own, served.c.doubt.is_not(None)
        )
        found = self._database.rows(query.order_by(served.c.doubt.desc(), served.c.subject))
        subjects = [row["subject"] for row in found if row["record_key"] not in labelled]
        first = sa.select(*_SHOWN).where(own, served.c.subject.in_(subjects[:most]))
        return len(subjects), self._database.rows(
            first.order_by(served.c.doubt.desc(), served.c.subject)
        )

    def windows(self, model: str, each_site: int) -> list[dict[str, Any]]:
        """Each site's latest windows, oldest first."""
        place = sa.func.row_number().over(
            partition_by=served.c.site, order_by=served.c.window_start.desc()
        )
        own = (served.c.model == model) & served.c.site.is_not(None)
        ranked = sa.select(served.c.subject, place.label("place")).where(own).subquery()
        latest = sa.select(ranked.c.subject).where(ranked.c.place <= each_site)
        query = sa.select(*_SHOWN).where(own, served.c.subject.in_(latest))
        return self._database.rows(query.order_by(served.c.site, served.c.window_start))
