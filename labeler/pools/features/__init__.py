"""From items to the numbers by which they are compared.

`tables`, `texts` and `embeddings` hold the featurizers that several kinds use. `choice` runs them.
"""
