"""Postings and ranking over the records that a caller may read."""
