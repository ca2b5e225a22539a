"""Strategies replayed against known labels by a simulated oracle."""
