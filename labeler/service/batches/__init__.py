"""Batches: taking in the items that programs send, sealing, and what is reported of each."""
