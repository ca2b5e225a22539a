"""Finds stale work, runs it on an executor, and stores the result."""
