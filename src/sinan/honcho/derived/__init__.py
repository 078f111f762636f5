"""Data that Honcho derived, served only to callers who may read all of its sources."""
