"""The commands that run an installation: servers, users and backups."""
