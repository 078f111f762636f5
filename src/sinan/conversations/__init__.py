"""Workspaces, peers, sessions and messages."""
