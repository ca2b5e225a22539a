"""The commands that study a file, and need no database."""
