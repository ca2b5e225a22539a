"""From cells to a table: its header, its numbers and each column's role."""
