"""The boundary in examples: working it out for a project, and reading it back with its items."""
