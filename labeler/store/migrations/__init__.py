"""Alembic's scripts: one in `versions` for each change of the schema."""
