"""Webhooks: where a project's events go, sending them, and noticing the states to report."""
