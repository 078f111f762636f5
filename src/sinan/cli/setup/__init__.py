"""`sinan setup`: connects a coding agent, by editing that host's own settings."""
