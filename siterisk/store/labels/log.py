"""The label store. Labels are appended, and on disk before the call returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from siterisk.errors import ConflictError, NotFoundError, quoted
from siterisk.labels.cases import BY_ANSWER, BY_CONTENT, BY_ID, ITS_OWN
from siterisk.store.database import Database, among, now
from siterisk.store.labels.counts import change, count
from siterisk.store.labels.rulings import Cause, Ruling, state_of_next
from siterisk.store.served import record_key, sampled_answers
from siterisk.store.tables import labels, retractions, served

Row = dict[str, Any]
_NOT_RETRACTED = ~sa.exists().where(retractions.c.label_id == labels.c.id)
# The cases of labels from before revision 0004, which could not know a model's id column.
BY_RECORD = f"{BY_CONTENT}record-"


@dataclass(frozen=True)
class NewLabel:
    record: dict[str, str]
    label: Any
    key: str | None = None
    prediction_id: str | None = None
    prediction: Any = None  # the champion's own answer when the label came
    agreement: bool | None = None
    case: str | None = None  # None makes it a case of its own
    question: str = ""
    trained_on_case: bool = False


class LabelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model: str, new: Sequence[NewLabel], reviewer: str, version: int | None) -> int:
        """Stores all or none, and returns how many were not there already."""
        shared = {"model": model, "reviewer": reviewer, "version": version, "at": now()}
        rows = [vars(one) | shared | {"record_key": record_key(one.record)} for one in new]
        with self._database.writing() as connection:
            last = connection.scalar(sa.select(sa.func.max(labels.c.id))) or 0
            state = state_of_next(connection, model, reviewer) | {"batch": last + 1}
            for at, row in enumerate(rows):
                row.update(state, case=row["case"] or f"{ITS_OWN}{last + 1}-{at}")
            rows = _without_repeated_keys(connection, model, rows)
            _join_earlier_cases(connection, model, rows)
            if rows := _superseding(connection, model, reviewer, rows):
                connection.execute(labels.insert(), rows)
                count(connection, labels.c.id > last)
        return len(rows)

    def standing(self, model: str) -> list[Row]:
        """Each reviewer's latest label on each case, unless it is retracted. Oldest first."""
        query = sa.select(labels).where(labels.c.model == model, labels.c.standing)
        return self._database.rows(query.order_by(labels.c.id))

    def history(
        self,
        model: str,
        reviewer: str | None = None,
        before: int | None = None,
        most: int | None = None,
    ) -> list[Row]:
        """Superseded and retracted labels too, oldest first. `most` keeps the latest."""
        query = sa.select(labels, retractions.c.who.label("retracted_by")).outerjoin(retractions)
        query = query.where(labels.c.model == model).order_by(labels.c.id.desc()).limit(most)
        if reviewer is not None:
            query = query.where(labels.c.reviewer == reviewer)
        if before is not None:
            query = query.where(labels.c.id < before)
        return self._database.rows(query)[::-1]

    def latest_id(self) -> int:
        return self._database.scalar(sa.select(sa.func.max(labels.c.id))) or 0

    def ids(self, model: str, given: Sequence[int] = (), reviewer: str | None = None) -> set[int]:
        """Those given, which must exist, and all of that reviewer's."""
        query = sa.select(labels.c.id).where(labels.c.model == model)
        with self._database.reading() as connection:
            found = {one["id"] for one in among(connection, query, labels.c.id, given)}
            for missing in sorted(set(given) - found):
                raise _no_label(model, missing)
            return found | set(connection.scalars(query.where(labels.c.reviewer == reviewer)))

    def withdrawn(self, model: str) -> set[int]:
        """The ids of retracted and erased labels."""
        query = sa.select(retractions.c.label_id).join(labels).where(labels.c.model == model)
        with self._database.reading() as connection:
            return set(connection.scalars(query))

    def set_aside(self, model: str, *causes: Cause) -> set[int]:
        query = sa.select(labels.c.id).where(labels.c.model == model, labels.c.aside.in_(causes))
        with self._database.reading() as connection:
            return set(connection.scalars(query))

    def keep_odds(self, odds: Mapping[int, Row]) -> None:
        each = labels.update().where(labels.c.id == sa.bindparam("own_id"))
        with self._database.writing() as connection:
            connection.execute(each, [{"own_id": at, "odds": one} for at, one in odds.items()])

    def retract(self, ruling: Ruling, ids: Iterable[int]) -> int:
        """Returns how many were not retracted already."""
        with self._database.writing() as connection:
            return ruling.log(connection, _retract(connection, ruling, ids))

    def with_records(self, model: str) -> list[Row]:
        """Every label that is not erased, whether it stands or not."""
        query = sa.select(*labels.c["id", "record", "question"]).filter_by(model=model)
        return [row for row in self._database.rows(query) if row["record"]]

    def erase(self, ruling: Ruling, label_id: int, same_record_too: bool) -> int:
        """Deletes the record from the served log and the case's labels, and retracts them."""
        with self._database.writing() as connection:
            erased = _label(connection, ruling.model, label_id)
            same = labels.c.case == erased.case
            if same_record_too and erased.record:
                same |= labels.c.record_key == erased.record_key
            same &= labels.c.model == ruling.model
            found = connection.execute(sa.select(labels.c.id, labels.c.record_key).where(same))
            ids, keys = zip(*found, strict=True)
            _retract(connection, ruling, ids)
            connection.execute(labels.update().where(same).values(record={}))
            connection.execute(
                served.delete()
                .filter_by(model=ruling.model)
                .where(served.c.record_key.in_(set(keys)))
            )
            ruling.log(connection, len(ids))
        self._database.purge()
        return len(ids)


def _without_repeated_keys(connection: sa.Connection, model: str, rows: list[Row]) -> list[Row]:
    keys = [row["key"] for row in rows if row["key"] is not None]
    stored = among(connection, sa.select(labels).filter_by(model=model), labels.c.key, keys)
    by_key, kept = {row["key"]: row for row in stored}, []
    for row in rows:
        if row["key"] is None or by_key.setdefault(row["key"], row) is row:
            kept.append(row)
        elif not _repeats(row, by_key[row["key"]]):
            raise ConflictError(
                f"The key {quoted(row['key'])} already names another label, so nothing "
                "was stored. Give each label, and each correction, a key of its own."
            )
    return kept


def _repeats(new: Row, stored: Row) -> bool:
    # A later champion may have other inputs, and an erased record has none.
    shared = new["record"].keys() & stored["record"].keys()
    return all(new[part] == stored[part] for part in ("label", "reviewer")) and all(
        new["record"][name] == stored["record"][name] for name in shared
    )


def _join_earlier_cases(connection: sa.Connection, model: str, rows: list[Row]) -> None:
    """Gives one name to a migrated label's case and to that of a new label on it."""
    names = {
        BY_RECORD + row["record_key"]: row["case"]
        for row in rows
        if row["case"].startswith((BY_ID, BY_CONTENT))
    }
    query = sa.select(labels.c.case).distinct().filter_by(model=model)
    for found in among(connection, query, labels.c.case, names):
        earlier = labels.update().filter_by(model=model, case=found["case"])
        connection.execute(earlier.values(case=names[found["case"]]))
    answered = [row for row in rows if row["case"].startswith(BY_ANSWER)]
    query = sa.select(labels.c.case, labels.c.prediction_id).filter_by(model=model)
    migrated = among(
        connection, query, labels.c.case, (BY_RECORD + row["record_key"] for row in answered)
    )
    known = {(one["case"], one["prediction_id"]) for one in migrated}
    for row in answered:
        if (case := BY_RECORD + row["record_key"], row["prediction_id"]) in known:
            row["case"] = case


def _superseding(
    connection: sa.Connection, model: str, reviewer: str, rows: list[Row]
) -> list[Row]:
    """Those that say something new. What their reviewer said before no longer stands."""
    query = sa.select(labels).filter_by(model=model, reviewer=reviewer).where(labels.c.standing)
    stored = among(connection, query, labels.c.case, (row["case"] for row in rows))
    own = {(one["case"], one["question"]): one for one in stored}
    sampled, kept, superseded = sampled_answers(connection, model), [], []
    for place, row in {(row["case"], row["question"]): row for row in rows}.items():
        if before := own.get(place):
            if in_full(before) == in_full(row) and before["record_key"] == row["record_key"]:
                continue
            superseded.append(before["id"])
            row["sampled"] = before["sampled"]
        else:
            drawn = sampled.get(row["record_key"], set())
            answer = row["prediction_id"] or min(drawn, default="")
            row["sampled"] = answer in drawn
            drawn.discard(answer)
        kept.append(row | {"standing": True})
    change(connection, superseded, standing=False)
    return kept


def in_full(label: Row) -> Any:
    """A label of several parts may leave out those in which it agrees with the model."""
    if isinstance(label["prediction"], dict) and isinstance(label["label"], dict):
        return {key: label["label"].get(key, one) for key, one in label["prediction"].items()}
    return label["label"]


def _no_label(model: str, label_id: int) -> NotFoundError:
    return NotFoundError(f"{model} has no label {label_id}. See `siterisk labels list {model}`.")


def _label(connection: sa.Connection, model: str, label_id: int) -> sa.Row[Any]:
    if found := connection.execute(sa.select(labels).filter_by(model=model, id=label_id)).first():
        return found
    raise _no_label(model, label_id)


def _retract(connection: sa.Connection, ruling: Ruling, ids: Iterable[int]) -> int:
    """The label that a retracted one had superseded stands again."""
    query = sa.select(*labels.c["id", "case", "question", "reviewer", "standing"])
    query = query.where(labels.c.model == ruling.model, _NOT_RETRACTED)
    if not (found := among(connection, query, labels.c.id, ids)):
        return 0
    by = {"who": ruling.who, "at": now()}
    connection.execute(retractions.insert(), [by | {"label_id": one["id"]} for one in found])
    change(connection, (one["id"] for one in found), standing=False)
    rest = among(
        connection, query.order_by(labels.c.id), labels.c.case, (one["case"] for one in found)
    )
    latest = {(one["case"], one["question"], one["reviewer"]): one for one in rest}
    change(connection, (one["id"] for one in latest.values() if not one["standing"]), standing=True)
    return len(found)
