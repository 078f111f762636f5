"""Schemathesis over the OpenAPI document: no server error, and no answer off its schema."""

import json
from collections import Counter
from itertools import cycle, islice
from random import Random

import httpx
import pytest
import requests
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi import checks

from tests.fuzz.api.scene import Scene
from tests.fuzz.examples import examples
from tests.openapi.snapshot import current
from tests.support.honcho_gateway import gateway_to
from tests.support.honcho_standin import StandIn
from tests.support.team import serving

DOCUMENT = current()
OPERATIONS = {
    operation["operationId"]: (path, method)
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
}
DERIVED = [
    name
    for name, (path, method) in OPERATIONS.items()
    if "derived" in DOCUMENT["paths"][path][method]["tags"]
]
CHECKS = [
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# After one of these succeeds, later requests would find less to work on.
DESTRUCTIVE = {"maintain_delete", "set_members", "set_peer_access", "change_settings", "erase_peer"}
LONGEST_WAIT = 0.05
FILE_TYPES = ["text/plain", "text/csv; charset=gbk", "application/json", "application/pdf"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With no upstream and no host allowed for webhooks, it makes no request of its own."""
    with serving(tmp_path_factory.mktemp("store")) as running:
        yield running


@pytest.fixture(scope="module")
def forwarding(tmp_path_factory):
    """A server whose upstream is the stand-in for Honcho, on loopback."""
    with (
        httpx.Client(base_url="http://standin", transport=StandIn(), trust_env=False) as honcho,
        gateway_to(honcho) as gateway,
        serving(tmp_path_factory.mktemp("store"), honcho={"url": gateway.url}) as running,
    ):
        yield running


@pytest.fixture(scope="module")
def schema():
    config = {"generation": {"with-security-parameters": False}}
    return schemathesis.openapi.from_dict(DOCUMENT, config=schemathesis.Config.from_dict(config))


class Driver:
    """Sends one operation's cases, as each kind of caller in turn."""

    def __init__(self, server, session, name, excused):
        self.server, self.session, self.name, self.excused = server, session, name, excused
        self.scene = self._new_scene()
        self.random = Random(name)
        self.statuses = Counter()

    @property
    def got_through(self):
        return any(status < 300 or status in self.excused for status in self.statuses)

    def check(self, case):
        response = self._send(case)
        self.statuses[response.status_code] += 1
        sent = f"{case.method} {response.url} {case.body!r:.2000}"
        if response.status_code >= 500:
            assert response.status_code in self.excused, f"{sent}\n{response.text}"
        if response.ok and self.name == "stream_inbox":
            with response:  # it has no end
                assert next(response.iter_lines(chunk_size=1)).startswith(b":")
        elif response.headers.get("content-type", "").startswith("text/event-stream"):
            # Its schema is of the whole stream, which Schemathesis would apply to each event.
            events = filter(None, response.iter_lines())
            assert [json.loads(each.removeprefix(b"data: ")) for each in events][-1]["done"]
        else:
            case.validate_response(response, checks=CHECKS)
        if response.ok and (case.method == "DELETE" or self.name in DESTRUCTIVE):
            self.scene = self._new_scene()

    def _new_scene(self):
        scene = Scene(self.server.http)
        if self.name == "delete_workspace":
            scene.empty()
        if self.name.endswith(("conclusion", "conclusions")) and not self.excused:
            scene.conclude()
        return scene

    def _send(self, case):
        scene, random = self.scene, self.random
        caller = scene.callers[self.statuses.total() % len(scene.callers)]
        case.path_parameters = scene.grounded(case.path_parameters, random)
        case.query = scene.grounded(case.query, random)
        case.body = scene.grounded(case.body, random)
        request = case.as_transport_kwargs(self.server.url)
        headers = scene.grounded(dict(request["headers"]), random)
        if random.random() < 0.9:
            headers = {k: v for k, v in headers.items() if not k.lower().startswith("sinan-")}
        request["headers"] = headers | caller.headers | {"Authorization": f"Bearer {caller.key}"}
        if request.get("files"):  # Schemathesis gives a file no type, which is refused at once
            request["files"] = [_typed(*part, random) for part in request["files"]]
        if _is_a_long_wait((request["params"] or {}).get("wait")):
            request["params"] = {**request["params"], "wait": LONGEST_WAIT}
        return self.session.request(**request, stream=True, allow_redirects=False, timeout=90)


def _typed(field, part, random):
    if field != "file":
        return field, part
    content = part[1] if isinstance(part, tuple) else part
    content = random.choice([content, b'{"note": "Heron ships"}'])
    return field, ("upload", content, random.choice(FILE_TYPES))


def _is_a_long_wait(seconds):
    try:
        return LONGEST_WAIT < float(seconds) <= 60
    except (TypeError, ValueError):
        return isinstance(seconds, list) and any(map(_is_a_long_wait, seconds))


def drive(server, schema, name, excused=()):
    path, method = OPERATIONS[name]
    operation = schema[path][method]
    # `one_of` drops a strategy given twice, and valid requests are to be two in three.
    valid, invalid = map(operation.as_strategy, (GenerationMode.POSITIVE, GenerationMode.NEGATIVE))
    with requests.Session() as session:
        session.trust_env = False
        driver = Driver(server, session, name, excused)
        cases = []

        # Drawn first and sent afterwards: a request changes the store, so it cannot be replayed.
        @settings(max_examples=examples(20), phases=[Phase.generate])
        @given(st.one_of(valid, valid.map(lambda case: case), invalid))
        def draw(case):
            cases.append(case)

        draw()
        for case in cases:
            driver.check(case)
        # Where few random requests can succeed, they are sent again with other real values.
        for case in islice(cycle(cases), 200):
            if driver.statuses.total() >= len(driver.scene.callers) and driver.got_through:
                break
            driver.check(case)

    print(name, dict(sorted(driver.statuses.items())))  # shown with -s
    assert driver.got_through, driver.statuses


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_answer_is_as_documented(server, schema, name):
    drive(server, schema, name, excused=[501] if name in DERIVED else [])


@pytest.mark.parametrize("name", [*DERIVED, "get_context"])
def test_so_is_every_answer_that_an_upstream_adds_to(forwarding, schema, name):
    drive(forwarding, schema, name)
