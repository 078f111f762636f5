import json
import os
import re
import subprocess
import unicodedata
from contextlib import suppress

import pytest

from tests.memory.test_updates import NEW, OLD
from tests.support.process import SINAN
from tests.support.team import ok

HOSTILE = "tea [red]x[/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\r\nforged \u202eevil\x7f"
SHOWN = r"tea [red]x[/nope] :smile: \x1b]0;title\x07\x1b[2J\x9b31m\r\nforged \u202eevil\x7f"


def width(text):
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def test_what_is_remembered_is_recalled_by_those_it_is_shared_with(sinan, team):
    flags = ["--allow-peer", "bob", "--scope", "env=prod", "--tag", "ops", "--kind", "semantic"]
    written = sinan("remember", "-", *flags, stdin="billing port -> 8080\n", by=team["alice"])
    id_ = re.fullmatch(r"new: (\w+), version 1\n", written.stdout)[1]

    _, row = sinan("recall", "billing port", by=team["bob"]).stdout.splitlines()
    assert row.split()[:3] == [id_, "memory", "alice"]
    assert row.endswith("billing port -> 8080 [env=prod]")
    found = json.loads(sinan("recall", "billing port", "--json", by=team["bob"]).stdout)
    assert [(hit["tags"], hit["kind"]) for hit in found["hits"]] == [(["ops"], "semantic")]

    for nothing in (
        sinan("recall", "billing port", by=team["eve"]),
        sinan("recall", "billing port", "--type", "message", by=team["bob"]),
    ):
        assert (nothing.exit_code, nothing.stdout) == (0, "")
        assert nothing.stderr.startswith("No record")


def test_what_is_left_out_comes_from_the_keys_defaults(sinan, team):
    sinan("remember", "lunch -> noon", by=team.key(peer="al", defaults={"visibility": "workspace"}))

    assert "lunch -> noon" in sinan("context", "lunch", by=team["eve"]).stdout


def test_a_replacement_says_what_it_replaced(sinan, team):
    old = json.loads(sinan("remember", "lunch -> noon", "--json", by=team["al"]).stdout)["id"]

    result = sinan("remember", "We eat at one.", "--supersedes", old, by=team["al"])

    assert re.search(rf"(?m)^superseded +{old}", result.stdout)


def test_an_open_question_is_shown_until_it_is_settled(sinan, team):
    al = team["al"]
    old = json.loads(sinan("remember", OLD, "--json", by=al).stdout)["id"]
    written = sinan("remember", NEW, by=al)
    new = re.match(r"new: (\w+)", written.stdout)[1]
    assert re.search(rf"(?m)^may replace +{old}", written.stdout)
    assert f"sinan settle {new}" in written.stderr

    marked = f"{OLD} (may be outdated by {new})"
    for command in (["recall", OLD], ["verify", OLD], ["show", old]):
        assert marked in sinan(*command, by=al).stdout, command
    assert marked in sinan("context", OLD, "--explain", by=al).stdout
    assert "MAY BE OUTDATED" in sinan("context", OLD, by=al).stdout

    settled = sinan("settle", new, "--replaces", old, by=al)
    assert settled.stdout == f"settled: {new}\nsuperseded: {old}\n"
    assert OLD not in sinan("recall", OLD, by=al).stdout


def test_a_memory_can_be_given_an_end(sinan, team):
    sinan("remember", "deploy freeze -> on", "--expires-at", "2999-01-01", by=team["al"])

    assert "until 2999-01-01 23:59 UTC" in sinan("context", "deploy freeze", by=team["al"]).stdout


@pytest.mark.parametrize(
    ("claim", "scope", "verdict", "code"),
    [
        ("billing port -> 8080", "env=prod", "substantiated", 0),
        ("billing port -> 9090", "env=prod", "contradicted", 10),
        ("billing port -> 8080", "env=dev", "out_of_scope", 11),
        ("The moon is cheese.", "env=prod", "unsubstantiated", 12),
    ],
)
def test_the_verdict_is_the_exit_code(sinan, team, claim, scope, verdict, code):
    sinan("remember", "billing port -> 8080", "--scope", "env=prod", by=team["al"])

    plain = sinan("verify", claim, "--scope", scope, by=team["al"])
    scripted = sinan("verify", claim, "--scope", scope, "--json", by=team["al"])

    assert (plain.exit_code, scripted.exit_code) == (code, code)
    assert plain.stdout.split(":")[0] == json.loads(scripted.stdout)["verdict"] == verdict
    assert code == 12 or "billing port -> 8080 [env=prod]" in plain.stdout


def test_context_is_the_servers_text_and_can_be_explained(sinan, team):
    team.session("room", "alice", "bob")
    team["alice"].say("room", "The launch is on Friday.")
    expected = team["bob"].context("launch")

    assert sinan("context", "launch", by=team["bob"]).stdout == expected["text"] + "\n"
    _, row = sinan("context", "launch", "--explain", by=team["bob"]).stdout.splitlines()
    assert row.split()[:3] == [expected["blocks"][0][name] for name in ("id", "type", "access")]


def test_stored_text_stays_text(sinan, team):
    ok(team["bob"].v1("POST", "/subscriptions", {"entities": ["tea"]}))
    sinan("remember", HOSTILE, "--entity", "tea", "--visibility", "workspace", by=team["alice"])

    for command in (
        ["recall", "tea"],
        ["verify", HOSTILE],
        ["context", "tea", "--explain"],
        ["watch", "--count", "1"],
    ):
        plain, scripted = sinan(*command, by=team["bob"]), sinan(*command, "--json", by=team["bob"])
        assert SHOWN in plain.stdout
        assert json.dumps(HOSTILE) in json.dumps(json.loads(scripted.stdout))
        assert (plain.output + scripted.output).replace("\n", "").isprintable()


def test_chinese_lines_up_and_wraps_whole_on_a_terminal(team):
    pty = pytest.importorskip("pty")
    chinese = "苍鹭项目的上线日期改到了三月十日，因为安全审查发现了一个需要先修复的问题。"
    for summary in (chinese, "苍鹭 is the Chinese name of Heron."):
        ok(team["al"].v1("POST", "/memories", {"summary": summary, "entities": ["苍鹭"]}))
    where = {"SINAN_URL": str(team.http.base_url), "SINAN_KEY": team["al"].key}
    shell = os.environ | where | {"COLUMNS": "80", "TERM": "xterm", "PYTHONUTF8": "1"}

    screen, terminal = pty.openpty()
    subprocess.run([*SINAN, "recall", "苍鹭"], env=shell, stdout=terminal, check=True)
    os.close(terminal)
    drawn = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:
        while chunk := output.read(4096):
            drawn += chunk

    heading, *lines = re.sub(r"\x1b\[\d*m", "", drawn.decode()).splitlines()
    start = heading.index("TEXT")
    assert 78 <= max(map(width, lines)) <= 80
    assert all(line[start - 2 : start] == "  " and line[start] != " " for line in lines)
    assert chinese in "".join(line[start:] for line in lines)
