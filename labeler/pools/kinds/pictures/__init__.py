"""Pictures, from files or from an array."""
