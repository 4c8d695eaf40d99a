"""Reads, corrects and erases stored notes, and keeps their grades."""

from collections.abc import Iterable
from datetime import date
from typing import Any

import sqlalchemy as sa

from siterisk.errors import NotFoundError
from siterisk.store.database import Database
from siterisk.store.notes.identity import (
    STANDING,
    Row,
    fingerprint,
    rows_with,
    settle,
    site_names,
    update,
)
from siterisk.store.notes.sites import learn_sites
from siterisk.store.tables import notes, sites
from siterisk.tables.cells import category_key

_WITH_SITES = notes.join(sites, (notes.c.model == sites.c.model) & (notes.c.site == sites.c.key))
_SHOWN = (notes.c.id, notes.c.own_id, sites.c.name.label("site"), notes.c.day, notes.c.text)


class NoteRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def _query(
        self, model: str, site: str | None, since: str, until: str, *columns: Any
    ) -> sa.Select[Any]:
        query = sa.select(*columns).select_from(_WITH_SITES).where(notes.c.model == model, STANDING)
        query = query.where(notes.c.day.between(since, until))
        return query.where(sites.c.name == site) if site else query

    def between(
        self, model: str, since: str = "0", until: str = "9999", site: str | None = None
    ) -> list[Row]:
        """Those that count, with their stored grades."""
        columns = (*_SHOWN, notes.c.graded_by, notes.c.grade)
        return self._database.rows(
            self._query(model, site, since, until, *columns).order_by(notes.c.id)
        )

    def latest(self, model: str, site: str | None, before: int | None, most: int) -> list[Row]:
        query = self._query(model, site, "0", "9999", *_SHOWN).where(
            notes.c.id < (before or 2**31 - 1)
        )
        return self._database.rows(query.order_by(notes.c.id.desc()).limit(most))

    def count(self, model: str, site: str | None = None) -> int:
        return self._database.scalar(self._query(model, site, "0", "9999", sa.func.count()))

    def not_graded_by(
        self, model: str, bundle: str, since: str, until: str, site: str | None
    ) -> list[Row]:
        query = self._query(model, site, since, until, notes.c.id, notes.c.text)
        return self._database.rows(query.where(notes.c.graded_by != bundle))

    def keep_grades(self, graded: list[Row]) -> None:
        """Each has its note's id as `own` and its text as `read`, which may since have changed."""
        same = (notes.c.id == sa.bindparam("own")) & (notes.c.text == sa.bindparam("read"))
        with self._database.writing() as connection:
            connection.execute(notes.update().where(same), graded)

    def controls(self, model: str, since: str, until: str, site: str | None) -> list[Row]:
        """For each site and state of a control, how many notes tell of it."""
        by = (sites.c.name, notes.c.control)
        query = self._query(model, site, since, until, *by, sa.func.count().label("notes"))
        return self._database.rows(query.where(notes.c.control != 0).group_by(*by))

    def correct(self, model: str, note: int, changes: dict[str, str]) -> None:
        """`changes` may hold `site`, `day` and `text`."""
        with self._database.writing() as connection:
            (before,) = _existing(connection, model, [note])
            new: Row = (
                changes | {"graded_by": ""} | ({"latest_day": None} if "day" in changes else {})
            )
            if "site" in changes:
                learn_sites(connection, model, [changes["site"]])
                new["site"] = category_key(changes["site"])
            # Its repeats go with it, or one of them would take its place uncorrected.
            update(connection, (row["id"] for row in _copies(connection, model, before)), **new)
            settle(connection, model, [before, before | changes])
        self._database.purge()

    def with_copies(self, model: str, ids: Iterable[int]) -> list[Row]:
        """Those notes, their repeats and their earlier wordings."""
        with self._database.reading() as connection:
            rows = _existing(connection, model, ids)
            rows = [copy for row in rows for copy in _copies(connection, model, row)]
            rows += rows_with(connection, model, "own_id", {row["own_id"] for row in rows} - {""})
        return [row for row in rows if row["text"]]

    def erase(self, model: str, rows: list[Row]) -> None:
        """Only fingerprints stay: of each as it came, and as it read last on any of its days."""
        marks = {
            fingerprint(row["site"], day, row["text"]): row
            for row in rows
            for day in _days(row["day"], row["latest_day"] or row["day"])
        }
        blank = {"model": model, "text": "", "erased": True, "upload": 0}
        further = [
            blank | {"fingerprint": mark, "site": row["site"], "day": row["day"]}
            for mark, row in marks.items()
            if mark != row["fingerprint"]
        ]
        with self._database.writing() as connection:
            update(connection, (row["id"] for row in rows), text="", erased=True, grade=None)
            if further:
                connection.execute(notes.insert(), further)
        self._database.purge()


def _days(first: str, last: str) -> list[str]:
    start, end = (date.fromisoformat(day).toordinal() for day in (first, last))
    return [str(date.fromordinal(day)) for day in range(start, end + 1)]


def _existing(connection: sa.Connection, model: str, ids: Iterable[int]) -> list[Row]:
    wanted = set(ids)
    rows = [row for row in rows_with(connection, model, "id", wanted) if not row["erased"]]
    if missing := wanted - {row["id"] for row in rows}:
        raise NotFoundError(
            f"{model} has no note {min(missing)}. See `siterisk notes list {model}`."
        )
    return rows


def _copies(connection: sa.Connection, model: str, note: Row) -> list[Row]:
    """The note, and those that are set aside as repeats of it."""
    names = site_names(connection, model)

    def content(row: Row) -> tuple[str, str]:
        return names[row["site"]], category_key(row["text"])

    same_day = rows_with(connection, model, "day", [note["day"]])
    return [note, *(row for row in same_day if row["repeated"] and content(row) == content(note))]
