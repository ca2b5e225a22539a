"""People may label a sample of a pool while a worker measures its other rows."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    count = sa.Column("unmeasured_count", sa.Integer, nullable=False, server_default="0")
    op.add_column("pools", count)
