"""The name by which both the client and the server know a user's assistant."""


def assistant_of(peer: str) -> str:
    """The peer that gives this one's replies in its users' chats."""
    return f"{peer}-assistant"
