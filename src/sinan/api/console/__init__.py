"""The web console: static files that call the public API with the key that the user types."""
