"""Remember, recall, verify, the digest, and maintenance."""
