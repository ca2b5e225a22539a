"""Background work: asking for it, claiming it, and the files that it is given."""
