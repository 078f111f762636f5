"""Sinan's own API, at /v1."""
