"""Starting on a sample: how soon the first question comes, and what that costs in accuracy."""
