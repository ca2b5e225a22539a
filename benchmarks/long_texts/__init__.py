"""Long texts and conversations: see `__main__`."""
