"""The standing jobs, which every project has."""

ANSWERED = "answered"
FIT = "fit"
COMPLETED = "completed"
STANDING = (ANSWERED, FIT, COMPLETED)
QUICK = (ANSWERED, FIT)
"""Of the other kinds, a project runs one at a time, so that it cannot fill every worker."""
