from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated, Self

from fastapi import Path, Query
from pydantic import BaseModel, Field

from sinan.api import secrets
from sinan.api.calls import AnyCall, AnyWriteCall, Call
from sinan.api.fields import Name, PathName
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memories import Remembered, remember_drafts
from sinan.api.native.memory_models import Sentence
from sinan.context import profile, profile_edits
from sinan.memory.memory_query import conflicting, said_within
from sinan.memory.updates import Updates
from sinan.repository import quotes
from sinan.repository.models import Record, RecordType
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.text.scope import Scope

router = workspace_router("people")

ItemId = Annotated[str, Path(pattern=r"^[A-Za-z0-9_-]+(:[0-9]+)?$", max_length=120)]


class ProfileSource(BaseModel):
    id: str
    type: RecordType
    owner_peer: str
    session: str | None

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(
            id=record.public_id, type=record.type, owner_peer=record.owner, session=record.session
        )


class ProfileItem(BaseModel):
    id: str = Field(description="To correct or forget it by.")
    record_id: str = Field(description="The memory, or the message that it is a part of.")
    type: RecordType = Field(description="`message` for the peer's own words.")
    text: str
    date: datetime
    source: ProfileSource = Field(description="For a learned memory its message, else the record.")
    author: str | None = Field(description="Who wrote the text, if that is not its owner.")
    learned: bool
    scope: str | None
    updated_by: str | None = Field(description="A later memory that replaces it, or may.")

    @classmethod
    def of(cls, reader: Reader, updates: Updates, item: profile.Item) -> Self:
        record, memory = item.record, item.memory
        origin = quotes.origins_of(reader, [record]).get(record.id)
        return cls(
            id=item.id,
            record_id=record.public_id,
            type=record.type,
            text=item.text,
            date=item.date,
            source=ProfileSource.of(origin.messages[0] if origin else record),
            author=record.other_author,
            learned=record.is_learned,
            scope=(memory and memory.scope.text) or None,
            updated_by=memory and updates.id_for(memory),
        )


class Profile(BaseModel):
    peer: str
    items: list[ProfileItem] = Field(description="The later first.")
    more: bool = Field(description="Whether there is another page.")


class ProfileCorrection(Body):
    text: Sentence = Field(description="What is so, in place of the item.")


@router.get("/peers/{peer}/profile")
async def get_profile(
    call: AnyCall,
    peer: PathName,
    page: Annotated[int, Query(ge=1, le=1000)] = 1,
    size: Annotated[int, Query(ge=1, le=100)] = 100,
    audience: Annotated[Name | None, Query(description="Where it will be said.")] = None,
) -> Profile:
    """What the caller may read about the peer that lasts. An unknown peer has an empty one."""
    return await profile_within(call, Scope(), peer, page, size, audience)


async def profile_within(
    call: Call, scope: Scope, peer: str, page: int, size: int, audience: str | None
) -> Profile:
    """Without the memories and messages whose scope conflicts with this one."""

    def read(reader: Reader) -> Profile:
        view = said_within(call.services.index.view(reader), scope)
        every = profile.every_item(view, peer, view.visible & ~conflicting(view, scope))
        found, updates = (
            list(islice(every, (page - 1) * size, page * size + 1)),
            Updates(view.on(MEMORIES)),
        )
        items = [ProfileItem.of(reader, updates, item) for item in found[:size]]
        return Profile(peer=peer, items=items, more=len(found) > size)

    return await call.heard_in(audience).serve(read)


@router.put("/peers/{peer}/profile/{item}")
async def correct_profile_item(
    call: AnyWriteCall, peer: PathName, item: ItemId, body: ProfileCorrection
) -> Remembered:
    """Puts a memory about the peer in the item's place, with the same readers."""
    found = await call.preview(profile_edits.find, call.services.index, peer, item)
    text, warnings = await secrets.screen(call, body.text)
    draft = await call.read(profile_edits.correction, found, text)
    make_way = partial(profile_edits.make_way, found=found)
    (answer,) = await remember_drafts(call, [draft], None, make_way)
    answer.warnings[:0] = warnings
    return answer


@router.delete("/peers/{peer}/profile/{item}", status_code=204)
async def forget_profile_item(call: AnyWriteCall, peer: PathName, item: ItemId) -> None:
    """A memory is erased, with those that it superseded. The peer's own words leave the profile and
    contexts, and are not learned from. Their message stays, until it is deleted as a record."""
    found = await call.preview(profile_edits.find, call.services.index, peer, item)
    await call.write(profile_edits.forget, found)
