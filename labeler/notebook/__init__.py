"""The labeling loop for a notebook or a script, with no database and no server."""
