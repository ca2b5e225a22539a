"""A question may take tags."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    for table in ("questions", "prompts"):
        flag = sa.Column("multilabel", sa.Boolean, nullable=False, server_default=sa.false())
        op.add_column(table, flag)
    for table in ("entries", "model_replies"):
        op.add_column(table, sa.Column("tags", sa.Text))
