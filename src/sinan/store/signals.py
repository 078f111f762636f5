"""Wake-ups that a write sends once it has committed. They name a topic, and carry no data.

One may be sent in vain. Whoever is woken reads the database to learn what happened.
"""

from collections.abc import Iterable

from sqlalchemy import Connection

WEBHOOKS = "webhooks"
BULK_WORK = "bulk"
FANOUT = "fanout"
#: Some may have been missed, so everyone is woken.
ANYTHING = "*"


def peer(peer_id: int) -> str:
    """It has a new event, or its access has changed."""
    return f"peer:{peer_id}"


def key(key_id: str) -> str:
    return f"key:{key_id}"


def workspace(workspace_id: int) -> str:
    return f"workspace:{workspace_id}"


def send(db: Connection, topics: Iterable[str]) -> None:
    db.info.setdefault(__name__, set()).update(topics)


def collect(db: Connection) -> set[str]:
    """What has been sent on this connection since the last call."""
    topics: set[str] = db.info.pop(__name__, set())
    return topics
