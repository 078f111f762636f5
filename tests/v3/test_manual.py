import re
from pathlib import Path

from sinan.api.honcho.refused import REFUSED
from tests.support.team import ok

MANUAL = (Path(__file__).parents[2] / "docs" / "honcho.md").read_text("utf-8")


def test_every_operation_is_in_the_manual(server):
    served = [
        f"{method.upper()} {path.removeprefix('/v3/workspaces/{workspace}') or path}"
        for path, methods in ok(server.http.get("/openapi.json"))["paths"].items()
        for method in methods
        if path.startswith("/v3/")
    ]
    assert [each for each in (*served, *REFUSED) if f"`{each}`" not in MANUAL] == []


def test_every_refused_operation_is_a_501(team):
    for operation in REFUSED:
        method, path = re.sub(r"\{\w+\}", "x", operation).split()
        assert team.app.v3(method, path).status_code == 501


def test_the_example_runs(team):
    example = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
    example = example.replace("http://127.0.0.1:8700", str(team.http.base_url))
    exec(example.replace('"team"', repr(team.workspace)), {"KEY": team.app.key})
    assert (team["hr"].search("salary"), team.app.search("salary")) == (["My salary is 90k"], [])
