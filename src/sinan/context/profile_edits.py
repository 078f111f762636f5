"""Forgets an item of a profile, or makes way for its correction."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

from sinan.access.rules import Sharing, Visibility
from sinan.context import profile
from sinan.context.profile import Item
from sinan.errors import Conflict, NotFound
from sinan.memory.drafts import Draft
from sinan.memory.memory_query import newest_first
from sinan.repository import quotes
from sinan.repository.memory_writer import MemoryWriter
from sinan.repository.models import Content, Handle, Mask, RecordType, State
from sinan.repository.omissions import Omission
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.search.view import Index, View
from sinan.text.terms import terms

_WORDS_COMPARED = 8


@dataclass(frozen=True, slots=True)
class Found:
    peer: str
    item: Item
    #: The others in the same words, which would take its place in the profile.
    repeats: list[Item]
    #: Whether a correction can supersede it, which keeps it as history.
    may_supersede: bool = False


def find(writer: Writer, index: Index, peer: str, item_id: str) -> Found:
    """In a read. A hidden item and a missing one get the same NotFound."""
    view = index.view(writer)
    within = profile.candidates(view, peer, view.visible)
    named = writer.find([item_id, item_id.rpartition(":")[0]])
    numbers = [number for record in named if within[number := view.number_of(record.id)]]
    item = next((each for each in profile.items_in(view, numbers) if each.id == item_id), None)
    if item is None:
        raise NotFound(f"The profile of {peer} has no such item.")
    writer.authorize_mending(peer, item.record)
    wordings = {item.text: item.wording}
    for origin in quotes.origins_of(writer, [item.record]).values():
        wordings.setdefault(origin.words or item.text, profile.wording_of(origin.words))
    repeats = [
        other
        for text, wording in wordings.items()
        for other in profile.items_in(view, newest_first(within & _holding_all(view, text)))
        if other.wording == wording and other.id != item.id and writer.may_mend(peer, other.record)
    ]
    may_supersede = bool(item.memory and MemoryWriter(writer).may_correct(item.memory))
    return Found(peer, item, repeats, may_supersede)


def forget(writer: Writer, found: Found) -> None:
    """A memory is erased, with those about the peer that it replaced. A statement is omitted from
    now on, and its message stays."""
    _require_unchanged(writer, found.item)
    gone = [found.item, *found.repeats]
    linked = {each.public_id for item in gone for each in writer.lineage_of(Handle.of(item.record))}
    gone += [
        Item(memory.record, memory)
        for memory in writer.find_memories(sorted(linked))
        if memory.state is State.SUPERSEDED
        and memory.about == found.peer
        and writer.may_mend(found.peer, memory.record)
    ]
    _remove(writer, found.peer, gone)


def correction(reader: Reader, found: Found, text: str) -> Draft:
    """It has the item's readers or, as any write under an audience, stays in that session."""
    record, memory = found.item.record, found.item.memory
    draft = Draft(text, about=found.peer)
    if found.may_supersede:
        return replace(draft, supersedes=(record.public_id,))
    held = memory.content if memory else Content()
    draft = replace(draft, kind=held.kind, scope=held.scope, pinned=held.pinned or None)
    if reader.caller.audiences:
        return draft
    sharing = Sharing(Visibility.PRIVATE) if record.rule.limits else reader.sharing_of(record.rule)
    if sharing.visibility is Visibility.SESSION and record.session is None:
        sharing = replace(sharing, visibility=Visibility.PRIVATE)
    if sharing.visibility is Visibility.PRIVATE and record.owner != reader.caller.peer:
        sharing = replace(sharing, allowed_peers=(*sharing.allowed_peers, record.owner))
    in_session = sharing.visibility is Visibility.SESSION
    return replace(draft, sharing=sharing, session=record.session if in_session else None)


def make_way(writer: Writer, found: Found) -> None:
    """In the write that stores its `correction`, and before that."""
    _require_unchanged(writer, found.item)
    gone = found.repeats if found.may_supersede else [found.item, *found.repeats]
    _remove(writer, found.peer, gone)


def _holding_all(view: View, text: str) -> Mask:
    return reduce(and_, map(view.holding, terms(text)[:_WORDS_COMPARED]), view.visible)


def _require_unchanged(reader: Reader, item: Item) -> None:
    now = reader.get(item.record.public_id)
    if (now.id, now.rule) != (item.record.id, item.record.rule):
        raise Conflict("The item has just changed. Read the profile again.")


def _remove(writer: Writer, peer: str, items: list[Item]) -> None:
    for item in items:
        for record in writer.load([item.record.id]):
            if record.type is RecordType.MEMORY:
                writer.erase_from_profile(peer, record)
            elif part := item.statement:
                writer.omit_from_profile(peer, record, Omission(part.start, part.end, True))
