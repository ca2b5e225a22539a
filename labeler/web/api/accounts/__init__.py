"""Routes for people, their credentials and the record of their changes."""
