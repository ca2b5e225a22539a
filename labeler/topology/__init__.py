"""Labeled Vietoris–Rips filtrations, their diagrams, and distances between them."""
