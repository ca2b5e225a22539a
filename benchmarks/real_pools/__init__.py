"""Answers needed on real texts, tables and pictures, beside the best simple alternatives."""
