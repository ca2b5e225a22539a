"""Earlier checkpoints are filled in by a standing job of their own."""

from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    # A completed estimate was done only once its history was whole, so both have come as far.
    op.execute(
        """
        INSERT INTO jobs (
            project_id, kind, state, revision, arguments, result,
            held_until, started_at, attempts, step, share
        )
        SELECT project_id, 'history', state, revision, arguments, result, 0, 0, 0, '', 0
        FROM jobs WHERE kind = 'completed' AND state = 'standing' ORDER BY id
        """
    )
