"""Labels, retractions, intakes, decisions and policies."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "labels",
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
    op.create_table(
        "retractions",
        sa.Column("label_id", sa.Integer, sa.ForeignKey("labels.id"), primary_key=True),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("at", sa.Text, nullable=False),
    )
    op.create_table(
        "intakes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, unique=True),
        sa.Column("through_label", sa.Integer, nullable=False),
        sa.Column("failed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "decisions",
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
    op.create_table(
        "policies",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("policy", sa.JSON, nullable=False),
    )
