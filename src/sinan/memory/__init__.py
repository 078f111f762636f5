"""The memory engine: remember, recall, verify, the digest, and upkeep."""
