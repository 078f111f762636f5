"""Request bodies, by operation. Sent in this order to a new workspace, each one succeeds."""

EXAMPLES: dict[str, object] = {
    "create_key": {"peer": "alice"},
    "set_group": {"members": ["alice", "bob"]},
    "set_aliases": {"aliases": ["苍鹭"]},
    "get_or_create_session": {"id": "standup", "peers": {"alice": {}, "bob": {}}},
    "add_messages": {
        "messages": [
            {"peer_id": "alice", "content": "Heron ships on 3 March."},
            {
                "peer_id": "alice",
                "content": "My salary is 90k.",
                "metadata": {"visibility": "private", "allowed_peers": ["hr"]},
            },
        ]
    },
    "subscribe": {"entities": ["Heron"]},
    "remember": {
        "summary": "Heron deadline -> 3 March",
        "scope": "release=2.0",
        "allowed_peers": ["bob"],
    },
    "remember_batch": {
        "memories": [{"summary": "billing port -> 8080"}, {"summary": "billing owner -> alice"}]
    },
    "set_access": {"visibility": "private", "allowed_peers": ["bob", "hr"]},
    "search_workspace": {"query": "When does Heron ship?", "limit": 5},
    "recall": {"query": "Heron deadline", "limit": 5},
    "verify": {"claim": "The Heron deadline is 3 March.", "scope": "release=2.0"},
    "route": {"query": "Who knows about Heron?"},
    "get_context": {"query": "When does Heron ship?", "tokens": 1000},
    "erase_peer": {"transfer_to": "bob", "dry_run": True},
    "change_settings": {"digest_limit": 8},
}
