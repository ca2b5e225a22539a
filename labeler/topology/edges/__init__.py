"""Finding the edges between two classes, by whichever method suits the pool."""
