"""A peer's profile: the memories about it, and what it said about itself that lasts.

Nothing of it is stored. It is read from the caller's own view, so it holds only what that caller
may read under its audience, and it follows every deletion and change of access.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from sinan.memory.memory_query import MemoryQuery
from sinan.repository import analysis, quotes
from sinan.repository.analysis import Trait
from sinan.repository.models import Kind, Mask, Memory, Record
from sinan.repository.omissions import Omission
from sinan.search.view import View
from sinan.text.caching import text_cache
from sinan.text.scope import Scope
from sinan.text.self_statements import STRONG, Statement, self_statements, topics_of
from sinan.text.similarity import gist_of
from sinan.text.terms import segments

_BATCH = 100
# How many records a context looks at: the latest that are plainly lasting, the latest of all, the
# nearest to the request in words, and the latest on each topic of those and of the request.
_LATEST_STRONG, _LATEST, _NEAREST, _ON_A_TOPIC = 50, 50, 10, 20
# What each adds to an item's strength. Words add little, since the search finds those anyway.
_TOPIC, _LENT_TOPIC, _WORDS, _RECENCY = 0.5, 0.3, 0.15, 0.03
# A memory was chosen to be kept, so it counts as a plain statement.
_MEMORY = 0.8

_topics = text_cache(1_000_000)(topics_of)


@dataclass(frozen=True, slots=True)
class Item:
    """A memory, or one statement in a message."""

    record: Record
    memory: Memory | None = None
    statement: Statement | None = None

    @property
    def id(self) -> str:
        return self.record.public_id + (f":{self.statement.start}" if self.statement else "")

    @property
    def text(self) -> str:
        part = self.statement
        return self.record.text[part.start : part.end] if part else self.record.text

    @property
    def date(self) -> datetime:
        return self.memory.asserted_at if self.memory else self.record.occurred_at

    @property
    def wording(self) -> object:
        """The same for an item that was said again."""
        return wording_of(self.text, self.memory.scope if self.memory else None)


@text_cache(500_000)
def wording_of(text: str, scope: Scope | None = None) -> object:
    return *segments(text), scope or None


def every_item(view: View, peer: str, memories: Mask) -> Iterator[Item]:
    """The later first, each wording once. `memories` are those that it may hold."""
    numbers, seen = _latest(view, candidates(view, peer, memories)), set[object]()
    for start in range(0, len(numbers), _BATCH):
        yield from _distinct(items_in(view, numbers[start : start + _BATCH]), seen)


def for_request(view: View, peer: str, memories: Mask, text: str) -> list[Item]:
    """The items that are most worth their place in a context, the best first."""
    within = candidates(view, peer, memories)
    if not within.any():
        return []
    plain = view.holding(Trait.STATES_PLAINLY) | ~view.messages
    numbers = _latest(view, within & plain)[:_LATEST_STRONG]
    nearest: list[Item] = []
    if len(numbers) < np.count_nonzero(within):
        matching = MemoryQuery(text, []).by_words(view).among(within).best(_NEAREST)
        nearest = items_in(view, matching)
        numbers += _latest(view, within)[:_LATEST]
        for topic in sorted(_topics(text).union(*(_topics(item.text) for item in nearest))):
            on_it = within & view.holding(analysis.topic_term(topic))
            numbers += _latest(view, on_it)[:_ON_A_TOPIC]
        numbers = sorted(set(numbers).difference(matching))
    items = list(_distinct(later_first(nearest + items_in(view, numbers)), set()))
    worths = _worth(items, text)
    return [items[place] for place in sorted(range(len(items)), key=lambda p: -worths[p])]


def _worth(items: Sequence[Item], request: str) -> list[float]:
    """For items that come with the later first.

    A plain item that shares the request's words lends its topics to the plain ones after it in
    time, so that "we moved to Berlin" comes along with "I live in Munich".
    """
    asked, topics = gist_of(request).topical.keys(), _topics(request)
    lent, worths = set[str](), []
    for place, item in enumerate(reversed(items), start=1):
        strength = item.statement.strength if item.statement else _MEMORY
        its_topics, is_plain = _topics(item.text), strength >= STRONG
        matches = not asked.isdisjoint(gist_of(item.text).topical)
        follows = is_plain and not lent.isdisjoint(its_topics)
        near = _TOPIC if not topics.isdisjoint(its_topics) else _LENT_TOPIC * follows
        worths.append(strength + near + _WORDS * matches + _RECENCY * place / len(items))
        if matches and is_plain:
            lent |= its_topics
    return worths[::-1]


def candidates(view: View, peer: str, memories: Mask) -> Mask:
    """The records that may hold an item. A peer's memory in the first person is about that peer."""
    own = view.author.equals(view.reader.peer_id(peer)) & view.holding(Trait.STATES)
    about = view.holding(analysis.about_term(peer))
    if not (own.any() or about.any()):
        return own
    about |= own & view.holding(analysis.FIRST_PERSON)
    lasting = memories & ~view.holding(analysis.kind_term(Kind.EPISODE))
    found: Mask = (own & view.messages) | (about & lasting & ~view.holding(analysis.GUARD))
    return found


def items_in(view: View, numbers: Sequence[int]) -> list[Item]:
    """Those of these records, the later first."""
    is_message, reader = view.messages, view.reader
    messages = view.load(number for number in numbers if is_message[number])
    omitted = quotes.omitted_for(reader, messages)
    items = [
        Item(message, statement=statement)
        for message in messages
        for statement in self_statements(message.text)
        if not any(_omits(each, statement) for each in omitted[message.id])
    ]
    memories = view.load_memories(number for number in numbers if not is_message[number])
    items += [Item(memory.record, memory) for memory in memories]
    return later_first(items)


def later_first(items: Sequence[Item]) -> list[Item]:
    """One message's statements keep their order."""
    in_order = sorted(items, key=lambda item: item.statement or ())
    return sorted(in_order, key=lambda item: (item.date, item.record.id), reverse=True)


def _omits(omission: Omission, statement: Statement) -> bool:
    """A learned memory takes a statement's place if it quotes most of it."""
    shared = min(omission.stop, statement.end) - max(omission.start, statement.start)
    if omission.forgotten:
        return shared > 0
    return 2 * shared >= statement.end - statement.start


def _distinct(items: Sequence[Item], seen: set[object]) -> Iterator[Item]:
    for item in items:
        if (key := item.wording) not in seen:
            seen.add(key)
            yield item


def _latest(view: View, within: Mask) -> list[int]:
    numbers = np.flatnonzero(within)
    latest: list[int] = numbers[np.lexsort((-numbers, -view.occurred_at.take(numbers)))].tolist()
    return latest
