"""From those edges to bars, and to the items that carry each loop."""
