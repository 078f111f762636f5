"""The optional fields of the client's calls. Each is sent as the HTTP field of the same name."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal, TypedDict

Scope = str | Mapping[str, str | int | float | bool]
#: A datetime with no time zone is read as UTC.
Time = date | str
Visibility = Literal["private", "session", "workspace"]
Kind = Literal["semantic", "episode", "procedure"]


class Access(TypedDict, total=False):
    """Not with a user, whose records stay in their chat until they are shared."""

    visibility: Visibility
    allowed_peers: Sequence[str]
    allowed_groups: Sequence[str]
    session: str


class Memory(Access, total=False):
    kind: Kind
    detail: str
    entities: Sequence[str]
    tags: Sequence[str]
    scope: Scope
    source: str
    confidence: Literal["high", "medium", "low", "speculative"]
    importance: float
    occurred_at: Time
    expires_at: Time
    about: str
    pinned: bool
    editable_by: Literal["owner", "readers"]
    supersedes: Sequence[str]
    retracts: Sequence[str]
    if_versions: Mapping[str, int]
    verify_cmd: str
    verify_expect: str
    verify_artifact: str
    verify_result: Literal["pass", "fail"]
    verified_at: Time
    guard_trigger: str
    guard_action: str


class Question(TypedDict, total=False):
    scope: Scope
    about: str
    audience: str


class ForContext(Question, total=False):
    tokens: int
    limit: int
    conversation: str
    profile: bool
    derived: bool
    chat: bool
    deadline: float


class ForVerify(Question, total=False):
    as_of: Time


class ForRecall(ForVerify, total=False):
    limit: int
    types: Sequence[Literal["memory", "message", "document"]]
    entities: Sequence[str]
    kind: Kind
    since: Time
    until: Time
    owner: str
    session: str
    include_demoted: bool
    include_retired: bool
    pinned: bool
    reinforce: bool
