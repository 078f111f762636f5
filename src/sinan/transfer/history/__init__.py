"""Imports what other products export: a reader for each, and one way to store it."""
