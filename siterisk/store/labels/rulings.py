"""Sets labels aside from training and releases them, and logs each ruling on labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from siterisk.store.database import Database, now
from siterisk.store.labels.counts import change
from siterisk.store.tables import labels, rulings

RETRACT, ERASE, SET_ASIDE, RELEASE = "retract", "erase", "set-aside", "release"


class Cause(StrEnum):
    """Why a label is set aside."""

    SCREENING = "screening"  # each run decides it afresh
    GATE = "gate"
    DECISION = "decision"  # a person rolled back or declined the version that added it
    PERSON = "person"


@dataclass(frozen=True)
class Ruling:
    model: str
    action: str
    who: str
    reason: str = ""
    reviewer: str | None = None  # where it is on all of a reviewer's labels
    wants_run: bool = True

    def log(self, connection: sa.Connection, count: int) -> int:
        frees = self.action == RELEASE and _bar(connection, self.model, self.reviewer)
        if count or frees:
            connection.execute(rulings.insert().values(**asdict(self), labels=count, at=now()))
        return count


def _bar(connection: sa.Connection, model: str, reviewer: str | None) -> str | None:
    """Why a person has set this reviewer aside, if that still holds."""
    own = sa.select(rulings).filter_by(model=model, reviewer=reviewer or "")
    own = own.where(rulings.c.action.in_([SET_ASIDE, RELEASE]))
    last = connection.execute(own.order_by(rulings.c.id.desc()).limit(1)).first()
    return last.reason if last and last.action == SET_ASIDE else None


def state_of_next(connection: sa.Connection, model: str, reviewer: str) -> dict[str, str]:
    """Of the next label of that reviewer."""
    reason = _bar(connection, model, reviewer) or ""
    return {"aside": reason and Cause.PERSON, "aside_reason": reason}


class Rulings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def set_aside(self, ruling: Ruling, ids: Collection[int], cause: Cause) -> int:
        """A person's ruling replaces an automatic one, and nothing automatic undoes a release."""
        free: sa.ColumnElement[bool] = labels.c.aside.in_(["", Cause.SCREENING])
        if cause is Cause.GATE:
            free &= ~labels.c.released
        elif cause is Cause.PERSON:
            free = labels.c.aside != Cause.PERSON
        return self._rule(
            ruling, ids, free, aside=cause, aside_reason=ruling.reason, released=False
        )

    def release(
        self, ruling: Ruling, ids: Collection[int], causes: Collection[Cause] = tuple(Cause)
    ) -> int:
        held = labels.c.aside.in_(causes)
        return self._rule(ruling, ids, held, aside="", aside_reason="", released=True)

    def _rule(
        self, ruling: Ruling, ids: Collection[int], among: sa.ColumnElement[bool], **state: Any
    ) -> int:
        with self._database.writing() as connection:
            found = connection.scalars(
                sa.select(labels.c.id).filter_by(model=ruling.model).where(among)
            )
            chosen = set(found) & set(ids)
            change(connection, chosen, **state)
            return ruling.log(connection, len(chosen))

    def screen(self, model: str, reasons: Mapping[int, str]) -> None:
        """Of the labels on which nobody has ruled, these are now set aside and the rest are not."""
        unruled = labels.c.aside.in_(["", Cause.SCREENING]) & ~labels.c.released
        query = sa.select(labels.c.id, labels.c.aside_reason).filter_by(model=model).where(unruled)
        with self._database.writing() as connection:
            changed = defaultdict(list)
            for label_id, reason in connection.execute(query):
                if reasons.get(label_id, "") != reason:
                    changed[reasons.get(label_id, "")].append(label_id)
            for reason, ids in changed.items():
                change(connection, ids, aside=reason and Cause.SCREENING, aside_reason=reason)

    def bar(self, model: str, reviewer: str | None) -> bool:
        with self._database.reading() as connection:
            return _bar(connection, model, reviewer) is not None

    def latest(self, model: str, most: int = 20) -> list[dict[str, Any]]:
        """Newest first."""
        shown = rulings.c["id", "action", "reviewer", "labels", "reason", "who", "at"]
        query = sa.select(*shown).filter_by(model=model).order_by(rulings.c.id.desc())
        return self._database.rows(query.limit(most))

    def want_run(self, model: str) -> bool:
        """Whether one has changed the labels since a run last took them."""
        pending = sa.exists().where(rulings.c.model == model, rulings.c.wants_run)
        return self._database.scalar(sa.select(pending))
