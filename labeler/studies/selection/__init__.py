"""Choosing among classifiers with few labels (Li et al., 2020, section 4.2)."""
