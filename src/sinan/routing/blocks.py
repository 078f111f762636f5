"""One item of a context: what it says, why it is there, and its line in the text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from sinan.access.policy import Reason, Viewer, decide
from sinan.records.record import Record
from sinan.routing.rendering import Line


class BlockType(StrEnum):
    MESSAGE = "message"
    MEMORY = "memory"
    #: Only the id of a memory that was served before.
    WITHDRAWN = "withdrawn"
    # Made by Honcho's LLM:
    SUMMARY = "summary"
    REPRESENTATION = "representation"
    CARD = "card"
    ANSWER = "answer"


@dataclass(frozen=True, slots=True)
class Block:
    id: str
    type: BlockType
    text: str
    reason: str
    line: Line
    score: float = 0.0
    excerpt: bool = False
    #: Both None for what is not a record.
    record: Record | None = None
    access: Reason | None = None
    #: The id of a later block that seems to update it.
    updated_by: str | None = None

    @classmethod
    def of(
        cls, viewer: Viewer, record: Record, text: str, reason: str, line: Line, score: float
    ) -> Self:
        type_, access = BlockType(record.type), decide(viewer, record.rule)
        return cls(
            record.public_id, type_, text, reason, line, score, text != record.text, record, access
        )
