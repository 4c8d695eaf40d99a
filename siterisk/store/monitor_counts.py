"""Running counts that every replica adds to: drift, and a candidate in shadow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from siterisk.store.database import Database
from siterisk.store.tables import tallies


class MonitorCounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, model: str, subject: str) -> dict[str, Any]:
        query = sa.select(tallies.c.tally).filter_by(model=model, subject=subject)
        return self._database.scalar(query) or {}

    @contextmanager
    def changing(self, model: str, subject: str, of: object) -> Iterator[dict[str, Any]]:
        """The tally, to change in place. It starts afresh when it is `of` something else."""
        place = {"model": model, "subject": subject}
        with self._database.writing("tallies") as connection:
            stored = connection.scalar(sa.select(tallies.c.tally).filter_by(**place))
            tally = stored if stored and stored["of"] == of else {"of": of}
            yield tally
            connection.execute(tallies.delete().filter_by(**place))
            connection.execute(tallies.insert().values(**place, tally=tally))
