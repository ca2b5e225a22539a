"""`labeler.Client`: the HTTP API for Python programs. It knows the server only by that API."""
