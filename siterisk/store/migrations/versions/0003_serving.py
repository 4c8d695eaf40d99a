"""Served answers, uploads and the monitor's tallies."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "served",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("record_key", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.Column("answer", sa.JSON, nullable=False),
        sa.Column("doubt", sa.Float),
        sa.Column("site", sa.Text),
        sa.Column("window_start", sa.Text),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Index("served_by_age", "model", "at"),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Text, nullable=False),
        sa.Column("upload", sa.JSON, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tallies",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("tally", sa.JSON, nullable=False),
    )
