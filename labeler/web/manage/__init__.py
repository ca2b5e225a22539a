"""A manager's pages for projects, items and people, and the forms that they share."""
