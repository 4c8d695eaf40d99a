"""Fills a database of the first revision, on SQLite or PostgreSQL, and opens it."""

from pathlib import Path

import sqlalchemy as sa

from siterisk.store.database import Database, migrate
from siterisk.store.labels.counts import LabelCounts
from siterisk.store.labels.log import LabelStore, NewLabel
from siterisk.store.labels.rulings import Rulings
from siterisk.store.notes.identity import NewNote
from siterisk.store.notes.records import NoteRecords
from siterisk.store.notes.sites import Sites
from siterisk.store.notes.uploads import NoteUploads
from siterisk.store.tables import labels, retractions


def check_migration(place):
    engine = sa.create_engine(f"sqlite:///{place}" if isinstance(place, Path) else place)
    at, record = "2026-01-01T00:00:00+00:00", {"x": "fäll"}
    shared = {"model": "m", "record": record, "reviewer": "a", "at": at, "prediction_id": "p"}
    with engine.begin() as connection:
        migrate(connection, "0001")
        connection.execute(labels.insert(), [shared | {"label": one} for one in "abc"])
        connection.execute(retractions.insert(), {"label_id": 3, "who": "admin", "at": at})
        migrate(connection, "0004")
        text, days = (
            "Bins full\nOpen edge",
            {"window_start": "2024-03-04", "window_end": "2024-03-10"},
        )
        answer = days | {
            "site": "A",
            "driving_notes": [{"text": "Open edge", "date": "2024-03-06"}],
        }
        week = {"model": "m", "subject": "w", "record_key": "", "at": at, "rows": 2, "site": "1"}
        served = sa.Table("served", sa.MetaData(), autoload_with=connection)
        connection.execute(served.insert(), week | {"record": {"text": text}, "answer": answer})
    database = Database(place)
    notes, uploads = NoteRecords(database), NoteUploads(database)
    assert [one["day"] for one in notes.between("m")] == ["2024-03-04", "2024-03-06"]
    dated = [NewNote("a", "2024-03-05", "Bins full"), NewNote("B", "2024-03-05", "Bins full", "7")]
    assert uploads.add("m", dated, "new.csv", "a").upload == 2 and notes.count("m") == 3
    Sites(database).rename("m", "B", "A", merge=True)
    assert (notes.count("m"), uploads.remove("m", 1), notes.count("m")) == (2, 1, 1)
    store = LabelStore(database)
    (standing,) = store.standing("m")
    assert (shared | {"label": "b"}).items() <= standing.items() and Rulings(database).want_run("m")
    assert store.add("m", [NewLabel(record, "d", prediction_id="p", case="answer-1")], "a", 1) == 1
    assert [one["label"] for one in store.standing("m")] == ["d"]
    assert sum(week["labels"] for week in LabelCounts(database).by("m", "week")) == 1
