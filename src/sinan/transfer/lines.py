"""The lines of an export, as docs/export.md describes them.

Every later release must open these files, so a field's meaning and default never change. A file
that an earlier release could misread needs the next VERSION. Lines hold names and public ids only.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from sinan.access.rules import Visibility
from sinan.repository.links import Inherited, LinkKind
from sinan.repository.models import Confidence, Editors, Kind
from sinan.text.sections import MAX_SECTIONS, document_name

FORMAT = "sinan-export"
VERSION = 2
MEDIA_TYPE = "application/jsonl"
#: Followed by a number, it stands in a rule for a peer, session or group that no longer exists.
DELETED = "deleted:"


def in_utc(stated: object) -> datetime:
    """From ISO 8601. A time with no offset is in UTC."""
    try:
        moment = stated if isinstance(stated, datetime) else datetime.fromisoformat(str(stated))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{stated!r:.40} is not a time such as 2026-03-01T09:30:00Z") from None


Time = Annotated[datetime, BeforeValidator(in_utc)]
Name = Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]+$", max_length=512)]
NameInRule = Annotated[
    str, Field(pattern=r"^([a-zA-Z0-9_-]+|deleted:[1-9][0-9]{0,8})$", max_length=512)
]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Document = dict[str, Any]


class Part(BaseModel):
    # A field that is not understood may be a restriction.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Grant(Part):
    owner: NameInRule
    visibility: Visibility
    session: NameInRule | None = None
    allowed_peers: tuple[NameInRule, ...] = ()
    allowed_groups: tuple[NameInRule, ...] = ()


class Access(Grant):
    limits: tuple[Grant, ...] = ()


class Link(Part):
    """A message, or one version of a memory."""

    id: Name
    version: Count | None = None
    erased: bool = False


class Header(Part):
    type: Literal["header"]
    format: Literal["sinan-export"]
    version: int
    id: Name
    sinan: str
    exported_at: Time
    records: Count


class Workspace(Part):
    type: Literal["workspace"]
    id: Name
    created_at: Time
    metadata: Document = {}
    configuration: Document = {}
    settings: Document = {}


class Peer(Part):
    type: Literal["peer"]
    id: Name
    created_at: Time
    listed: bool = True
    guest: bool = False
    quarantined: bool = False
    expires_at: Time | None = None
    metadata: Document = {}
    configuration: Document = {}


class Entity(Part):
    type: Literal["entity"]
    name: str
    aliases: tuple[str, ...] = ()


class Group(Part):
    type: Literal["group"]
    id: Name
    created_at: Time
    members: tuple[Name, ...] = ()


class Session(Part):
    type: Literal["session"]
    id: Name
    created_at: Time
    creator: Name | None = None
    cloned: bool = False
    metadata: Document = {}
    configuration: Document = {}


class Member(Part):
    type: Literal["member"]
    session: Name
    peer: Name
    left: bool = False
    configuration: Document = {}


class SessionScope(Part):
    type: Literal["scope"]
    id: Name
    created_at: Time
    metadata: Document = {}
    #: In the order in which they were added.
    sessions: tuple[Name, ...] = ()


class Omission(Part):
    start: Count
    stop: Count
    forgotten: bool = False


class Message(Part):
    type: Literal["message"]
    id: Name
    session: Name
    text: str
    occurred_at: Time
    access: Access
    entities: tuple[str, ...] = ()
    sources: tuple[Link, ...] = ()
    metadata: Document = {}
    configuration: Document | None = None
    omissions: tuple[Omission, ...] = ()
    learned_from: bool = False


class Evidence(Part):
    cmd: str | None = None
    expect: str | None = None
    artifact: str | None = None
    result: Literal["pass", "fail"] | None = None
    at: Time | None = None


class Guard(Part):
    trigger: str = Field(min_length=1)
    action: str = Field(min_length=1)


class MemoryLink(Part):
    kind: LinkKind
    to: Link
    binding: bool = False
    at: Time | None = None
    fields: tuple[Inherited, ...] = ()


class Quote(Part):
    message: Name
    start: Count
    stop: Count


class Memory(Part):
    type: Literal["memory"]
    id: Name
    version: Count
    state: Literal[
        "current", "overridden", "superseded", "retracted", "folded", "forgotten", "note"
    ]
    text: str
    occurred_at: Time
    asserted_at: Time
    written_at: Time
    ended_at: Time | None = None
    access: Access
    author: Name | None = None
    session: Name | None = None
    kind: Kind
    confidence: Confidence
    importance: float = Field(ge=0, le=1)
    editable_by: Editors
    scope: str = ""
    detail: str | None = None
    entities: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    source: str | None = None
    evidence: Evidence = Evidence()
    guard: Guard | None = None
    successor: Link | None = None
    #: If there are any, they decide: `state`, `ended_at` and `successor` only sum them up.
    links: tuple[MemoryLink, ...] = ()
    by_operator: bool = False
    settled_at: Time | None = None
    expires_at: Time | None = None
    about: Name | None = None
    pinned: bool = False
    learned: bool = False
    quote: Quote | None = None
    sources: tuple[Link, ...] = ()


class Section(Part):
    id: Name
    heading: str | None = None
    text: str


class NamedDocument(Part):
    type: Literal["document"]
    name: Annotated[str, AfterValidator(document_name)]
    session: Name | None = None
    occurred_at: Time
    access: Access
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")
    sections: tuple[Section, ...] = Field(min_length=1, max_length=MAX_SECTIONS)


class Strength(Part):
    type: Literal["strength"]
    peer: Name
    memory: Name
    strength: float = 0.0
    decay: float = 0.0
    uses: Count = 0
    last_used_at: Time | None = None


class Given(Part):
    memory: Link
    under: tuple[Access, ...] = Field(min_length=1)


class Reliance(Part):
    type: Literal["reliance"]
    peer: Name
    on: Link
    given: tuple[Given, ...] = Field(min_length=1)


class Subscription(Part):
    type: Literal["subscription"]
    id: Name
    peer: Name
    created_at: Time
    entities: tuple[str, ...] = Field(min_length=1)
    audiences: tuple[Name, ...] = ()


class Card(Part):
    type: Literal["card"]
    observer: Name
    observed: Name
    created_at: Time
    lines: tuple[str, ...]


class Conclusion(Part):
    type: Literal["conclusion"]
    id: Name
    observer: Name
    observed: Name
    session: Name | None = None
    created_at: Time
    text: str


class End(Part):
    type: Literal["end"]
    counts: dict[str, int]


Record = Message | Memory
#: What lies between the header and the end.
Entry = (
    Workspace
    | Peer
    | Entity
    | Group
    | Session
    | Member
    | SessionScope
    | Record
    | NamedDocument
    | Strength
    | Reliance
    | Subscription
    | Card
    | Conclusion
)


def encode(line: Header | Entry | End) -> bytes:
    return line.model_dump_json(exclude_defaults=True).encode() + b"\n"
