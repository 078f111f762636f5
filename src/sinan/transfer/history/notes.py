"""Reads what agents have noted down: the MCP memory server's graph, and Markdown files."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from pydantic import Field, model_validator

from sinan.text.documents import MAX_FILE_BYTES, read_document
from sinan.transfer.history.files import File
from sinan.transfer.history.model import USER, Document, Fact, History, Shape

_EMPTY = "empty file(s)"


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
    whole = {"entities", "relations"} <= first.keys() and not first.keys() & {"role", "messages"}
    return whole or "entityType" in first or "relationType" in first


def read_graph(file: File, history: History) -> Iterator[Fact]:
    for graph in history.each(file, _Graph):
        for entity in graph.entities:
            name, kind = entity.name.strip(), entity.kind.strip()
            for said in [each.strip() for each in entity.observations if each.strip()] or [kind]:
                yield Fact(USER, f"{name} — {said}" if said else name, (name,), (kind,))
        for relation in graph.relations:
            ends = relation.source.strip(), relation.to.strip()
            verb = relation.kind.replace("_", " ").strip()
            yield Fact(USER, f"{ends[0]} {verb} {ends[1]}", ends)


def read_markdown(files: Sequence[File], history: History) -> Iterator[Document]:
    for file in files:
        history.files.append(file)
        with history.problems.at(str(file.path)):
            with file.opened() as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
            if content.strip():
                text = read_document(content, "text/markdown")
                yield Document(USER, str(file.within / file.path), text)
            else:
                history.left_out[_EMPTY] += 1
