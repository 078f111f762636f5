"""The MCP tools. Each takes the probes of the route behind it, and must pass the same checks."""

from dataclasses import replace

import tests.access.document_surfaces
import tests.access.event_surfaces
import tests.access.memory_surfaces  # noqa: F401 (it registers them)
from tests.access.profile_surfaces import ITEM, PROFILE
from tests.access.surfaces import SURFACES, TOOL, V1, surface
from tests.support.tools import as_response

#: For each route, the tool that serves it and the arguments that choose it.
BEHIND = {
    f"POST {V1}/memories": ("memory_remember", {}),
    f"POST {V1}/recall": ("memory_recall", {}),
    f"POST {V1}/verify": ("memory_verify", {}),
    f"POST {V1}/context": ("memory_context", {}),
    f"GET {V1}/records/{{record}}": ("memory_get", {}),
    f"PUT {V1}/records/{{record}}/access": ("memory_share", {}),
    f"GET {V1}/documents": ("memory_documents", {}),
    f"GET {V1}/documents/{{name:path}}": ("memory_documents", {}),
    f"DELETE {V1}/documents/{{name:path}}": ("memory_delete_document", {}),
    f"GET {V1}/inbox": ("memory_inbox", {"limit": 100}),
    f"GET {PROFILE}": ("memory_profile", {}),
    f"PUT {ITEM}": ("memory_edit_profile", {}),
    f"DELETE {ITEM}": ("memory_edit_profile", {"forget": True}),
} | {
    route: ("memory_maintain", {"action": route.rpartition("/")[2]})
    for route in SURFACES
    if "/maintain/" in route
}
#: They show no record.
UNPROBED = {"memory_subscribe", "memory_unsubscribe", "memory_restore", "memory_settle"}
UNPROBED |= {"memory_put_document"}

_UNSAID = {"state": "current", "version": 1, "type": "memory"}
_UNSAID |= dict.fromkeys(("support", "closest", "text", "owner_peer"))


class _Filled(dict):
    """A result leaves out what is empty or usual."""

    def __missing__(self, name):
        return _UNSAID.get(name, [])


def _filled(value):
    if isinstance(value, dict):
        return _Filled({name: _filled(item) for name, item in value.items()})
    return list(map(_filled, value)) if isinstance(value, list) else value


def _digest(found, notes):
    assert all(note.entity in found["text"] for note in notes)


def _through(tool, chosen, route):
    def make(scene):
        for probe in SURFACES[route](scene):
            body = chosen | (probe.body or {})
            if "{record}" in route:
                body["id"] = probe.about.id
            if "{name:path}" in route:
                body |= probe.path | (probe.params or {})
            if "{peer}" in route:
                body |= {"id" if name == "item" else name: v for name, v in probe.path.items()}
            check = probe.check and (_digest if tool == "memory_context" else probe.check)
            filling = check and (lambda found, notes, check=check: check(_filled(found), notes))
            yield replace(probe, body=body, check=filling)

    return make


def as_tool(route):
    """The name of the surface that is this route's tool."""
    return f"{TOOL} {BEHIND[route][0]}/{route.split()[0]}/{route.rpartition('/')[2]}"


for _route, (_tool, _chosen) in BEHIND.items():
    surface(as_tool(_route))(_through(_tool, _chosen, _route))


class ThroughTools:
    """A client that uses a tool wherever one serves the route."""

    def __init__(self, client):
        self._client = client

    def v1(self, method, path, body=None):
        if path.startswith("/records/"):
            path, body = "/records/{record}", {"id": path.rpartition("/")[2]}
        if (route := f"{method} {V1}{path}") not in BEHIND:
            return self._client.v1(method, path, body)
        tool, chosen = BEHIND[route]
        return as_response(self._client, tool, chosen | (body or {}))
