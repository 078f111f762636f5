"""Sinan: a memory router for teams of agents."""
