"""A project may ask several questions, and a reply answers them all."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"

entries = sa.table("entries", sa.column("kind"), sa.column("question"))
events = sa.table("events", sa.column("action"), sa.column("question"))


def upgrade() -> None:
    op.add_column("questions", sa.Column("name", sa.Text, nullable=False, server_default="label"))
    for table, flag in [("questions", "is_removed"), ("entries", "incidental")]:
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    for table in ("queries", "prompts"):
        op.add_column(table, sa.Column("question", sa.Integer, nullable=False, server_default="1"))
    op.add_column("events", sa.Column("question", sa.Integer))
    # The log has each query's answers.
    op.drop_column("queries", "label")

    op.drop_index("one_reply_per_query", "entries")
    replies = sa.text("kind IN ('answer', 'gold-answer', 'skip') AND NOT incidental")
    op.create_index(
        "one_reply_per_query",
        "entries",
        ["query_id"],
        unique=True,
        sqlite_where=replies,
        postgresql_where=replies,
    )
    of_the_item = entries.c.kind.in_(["skip", "undo", "put-back"])
    op.execute(entries.update().where(of_the_item).values(question=None))
    of_the_classes = events.c.action.in_(
        [
            *("added a class", "split a class", "merged classes", "undid a split or merge"),
            "made a class of items that fit none",
        ]
    )
    op.execute(events.update().where(of_the_classes).values(question=1))
