"""The commands that create, change and export projects."""
