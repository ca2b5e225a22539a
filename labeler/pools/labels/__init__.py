"""Files that say something about a pool's items: labels, the truth or predictions."""
