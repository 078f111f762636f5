"""Access rules and records, as /v1 shows them."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Query
from pydantic import Field

from sinan.access.rules import Sharing, Visibility
from sinan.api.fields import Name
from sinan.api.native.base import Body
from sinan.repository import models
from sinan.repository.metadata import MAX_NAMED_READERS
from sinan.repository.models import RecordType
from sinan.repository.reader import Reader

Readers = Annotated[list[Name], Field(max_length=MAX_NAMED_READERS)]


Lineage = Annotated[
    bool,
    Query(
        description="Also what it replaced, what replaced it, and "
        "retraction reasons, as far as the caller may."
    ),
]


def sharing_stated(
    visibility: Visibility | None, peers: list[str] | None, groups: list[str] | None
) -> Sharing | None:
    """None if the request states no rule. Named readers with no visibility are private."""
    if (visibility, peers, groups) == (None, None, None):
        return None
    readers = (tuple(dict.fromkeys(names or ())) for names in (peers, groups))
    return Sharing(visibility or Visibility.PRIVATE, *readers)


class AccessRule(Body):
    visibility: Visibility
    allowed_peers: Readers = Field([])
    allowed_groups: Readers = Field([])

    @classmethod
    def of(cls, rule: Sharing, **rest: Any) -> Self:
        return cls(
            visibility=rule.visibility,
            allowed_peers=list(rule.allowed_peers),
            allowed_groups=list(rule.allowed_groups),
            **rest,
        )

    def sharing(self) -> Sharing:
        peers, groups = dict.fromkeys(self.allowed_peers), dict.fromkeys(self.allowed_groups)
        return Sharing(self.visibility, tuple(peers), tuple(groups))


class Record(AccessRule, extra="ignore"):
    id: str
    type: RecordType
    text: str
    owner_peer: str
    session: str | None
    created_at: datetime
    entities: list[str]

    @classmethod
    def showing(cls, reader: Reader, stored: models.Record, **rest: Any) -> Self:
        fields = {
            "id": stored.public_id,
            "type": stored.type,
            "text": stored.text,
            "owner_peer": stored.owner,
            "session": stored.session,
            "created_at": stored.occurred_at,
            "entities": stored.entities,
        }
        cited = stored.citation._asdict() if stored.citation else {}
        return cls.of(reader.sharing_of(stored.rule), **fields | cited | rest)


class Text(Record):
    """A message, or a section of a document."""

    type: Literal[RecordType.MESSAGE, RecordType.DOCUMENT]
    document: str | None = Field(None, description="The name of the document that it is from.")
    heading: str | None = Field(None, description="With those above it: `Runbook > Retries`.")
