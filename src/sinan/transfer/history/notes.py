"""Reads what agents have noted down: the MCP memory server's graph, and Markdown files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from sinan.errors import Invalid
from sinan.text.documents import MAX_FILE_BYTES
from sinan.transfer.history.claude_code import folder_of
from sinan.transfer.history.files import File
from sinan.transfer.history.model import USER, Document, Fact, History, Shape

_EMPTY = "empty file(s)"
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", "MEMORY.md")


class _Entity(Shape):
    type: Literal["entity"] = "entity"
    name: str = Field(min_length=1)
    kind: str = Field("", alias="entityType")
    observations: tuple[str, ...] = ()


class _Relation(Shape):
    source: str = Field(alias="from")
    to: str
    kind: str = Field(alias="relationType")


class _Graph(Shape):
    """As the tool `read_graph` gives it. A line of the server's file is a graph of one."""

    entities: tuple[_Entity, ...] = ()
    relations: tuple[_Relation, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_line(cls, line: Any) -> Any:
        if not isinstance(line, dict) or {"entities", "relations"} <= line.keys():
            return line
        return {"relations" if line.get("type") == "relation" else "entities": [line]}


def is_graph(first: dict[str, Any]) -> bool:
    whole = {"entities", "relations"} <= first.keys()
    return whole or "entityType" in first or "relationType" in first


def read_graph(file: File, history: History) -> Iterator[Fact]:
    for graph in history.each(file, _Graph):
        for entity in graph.entities:
            name, kind = _spaced(entity.name), entity.kind.strip()
            for said in [each.strip() for each in entity.observations if each.strip()] or [kind]:
                yield Fact(USER, _about(name, said), (name,), (kind,))
        for relation in graph.relations:
            ends = _spaced(relation.source), _spaced(relation.to)
            verb = relation.kind.replace("_", " ").strip()
            # Relations always come last in the file, so their place says nothing of their age.
            yield Fact(USER, f"{ends[0]} {verb} {ends[1]}", ends, settled=True)


def _spaced(name: str) -> str:
    """The server's convention is `John_Smith`. A name such as `user_service` stays as it is."""
    return name.strip().replace("_", " ") if name.istitle() else name.strip()


def _about(name: str, said: str) -> str:
    return (
        said
        if re.match(rf"{re.escape(name)}(?!\w)", said)
        else f"{name}: {said}".removesuffix(": ")
    )


def read_markdown(files: Sequence[File], history: History) -> Iterator[Document]:
    for file in files:
        history.files.append(file)
        with history.problems.at(str(file.path)):
            if file.size > MAX_FILE_BYTES:
                raise Invalid(f"It is larger than {MAX_FILE_BYTES:,} bytes. Split it.")
            if (text := file.text()).strip():
                yield Document(USER, str(file.within / file.path), text, _project_of(file))
            else:
                history.left_out[_EMPTY] += 1


def _project_of(file: File) -> str:
    """The folder for which Claude Code noted it, or the repository whose instructions it is."""
    if file.place is None:
        return ""
    place = file.place.resolve()
    if place.parent.name == "memory":
        transcripts = sorted(place.parent.parent.glob("*.jsonl"))
        if folder := next(filter(None, map(folder_of, transcripts)), ""):
            return folder
    root = next((each for each in place.parents if (each / ".git").exists()), None)
    if root is None or not (place.name in _INSTRUCTIONS or file.suffix == ".mdc"):
        return ""
    # People keep their home folder, or a host's settings, in a repository too.
    is_personal = root == Path.home().resolve() or root.name.startswith(".")
    return "" if is_personal else str(root)
