"""Honcho's API, at /v3."""
