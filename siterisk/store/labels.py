"""The label store. Labels are appended, and on disk before the call returns."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sa

from siterisk.errors import ConflictError, NotFoundError, quoted
from siterisk.store.database import Database, now
from siterisk.store.tables import labels, retractions

NOT_RETRACTED = labels.c.id.not_in(sa.select(retractions.c.label_id))


@dataclass(frozen=True)
class NewLabel:
    record: dict[str, str]
    label: Any
    key: str | None = None
    prediction_id: str | None = None
    prediction: Any = None  # the champion's own answer when the label came
    agreement: bool | None = None


class LabelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: str, new: Sequence[NewLabel], reviewer: str, version: int | None) -> int:
        """Stores all or none, and returns how many were not there already."""
        shared = {"model": model, "reviewer": reviewer, "version": version, "at": now()}
        keys = [label.key for label in new if label.key is not None]
        with self._database.writing() as connection:
            stored = sa.select(labels).where(labels.c.model == model, labels.c.key.in_(keys))
            by_key = {row["key"]: dict(row) for row in connection.execute(stored).mappings()}
            rows = []
            for label in new:
                row = vars(label) | shared
                if label.key is None or by_key.setdefault(label.key, row) is row:
                    rows.append(row)
                elif not _repeats(row, by_key[label.key]):
                    raise ConflictError(
                        f"The key {quoted(label.key)} already names another label, so nothing "
                        "was stored. Give each label, and each correction, a key of its own."
                    )
            if rows:
                connection.execute(labels.insert(), rows)
        return len(rows)

    def standing(self, model: str) -> list[dict[str, Any]]:
        """The labels that have not been retracted, oldest first."""
        query = sa.select(labels).where(labels.c.model == model, NOT_RETRACTED)
        return self._database.rows(query.order_by(labels.c.id))

    def weekly_agreement(self, model: str) -> list[dict[str, Any]]:
        """For each week, how many of its standing labels agreed with the champion of the time."""
        own = sa.select(sa.func.substr(labels.c.at, 1, 10).label("day"), labels.c.agreement)
        days = own.where(labels.c.model == model, NOT_RETRACTED).subquery()
        counts = (
            sa.func.count().label("labels"),
            sa.func.count().filter(days.c.agreement).label("agreed"),
        )
        weeks: dict[str, Counter[str]] = defaultdict(Counter)
        for row in self._database.rows(sa.select(days.c.day, *counts).group_by(days.c.day)):
            day = date.fromisoformat(row.pop("day"))
            weeks[(day - timedelta(day.weekday())).isoformat()].update(row)
        return [{"week": week, **weeks[week]} for week in sorted(weeks)]

    def history(self, model: str) -> list[dict[str, Any]]:
        query = sa.select(labels, retractions.c.who.label("retracted_by")).outerjoin(retractions)
        return self._database.rows(query.where(labels.c.model == model).order_by(labels.c.id))

    def retract(
        self, model: str, who: str, ids: Sequence[int] = (), reviewer: str | None = None
    ) -> int:
        """Withdraws these labels, and all of that reviewer's. Returns how many."""
        chosen = labels.c.id.in_(ids) | (labels.c.reviewer == reviewer)
        with self._database.writing() as connection:
            for label_id in ids:
                _record_of(connection, model, label_id)
            return _retract(connection, (labels.c.model == model) & chosen, who)

    def record(self, model: str, label_id: int) -> dict[str, str]:
        with self._database.reading() as connection:
            return _record_of(connection, model, label_id)

    def erase(self, model: str, who: str, label_id: int) -> int:
        """Deletes a record's content from every label on it, and retracts them."""
        with self._database.writing() as connection:
            record = _record_of(connection, model, label_id)
            rows = connection.execute(sa.select(labels).where(labels.c.model == model))
            same_record = labels.c.id.in_([row.id for row in rows if row.record == record])
            _retract(connection, same_record, who)
            erased = connection.execute(labels.update().where(same_record).values(record={}))
        self._database.purge()
        return erased.rowcount


def _repeats(new: dict[str, Any], stored: dict[str, Any]) -> bool:
    # A later champion may have other inputs, and an erased record has none.
    shared = new["record"].keys() & stored["record"].keys()
    return all(new[part] == stored[part] for part in ("label", "reviewer")) and all(
        new["record"][name] == stored["record"][name] for name in shared
    )


def _record_of(connection: sa.Connection, model: str, label_id: int) -> dict[str, str]:
    query = sa.select(labels.c.record).where(labels.c.model == model, labels.c.id == label_id)
    if (record := connection.scalar(query)) is None:
        raise NotFoundError(
            f"{model} has no label {label_id}. See `siterisk labels export {model}`."
        )
    return record


def _retract(connection: sa.Connection, chosen: sa.ColumnElement[bool], who: str) -> int:
    rows = sa.select(labels.c.id, sa.literal(who), sa.literal(now())).where(chosen, NOT_RETRACTED)
    return connection.execute(retractions.insert().from_select(list(retractions.c), rows)).rowcount
