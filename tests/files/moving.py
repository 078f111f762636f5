"""Runs the commands in this process, beside a server that is using the same store."""

import json

from typer.testing import CliRunner

from sinan.cli.main import app
from tests.support.stores import variables_for
from tests.support.team import ok


def sinan(*arguments, **options):
    variables = variables_for(arguments) | options.pop("env", {})
    return CliRunner().invoke(
        app, list(map(str, arguments)), env=variables, catch_exceptions=False, **options
    )


def importing(server, *arguments, **options):
    return sinan("import", *arguments, "--data-dir", server.folder, **options)


def imported(server, *arguments, **options):
    """The report of an import that must succeed."""
    result = importing(server, *arguments, "--json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def export(team):
    response = team.admin.v1("GET", "/export")
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.content.splitlines()]


def saved(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def workspaces(team):
    found = ok(team.admin.request("POST", "/v3/workspaces/list?size=100&reverse=true"))
    return [each["id"] for each in found["items"]]


def in_format_1(lines):
    """All but the header, less the links that format 2 adds and the ids of erased successors."""
    _, *rest = ({name: value for name, value in line.items() if name != "links"} for line in lines)
    erased = {"successor": "erased"}
    return [line | erased if line.get("successor", {}).get("erased") else line for line in rest]


def stored(team, kind="message"):
    """The owner and the text of each record."""
    return [(x["access"]["owner"], x["text"]) for x in export(team) if x["type"] == kind]


def readers(team, text, *peers):
    """Those of the peers whose recall finds the text."""

    def finds(peer):
        asked = {"query": text, "types": ["message", "memory", "document"], "limit": 20}
        hits = ok(team.app.naming(peer).v1("POST", "/recall", asked))["hits"]
        return any(text in hit["text"] for hit in hits)

    return list(filter(finds, peers))


def left_out(report):
    """The count for the first three words of each reason."""
    notes = (note.split() for note in report["notes"] if note.startswith("Left out"))
    return {" ".join(words[3:6]): int(words[2]) for words in notes}
