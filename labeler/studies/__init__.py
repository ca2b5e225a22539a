"""Experiments on arrays: simulation, model and kernel selection, bounds."""
