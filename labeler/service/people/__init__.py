"""Accounts, the ways in which people prove who they are, and memberships."""
