"""Sound: clips to listen to."""
