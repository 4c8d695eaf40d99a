"""The database's tables. A change to them needs a revision in `migrations`."""

import sqlalchemy as sa

REVISION = "0005"

metadata = sa.MetaData()


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _text(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, nullable=False, server_default="")


labels = sa.Table(
    "labels",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("key", sa.Text),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("label", sa.JSON, nullable=False),
    sa.Column("reviewer", sa.Text, nullable=False),
    sa.Column("prediction", sa.JSON),
    sa.Column("agreement", sa.Boolean),
    sa.Column("prediction_id", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("at", sa.Text, nullable=False),
    _text("case"),
    _text("question"),  # where a case can have several labels of one reviewer side by side
    _text("record_key"),
    sa.Column("batch", sa.Integer),  # shared by the labels that came together
    _flag("trained_on_case"),  # by the version that gave `prediction`
    _flag("sampled"),  # it answers one of the random sample
    # Only the rest ever changes, besides an erased record.
    _flag("standing"),
    _text("aside"),  # the cause, if it is set aside
    _text("aside_reason"),
    _flag("released"),
    sa.Column("odds", sa.JSON(none_as_null=True)),  # of each habit; empty until a run takes it
    sa.UniqueConstraint("model", "key", name="one_label_per_key"),
    sa.Index("labels_in_order", "model", "id"),
    sa.Index("labels_by_case", "model", "case"),
    sa.Index("labels_by_record", "model", "record_key", "at"),
)
label_counts = sa.Table(
    "label_counts",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("block", sa.Integer, primary_key=True),
    sa.Column("reviewer", sa.Text, primary_key=True),
    sa.Column("week", sa.Text, primary_key=True),
    sa.Column("aside_reason", sa.Text, primary_key=True),
    sa.Column("labels", sa.Integer, nullable=False),
    sa.Column("agreed", sa.Integer, nullable=False),
    sa.Column("sampled", sa.Integer, nullable=False),
    sa.Column("sampled_agreed", sa.Integer, nullable=False),
)
rulings = sa.Table(
    "rulings",
    metadata,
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
retractions = sa.Table(
    "retractions",
    metadata,
    sa.Column("label_id", sa.Integer, sa.ForeignKey("labels.id"), primary_key=True),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
)
# How far each training took the labels. `run_id` is empty for a manual one.
intakes = sa.Table(
    "intakes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    sa.Column("run_id", sa.Text, unique=True),
    sa.Column("through_label", sa.Integer, nullable=False),
    sa.Column("failed", sa.Boolean, nullable=False),
)
decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False, index=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("reasons", sa.JSON, nullable=False),
    sa.Column("evidence", sa.JSON, nullable=False),
    sa.Column("applied", sa.Boolean, nullable=False),
)
policies = sa.Table(
    "policies",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("policy", sa.JSON, nullable=False),
)
api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("rate", sa.Integer, nullable=False),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("revoked_at", sa.Text),
)
served = sa.Table(
    "served",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),  # a later answer about it replaces this one
    sa.Column("record_key", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("answer", sa.JSON, nullable=False),
    sa.Column("doubt", sa.Float),  # empty unless it needs review
    sa.Column("rows", sa.Integer, nullable=False),  # that the answer rests on
    _flag("identified"),  # its record says which case it is
    _flag("sampled"),
    _flag("shown"),  # a sampled one, by the review queue
    sa.Index("served_by_age", "model", "at"),
    sa.Index("served_shown", "model", "shown"),
)
uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("upload", sa.JSON, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)
tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("tally", sa.JSON, nullable=False),
)
notes = sa.Table(
    "notes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False),
    # Of the site, day and text with which it came. It outlasts a correction or an erasure, so that
    # an old file sent again undoes neither.
    sa.Column("fingerprint", sa.Text, nullable=False),
    _text("own_id"),
    sa.Column("site", sa.Text, nullable=False),  # a key of `sites`
    sa.Column("day", sa.Text, nullable=False),
    sa.Column("latest_day", sa.Text),  # where only its week is known
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("upload", sa.Integer, nullable=False),  # the latest that held it
    _flag("erased"),
    _flag("superseded"),  # by a later note with its own id
    _flag("repeated"),  # another note has its site, day and text
    _text("graded_by"),  # the digest of the bundle that gave the next two
    sa.Column("grade", sa.JSON),
    sa.Column("control", sa.Integer),  # 1 in place, -1 missing, 0 not told
    sa.Index("notes_by_day", "model", "day"),
    sa.Index("notes_by_fingerprint", "model", "fingerprint"),
    sa.Index("notes_by_own_id", "model", "own_id"),
    sqlite_autoincrement=True,
)
note_uploads = sa.Table(
    "note_uploads",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("model", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("at", sa.Text, nullable=False),
    sa.Column("notes", sa.Integer, nullable=False),
    sa.Column("runs", sa.JSON, nullable=False),  # its notes' ids in order, as [first, last] pairs
    sqlite_autoincrement=True,
)
sites = sa.Table(
    "sites",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),  # the spelling with which notes come
    sa.Column("name", sa.Text, nullable=False),  # keys that share one are one site
    _flag("closed"),
)

# What a backup holds. The rest expires by itself.
LASTING = (
    *(labels, retractions, label_counts, rulings, intakes, decisions, policies, api_keys),
    *(notes, note_uploads, sites),
)
