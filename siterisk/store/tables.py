"""The database's tables. A change to them needs a revision in `migrations`."""

import sqlalchemy as sa

REVISION = "0003"

metadata = sa.MetaData()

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
    sa.UniqueConstraint("model", "key", name="one_label_per_key"),
    sa.Index("labels_in_order", "model", "id"),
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
    sa.Column("site", sa.Text),  # a hash
    sa.Column("window_start", sa.Text),
    sa.Column("rows", sa.Integer, nullable=False),  # that the answer rests on
    sa.Index("served_by_age", "model", "at"),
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

# What a backup holds. The rest expires by itself.
LASTING = (labels, retractions, intakes, decisions, policies, api_keys)
