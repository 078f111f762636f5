"""A history in the one shape that every reader gives it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from sinan.errors import Invalid
from sinan.transfer.chat_file import time_of
from sinan.transfer.history.files import File
from sinan.transfer.import_support import Problems

#: The key of the person whose history it is, where the files name nobody.
USER = "user"

# What is left out, and why, as the report says it after a number.
ABANDONED = "message(s) on branches that were abandoned by editing, retrying or rewinding"
TOOLS = "tool call(s) and result(s), which are not conversation"
REASONING = "passage(s) of a model's reasoning, which are not its answer"
HIDDEN = "system message(s) and other text that the product added or hid"
ATTACHMENTS = "attachment(s), such as files, images and previews: only text is imported"
TEXTLESS = "message(s) with no text"


@dataclass(frozen=True, slots=True)
class Person:
    #: What the product calls them, such as a Slack handle.
    name: str
    full_name: str = ""
    guest: bool = False
    #: Whether the name is theirs alone. A bot may post under any.
    registered: bool = True
    #: For an assistant, the key of the person whom it answers.
    assists: str | None = None


@dataclass(frozen=True, slots=True)
class Chat:
    session: str
    metadata: dict[str, str]
    #: Keys of `History.people`, as is `owner`.
    members: tuple[str, ...]
    owner: str | None = None
    public: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    #: The same in every export, and different for every message of the product.
    id: str
    #: A key of `History.chats`.
    chat: str
    speaker: str
    text: str
    at: datetime | None
    metadata: dict[str, str]


@dataclass(frozen=True, slots=True)
class Fact:
    owner: str
    text: str
    entities: tuple[str, ...]
    tags: tuple[str, ...] = ()
    #: Whether it is known to replace none of the facts before it.
    settled: bool = False


@dataclass(frozen=True, slots=True)
class Document:
    owner: str
    name: str
    text: str
    #: The folder of the project that it is written for, if it is for one only.
    folder: str = ""


Item = Message | Fact | Document


def author_of(item: Item) -> str:
    return item.speaker if isinstance(item, Message) else item.owner


class Shape(BaseModel):
    """The fields of a product's JSON that are read. A null is the same as a missing field."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("It is not an object")
        return {name: value for name, value in given.items() if value is not None}


def _time(stated: object) -> datetime | None:
    try:
        return time_of(stated or None)
    except Invalid as error:
        raise ValueError(str(error)) from None


Time = Annotated[datetime | None, BeforeValidator(_time)]
S = TypeVar("S", bound=Shape)


@dataclass(slots=True)
class History:
    """What a reader learns besides the items, which are too many to hold."""

    #: Such as `chatgpt`. Ids are unique within it.
    product: str
    #: Whether all of it is one person's.
    personal: bool = True
    people: dict[str, Person] = field(default_factory=lambda: {USER: Person(USER)})
    chats: dict[str, Chat] = field(default_factory=dict)
    #: The latest time in it, which tells whether another export's members are more recent.
    as_of: datetime | None = None
    left_out: Counter[str] = field(default_factory=Counter)
    problems: Problems = field(default_factory=Problems)
    #: The files that have been read, or are being read.
    files: list[File] = field(default_factory=list)

    def each(self, file: File, shape: type[S]) -> Iterator[S]:
        """The file's values. Those that do not have the shape become problems."""
        self.files.append(file)
        with self.problems.at(str(file.path)):
            if not file.size:
                raise Invalid("It is empty, as when a download has failed.")
            for number, value in enumerate(file.values(), 1):
                with self.problems.at(f"{file.path}, item {number} on line {value.line}"):
                    yield shape.model_validate(value.parsed)

    def notes(self) -> list[str]:
        return [f"Left out {count} {what}." for what, count in self.left_out.most_common() if count]

    def add_assistant_chat(self, id_: str, owner: str, **metadata: str) -> dict[str, str]:
        """Returns the keys of its two speakers, by role."""
        assistant = f"assistant of {owner}"
        self.people[assistant] = Person(self.product, assists=owner)
        self.chats[id_] = Chat(f"{self.product}-{id_}", metadata, (owner, assistant), owner)
        return {"user": owner, "assistant": assistant}


def branch_to(leaf: str | None, parents: dict[str, str | None]) -> list[str]:
    """From the root of a tree of messages."""
    path: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in path:
        path[leaf], leaf = None, parents[leaf]
    return list(path)[::-1]


class Block(Shape):
    """A part of a message, in both of Anthropic's formats."""

    type: str = "text"
    text: str = ""


def text_of(blocks: Sequence[Block], history: History) -> str:
    texts = []
    for block in blocks:
        if "tool" in block.type:
            history.left_out[TOOLS] += 1
        elif "thinking" in block.type:
            history.left_out[REASONING] += 1
        elif block.type in ("image", "document"):
            history.left_out[ATTACHMENTS] += 1
        elif block.text.strip():
            texts.append(block.text.strip())
        elif block.type != "text":
            history.left_out[HIDDEN] += 1
    return "\n\n".join(texts)
