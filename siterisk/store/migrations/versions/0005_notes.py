"""Notes, their uploads and their sites. The weeks in the log of answers become stored notes."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from siterisk.store.notes.identity import fingerprint
from siterisk.tables.cells import category_key, tidy

revision = "0005"
down_revision = "0004"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _texts(*names: str, **rest: Any) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=False, **rest) for name in names]


def upgrade() -> None:
    notes = op.create_table(
        "notes",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("model", "fingerprint", "site", "day", "text"),
        *_texts("own_id", "graded_by", server_default=""),
        sa.Column("latest_day", sa.Text),
        sa.Column("upload", sa.Integer, nullable=False),
        *map(_flag, ("erased", "superseded", "repeated")),
        sa.Column("grade", sa.JSON),
        sa.Column("control", sa.Integer),
        sqlite_autoincrement=True,
    )
    for column in ("day", "fingerprint", "own_id"):
        op.create_index(f"notes_by_{column}", "notes", ["model", column])
    uploads = op.create_table(
        "note_uploads",
        sa.Column("id", sa.Integer, primary_key=True),
        *_texts("model", index=True),
        *_texts("name", "who", "at"),
        sa.Column("notes", sa.Integer, nullable=False),
        sa.Column("runs", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    sites = op.create_table(
        "sites", *_texts("model", "key", primary_key=True), *_texts("name"), _flag("closed")
    )
    _keep_logged_weeks(notes, uploads, sites)
    op.drop_column("served", "site")
    op.drop_column("served", "window_start")


def _keep_logged_weeks(notes: sa.Table, uploads: sa.Table, sites: sa.Table) -> None:
    """The log kept each week's texts, but the dates of only its three driving notes."""
    connection, by_model = op.get_bind(), defaultdict(list)
    plain: list[Any] = [sa.column(name) for name in ("model", "at", "site")]
    served = sa.table("served", *plain, sa.column("record", sa.JSON), sa.column("answer", sa.JSON))
    for week in connection.execute(sa.select(served).where(served.c.site.is_not(None))):
        by_model[week.model].append(week)
    for model, weeks in by_model.items():
        rows, names = {}, {}
        for week in weeks:
            answer, site = week.answer, week.answer["site"].replace("\0", "")
            days = {tidy(one["text"]): one["date"] for one in answer["driving_notes"]}
            for text in filter(None, week.record["text"].replace("\0", "").splitlines()):
                key, day = category_key(site), days.get(text, answer["window_start"])
                names[key], latest = site, None if text in days else answer["window_end"]
                row = {"model": model, "site": key, "day": day, "latest_day": latest, "text": text}
                rows[fingerprint(key, day, text)] = row
        if not rows:
            continue
        about = {"model": model, "name": "Weeks that release 0.1.0 logged", "who": "siterisk"}
        new = uploads.insert().values(**about, at=weeks[-1].at, notes=len(rows), runs=[])
        upload = connection.scalar(new.returning(uploads.c.id))
        whole = [row | {"fingerprint": mark, "upload": upload} for mark, row in rows.items()]
        ids = connection.scalars(notes.insert().returning(notes.c.id), whole).all()
        connection.execute(
            uploads.update().filter_by(id=upload).values(runs=[[min(ids), max(ids)]])
        )
        named = [{"model": model, "key": key, "name": name} for key, name in names.items()]
        connection.execute(sites.insert(), named)
