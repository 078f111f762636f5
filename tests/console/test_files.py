"""What can be checked of the console without a browser: its files, headers and strings."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest

from sinan.access.read_policy import Reason
from sinan.access.rules import Visibility
from sinan.api import console
from sinan.api.native.maintain_models import Blocked
from sinan.api.native.me import KeyKind
from sinan.api.native.people import Erased
from sinan.api.native.settings import Settings
from sinan.api.native.status import Counts, Pending
from sinan.context.blocks import BlockType
from sinan.repository.models import Confidence, Kind, State
from sinan.search import embedder

STATIC = Path(console.__file__).with_name("static")
ASSETS = sorted(path for path in STATIC.rglob("*.*") if path.name != "index.html")
SCRIPTS = {path: path.read_text(encoding="utf-8") for path in ASSETS if path.suffix == ".js"}
ENGLISH, CHINESE = (
    json.loads((STATIC / f"strings/{language}.json").read_bytes()) for language in ("en", "zh")
)


def test_every_file_is_served_with_no_key_and_under_the_policy(server):
    types = {".js": "text/javascript", ".css": "text/css", ".json": "application/json"}
    files = {f"/console/{path.relative_to(STATIC).as_posix()}": path for path in ASSETS}

    for url, path in (files | {"/console": STATIC / "index.html"}).items():
        answer = server.http.get(url)
        policy = dict(
            part.split(" ", 1) for part in answer.headers["content-security-policy"].split("; ")
        )
        assert answer.content == path.read_bytes()
        assert answer.headers["content-type"].startswith(types.get(path.suffix, ""))
        assert answer.headers["x-content-type-options"] == "nosniff"
        assert "set-cookie" not in answer.headers
        assert policy.pop("require-trusted-types-for") == "'script'"
        assert set(policy.values()) == {"'none'", "'self'"}
        closed = ("default-src", "base-uri", "form-action", "frame-ancestors", "trusted-types")
        assert {policy[name] for name in closed} == {"'none'"}


@pytest.mark.parametrize("path", ["nothing.js", "index.html", "pages", "..%2Ffiles.py"])
def test_nothing_else_is_served(server, path):
    assert server.http.get(f"/console/{path}").status_code == 404


def test_a_trailing_slash_leads_to_the_page(server):
    assert server.http.get("/console/", follow_redirects=True).url.path == "/console"


def test_every_file_is_used_and_nothing_comes_from_elsewhere():
    page = (STATIC / "index.html").read_text(encoding="utf-8")
    used = {STATIC / link for link in re.findall(r'(?:href|src)="(?:console/)?([^"]+)"', page)}
    for path, source in SCRIPTS.items():
        used |= {(path.parent / name).resolve() for name in re.findall(r'from "(.+)";', source)}

    assert used == {path for path in ASSETS if path.suffix != ".json"}


def test_no_script_parses_a_string_as_markup_or_sets_a_cookie():
    sinks = r"innerHTML|outerHTML|insertAdjacentHTML|DOMParser|document\.(write|cookie)|\beval\("

    assert [path.name for path, source in SCRIPTS.items() if re.search(sinks, source)] == []


def test_both_languages_have_every_string_with_the_same_blanks():
    def blanks(strings):
        return {key: set(re.findall(r"\{(\w+)\}", text)) for key, text in strings.items()}

    assert blanks(CHINESE) == blanks(ENGLISH)
    assert [key for key in ENGLISH if ENGLISH[key] == CHINESE[key]] == []


def test_every_string_that_a_script_names_exists():
    named = set(
        re.findall(r'(?:\bt\(\s*"|"(?=(?:why|said|health)\.))([\w.]+)"', "".join(SCRIPTS.values()))
    )

    assert len(named) > 100
    assert named - ENGLISH.keys() == set()


def test_every_value_of_the_api_that_is_shown_has_a_name():
    families = {
        "blocked": get_args(Blocked.model_fields["reason"].annotation),
        "confidence": Confidence,
        "count": Counts.model_fields,
        "embedder": embedder.State,
        "erased": Erased.model_fields.keys() - {"dry_run", "names"},
        "key": KeyKind,
        "kind": Kind,
        "pending": Pending.model_fields,
        "reason": [reason for reason in Reason if reason.allows] + [Reason.QUARANTINED],
        "restore.effect": set(State) - {State.CURRENT, State.NOTE},
        "secrets": get_args(Settings.model_fields["secrets"].annotation),
        "state": State,
        "type": BlockType,
        "visibility": Visibility,
    }
    needed = {f"{family}.{value}" for family, values in families.items() for value in values}

    assert needed - ENGLISH.keys() == set()
