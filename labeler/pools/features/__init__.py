"""From items to the numbers by which the engine measures them."""
