"""Exports of literature searches. Each reader finds the fields, and `columns` lays them out."""
