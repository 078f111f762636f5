"""What Honcho's clients rely on, over plain HTTP."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sinan.conversations import cloning
from tests.support.team import ok
from tests.text.test_documents import pdf


def post(client, *texts, session="s", **options):
    messages = [{"peer_id": "alice", "content": text} for text in texts]
    return client.v3("POST", f"/sessions/{session}/messages", {"messages": messages}, **options)


def listed(client, session="s", query=""):
    return ok(client.v3("POST", f"/sessions/{session}/messages/list?{query}"))


def texts(messages):
    return [message["content"] for message in messages]


def upload(client, content, content_type="text/plain", headers=None, **fields):
    files, data = {"file": ("notes", content, content_type)}, {"peer_id": "alice", **fields}
    return client.v3("POST", "/sessions/s/messages/upload", files=files, data=data, headers=headers)


@pytest.mark.parametrize("kind", ["peers", "sessions"])
def test_get_or_create_says_which_it_did_and_replaces_metadata(team, kind):
    bodies = [{"id": "x", "metadata": {"a": 1}}, {"name": "x"}, {"id": "x", "metadata": {"b": 2}}]
    answers = [team.app.v3("POST", f"/{kind}", body) for body in bodies]
    assert [each.status_code for each in answers] == [201, 200, 200]
    assert [each.json()["metadata"] for each in answers] == [{"a": 1}, {"a": 1}, {"b": 2}]


def test_an_existing_workspace_keeps_its_metadata(team):
    body = {"id": team.workspace, "metadata": {"a": 1}}
    assert ok(team.admin.request("POST", "/v3/workspaces", body))["metadata"] == {}


def test_metadata_comes_back_as_it_was_sent(team):
    metadata = {"big": 10**30, "real": 1.0, "far": 1e300, "": None, "中": [[{"a": [True]}]]}
    id_ = team.app.say("s", "hi", by="alice", **metadata)
    assert repr(ok(team.app.v3("GET", f"/sessions/s/messages/{id_}"))["metadata"]) == repr(metadata)


def test_text_is_kept_but_for_nul(team):
    ok(post(team.app, "a\0b", "", "<|endoftext|>", "x" * 25_000))
    assert texts(listed(team.app)["items"]) == ["ab", "", "<|endoftext|>", "x" * 25_000]


def test_order_is_that_of_posting_not_of_created_at(team):
    team.app.say("s", "first", by="alice")
    team.app.say("s", "second", by="alice", at="2020-01-01T08:00:00+08:00")
    first, second = listed(team.app)["items"]
    assert (first["content"], second["created_at"]) == ("first", "2020-01-01T00:00:00Z")


def test_pages_cover_the_list_in_either_direction(team):
    ok(post(team.app, *"abcde"))
    page = listed(team.app, query="page=2&size=2")
    assert texts(page.pop("items")) == ["c", "d"]
    assert page == {"total": 5, "page": 2, "size": 2, "pages": 3}
    assert texts(listed(team.app, query="size=2&reverse=true")["items"]) == ["e", "d"]
    assert listed(team.app, query=f"page={10**30}")["items"] == []


def test_an_unknown_session_is_empty(team):
    assert listed(team.app)["total"] == 0
    assert ok(team.app.v3("GET", "/sessions/s/context"))["messages"] == []
    assert ok(team.app.v3("GET", "/sessions/s/peers"))["items"] == []


def test_members_are_configured_and_remembered(team):
    ok(team.app.v3("POST", "/sessions", {"id": "s", "peer_names": {"a": {"observe_me": True}}}))
    ok(team.app.v3("PUT", "/sessions/s/peers/a/config", {"observe_others": True}))
    configuration = ok(team.app.v3("GET", "/sessions/s/peers/a/config"))
    assert configuration == {"observe_me": True, "observe_others": True}
    ok(team.app.v3("DELETE", "/sessions/s/peers", ["a"]))
    assert team.app.v3("GET", "/sessions/s/peers/a/config").status_code == 404
    assert ok(team.app.v3("POST", "/peers/a/sessions"))["total"] == 1


def test_an_eleventh_observer_is_refused_and_nothing_is_made(team):
    peers = {f"p{n}": {"observe_others": True} for n in range(11)}
    assert team.app.v3("POST", "/sessions", {"id": "s", "peers": peers}).status_code == 400
    assert ok(team.app.v3("POST", "/peers/list"))["total"] == 0


def test_context_is_the_newest_unbroken_run_that_fits(team):
    _, long, short = ok(post(team.app, "old", "word " * 50, "new"))
    team.app.say("s", "hidden " * 99, by="alice", visibility="private")
    both = long["token_count"] + short["token_count"]
    for tokens, expected in [(0, []), (both - 1, [short]), (both, [long, short])]:
        assert (
            ok(team.app.v3("GET", f"/sessions/s/context?tokens={tokens}"))["messages"] == expected
        )


def test_a_clone_keeps_times_and_leaves_out_what_is_hidden(team):
    (original,) = ok(post(team.app, "one"))
    team.app.say("s", "secret", by="alice", visibility="private")
    clone = ok(team.app.v3("POST", "/sessions/s/clone"))["id"]
    (copy,) = listed(team["alice"], clone)["items"]
    assert copy["id"] != original["id"]
    assert copy == original | {"id": copy["id"], "session_id": clone}


@pytest.mark.parametrize("limit", ["MAX_CLONED_MESSAGES", "MAX_CLONED_TOKENS"])
def test_too_large_a_clone_is_refused_and_hidden_messages_do_not_count(team, monkeypatch, limit):
    monkeypatch.setattr(cloning, limit, 1)
    team.app.say("s", "secret", by="alice", visibility="private")
    first, _ = ok(post(team.app, "a", "b"))
    assert team.app.v3("POST", "/sessions/s/clone").status_code == 413
    ok(team.app.v3("POST", f"/sessions/s/clone?message_id={first['id']}"))


def test_retries_under_one_idempotency_key_store_once(team):
    once = {"Idempotency-Key": "k"}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ok(post(team.app, "a", "b", headers=once)), range(4)))
    assert answers == [listed(team.app)["items"]] * 4
    assert post(team.app, "other", headers=once).status_code == 409
    ok(post(team.key(), "a", "b", headers=once))
    ok(post(team.app, "a", "b", session="t", headers=once))
    assert (listed(team.app)["total"], listed(team.app, "t")["total"]) == (4, 2)


def test_an_upload_honours_the_idempotency_key(team):
    once = {"Idempotency-Key": "k"}
    assert ok(upload(team.app, b"1", headers=once)) == ok(upload(team.app, b"1", headers=once))
    assert upload(team.app, b"2", headers=once).status_code == 409
    assert upload(team.app, b"1", "application/json", once).status_code == 409


@pytest.mark.parametrize(
    ("content", "content_type", "text"),
    [
        ("\ufeff司南\r\n".encode(), "text/markdown", "司南\n"),
        ("司南".encode("gbk"), "text/plain; charset=gbk", "司南"),
        (b'{"a":\n"\\u4e2d"}', "application/json", '{"a": "中"}'),
        (pdf("Tea"), "application/pdf", "[Page 1]\nTea"),
    ],
    ids=["utf-8", "gbk", "json", "pdf"],
)
def test_an_upload_becomes_text(team, content, content_type, text):
    assert texts(ok(upload(team.app, content, content_type))) == [text]


def test_every_part_of_a_long_upload_has_its_access_rule(team):
    parts = ok(upload(team.app, b"word " * 6000, metadata='{"visibility": "private"}'))
    assert (len(parts), "".join(texts(parts))) == (2, "word " * 6000)
    assert (listed(team.app)["total"], listed(team["alice"])["total"]) == (0, 2)


@pytest.mark.parametrize("name", ["MEMORY.md", "chat.jsonl"])
def test_a_file_is_read_as_curl_sends_it(team, name):
    form = {"files": {"file": (name, b"{}\n{}", "application/octet-stream")}}
    sent = team.app.v3("POST", "/sessions/s/messages/upload", data={"peer_id": "alice"}, **form)

    assert [each["content"] for each in ok(sent)] == ["{}\n{}"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({"content_type": "image/png"}, 415, "image/png"),
        ({"content": b"x" * (5 * 2**20 + 1)}, 413, "larger"),
        ({"content": b"caf\xe9"}, 422, "not valid utf-8"),
        ({"content": b""}, 422, "empty"),
        ({"metadata": "{"}, 422, "metadata is not valid JSON"),
        ({"metadata": '{"a": NaN}'}, 422, "NaN"),
        ({"metadata": "[]"}, 422, "dictionary"),
        ({"metadata": ['{"visibility": "private"}', "{}"]}, 422, "more than once"),
        ({"visibility": "private"}, 422, "visibility"),
        ({"peer_id": "a b"}, 422, "peer_id"),
        ({"created_at": "soon"}, 422, "created_at"),
    ],
)
def test_a_bad_upload_is_refused_and_stores_nothing(team, arguments, status, cause):
    response = upload(team.app, **{"content": b"tea"} | arguments)
    assert (response.status_code, cause in response.text) == (status, True)
    assert ok(team.app.v3("POST", "/sessions/list"))["total"] == 0


def test_two_files_in_one_upload_are_refused(team):
    files = [("file", (name, b"tea", "text/plain")) for name in "ab"]
    path = "/sessions/s/messages/upload"
    assert team.app.v3("POST", path, files=files, data={"peer_id": "a"}).status_code == 422
