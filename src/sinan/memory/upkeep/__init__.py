"""Maintenance. Each action sees what the caller may read, and changes only what it owns."""
