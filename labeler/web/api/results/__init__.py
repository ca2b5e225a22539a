"""Routes that read what was worked out from the labels."""
