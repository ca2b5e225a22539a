"""Batches of a pool that keeps growing: the cheapest proof for one, and what is new in it."""
