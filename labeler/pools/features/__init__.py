"""From items to the numbers by which the engine measures them.

Each `*_features` module is a featurizer, as `featurizer` defines one. `defaults` decides which of
them a pool gets, and `choice` runs them.
"""
