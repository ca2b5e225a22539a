"""The annotator's page, and the media and maps on it."""
