"""The annotator's page, and the pictures and maps on it."""
