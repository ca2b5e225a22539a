"""Tags: the labels and the guarantee on real pools, and how often the guarantee is false."""
