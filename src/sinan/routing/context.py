"""Context for a prompt: the digest of memories leads, and routed messages fill the budget."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, decide
from sinan.memory.digest import Digest, Entry, Tally, make_digest
from sinan.memory.drafts import scope_for
from sinan.memory.settings import read_settings
from sinan.routing import passages
from sinan.routing.passages import Block
from sinan.routing.plan import make_plan
from sinan.routing.rendering import FRAME_TOKENS, Line, frame, low_confidence_line, memory_line
from sinan.search.catalog import MEMORIES
from sinan.search.index import Index
from sinan.text.scope import Scope
from sinan.text.tokens import count_tokens


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    tokens: int
    limit: int | None = None
    scope: Scope | None = None


@dataclass(frozen=True, slots=True)
class Context:
    text: str
    tokens: int
    #: Memories, then messages, each best first. `text` has the messages by session, as said.
    blocks: list[Block]
    low_confidence: Block | None
    warnings: list[str]


def build_context(
    db: Connection, caller: Caller, index: Index, tally: Tally, request: Request
) -> Context:
    settings = read_settings(db, caller)
    view = index.view(db, caller, settings.shelf)
    digest = Digest([])
    if settings.memory_enabled:
        digest = make_digest(
            index.view(db, caller, MEMORIES),
            request.query,
            scope_for(caller, request.scope),
            request.limit or settings.digest_limit,
            settings.threshold,
        )
        tally.note(caller, empty=not digest.entries)

    room = request.tokens - FRAME_TOKENS
    memories = _fitting(view.viewer, digest.entries, memory_line, room)
    plan = make_plan(view, request.query)
    messages = passages.fill(view, plan, room - sum(block.line.tokens for block in memories))
    place = {lead.id: position for position, lead in enumerate(plan.sessions)}
    shown = memories + sorted(
        messages,
        key=lambda b: (
            place.get(b.record.session or "", len(place)),
            b.record.session,
            b.record.id,
        ),
    )
    guess = []
    if digest.nearest and not shown:
        shown = guess = _fitting(view.viewer, [digest.nearest], low_confidence_line, room)
    text = frame([block.line for block in shown])
    warnings = [
        f"injection: {', '.join(block.line.findings)} in record {block.record.public_id}"
        for block in shown
        if block.line.findings
    ]
    return Context(
        text, count_tokens(text), memories + messages, guess[0] if guess else None, warnings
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
            access = decide(viewer, record.rule)
            blocks.append(Block(record, record.text, entry.score, entry.reason, access, line))
    return blocks
