"""Context for a prompt: follows the route plan, and loads only what fits the budget."""

from dataclasses import dataclass

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.policy import Reason, decide
from sinan.records import reading
from sinan.records.record import Record
from sinan.routing.plan import Plan, make_plan
from sinan.routing.rendering import FRAME_TOKENS, Line, frame, message_line
from sinan.search.index import Index, View
from sinan.search.ranking import Hit, Signal
from sinan.text.excerpts import excerpt
from sinan.text.terms import fold, terms
from sinan.text.tokens import count_tokens

# About what a line's date, names and quotes take.
_LINE_TOKENS = 14
# A longer record is cut to an excerpt when it would take over half of the budget.
_LONG_TOKENS = 120
_SHORTEST_EXCERPT = 40
_WORDS_CITED = 5


@dataclass(frozen=True, slots=True)
class Block:
    record: Record
    text: str
    score: float
    reason: str
    access: Reason
    line: Line


@dataclass(frozen=True, slots=True)
class Context:
    text: str
    tokens: int
    #: Best first. `text` has them by session, in the order in which they were said.
    blocks: list[Block]
    warnings: list[str]


def build_context(db: Connection, caller: Caller, index: Index, query: str, tokens: int) -> Context:
    view = index.view(db, caller)
    plan = make_plan(view, query)
    blocks = _fill(view, plan, tokens - FRAME_TOKENS)
    place = {lead.id: position for position, lead in enumerate(plan.sessions)}
    in_order = sorted(blocks, key=lambda b: (place.get(b.record.session or "", 0), b.record.id))
    text = frame([block.line for block in in_order])
    warnings = [
        f"injection: {', '.join(block.line.findings)} in record {block.record.public_id}"
        for block in blocks
        if block.line.findings
    ]
    return Context(text, count_tokens(text), blocks, warnings)


def _fill(view: View, plan: Plan, room: int) -> list[Block]:
    """Picks by the sizes in the index, loads those, and goes round again if room is left."""
    longest = max(room // 2, _LONG_TOKENS)
    blocks: list[Block] = []
    said: set[tuple[str, str]] = set()
    waiting = plan.hits
    while chosen := _choose(view, waiting, room, longest):
        waiting = [hit for hit in waiting if hit.number not in chosen]
        for record in reading.load_numbered(view, chosen):
            hit = chosen[view.number_of(record.id)]
            text = record.text
            if record.token_count > _LONG_TOKENS:
                share = min(longest, room - message_line(record, "").tokens)
                if record.token_count > share:
                    text = excerpt(text, set(plan.query.terms), share * 9 // 10)
            line = message_line(record, text)
            if text.strip() and line.tokens <= room and (record.owner, text) not in said:
                room -= line.tokens
                said.add((record.owner, text))
                reason, access = _why(plan, hit, record), decide(view.viewer, record.rule)
                blocks.append(Block(record, text, round(hit.score, 4), reason, access, line))
    return sorted(blocks, key=lambda block: -block.score)


def _choose(view: View, hits: list[Hit], room: int, longest: int) -> dict[int, Hit]:
    chosen = {}
    for hit in hits:
        size = int(view.columns.token_count[hit.number])
        if size > _LONG_TOKENS:
            size = min(size, longest, max(room - _LINE_TOKENS, _SHORTEST_EXCERPT))
        if size + _LINE_TOKENS <= room:
            room -= size + _LINE_TOKENS
            chosen[hit.number] = hit
    return chosen


def _why(plan: Plan, hit: Hit, record: Record) -> str:
    named = [mention.name for mention in plan.mentions if hit.number in mention.numbers]
    reasons = [f"mentions {', '.join(named)}"] if named else []
    if words := _shared_words(plan, record, named):
        reasons.append(f"matches {', '.join(words[:_WORDS_CITED])}")
    if Signal.NEIGHBOUR in hit.signals and not reasons:
        reasons.append("part of an exchange that matches")
    if Signal.SPEAKER in hit.signals:
        reasons.append(f"said by {record.owner}, whom the query names")
    if Signal.DATE in hit.signals:
        reasons.append("from the time that the query names")
    return "; ".join(reasons) or "matches the query"


def _shared_words(plan: Plan, record: Record, named: list[str]) -> list[str]:
    """The query's words that the record holds, as they were typed, leaving out the names."""
    held = set(terms(record.text)).difference(*map(terms, named))
    spaced = [w for w in plan.query.words if len(w) > 1 and not held.isdisjoint(terms(w))]
    typed = fold(plan.query.text)
    unspaced = [t for t in plan.query.terms if len(t) == 2 and not t.isascii() and t in held]
    return sorted(dict.fromkeys(spaced + unspaced), key=typed.find)
