"""The OpenAPI document: what FastAPI derives from the routes, completed for client generators."""

from functools import cache

from fastapi import FastAPI

from sinan.api.openapi import schemas
from sinan.api.openapi.schemas import Node

#: Request bodies, by operation. Sent in this order to a new workspace, each one succeeds.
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
    "put_document": {"text": "# Heron\n\nHeron retries 3 times.", "visibility": "workspace"},
    "set_access": {"visibility": "private", "allowed_peers": ["bob", "hr"]},
    "search_workspace": {"query": "When does Heron ship?", "limit": 5},
    "recall": {"query": "Heron deadline", "limit": 5},
    "verify": {"claim": "The Heron deadline is 3 March.", "scope": "release=2.0"},
    "route": {"query": "Who knows about Heron?"},
    "get_context": {"query": "When does Heron ship?", "tokens": 1000},
    "erase_peer": {"transfer_to": "bob", "dry_run": True},
    "change_settings": {"digest_limit": 8},
}


_DESCRIPTION = """\
`/v1` is Sinan's own API, and `/v3` is Honcho's.

Send a key as `Authorization: Bearer KEY`. An admin or workspace key acts as a peer with
`Sinan-Peer`, and `Sinan-Audience` names the session where the answer will be said. A record that
the caller may not read is absent from every answer.

Times are UTC. Answers may gain fields and enum values, and scores may change."""

_TAGS = {
    "routing": "Where a question's answer lies, and context for a prompt.",
    "memory": "Remember, recall and verify conclusions.",
    "maintain": "Inspect, fold and forget memories.",
    "documents": "Texts and files by name.",
    "records": "A message, a memory or a document's section, and who may read it.",
    "entities": "What records mention, and its aliases.",
    "events": "Subscriptions, the inbox and webhooks.",
    "keys": "Who may call.",
    "people": "Groups, guests and end dates.",
    "operating": "Health, status and the audit log.",
    "workspaces": "Honcho's API: workspaces.",
    "peers": "Honcho's API: peers.",
    "sessions": "Honcho's API: sessions and their members.",
    "messages": "Honcho's API: messages.",
    "search": "Honcho's API: search of messages.",
    "derived": "Honcho's API: what its LLM makes.",
    "scopes": "Honcho's API: named sets of sessions.",
}
_PATH_PARAMETERS = {"workspace": "team", "session": "standup", "peer": "alice", "name": "Heron"}
_ERRORS = {
    "4XX": (
        "Refused",
        "`detail` names the cause. 401: no valid key. 403: the key may not do that. 404: missing, "
        "or hidden. 409: it clashes with what is stored. 410: a cursor has lapsed. 413: too "
        "large. 422: bad input, where `detail` may list the fields. 429: past a limit.",
    ),
    "5XX": (
        "Failed",
        "`detail` names the cause. 501: it needs a Honcho, or is not served. 503: try again.",
    ),
}


def install(app: FastAPI) -> None:
    derive = app.openapi
    app.openapi = cache(lambda: _finished(derive()))  # type: ignore[method-assign]


def _finished(derived: Node) -> Node:
    document = schemas.renamed(derived)
    document["info"]["description"] = _DESCRIPTION
    document["tags"] = [{"name": name, "description": text} for name, text in _TAGS.items()]
    components = document["components"]
    components["securitySchemes"]["key"]["description"] = "The admin, a workspace or a peer key."
    components["responses"] = {name: _error(text) for name, text in _ERRORS.values()}
    for operations in document["paths"].values():
        for operation in operations.values():
            _finish(operation)
    schemas.tidy(document)
    return document


def _error(description: str) -> Node:
    return {
        "description": description,
        "headers": {
            "Retry-After": {
                "description": "With 429 and 503, the seconds to wait.",
                "schema": {"type": "integer"},
            }
        },
        "content": {"application/json": {"schema": {"$ref": f"{schemas.PREFIX}ErrorResponse"}}},
    }


def _finish(operation: Node) -> None:
    operation["summary"] = operation["summary"].capitalize()
    for status in _ERRORS.keys() & operation["responses"]:
        operation["responses"][status] = {"$ref": f"#/components/responses/{_ERRORS[status][0]}"}
    if example := EXAMPLES.get(operation["operationId"]):
        operation["requestBody"]["content"]["application/json"]["example"] = example
    for parameter in operation.get("parameters", ()):
        shape = parameter["schema"]
        shape.pop("description", None)  # the parameter has it too
        # A header or a query cannot say null: it is left out instead.
        if shape.get("anyOf", [])[1:] == [{"type": "null"}]:
            shape |= shape.pop("anyOf")[0]
        if parameter["in"] == "header":
            parameter["name"] = parameter["name"].title().replace("-Id", "-ID")
        if parameter["in"] == "path" and parameter["name"] in _PATH_PARAMETERS:
            parameter["example"] = _PATH_PARAMETERS[parameter["name"]]
