"""Users' files in, items and features out; and labels back out as files."""
