"""Pictures become parts in one table for the media of every kind of item."""

import sqlalchemy as sa
from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_table(
        "media",
        sa.Column("project_id", sa.Integer, nullable=False),
        sa.Column("row", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("mime", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=op.f("fk_media_project_id")),
        sa.PrimaryKeyConstraint("project_id", "row", "name", name=op.f("pk_media")),
    )
    for part in ("screen", "thumbnail"):
        op.execute(
            'INSERT INTO media (project_id, "row", name, mime, content) '
            f"""SELECT project_id, "row", '{part}', mime, {part} FROM pictures"""
        )
    op.drop_table("pictures")
    op.drop_column("pools", "has_pictures")
    op.add_column("items", sa.Column("details", sa.Text))
