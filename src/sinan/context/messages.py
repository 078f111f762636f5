"""The messages of a context: the plan's best hits, loading only those that fit the budget."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sinan.claims import Remark
from sinan.context.blocks import Block, message_line
from sinan.context.plan import CANDIDATES, Plan, relevant_hits
from sinan.repository.models import Record
from sinan.search.ranking import Hit, Signal
from sinan.search.view import View
from sinan.text.excerpts import excerpt
from sinan.text.sanitise import quote_name
from sinan.text.terms import fold, terms

# Each record is compared with this many others: those that share most of its words.
_COMPARED = 3
# Parsing is what costs, so only so many of the best records get that far.
_BEST = 30


class Deduplicator:
    """Works by record number, on the records that it has been given."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.repeated_by: dict[int, int] = {}
        self.updated_by: dict[int, int] = {}
        self._remarks: dict[int, Remark] = {}

    def add(self, number: int, record: Record, *, stands_alone: bool) -> None:
        """A reply such as "yes" does not stand alone: it means something else each time."""
        self.records[number] = record
        if not stands_alone or record.citation:  # no section updates or repeats another
            return
        remark = Remark(record.text, record.owner)
        nearest, for_updates = self._nearest(remark), len(self._remarks) < _BEST
        self._remarks[number] = remark
        for other in nearest:
            earlier, later = sorted((other, number), key=self._time)
            first, second = self._remarks[earlier], self._remarks[later]
            if first.is_repeated_by(second):
                self._drop(earlier, later)
            elif second.is_repeated_by(first) and earlier not in self.updated_by:
                self._drop(later, earlier)
            elif for_updates and first.is_updated_by(second):
                known = self.updated_by.get(earlier, later)
                self.updated_by[earlier] = max(known, later, key=self._time)
            if number not in self._remarks:
                return

    def arrange(self, hits: Iterable[Hit]) -> list[Hit]:
        """Best first. A hit takes the place and score of one that it repeats or updates."""
        by_number = {hit.number: hit for hit in hits}
        arranged: dict[int, Hit] = {}
        for hit in by_number.values():
            chain = [self._kept(hit.number)]
            while (newer := self.newer(chain[-1])) is not None and newer not in chain:
                chain.append(newer)
            for number in reversed(chain):
                arranged.setdefault(number, replace(by_number[number], score=hit.score))
        return list(arranged.values())

    def newer(self, number: int) -> int | None:
        update = self._kept(self.updated_by.get(number, number))
        return update if self._time(update) > self._time(number) else None

    def _kept(self, number: int) -> int:
        while number in self.repeated_by:
            number = self.repeated_by[number]
        return number

    def _drop(self, number: int, kept: int) -> None:
        self.repeated_by[number] = kept
        del self._remarks[number]
        if number in self.updated_by:
            self.updated_by.setdefault(kept, self.updated_by[number])

    def _time(self, number: int) -> tuple[float, int]:
        record = self.records.get(number)
        return record.occurred_at.timestamp() if record else 0, number

    def _nearest(self, remark: Remark) -> list[int]:
        terms = remark.terms
        shared = {n: len(terms & other.terms) for n, other in self._remarks.items()}
        return sorted((n for n in shared if shared[n] > 1), key=lambda n: -shared[n])[:_COMPARED]


# About what a line's date, names and quotes take.
_LINE_TOKENS = 14
# A longer record is cut to an excerpt when it would take over half of the budget.
_LONG_TOKENS = 120
_SHORTEST_EXCERPT = 40
_WORDS_CITED = 5
_ROUNDS = 4
_FURTHER = 6


def fill(view: View, plan: Plan, room: int) -> list[Block]:
    """Best first. An update comes directly before the message that it updates."""
    longest = max(room // 2, _LONG_TOKENS)
    hits, distinct = _load(view, _distinct_messages(view, plan), room, longest)
    blocks: dict[int, Block] = {}
    for hit in hits:
        record, newer = distinct.records.get(hit.number), distinct.newer(hit.number)
        if record is None or (newer is not None and newer not in blocks):
            continue
        text = record.text
        if record.token_count > _LONG_TOKENS:
            share = min(longest, room - message_line(record, "").tokens)
            if record.token_count > share:
                text = excerpt(text, set(plan.query.terms), share * 9 // 10)
        line = message_line(record, text)
        if text.strip() and line.tokens <= room:
            room -= line.tokens
            reason, score = _why(plan, hit, record), round(hit.score, 4)
            block = Block.of(view.reader.viewer, record, text, reason, line, score)
            blocks[hit.number] = replace(block, updated_by=blocks[newer].id) if newer else block
    return list(blocks.values())


def _load(view: View, hits: list[Hit], room: int, longest: int) -> tuple[list[Hit], Deduplicator]:
    """Loads those that fit by the sizes in the index, and a few more, which may update them."""
    distinct, arranged, further = Deduplicator(), hits, _FURTHER
    tried: set[int] = set()
    while True:
        chosen = _choose(view, arranged, room, longest)
        chosen |= {
            hit.number: hit for hit in [h for h in arranged if h.number not in chosen][:further]
        }
        if not (new := [number for number in chosen if number not in tried]):
            return arranged, distinct
        tried.update(new)
        for record in view.load(new):
            number = view.number_of(record.id)
            distinct.add(number, record, stands_alone=_stands_alone(chosen[number]))
        before, arranged = len(arranged), distinct.arrange(hits)
        further += before - len(arranged)  # where some were repeats, more will be


def _stands_alone(hit: Hit) -> bool:
    return Signal.WORDS in hit.signals or Signal.MEANING in hit.signals


def _distinct_messages(view: View, plan: Plan) -> list[Hit]:
    """Of an author's repeats only the last, which is what holds if it changed and changed back.

    Where repeats or memories filled the plan, it is made again without them. A reply such as
    "yes" is found through its neighbour, and means something different each time.
    """
    fingerprint = view.fingerprint
    within, hits = view.messages | view.sections, plan.hits
    for _ in range(_ROUNDS):
        kept: dict[object, Hit] = {}
        repeated = set()
        for hit in (hit for hit in hits if within[hit.number]):
            key = fingerprint[hit.number] if _stands_alone(hit) else (hit.number,)
            if first := kept.get(key):
                repeated.add(key)
                hit = replace(max(first, hit, key=lambda each: each.number), score=first.score)
            kept[key] = hit
        if len(hits) < CANDIDATES or len(kept) > CANDIDATES // 2:
            break
        within &= ~np.isin(fingerprint.whole(), list(repeated))
        within[[hit.number for hit in kept.values()]] = True
        hits = relevant_hits(view, plan.query, within)
    return list(kept.values())


def _choose(view: View, hits: list[Hit], room: int, longest: int) -> dict[int, Hit]:
    chosen = {}
    for hit in hits:
        size = view.token_count[hit.number]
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
    if Signal.MEANING in hit.signals and not reasons:
        reasons.append("near the query in meaning")
    if Signal.NEIGHBOUR in hit.signals and not reasons:
        reasons.append("part of an exchange that matches")
    if Signal.SPEAKER in hit.signals:
        reasons.append(f"said by {quote_name(record.owner).text}, whom the query names")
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
