import re
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from sinan.api.openapi.document import EXAMPLES
from sinan.api.openapi.schemas import nodes
from tests.openapi.breaks import breaks
from tests.openapi.snapshot import RELEASED, SNAPSHOT, read
from tests.support.team import ok


@pytest.fixture(scope="module")
def document(server):
    return ok(server.http.get("/openapi.json"))


@pytest.fixture(scope="module")
def operations(document):
    return [
        operation | {"method": method.upper(), "path": path}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def test_the_snapshot_is_current(document):
    is_current = read(SNAPSHOT) == document  # pytest would take minutes to show the difference
    assert is_current, "Run `python -m tests.openapi.snapshot`, and read the diff."


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.json")), ids=lambda file: file.stem)
def test_nothing_breaks_a_client_of_a_release(file, document):
    assert breaks(read(file), document) == []


def test_names_are_fit_for_generated_code(document, operations):
    ids = Counter(operation["operationId"] for operation in operations)
    schemas = document["components"]["schemas"]
    used = {node["$ref"].rpartition("/")[2] for node in nodes(document) if "$ref" in node}
    described = [[tag["name"]] for tag in document["tags"]]

    assert [id_ for id_ in ids if ids[id_] > 1 or not re.fullmatch("[a-z_]{4,28}", id_)] == []
    assert [name for name in schemas if not re.fullmatch("([A-Z][a-z]+)+", name)] == []
    assert used == {*schemas, *document["components"]["responses"]}
    assert [each["path"] for each in operations if each["tags"] not in described] == []


def test_every_operation_with_a_key_says_so_and_how_it_fails(operations):
    for operation in operations:
        if operation["path"].startswith(("/v1/", "/v3/")):
            assert operation["security"] == [{"key": []}]
            assert {"4XX", "5XX"} <= operation["responses"].keys()


def test_the_examples_work_and_answers_are_as_described(document, operations, team):
    def check(answer, schema):
        Draft202012Validator(schema | {"components": document["components"]}).validate(answer)

    by_id = {operation["operationId"]: operation for operation in operations}
    names = {"workspace": team.workspace, "session": "standup", "group": "ops", "name": "Heron"}
    names["peer"] = "alice"
    reads = ["get_record", "list_memories", "read_inbox", "get_status", "list_keys", "get_me"]
    answers = {}
    for id_ in [*EXAMPLES, *reads]:
        operation = by_id[id_]
        manages = operation["tags"][0] in ("keys", "people", "entities", "sessions", "operating")
        client = team.app if manages or id_ == "change_settings" else team["alice"]
        body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
        response = client.request(
            operation["method"], operation["path"].format(**names), body.get("example")
        )
        answers[id_] = ok(response)
        content = operation["responses"][str(response.status_code)]["content"]
        check(answers[id_], content["application/json"]["schema"])
        if id_ == "remember":
            names["record"] = answers[id_]["id"]

    assert answers["verify"]["verdict"] == "substantiated"
    assert {hit["type"] for hit in answers["recall"]["hits"]} == {"memory", "message", "document"}
    for refused in (team.app.v1("POST", "/recall", {}), team.app.v1("GET", "/records/none")):
        check(refused.json(), {"$ref": "#/components/schemas/ErrorResponse"})


def test_a_field_that_stays_when_left_out_has_no_default_for_a_client_to_send(document):
    for name in ("PeerAccess", "SettingsChange", "NewMemory"):
        fields = document["components"]["schemas"][name]["properties"]
        assert [field for field, shape in fields.items() if "default" in shape] == []


def test_the_page_is_served_whole_by_this_server(server):
    page = server.http.get("/docs")
    links = re.findall(r'(?:src|href)="(?!data:)(.*?)"', page.text)

    assert [server.http.get(f"/{link}").status_code for link in links] == [200] * 3
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert server.http.get("/docs/core.py").status_code == 404
