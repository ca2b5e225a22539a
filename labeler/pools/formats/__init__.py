"""One reader for each kind of file. They give cells, and know nothing of their meaning."""
