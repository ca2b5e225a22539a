"""Choosing a classifier, a kernel or a budget for a project."""
