"""What the client's calls return.

Each declares the fields that most programs need. Any other field of the answer, such as one from
a later server, is an attribute too. A field with a set of values is a plain string.
"""

from datetime import datetime
from functools import reduce
from operator import getitem
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from sinan.errors import SinanError


class Result(BaseModel, extra="allow", defer_build=True):
    @classmethod
    def of(cls, answer: object) -> Self:
        try:
            return cls.model_validate(answer)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) or "its body"
            raise SinanError(f"The answer is not a valid {cls.__name__}: see {where}.") from None

    @classmethod
    def each(cls, listed: object) -> list[Self]:
        if not isinstance(listed, list):
            raise SinanError(f"The answer has no list of {cls.__name__}.")
        return [cls.of(item) for item in listed]


def part(answer: Any, *path: str | int) -> Any:
    """The value at that path within an answer."""
    try:
        return reduce(getitem, path, answer)
    except (LookupError, TypeError):
        raise SinanError(f"The answer has no {'.'.join(map(str, path))}.") from None


class Identified(Result):
    id: str


class Added(Result):
    #: Of the message, and then of the reply.
    ids: list[str]
    warnings: list[str]


class Block(Result):
    id: str
    type: str
    #: As it was written, and so not safe for a prompt.
    text: str
    reason: str
    owner_peer: str | None = None
    created_at: datetime | None = None
    updated_by: str | None = None


class _ContextFields(Result):
    text: str
    blocks: list[Block]
    tokens: int
    warnings: list[str] = []
    degraded: list[str] = []


class Context(str):
    """The text for a prompt, framed and sanitised. It is empty if nothing is relevant."""

    text: str
    blocks: list[Block]
    tokens: int
    warnings: list[str]
    degraded: list[str]

    @classmethod
    def of(cls, answer: object) -> Self:
        fields = _ContextFields.of(answer)
        context = cls(fields.text)
        vars(context).update((name, value) for name, value in fields if not hasattr(str, name))
        return context


class Record(Result):
    """A memory, a message or a section of a document."""

    id: str
    text: str
    owner_peer: str
    type: str = "memory"
    #: A later memory that replaces it, or may.
    updated_by: str | None = None


class Hit(Record):
    score: float
    created_at: datetime
    document: str | None = None
    heading: str | None = None


class Remembered(Result):
    id: str
    outcome: str
    version: int
    #: Earlier memories that it may put out of date. Answer with `settle`.
    may_replace: list[Record] = []
    superseded: list[str] = []
    retracted: list[str] = []
    warnings: list[str] = []


class Settled(Result):
    id: str
    superseded: list[str]
    #: Other owners' memories, which are now served as updated by it.
    updated: list[str]
    warnings: list[str] = []


class Verification(Result):
    """It is true only if the claim is substantiated."""

    verdict: str
    note: str
    disputed: bool = False
    support: Record | None = None
    contradicting: list[Record] = []
    #: The memories that bear on the claim, oldest first.
    evidence: list[Record] = []

    def __bool__(self) -> bool:
        return self.verdict == "substantiated"


class ProfileItem(Result):
    id: str
    #: The memory, or the message that it is a part of.
    record_id: str
    type: str
    text: str
    date: datetime
    updated_by: str | None = None


class Forgotten(Result):
    #: The related memories that stay.
    still_readable: list[str]


class Shared(Result):
    visibility: str
    allowed_peers: list[str]
    allowed_groups: list[str]
    #: The related memories that have readers whom the new rule does not admit.
    still_readable: list[str]
    warnings: list[str]


class ListedDocument(Result):
    id: str
    name: str
    owner_peer: str
    created_at: datetime
    characters: int


class StoredDocument(ListedDocument):
    outcome: str
    warnings: list[str] = []


class Document(ListedDocument):
    text: str


class Event(Result):
    id: str
    type: str
    created_at: datetime
    record_id: str
    text: str | None = None
    #: The memories that it corrects, disputes or also withdraws.
    about: list[str] = []


class Inbox(Result):
    events: list[Event]
    #: Pass it as `after` to get only what comes later.
    cursor: str
    more: bool


class Tool(Result):
    name: str
    description: str
    #: A JSON Schema.
    parameters: dict[str, Any]
