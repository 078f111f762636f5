"""Context for a prompt: corrections lead, then memories, what Honcho derived, and messages."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sinan.access.read_policy import Viewer
from sinan.context import messages as context_messages
from sinan.context.blocks import (
    FRAME_TOKENS,
    Block,
    BlockType,
    Line,
    changed_line,
    corrected_line,
    derived_line,
    frame,
    low_confidence_line,
    memory_line,
    shown_subject,
    withdrawn_line,
)
from sinan.context.honcho_fetch import DerivedText
from sinan.context.plan import Plan, make_plan
from sinan.events import unseen
from sinan.events.delivery import Event
from sinan.events.unseen import Bookmark, Unseen
from sinan.memory.digest import (
    Digest,
    DigestCounts,
    Entry,
    Standing,
    applying,
    make_digest,
    share_out,
)
from sinan.memory.memory_query import scope_for
from sinan.memory.updates import Updates
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index, View
from sinan.text.excerpts import excerpt
from sinan.text.scope import Scope
from sinan.text.tokens import count_tokens

# Of the room that memories leave. Messages are the record, so they keep the other half.
_DERIVED_SHARE = 0.5
_WHY_DERIVED = {
    BlockType.ANSWER: "Honcho's answer to {}",
    BlockType.SUMMARY: "the route leads to session {}",
    BlockType.CARD: "the route leads to peer {}",
    BlockType.REPRESENTATION: "the route leads to peer {}",
}


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    tokens: int
    limit: int | None = None
    scope: Scope | None = None
    conversation: str | None = None


@dataclass(frozen=True, slots=True)
class BuiltContext:
    text: str
    tokens: int
    #: In the order of `text`, except that it has the messages by session, as they were said.
    blocks: list[Block]
    low_confidence: Block | None
    warnings: list[str]
    #: To be kept before the answer leaves, so that its corrections are told only once.
    bookmark: Bookmark | None


def build_context(
    reader: Reader,
    index: Index,
    counts: DigestCounts,
    request: Request,
    notes: Sequence[DerivedText],
) -> BuiltContext:
    settings, view, viewer = reader.settings, index.view(reader), reader.viewer
    digest, news = Digest([]), Unseen([])
    limit = request.limit or settings.digest_limit
    if settings.memory_enabled:
        news = unseen.find(reader, request.conversation)
        memories, scope = view.on(MEMORIES), scope_for(reader.caller, request.scope)
        within = applying(memories, scope, None)
        digest = make_digest(memories, within, request.query, scope, limit, settings.threshold)

    room = request.tokens - FRAME_TOKENS
    places = _places_for_corrections(news, digest, limit)
    groups = _corrections(view, news.events, digest, room, places)
    corrections = {group[-1].id: group[-1] for group in groups}
    told = list({b.id: corrections.get(b.id, b) for group in groups for b in group}.values())
    corrected = [block.record for block in told if block.record]
    entries = [e for e in digest.entries if all(e.memory.id != r.public_id for r in corrected)]
    entries = share_out(entries, limit, given=corrected)
    leading = _with_their_updates(told, _fitting(viewer, entries, memory_line, room - _size(told)))
    plan = make_plan(view, request.query)
    leading += _derived(notes, plan, int((room - _size(leading)) * _DERIVED_SHARE))
    messages = context_messages.fill(view, plan, room - _size(leading))
    shown = leading + _as_said(messages, plan)
    guess = []
    if digest.nearest and not shown:
        shown = guess = _fitting(viewer, [digest.nearest], low_confidence_line, room)
    if settings.memory_enabled:  # only now, since a search may make the read begin again
        counts.note(reader, empty=not digest.entries)
    text = frame([block.line for block in shown])
    warnings = [_injection(block) for block in shown if block.line.findings]
    return BuiltContext(
        text,
        count_tokens(text),
        leading + messages,
        guess[0] if guess else None,
        warnings,
        news.after_telling(len(groups)),
    )


def _places_for_corrections(news: Unseen, digest: Digest, limit: int) -> int:
    """The guards keep their places, and other authors' memories up to half of all."""
    correcting = {event.record.author_id for event in news.events if event.record}
    guards = sum(entry.standing is Standing.GUARD for entry in digest.entries)
    others = sum(entry.memory.record.author_id not in correcting for entry in digest.entries)
    return max(limit - max(guards, min(others, limit // 2)), 1)


def _corrections(
    view: View, events: Sequence[Event], digest: Digest, room: int, limit: int
) -> list[list[Block]]:
    """What the caller relied on, and has since changed: the first of the events, within half of
    the room. The first of all may take the whole.

    `limit` bounds the corrections, which are memories. The rest wait for the next context.
    """
    if not events:
        return []
    groups: list[list[Block]] = []
    viewer, updates = view.reader.viewer, Updates(view.on(MEMORIES))
    used, places = 0, limit
    for event in events:
        group = _correction(viewer, event, digest, updates)
        if event.record and (_size(group) > room or len(group) > limit):
            # Or it would hold up the others for ever.
            group = [
                replace(group[-1], text="", line=changed_line(event.record_id), updated_by=None)
            ]
        used += _size(group)
        places -= sum(block.type is BlockType.MEMORY for block in group)
        if places < 0 or used > (room // 2 if groups else room):
            break
        groups.append(group)
    return groups


def _correction(viewer: Viewer, event: Event, digest: Digest, updates: Updates) -> list[Block]:
    """The event's block, after that of a memory which has since updated the correction."""
    if event.memory is None:
        reason = "a memory that was served before no longer holds, or may no longer be read"
        line = withdrawn_line(", ".join([event.record_id, *event.about]))
        return [Block(event.record_id, BlockType.WITHDRAWN, "", reason, line)]
    memory, latest = event.memory, updates.chain(event.memory)[0]
    update = updates.among(memory, [latest.id])
    reason = f"corrects {', '.join(event.about)}, which was served before"
    block = Block.of(
        viewer, memory.record, memory.summary, reason, corrected_line(memory, update), 1.0
    )
    if update is None:
        return [block]
    entry = next((each for each in digest.entries if each.memory.id == latest.id), None)
    entry = replace(entry or Entry.updating(latest), score=1.0, update=None)
    return [_block(viewer, entry, memory_line(entry)), replace(block, updated_by=latest.id)]


def _block(viewer: Viewer, entry: Entry, line: Line) -> Block:
    memory = entry.memory
    block = Block.of(viewer, memory.record, memory.summary, entry.reason, line, entry.score)
    return replace(block, updated_by=entry.update.by.id if entry.update else None)


def _fitting(
    viewer: Viewer, entries: list[Entry], render: Callable[[Entry], Line], room: int
) -> list[Block]:
    """A memory is given whole or not at all, since a part of one may say something else.

    An author gets more than half of the room only once the others have had their turn. Until
    then, room is kept for one short line by an author that has none yet.
    """
    lines, used = list(map(render, entries)), Counter[int]()
    authors = [entry.memory.record.author_id for entry in entries]
    chosen: set[int] = set()
    for share in (room // 2, room) if len(set(authors)) > 1 else (room,):
        for place, (author, line) in enumerate(zip(authors, lines, strict=True)):
            short = [
                lines[later].tokens
                for later in range(place + 1, len(lines) if share < room else 0)
                if authors[later] not in (author, *used) and lines[later].tokens <= room // 4
            ]
            free = room - used.total() - min(short, default=0)
            if place not in chosen and line.tokens <= min(free, share - used[author]):
                used[author] += line.tokens
                chosen.add(place)
    return [_block(viewer, entries[place], lines[place]) for place in sorted(chosen)]


def _with_their_updates(told: list[Block], blocks: list[Block]) -> list[Block]:
    """A memory is left out if what updates it found no room ahead of it."""
    kept = list(told)
    for block in blocks:
        if block.updated_by is None or any(each.id == block.updated_by for each in kept):
            kept.append(block)
    return kept


def _derived(notes: Sequence[DerivedText], plan: Plan, room: int) -> list[Block]:
    """Each may take half of the room that is left, the last all of it, or else is cut to that."""
    blocks = []
    for position, note in enumerate(notes, start=1):
        share = room if position == len(notes) else room // 2
        text, line = note.text, derived_line(note.type, note.about, note.text)
        allowance = share - derived_line(note.type, note.about, "").tokens
        while text and line.tokens > share:
            allowance = allowance * 9 // 10  # quoting and sanitising lengthen it
            text = excerpt(note.text, set(plan.query.terms), allowance)
            line = derived_line(note.type, note.about, text)
        if text and line.tokens <= room:
            room -= line.tokens
            id_ = "answer" if note.type is BlockType.ANSWER else f"{note.type}:{note.about}"
            reason = _WHY_DERIVED[note.type].format(shown_subject(note.type, note.about).text)
            blocks.append(Block(id_, note.type, text, reason, line, excerpt=text != note.text))
    return blocks


def _as_said(messages: list[Block], plan: Plan) -> list[Block]:
    """By session and then in the order said, except that an update goes before what it updates."""
    place = {lead.id: position for position, lead in enumerate(plan.sessions)}
    keys: dict[str, tuple[object, ...]] = {}
    for position, block in enumerate(messages):
        if block.updated_by:
            keys[block.id] = (*keys[block.updated_by], position)
        elif record := block.record:
            session = "" if record.citation else record.session or ""
            keys[block.id] = place.get(session, len(place)), session, record.id
    return sorted(messages, key=lambda block: keys[block.id])


def _injection(block: Block) -> str:
    where = f"record {block.id}" if block.record else block.id
    return f"injection: {', '.join(block.line.findings)} in {where}"


def _size(blocks: list[Block]) -> int:
    return sum(block.line.tokens for block in blocks)
