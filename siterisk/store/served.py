"""The log of served answers: those that need review, and a random sample."""

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from siterisk.store.database import Database, in_parts, insert_into, now
from siterisk.store.tables import labels, served
from siterisk.tables.identity import digest

MOST_ENTRIES = 50_000  # of one model; the oldest go first

_SHOWN = [served.c[name] for name in ("model", "version", "at", "record", "answer")]
_SAMPLED_EVERY = 10  # places in the queue
_FRONT = 20  # places, within which a sampled answer keeps its own
# Where the record does not say which case it is, a later answer is about another accident.
_LABELLED = sa.exists().where(
    labels.c.model == served.c.model,
    labels.c.record_key == served.c.record_key,
    labels.c.at >= sa.case((served.c.identified, ""), else_=served.c.at),
    labels.c.standing,
    served.c.identified
    | ~served.c.sampled
    | (sa.func.coalesce(labels.c.prediction_id, served.c.subject) == served.c.subject),
)


def record_key(record: dict[str, str]) -> str:
    return str(digest(json.dumps(record, sort_keys=True)))


def sampled_answers(connection: sa.Connection, model: str) -> dict[str, set[str]]:
    """The ids of the random sample's answers that have no label yet, by their record's key.

    Only what the queue has shown counts. An app may send labels just where the answer was wrong.
    """
    query = sa.select(served.c.record_key, served.c.answer).filter_by(model=model, shown=True)
    found: dict[str, set[str]] = defaultdict(set)
    for key, answer in connection.execute(query.where(~_LABELLED)):
        found[key].add(answer["id"])
    return found


class ServedLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entries: list[dict[str, Any]]) -> None:
        """A request with only some of a period's records must not hide what all of them said."""
        with self._database.writing("served") as connection:
            new = insert_into(served, connection)
            kept = {"sampled": new.excluded.sampled | served.c.sampled, "shown": served.c.shown}
            newer = new.on_conflict_do_update(
                index_elements=served.primary_key,
                set_=dict(new.excluded) | kept,
                where=new.excluded.rows >= served.c.rows,
            )
            connection.execute(newer, entries)

    def outdated(self, model: str, version: int | None, most: int) -> list[dict[str, Any]]:
        """The most doubtful answers that wait for review and that another version gave."""
        query = sa.select(*served.c["subject", "record", "answer"]).where(
            served.c.model == model,
            served.c.version != version,
            served.c.doubt.is_not(None),
            ~_LABELLED,
        )
        return self._database.rows(query.order_by(served.c.doubt.desc()).limit(most))

    def replace_answers(self, model: str, entries: list[dict[str, Any]]) -> None:
        """Each has its subject as `own`, and a new `version`, `answer` and `doubt`."""
        each = served.update().filter_by(model=model).where(served.c.subject == sa.bindparam("own"))
        with self._database.writing("served") as connection:
            connection.execute(each, entries)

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

    def forget(self, model: str, holds: Callable[[dict[str, str]], bool]) -> None:
        """Deletes the answers whose records hold something."""
        rows = self._database.rows(sa.select(*served.c["subject", "record"]).filter_by(model=model))
        for part in in_parts({row["subject"] for row in rows if holds(row["record"])}):
            self._delete(model, served.c.subject.in_(part))

    def models(self) -> list[str]:
        return [row["model"] for row in self._database.rows(sa.select(served.c.model).distinct())]

    def count_waiting(self, model: str) -> int:
        """How many different records wait for review."""
        query = sa.select(sa.func.count(served.c.record_key.distinct())).filter_by(model=model)
        wanted = served.c.doubt.is_not(None) | served.c.sampled
        return self._database.scalar(query.where(wanted, ~_LABELLED))

    def waiting(self, model: str, most: int) -> list[dict[str, Any]]:
        """The most doubtful answers without a label, with the random sample spread among them."""
        query = (
            sa.select(*_SHOWN, *served.c["subject", "sampled"])
            .filter_by(model=model)
            .where(~_LABELLED)
        )
        by_doubt = query.where(served.c.doubt.is_not(None)).order_by(
            served.c.doubt.desc(), served.c.subject
        )
        doubtful = self._database.rows(by_doubt.limit(max(most, _FRONT)))
        front = [one["subject"] for one in doubtful[:_FRONT]]
        drawn = query.where(served.c.sampled, served.c.subject.not_in(front))
        sampled = self._database.rows(
            drawn.order_by(served.c.at.desc(), served.c.subject).limit(most)
        )
        places = list(enumerate(doubtful, 1))
        places += [(at * (_SAMPLED_EVERY - 1), one) for at, one in enumerate(sampled, 1)]
        queue = {one["subject"]: one for _, one in sorted(places, key=lambda pair: pair[0])}
        items = list(queue.values())[:most]
        if shown := [one["subject"] for one in items if one["sampled"]]:
            with self._database.writing("served") as connection:
                own = served.update().filter_by(model=model).where(served.c.subject.in_(shown))
                connection.execute(own.values(shown=True))
        return [{name: one[name] for name in one if name != "subject"} for one in items]
