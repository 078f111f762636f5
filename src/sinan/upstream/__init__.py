"""The Honcho client."""
