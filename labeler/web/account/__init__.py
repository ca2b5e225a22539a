"""Everyone's pages: signing in, the list of projects, and one's own account."""
