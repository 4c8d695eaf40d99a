"""Fills a database of the first revision, on SQLite or PostgreSQL, and opens it."""

from pathlib import Path

import sqlalchemy as sa

from siterisk.store.database import Database, migrate
from siterisk.store.labels.counts import LabelCounts
from siterisk.store.labels.log import LabelStore, NewLabel
from siterisk.store.labels.rulings import Rulings
from siterisk.store.tables import labels, retractions


def check_migration(place):
    engine = sa.create_engine(f"sqlite:///{place}" if isinstance(place, Path) else place)
    at, record = "2026-01-01T00:00:00+00:00", {"x": "fäll"}
    shared = {"model": "m", "record": record, "reviewer": "a", "at": at, "prediction_id": "p"}
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.execute(labels.insert(), [shared | {"label": one} for one in "abc"])
        connection.execute(retractions.insert(), {"label_id": 3, "who": "admin", "at": at})
    database = Database(place)
    store = LabelStore(database)
    (standing,) = store.standing("m")
    assert (shared | {"label": "b"}).items() <= standing.items() and Rulings(database).want_run("m")
    assert store.add("m", [NewLabel(record, "d", prediction_id="p", case="answer-1")], "a", 1) == 1
    assert [one["label"] for one in store.standing("m")] == ["d"]
    assert sum(week["labels"] for week in LabelCounts(database).by("m", "week")) == 1
