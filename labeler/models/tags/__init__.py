"""What differs where an item has any number of tags, and not one class."""
