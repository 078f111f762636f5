"""Moves a workspace into Sinan from elsewhere."""
