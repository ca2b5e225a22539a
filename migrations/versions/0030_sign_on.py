"""An account may be joined to a provider of single sign-on."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    op.add_column("users", sa.Column("access_until", sa.Double))
    op.create_table(
        "identities",
        sa.Column("user_id", sa.Integer, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("email", sa.Text, nullable=False),
        sa.Column("encrypted_refresh_token", sa.Text),
        sa.Column("claims", sa.JSON, nullable=False),
        sa.Column("check_at", sa.Double),
        sa.PrimaryKeyConstraint("user_id", name="pk_identities"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_identities_user_id"),
        sa.UniqueConstraint("issuer", "subject", name="uq_identities_issuer_subject"),
    )
    op.create_index("ix_identities_check_at", "identities", ["check_at"])
