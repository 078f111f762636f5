"""What one batch taught, from the LLM's first answer to the commit that stores it.

A learned memory never gets a second version, as versions are erased together. One that is replaced
is superseded, and one that is said again is folded under the later, so each keeps its own sources.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import combinations
from typing import NamedTuple

from sqlalchemy import Connection

from sinan.events import duplicate_candidates
from sinan.judging.questions import is_plain
from sinan.learning import history
from sinan.learning.batches import Batch
from sinan.learning.questions import CompareQuestion, Comparison, Fact, Listed
from sinan.memory.drafts import new_memory
from sinan.memory.likeness import doubt
from sinan.memory.memory_query import MemoryQuery
from sinan.repository import directory, learning_queue, omissions, quotes
from sinan.repository.learning_queue import Stage
from sinan.repository.links import Link, LinkKind
from sinan.repository.memory_writer import Destination, MemoryWriter
from sinan.repository.models import Confidence, Content, Record
from sinan.repository.omissions import Omission
from sinan.repository.quotes import Quote
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index
from sinan.store.columns import now
from sinan.text.scope import Scope

_CONTENT = Content(confidence=Confidence.MEDIUM, importance=Confidence.MEDIUM.importance)


class _Entry(NamedTuple):
    """A new fact or an earlier memory. They sort in the order in which they were said."""

    at: datetime
    quote: Quote
    summary: str
    #: None for a new fact.
    record_id: int | None = None
    fact: Fact | None = None
    #: See `effects.Asserted`.
    similar: Sequence[int] = ()


@dataclass(frozen=True, slots=True)
class Lesson:
    batch: Batch
    entries: list[_Entry]
    #: The places of the pairs that a read could mark by their wording, unless they are answered.
    doubted: Set[tuple[int, int]] = frozenset()

    @property
    def question(self) -> CompareQuestion | None:
        listed = [Listed(e.at.date().isoformat(), e.summary, bool(e.fact)) for e in self.entries]
        return CompareQuestion(listed) if len(listed) > 1 else None


def prepare(db: Connection, index: Index, batch: Batch, facts: Sequence[Fact]) -> Lesson | None:
    """None if the batch has changed since it was asked about."""
    if not batch.is_unchanged(db):
        return None
    if not facts:
        return Lesson(batch, [])
    first = batch.messages[0]
    view = index.view(reader := history.for_its_readers(db, first), MEMORIES)
    earlier = history.earlier(index, view, first, [fact.summary for fact in facts])
    quoted = quotes.of(db, [memory.record.id for memory in earlier])
    entries = [
        _Entry(
            memory.record.occurred_at, quoted[memory.record.id], memory.summary, memory.record.id
        )
        for memory in earlier
        if is_plain(memory.summary)
    ]
    for fact in facts:
        message, query = batch.messages[fact.place], MemoryQuery.read(view, fact.summary)
        at, quote = min(message.occurred_at, now()), Quote(message.id, *fact.quote)
        similar = duplicate_candidates.find(reader, index, query, Scope())
        entries.append(_Entry(at, quote, fact.summary, None, fact, similar))
    entries.sort(key=lambda entry: entry[:3])
    doubted = {
        (before, after)
        for (before, old), (after, new) in combinations(enumerate(entries), 2)
        if (old.fact or new.fact) and doubt(old.summary, new.summary)
    }
    return Lesson(batch, entries, doubted)


def commit(db: Connection, lesson: Lesson, comparison: Comparison | None) -> None:
    """Stores the memories and marks the messages done, or does nothing if any has changed."""
    batch, entries = lesson.batch, lesson.entries
    if not batch.is_unchanged(db):
        return
    is_new = Stage.NEW in learning_queue.stages_of(db, batch.ids).values()
    learning_queue.finish(db, batch.ids)
    if not entries:
        return
    first, earlier_ids = batch.messages[0], [e.record_id for e in entries if e.record_id]
    shown = history.still_shown(db, first, earlier_ids)
    writer, known = history.as_speaker(db, first), {m.record.id: m.record for m in shown}
    records: dict[int, Record] = {}
    for place, entry in enumerate(entries):
        if entry.fact:
            records[place] = _store(writer, batch, entry, entry.fact)
        elif entry.record_id in known:
            records[place] = known[entry.record_id]
    added = [(records[place], entry.similar) for place, entry in enumerate(entries) if entry.fact]
    links = list(_links(db, lesson, records, comparison))
    MemoryWriter(writer).announce_learned(added, links, news=is_new)


def _store(writer: Writer, batch: Batch, entry: _Entry, fact: Fact) -> Record:
    message = batch.messages[fact.place]
    to = Destination(
        message.owner, message.rule, message.session_ref, message.author_id, learned=True
    )
    content = replace(_CONTENT, about=message.owner if fact.is_about_speaker else None)
    sources = [batch.messages[place] for place in fact.sources]
    record = MemoryWriter(writer).learn(new_memory(fact.summary, content, to, entry.at), sources)
    quotes.add(writer.db, {record.id: entry.quote})
    omissions.add(writer.db, message, Omission(*fact.quote, forgotten=False))
    return record


def _links(
    db: Connection, lesson: Lesson, records: dict[int, Record], said: Comparison | None
) -> Iterator[Link]:
    """Each memory gives way to the first later one that replaces it, or that repeats it."""
    replaced, repeated = (set(said.replaced), set(said.repeated)) if said else (set(), set())
    retired = set[int]()
    for pair in combinations(records, 2):
        earlier, later = (records[place] for place in pair)
        if earlier.id in retired or not any(lesson.entries[place].fact for place in pair):
            continue
        if earlier.text == later.text or pair in repeated - replaced:
            yield Link(earlier.id, LinkKind.COMPRESSED, later.id)
        elif pair in replaced:
            binding = directory.reaches(db, later, earlier)
            yield Link(earlier.id, LinkKind.SUPERSEDED, later.id, binding, later.occurred_at)
        else:
            if said and pair in lesson.doubted:
                yield Link(earlier.id, LinkKind.JUDGED_COMPATIBLE, later.id, at=now())
            continue
        if later.rule.covers(earlier.rule):
            retired.add(earlier.id)
