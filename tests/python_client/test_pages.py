"""The client's pages work as written, and leave no call out."""

import inspect
import re
import sys

import pytest

from sinan import Sinan
from tests.test_guide import GUIDE, Reader, undated

REFERENCE = (GUIDE.parent / "python.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_assistants_script_prints_what_the_page_shows_locally_and_on_its_server(tmp_path):
    reader = Reader("assistant.md", tmp_path)
    script, shown = "\n".join(reader.blocks("python")), undated("".join(reader.blocks("text")))
    clearing = f"{script}\nmemory.forget_user('cleo@example.com')"

    assert undated(reader.run(sys.executable, "-c", clearing)) == shown

    with reader.serving():
        reader.shell(reader.block("keys create"))
        with Sinan(reader.variables["SINAN_URL"], reader.variables["SINAN_KEY"]) as memory:
            assert "Lisbon" in memory.context("Where do I live?", user="ben@example.com")
        on_server = reader.python(f"{script}\nimport sys\nassert 'fastapi' not in sys.modules")

    assert undated(on_server) == shown


def test_the_reference_has_every_call_argument_and_tool(remote):
    calls = [name for name in dir(Sinan) if not name.startswith("_")]
    names = [*inspect.signature(Sinan).parameters, *(tool.name for tool in remote.tools())]

    assert [call for call in calls if not re.search(rf"[`.]{call}\(", REFERENCE)] == []
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []
