"""Replays exchanges recorded from Honcho v3.0.12, from the file named by SINAN_TEST_EXCHANGES.

Each line is `{name, request: {method, path, query, json}, response: {status, json}}`.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.team import ADMIN_KEY, serving

pytestmark = pytest.mark.skipif(
    "SINAN_TEST_EXCHANGES" not in os.environ, reason="SINAN_TEST_EXCHANGES is not set"
)

HIDDEN = 200, "Alice's private message is hidden from a key that names no peer"
DERIVED = 501, "made by Honcho's LLM"

#: By exchange: Sinan's status, and why its answer is not Honcho's.
DIFFERENCES = {
    "messages.client_id_ignored": (422, "a top-level visibility would have no effect"),
    "messages.bad_peer_id": (422, "reported like any other invalid field, as a list"),
    "messages.tokenizer_special_token": (201, "<|endoftext|> is text"),
    "search.no_match_still_returns": (200, "the newest messages fill what matches leave"),
    "context.with_perspective": (200, "the representation and the card are null"),
    "keys.disabled_without_auth": (501, "keys are made at /v1"),
    "list.default": HIDDEN,
    "list.page_2": HIDDEN,
    "list.reverse": HIDDEN,
    "list.past_end": HIDDEN,
    "filter.metadata_in": HIDDEN,
    "filter.metadata_gte": HIDDEN,
    "filter.or": HIDDEN,
    "filter.empty_or_matches_all": HIDDEN,
    "filter.wildcard": HIDDEN,
    "context.default": HIDDEN,
    "search.cjk": HIDDEN,
    "summaries.none": DERIVED,
    "conclusions.create_drops_extra_fields": DERIVED,
    "conclusions.create_no_session": DERIVED,
    "conclusions.unknown_peer": DERIVED,
    "conclusions.list": DERIVED,
    "conclusions.query": DERIVED,
    "conclusions.query_needs_pair": DERIVED,
    "conclusions.get_not_allowed": DERIVED,
    "conclusions.delete": DERIVED,
    "conclusions.delete_again": DERIVED,
    "representation.target": DERIVED,
    "representation.allowlist": DERIVED,
    "card.none": DERIVED,
    "card.set": DERIVED,
    "card.unknown_peer": DERIVED,
    "peer.context": DERIVED,
    "chat.plain": DERIVED,
    "chat.stream": DERIVED,
    "chat.metadata_filter_refused": DERIVED,
    "chat.unknown_target": DERIVED,
    "chat.workspace_route_absent": DERIVED,
}

UNWRITTEN = "lacks the conclusion that was refused"
#: With an upstream, these take the place of the DERIVED ones.
DIFFERENCES_IN_FRONT = {
    "conclusions.create_drops_extra_fields": (422, "a visibility would have no effect"),
    "conclusions.list": (200, UNWRITTEN),
    "conclusions.delete": (404, UNWRITTEN),
    "conclusions.get_not_allowed": (501, "refused with what to use"),
    "representation.target": (200, UNWRITTEN),
    "representation.allowlist": (200, UNWRITTEN),
    "peer.context": (200, UNWRITTEN),
    "context.with_perspective": (200, UNWRITTEN),
    "chat.plain": (200, "another LLM's words"),
    "chat.workspace_route_absent": (501, "refused with what to use"),
}

SERVER_MADE_ID = re.compile(r"[\w-]{21}")


class Replay:
    """Pairs the ids and times that Honcho made with those that Sinan makes in their place."""

    def __init__(self, http):
        self.http = http
        self.ours = {}
        self.sent = ""

    def send(self, request, **headers):
        self.sent += json.dumps(request)
        return self.http.request(
            request["method"],
            "/".join(self.ours.get(part, part) for part in request["path"].split("/")),
            params={key: self.ours.get(value, value) for key, value in request["query"].items()},
            json=request["json"],
            headers={"Authorization": f"Bearer {ADMIN_KEY}"} | headers,
        )

    def learn(self, theirs, ours):
        """From an answer that created something, before it is compared."""
        if isinstance(theirs, list) and isinstance(ours, list):
            for pair in zip(theirs, ours, strict=False):
                self.learn(*pair)
        elif isinstance(theirs, dict) and isinstance(ours, dict):
            id_ = theirs.get("id", "")
            if SERVER_MADE_ID.fullmatch(id_) and id_ not in self.sent:
                self.ours.setdefault(id_, ours.get("id"))
            self.learn(theirs.get("items"), ours.get("items"))

    def comparable(self, value, key=None):
        """Sinan words its own errors and estimates token counts: of those, only the type counts."""
        if key == "detail":
            return sorted(each["type"] for each in value) if isinstance(value, list) else str
        if key in ("token_count", "message"):
            return type(value)
        if key == "created_at" and value[:19] not in self.sent:
            return bool(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", value))
        if key in ("id", "session_id"):
            return self.ours.get(value, value)
        if isinstance(value, dict) and key != "metadata":
            return {name: self.comparable(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.comparable(item) for item in value]
        return value


def replay(http):
    """By name, the exchanges that differ: Sinan's status and body, and Honcho's."""
    player, differing = Replay(http), {}
    for line in Path(os.environ["SINAN_TEST_EXCHANGES"]).read_text("utf-8").splitlines():
        exchange = json.loads(line)
        recorded, response = exchange["response"], player.send(exchange["request"])
        is_json = response.headers.get("Content-Type") == "application/json"
        body = response.json() if is_json and response.content else None
        player.learn(recorded["json"], body)
        ours = response.status_code, player.comparable(body)
        theirs = recorded["status"], player.comparable(recorded["json"])
        if ours != theirs:
            differing[exchange["name"]] = ours, theirs
        if DIFFERENCES.get(exchange["name"]) == HIDDEN:
            # To its author the answer is Honcho's, so the hidden message is the whole difference.
            again = player.send(exchange["request"], **{"Sinan-Peer": "alice"})
            assert (again.status_code, player.comparable(again.json())) == theirs, exchange["name"]
    return differing


def check(differing, expected):
    assert {name: differing[name] for name in differing.keys() - expected.keys()} == {}
    assert {name: ours[0] for name, (ours, _) in differing.items()} == {
        name: status for name, (status, _) in expected.items()
    }


def test_answers_differ_from_honchos_exactly_where_they_are_meant_to(server):
    check(replay(server.http), DIFFERENCES)


def test_in_front_of_honcho_the_derived_answers_match_too(tmp_path, gateway):
    others = {name: each for name, each in DIFFERENCES.items() if each != DERIVED}
    with serving(tmp_path, honcho={"url": gateway.url}) as server:
        check(replay(server.http), others | DIFFERENCES_IN_FRONT)
