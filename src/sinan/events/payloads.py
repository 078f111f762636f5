"""An event on the wire. It is the same in the inbox, in a stream and in a webhook's request."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field

from sinan.events import delivery
from sinan.events.storage import EventType
from sinan.repository.models import (
    RecordType,
)


class Event(BaseModel):
    """A `withdrawn` event says nothing of its memory but the id."""

    id: str = Field(description="Also the cursor from which to read on.")
    type: EventType
    created_at: datetime
    record_id: str
    record_type: RecordType
    text: str | None = Field(description="As it was written, not sanitised.")
    owner_peer: str | None
    author: str | None = Field(None, description="Who wrote the text, if that is not its owner.")
    session: str | None
    document: str | None = Field(None, description="The name of the document that it is from.")
    heading: str | None = None
    entities: list[str]
    scope: str | None
    about: list[str] = Field(
        description="The memories that it corrects, disputes or also withdraws."
    )
    current: bool = Field(description="False if the record no longer holds.")

    @classmethod
    def of(cls, event: delivery.Event) -> Self:
        record, memory = event.record, event.memory
        return cls(
            id=event.id,
            type=event.type,
            created_at=event.at,
            record_id=event.record_id,
            record_type=record.type if record else RecordType.MEMORY,
            text=record.text if record else None,
            owner_peer=record.owner if record else None,
            author=record.other_author if record else None,
            session=record.session if record else None,
            **(record.citation._asdict() if record and record.citation else {}),
            entities=record.entities if record else [],
            scope=(memory.scope.text or None) if memory else None,
            about=list(event.about),
            current=event.is_current,
        )
