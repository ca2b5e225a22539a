"""Saved versions: every export of one moment, kept as it was made."""
