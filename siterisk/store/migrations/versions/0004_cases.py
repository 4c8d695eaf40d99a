"""Each label's case and state, their counts, rulings on them, and the random sample for review."""

import json
from collections import Counter, defaultdict
from datetime import date, timedelta
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def upgrade() -> None:
    for name in ("case", "question", "record_key", "aside", "aside_reason"):
        op.add_column("labels", sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name in ("standing", "released", "sampled", "trained_on_case"):
        op.add_column("labels", _flag(name))
    op.add_column("labels", sa.Column("batch", sa.Integer))
    op.add_column("labels", sa.Column("odds", sa.JSON(none_as_null=True)))
    for name in ("identified", "sampled", "shown"):
        op.add_column("served", _flag(name))
    op.create_index("served_shown", "served", ["model", "shown"])
    counts = op.create_table(
        "label_counts",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("block", sa.Integer, primary_key=True),
        sa.Column("reviewer", sa.Text, primary_key=True),
        sa.Column("week", sa.Text, primary_key=True),
        sa.Column("aside_reason", sa.Text, primary_key=True),
        *(
            sa.Column(name, sa.Integer, nullable=False)
            for name in ("labels", "agreed", "sampled", "sampled_agreed")
        ),
    )
    rulings = op.create_table(
        "rulings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.Text, nullable=False, index=True),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("reviewer", sa.Text),
        sa.Column("labels", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("wants_run", sa.Boolean, nullable=False),
    )
    _fill(op.get_bind(), counts, rulings)
    op.create_index("labels_by_case", "labels", ["model", "case"])
    op.create_index("labels_by_record", "labels", ["model", "record_key", "at"])


def _fill(connection: sa.Connection, counts: sa.Table, rulings: sa.Table) -> None:
    """These labels were given on the understanding that equal records are one case."""
    labels, retractions, decisions = (
        sa.Table(name, sa.MetaData(), autoload_with=connection)
        for name in ("labels", "retractions", "decisions")
    )
    retracted = set(connection.scalars(sa.select(retractions.c.label_id)))
    changes, latest = {}, {}
    batches: dict[tuple[str, ...], int] = {}
    for row in connection.execute(sa.select(labels).order_by(labels.c.id)):
        content = json.dumps(row.record, sort_keys=True).encode(errors="replace")
        key = str(int.from_bytes(blake2b(content, digest_size=8).digest()))
        changes[row.id] = {
            "own_id": row.id,
            "case": f"content-record-{key}",
            "question": _question(row.label),
            "record_key": key,
            "batch": batches.setdefault((row.model, row.reviewer, row.at), row.id),
            "standing": False,
        }
        if row.id not in retracted:
            latest[row.model, row.reviewer, key, _question(row.label)] = row
    totals: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for row in latest.values():
        changes[row.id]["standing"] = True
        day = date.fromisoformat(row.at[:10])
        week = (day - timedelta(day.weekday())).isoformat()
        place = (row.model, row.id // 1_000, row.reviewer, week, "")
        totals[place].update(labels=1, agreed=int(bool(row.agreement)), sampled=0, sampled_agreed=0)
    if changes:
        each = labels.update().where(labels.c.id == sa.bindparam("own_id"))
        connection.execute(each, list(changes.values()))
    names = counts.primary_key.columns.keys()
    op.bulk_insert(counts, [dict(zip(names, at, strict=True), **one) for at, one in totals.items()])

    # A champion may still hold what was retracted, so each such model gets a run.
    by = (labels.c.model, retractions.c.who, retractions.c.at)
    withdrawals = (
        sa.select(*by, sa.func.count().label("labels"))
        .select_from(labels.join(retractions, labels.c.id == retractions.c.label_id))
        .group_by(*by)
    )
    rest = {"action": "retract", "reason": "", "wants_run": True}
    found = connection.execute(withdrawals.order_by(retractions.c.at)).mappings()
    op.bulk_insert(rulings, [dict(one) | rest for one in found])

    # A rollback that still holds is applied again, which now sets its labels aside.
    crowning = decisions.c.action.in_(["promoted", "rolled back"])
    last = sa.select(sa.func.max(decisions.c.id)).where(crowning).group_by(decisions.c.model)
    holds = decisions.c.id.in_(last) & (decisions.c.action == "rolled back")
    connection.execute(decisions.update().where(holds).values(applied=False))


def _question(label: Any) -> str:
    """Only the labels of a site-risk model had these keys."""
    if not isinstance(label, dict):
        return ""
    if "accident" in label:
        return f"accident {label['accident'].casefold()}"
    return next((key for key in ("grade", "level") if key in label), "")
