"""Conversations: lists of messages in a table's cells."""
