"""The simulated annotator, and the demo in which it labels."""
