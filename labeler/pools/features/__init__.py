"""From items to the numbers by which they are compared.

`tables`, `texts`, `words` and `embeddings` hold the featurizers that several kinds use. `choice`
runs them. `sections`, `boilerplate` and `windows` cut texts into the parts that are measured.
"""
