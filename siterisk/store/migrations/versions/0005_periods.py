"""The log of served answers names a series and its period, whatever the kind."""

from alembic import op

revision, down_revision = "0005", "0004"


def upgrade() -> None:
    op.alter_column("served", "site", new_column_name="series")
    op.alter_column("served", "window_start", new_column_name="period_start")
