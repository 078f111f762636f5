"""Context for a prompt: corrections lead, then pinned and matching memories, a peer's profile,
what Honcho derived, and messages."""

from collections import defaultdict
from collections.abc import Collection, Sequence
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
from sinan.context.memory_blocks import fitting, memory_block, with_their_updates
from sinan.context.plan import Plan, make_plan
from sinan.context.profile_section import Section, profile_section
from sinan.events import unseen
from sinan.events.delivery import Event
from sinan.events.unseen import Bookmark, Unseen
from sinan.memory.digest import Applying, Digest, DigestCounts, Entry, Standing, share_out
from sinan.memory.memory_query import said_within, scope_for
from sinan.memory.updates import Updates
from sinan.repository import quotes
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index
from sinan.text.excerpts import excerpt
from sinan.text.looking_back import looks_back
from sinan.text.scope import REPOSITORY, Scope
from sinan.text.terms import terms
from sinan.text.tokens import count_tokens

# The most of the budget that each may take.
_PINNED_SHARE, _PROFILE_SHARE = 0.3, 1 / 3
# What happened is told by the messages that match, so the profile leaves them more room.
_PROFILE_SHARE_LOOKING_BACK = 0.1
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
    #: Empty for nobody.
    about: str | None = None
    profile: bool = True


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
    plan: Plan | None = None,
) -> BuiltContext:
    """`plan` is the one by which the `notes` were chosen, in an earlier snapshot."""
    scope = scope_for(reader.caller, request.scope)
    settings, view, viewer = reader.settings, said_within(index.view(reader), scope), reader.viewer
    limit, room = request.limit or settings.digest_limit, request.tokens - FRAME_TOKENS
    memories = Applying(view.on(MEMORIES), scope, request.about)
    digest, pins, news = Digest([]), list[Entry](), Unseen([])
    if settings.memory_enabled:
        news = unseen.find(reader, request.conversation)
        if request.conversation:
            news = _in_this_repository(news, scope)
        digest = memories.digest(request.query, limit, settings.threshold)
        pins = memories.pinned()

    places = _places_for_corrections(news, digest, limit)
    groups = _corrections(viewer, memories.updates, news.events, digest, room, places)
    corrections = {group[-1].id: group[-1] for group in groups}
    told = list({b.id: corrections.get(b.id, b) for group in groups for b in group}.values())
    share = min(int(room * _PINNED_SHARE), room - _size(told))
    leading = told + _after(told, viewer, _unserved(pins, told), share)
    corrected = [block.record for block in told if block.record]
    entries = share_out(_unserved(digest.entries, leading), limit, given=corrected)
    leading += _after(leading, viewer, entries, room - _size(leading))

    profile = Section([], [])
    peer = reader.other_member() or reader.caller.peer if request.about is None else request.about
    if request.profile and peer:
        part = _PROFILE_SHARE_LOOKING_BACK if looks_back(request.query) else _PROFILE_SHARE
        share = min(int(room * part), room - _size(leading))
        most = request.limit and request.limit - sum(b.type is BlockType.MEMORY for b in leading)
        profile = profile_section(view, memories, peer, request.query, leading, share, most)
    room -= _size(leading) + profile.tokens
    if plan is None or plan.stamp != view.stamp:
        plan = make_plan(view, request.query)
    derived = _derived(
        _not_learned(notes, leading + profile.blocks), plan, int(room * _DERIVED_SHARE)
    )
    found = context_messages.fill(view, plan, room - _size(derived))
    found = _not_quoted(reader, found, leading + profile.blocks)
    profile, messages = profile.joined_with(found)
    as_said = _as_said(found, plan, {block.id for block in messages})
    shown = leading + profile.blocks + derived + as_said
    guess = []
    if digest.nearest and not shown:
        shown = as_said = guess = fitting(viewer, [digest.nearest], low_confidence_line, room)
    if settings.memory_enabled:  # only now, since a search may make the read begin again
        counts.note(reader, empty=not digest.entries)
    text = frame([*_lines(leading), *profile.lines, *_lines(derived + as_said)])
    warnings = [_injection(block) for block in shown if block.line.findings]
    if left_out := sum(entry.memory.content.pinned for entry in _unserved(pins, shown)):
        warnings.append(f"pinned: {left_out} of the pinned memories found no room")
    return BuiltContext(
        text,
        count_tokens(text),
        leading + profile.blocks + derived + messages,
        guess[0] if guess else None,
        warnings,
        news.after_telling(len(groups)),
    )


def _unserved(entries: Sequence[Entry], served: Sequence[Block]) -> list[Entry]:
    ids = {block.id for block in served if block.record}
    return [entry for entry in entries if entry.memory.id not in ids]


def _after(ahead: list[Block], viewer: Viewer, entries: list[Entry], room: int) -> list[Block]:
    return with_their_updates(ahead, fitting(viewer, entries, memory_line, room))


def _not_quoted(reader: Reader, found: list[Block], served: Sequence[Block]) -> list[Block]:
    """Without the messages that say no more than served memories quote, unless one is an update."""
    quoted = defaultdict[str, set[str]](set)
    for origin in quotes.origins_of(reader, (b.record for b in served if b.record)).values():
        quoted[origin.messages[0].public_id].update(terms(origin.words))
    updates = {block.updated_by for block in found}
    return [
        block
        for block in found
        if block.id in updates
        or not (quoted[block.id] and quoted[block.id].issuperset(terms(block.text)))
    ]


def _not_learned(notes: Sequence[DerivedText], served: Sequence[Block]) -> list[DerivedText]:
    """Honcho's card and representation of a peer say in other words what was learned from it."""
    learned = {b.record.owner for b in served if b.record and b.record.is_learned}
    of_a_peer = BlockType.CARD, BlockType.REPRESENTATION
    return [note for note in notes if not (note.type in of_a_peer and note.about in learned)]


def _in_this_repository(news: Unseen, scope: Scope) -> Unseen:
    """A conversation stays in its repository, so it is never told the corrections of another."""
    here = [e for e in news.events if not e.memory or not _is_elsewhere(e.memory.scope, scope)]
    return replace(news, events=here)


def _is_elsewhere(one: Scope, other: Scope) -> bool:
    return len({value for key, value in one.premises | other.premises if key == REPOSITORY}) > 1


def _places_for_corrections(news: Unseen, digest: Digest, limit: int) -> int:
    """The guards keep their places, and other authors' memories up to half of all."""
    correcting = {event.record.author_id for event in news.events if event.record}
    guards = sum(entry.standing is Standing.GUARD for entry in digest.entries)
    others = sum(entry.memory.record.author_id not in correcting for entry in digest.entries)
    return max(limit - max(guards, min(others, limit // 2)), 1)


def _corrections(
    viewer: Viewer, updates: Updates, events: Sequence[Event], digest: Digest, room: int, limit: int
) -> list[list[Block]]:
    """What the caller relied on, and has since changed: the first of the events, within half of
    the room. The first of all may take the whole.

    `limit` bounds the corrections, which are memories. The rest wait for the next context.
    """
    groups: list[list[Block]] = []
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
    return [memory_block(viewer, entry, memory_line(entry)), replace(block, updated_by=latest.id)]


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


def _as_said(messages: list[Block], plan: Plan, ids: Collection[str]) -> list[Block]:
    """Those with these ids, by session and then in the order said, except that an update goes
    before what it updates."""
    place = {lead.id: position for position, lead in enumerate(plan.sessions)}
    keys: dict[str, tuple[object, ...]] = {}
    for position, block in enumerate(messages):
        if block.updated_by:
            keys[block.id] = (*keys[block.updated_by], position)
        elif record := block.record:
            session = "" if record.citation else record.session or ""
            keys[block.id] = place.get(session, len(place)), session, record.id
    return sorted(
        (block for block in messages if block.id in ids), key=lambda block: keys[block.id]
    )


def _injection(block: Block) -> str:
    where = f"record {block.id}" if block.record else block.id
    return f"injection: {', '.join(block.line.findings)} in {where}"


def _lines(blocks: list[Block]) -> list[Line]:
    return [block.line for block in blocks]


def _size(blocks: list[Block]) -> int:
    return sum(block.line.tokens for block in blocks)
