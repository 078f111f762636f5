"""Workspaces, peers, groups, keys, sessions and messages."""
