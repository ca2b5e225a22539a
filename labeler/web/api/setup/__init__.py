"""Routes that create a project and change it."""
