"""How fast the running service is, over HTTP on loopback."""
