"""Context for a prompt: corrections lead, then memories, what Honcho derived, and messages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Viewer
from sinan.memory.digest import Digest, Entry, Standing, Tally, make_digest
from sinan.memory.drafts import scope_for
from sinan.memory.settings import read_settings
from sinan.propagation import unseen
from sinan.propagation.unseen import Bookmark, Unseen
from sinan.routing import corrections, passages
from sinan.routing.blocks import Block, BlockType
from sinan.routing.honcho_fetch import DerivedText
from sinan.routing.plan import Plan, make_plan
from sinan.routing.rendering import (
    FRAME_TOKENS,
    Line,
    derived_line,
    frame,
    low_confidence_line,
    memory_line,
)
from sinan.search.catalog import MEMORIES
from sinan.search.index import Index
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
class Context:
    text: str
    tokens: int
    #: In the order of `text`, except that it has the messages by session, as they were said.
    blocks: list[Block]
    low_confidence: Block | None
    warnings: list[str]
    #: To be kept before the answer leaves, so that its corrections are told only once.
    bookmark: Bookmark | None


def build_context(
    db: Connection,
    caller: Caller,
    index: Index,
    tally: Tally,
    request: Request,
    notes: Sequence[DerivedText],
) -> Context:
    settings = read_settings(db, caller)
    view = index.view(db, caller, settings.shelf)
    digest, news = Digest([]), Unseen([])
    limit = request.limit or settings.digest_limit
    if settings.memory_enabled:
        news = unseen.find(db, caller, view.viewer, request.conversation)
        digest = make_digest(
            view.on(MEMORIES),
            request.query,
            scope_for(caller, request.scope),
            limit,
            settings.threshold,
        )

    room = request.tokens - FRAME_TOKENS
    guards = sum(entry.standing is Standing.GUARD for entry in digest.entries)
    told = corrections.lead(view.viewer, news.events, room, max(limit - guards, 1))
    corrected = {block.id for block in told if block.record}
    entries = [entry for entry in digest.entries if entry.memory.id not in corrected]
    entries = entries[: limit - len(corrected)]
    leading = told + _fitting(view.viewer, entries, memory_line, room - _size(told))
    plan = make_plan(view, request.query)
    leading += _derived(notes, plan, int((room - _size(leading)) * _DERIVED_SHARE))
    messages = passages.fill(view, plan, room - _size(leading))
    shown = leading + _as_said(messages, plan)
    guess = []
    if digest.nearest and not shown:
        shown = guess = _fitting(view.viewer, [digest.nearest], low_confidence_line, room)
    if settings.memory_enabled:  # only now, since a search may make the read begin again
        tally.note(caller, view.viewer, empty=not digest.entries)
    text = frame([block.line for block in shown])
    warnings = [_injection(block) for block in shown if block.line.findings]
    return Context(
        text,
        count_tokens(text),
        leading + messages,
        guess[0] if guess else None,
        warnings,
        news.after_telling(len(told)),
    )


def _fitting(
    viewer: Viewer, entries: list[Entry], render: Callable[[Entry], Line], room: int
) -> list[Block]:
    """A memory is given whole or not at all, since a part of one may say something else."""
    blocks = []
    for entry in entries:
        record, line = entry.memory.record, render(entry)
        if line.tokens <= room:
            room -= line.tokens
            blocks.append(Block.of(viewer, record, record.text, entry.reason, line, entry.score))
    return blocks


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
            reason = _WHY_DERIVED[note.type].format(note.about)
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
            keys[block.id] = place.get(record.session or "", len(place)), record.session, record.id
    return sorted(messages, key=lambda block: keys[block.id])


def _injection(block: Block) -> str:
    where = f"record {block.id}" if block.record else block.id
    return f"injection: {', '.join(block.line.findings)} in {where}"


def _size(blocks: list[Block]) -> int:
    return sum(block.line.tokens for block in blocks)
