"""Whole projects: their settings, status and progress, and what they hand back."""
