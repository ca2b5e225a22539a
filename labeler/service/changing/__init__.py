"""Changing one's mind: splitting and merging classes, removing items, undoing imports."""
