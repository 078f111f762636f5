"""What a recall benchmark is made of, and how it is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

TOP = 10


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    session: str
    speaker: str
    text: str
    at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    evidence: frozenset[str]
    category: str
    #: Words that an answer needs, if they are known.
    answer: str = ""

    def recall(self, found: Sequence[str]) -> float:
        return len(self.evidence.intersection(found)) / len(self.evidence)


@dataclass(frozen=True, slots=True)
class Case:
    """One workspace's messages, and what to ask of them."""

    messages: list[Message]
    questions: list[Question]
    aliases: dict[str, list[str]] = field(default_factory=dict)
    #: The peer who asks. With none, the workspace key does.
    asker: str | None = None
