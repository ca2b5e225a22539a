"""The database: its models, and how it is opened."""
