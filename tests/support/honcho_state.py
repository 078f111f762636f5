"""What the stand-in for Honcho holds, and how its routes are declared."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

W = "/v3/workspaces"
MARKER = re.compile(r"MARK[A-Z0-9]+")
ROUTES = {}
FIELDS = {}


def route(method, path, takes=""):
    """`takes` names the fields that the OpenAPI document declares."""

    def register(handler):
        ROUTES[method, path] = handler
        FIELDS[method, path] = takes.split()
        return handler

    return register


class Status(Exception):
    pass


@dataclass
class Session:
    configuration: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)
    messages: list = field(default_factory=list)
    active: bool = True
    work_units: int = 0
    in_progress: int = 0
    summaries: dict = field(default_factory=dict)


@dataclass
class Workspace:
    metadata: dict = field(default_factory=dict)
    configuration: dict = field(default_factory=dict)
    peers: dict = field(default_factory=dict)
    sessions: defaultdict = field(default_factory=lambda: defaultdict(Session))
    conclusions: list = field(default_factory=list)
    cards: dict = field(default_factory=dict)
    #: The sessions that each has now.
    scopes: dict = field(default_factory=dict)


def page(items, query):
    size, number = int(query.get("size", 50)), int(query.get("page", 1))
    if size > 100:
        raise Status(422)
    items = items[::-1] if query.get("reverse") == "true" else items
    chosen = items[(number - 1) * size : number * size]
    return {"items": chosen, "total": len(items), "pages": -(-len(items) // size)}


def checked(value):
    if "<|endoftext|>" in str(value):
        raise Status(422)
    return value
