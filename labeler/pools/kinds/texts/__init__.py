"""Rows that hold prose."""
