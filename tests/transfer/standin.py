"""The stand-in, with what an application that uses Honcho directly also sees."""

import json
import re
import uuid
from collections import defaultdict
from datetime import UTC, datetime

import httpx

from tests.support.honcho_standin import Session, StandIn, W, page


class LivedIn(StandIn):
    """Keeps metadata and times, and lets members leave."""

    def __init__(self):
        super().__init__()
        self._profiles = {}
        self._left = defaultdict(set)

    def handle_request(self, request):
        method, query, content = request.method, request.url.params, request.read()
        body, path = json.loads(content or "{}"), request.url.path.removeprefix(W)
        moment = datetime.now(UTC).isoformat()
        if found := re.fullmatch(r"/([^/]+)/peers/([^/]+)/sessions", path):
            sessions = self.existing(found[1]).sessions.items()
            ever = [{"id": s} for s, each in sessions if found[2] in each.members]
            return httpx.Response(200, json=page(ever, query))
        if found := re.fullmatch(r"/([^/]+)/sessions/([^/]+)/peers", path):
            left = self._left[found.groups()]
            if method == "DELETE":
                left.update(body)
                return httpx.Response(200, json={})
            if method == "GET":
                present = [
                    {"id": p}
                    for p in self.active(*found.groups()).members
                    if p not in left and "." not in p
                ]
                return httpx.Response(200, json=page(present, query))
            left.difference_update(body)
        if found := re.fullmatch(r"/([^/]+)/sessions/([^/]+)/clone", path):
            return httpx.Response(201, json=self._clone(*found.groups(), moment, query))
        if method == "POST" and path.endswith("/messages"):
            body["messages"] = [{"created_at": moment} | each for each in body["messages"]]
        elif method == "POST" and re.fullmatch(r"/[^/]+/(peers|sessions)", path):
            profile = self._profiles.setdefault(f"{path}/{body['id']}", {"created_at": moment})
            profile |= {key: body[key] for key in body.keys() & {"metadata"}}
            body.setdefault("configuration", {})
        elif method == "PUT" and path.count("/") == 1:
            body.setdefault("configuration", {})
        answer = super().handle_request(httpx.Request(method, request.url, json=body))
        if answer.is_success and re.fullmatch(r"(/[^/]+/(peers|sessions))?/list", path):
            listed, blank = answer.json(), {"metadata": {}, "created_at": "2025-01-01T00:00:00Z"}
            listed["items"] = [
                blank | item | self._profiles.get(path.removesuffix("list") + item["id"], {})
                for item in listed["items"]
            ]
            return httpx.Response(200, json=listed)
        return answer

    def _clone(self, w, s, moment, query):
        sessions, name = self.workspaces[w].sessions, uuid.uuid4().hex[:21]
        ids = [message["id"] for message in sessions[s].messages]
        end = ids.index(query["message_id"]) + 1 if "message_id" in query else None
        copies = [
            message | {"id": uuid.uuid4().hex, "created_at": moment}
            for message in sessions[s].messages[:end]
        ]
        sessions[name] = Session(members=dict(sessions[s].members), messages=copies)
        self._profiles[f"/{w}/sessions/{name}"] = {"created_at": moment}
        return {"id": name}
