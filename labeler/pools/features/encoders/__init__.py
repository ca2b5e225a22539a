"""Pretrained models: where they are found, how they are run, and the cache of their vectors."""
