"""Items may come in batches, each with a guarantee of its own, and programs may send them."""

import sqlalchemy as sa
from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.add_column("pools", sa.Column("extensions", sa.Integer, nullable=False, server_default="0"))
    with op.batch_alter_table("batches") as batches:
        batches.alter_column("first_row", existing_type=sa.Integer, nullable=True)
        batches.add_column(sa.Column("name", sa.Text))
        for name in ("stop_row", "item_count", "closes_at", "job_id"):
            batches.add_column(sa.Column(name, sa.Integer))
        for name in ("added_at", "finished_at", "sealed_at"):
            batches.add_column(sa.Column(name, sa.Double))
        batches.add_column(
            sa.Column("is_past", sa.Boolean, nullable=False, server_default=sa.false())
        )
        batches.add_column(sa.Column("about", sa.JSON, nullable=False, server_default="{}"))
    op.create_table(
        "sent_items",
        sa.Column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("place", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("content", sa.Text),
    )
    op.create_index(None, "sent_items", ["project_id", "batch", "place"])
