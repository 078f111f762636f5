"""The sinan command."""
