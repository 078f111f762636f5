"""The messages of a context: the plan's best hits, loading only those that fit the budget."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sinan.claims import Remark
from sinan.context.blocks import Block
from sinan.context.plan import CANDIDATES, Plan, relevant_hits
from sinan.context.selection import Selection
from sinan.repository import omissions
from sinan.repository.models import Numbers, Record
from sinan.search.matched import Matched
from sinan.search.ranking import Hit, Signal
from sinan.search.view import View
from sinan.text.sanitise import quote_name
from sinan.text.terms import distinct_terms, fold
from sinan.text.word_forms import WordForms, all_terms, word_forms

# Each record is compared with this many others: those that share most of its words.
_COMPARED = 3
# Parsing is what costs, so only so many of the best records get that far.
_BEST = 30


class Deduplicator:
    """Works by record number, on the records that it has been given."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        #: Those that lack a forgotten part.
        self.shortened: set[int] = set()
        self.repeated_by: dict[int, int] = {}
        self.updated_by: dict[int, int] = {}
        self._remarks: dict[int, Remark] = {}

    def add(self, number: int, record: Record, said: str | None) -> None:
        """`said` is the record's text, or one sentence of it. Only whole texts count as repeats."""
        self.records[number] = record
        if said is None:
            return
        remark = Remark(said, record.owner)
        nearest, for_updates = self._nearest(remark), len(self._remarks) < _BEST
        self._remarks[number] = remark
        for other in nearest:
            earlier, later = sorted((other, number), key=self._time)
            first, second = self._remarks[earlier], self._remarks[later]
            whole = said == record.text and self._remarks[other].text == self.records[other].text
            if whole and first.is_repeated_by(second):
                self._drop(earlier, later)
            elif whole and second.is_repeated_by(first) and earlier not in self.updated_by:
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
            if hit.number not in self.records:  # as most are
                arranged[hit.number] = hit
                continue
            chain = [self._kept(hit.number)]
            while (newer := self.newer(chain[-1])) is not None and newer not in chain:
                chain.append(newer)
            for number in reversed(chain):
                if number not in arranged:
                    arranged[number] = by_number[number].scoring(hit.score)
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
# After this many hits from one session, each further one is discounted once more.
_UNDISCOUNTED_HITS, _DISCOUNT = 5, 0.9
_WORDS_CITED = 5
_ROUNDS = 4
_FURTHER = 6


def fill(view: View, plan: Plan, room: int) -> list[Block]:
    """Best first. An update comes directly before the message that it updates."""
    wanted, found = set(plan.query.terms), _across_sessions(view, _distinct_messages(view, plan))
    hits, distinct = _load(view, found, wanted, room)
    hits = [hit for hit in hits if hit.number in distinct.records]
    shown = Selection(hits, distinct.records, wanted, room).choose(distinct.newer)
    blocks: dict[int, Block] = {}
    forms = word_forms(plan.query.text)
    for hit in (hit for hit in hits if hit.number in shown):
        record, (text, line) = distinct.records[hit.number], shown[hit.number]
        reason, score = _why(plan, forms, hit, record, text), round(hit.score, 4)
        block = Block.of(view.reader.viewer, record, text, reason, line, score)
        if hit.number in distinct.shortened:
            block = replace(block, excerpt=True)
        newer = distinct.newer(hit.number)
        blocks[hit.number] = replace(block, updated_by=blocks[newer].id) if newer else block
    return list(blocks.values())


def _load(
    view: View, hits: list[Hit], wanted: set[str], room: int
) -> tuple[list[Hit], Deduplicator]:
    """Loads those that fit by the sizes in the index, and a few more, which may update them."""
    distinct, arranged, further = Deduplicator(), hits, _FURTHER
    tried: set[int] = set()
    while True:
        chosen = _choose(view, arranged, room)
        chosen |= {
            hit.number: hit for hit in [h for h in arranged if h.number not in chosen][:further]
        }
        if not (new := [number for number in chosen if number not in tried]):
            return arranged, distinct
        tried.update(new)
        for record, is_shortened in _without_forgotten(view, new):
            number = view.number_of(record.id)
            if is_shortened:
                distinct.shortened.add(number)
            distinct.add(number, record, _text_to_compare(chosen[number], record, wanted))
        before, arranged = len(arranged), distinct.arrange(hits)
        further += before - len(arranged)  # where some were repeats, more will be


def _without_forgotten(view: View, numbers: list[int]) -> Iterator[tuple[Record, bool]]:
    """Each record less what was forgotten from a profile, and whether anything was. One with no
    word left is left out."""
    records = view.load(numbers)
    omitted = omissions.of(view.reader.db, records)
    for record in records:
        text = omissions.without_forgotten(record.text, omitted[record.id])
        if text == record.text:
            yield record, False
        elif any(map(str.isalnum, text)):
            yield replace(record, text=text), True


def _text_to_compare(hit: Hit, record: Record, wanted: set[str]) -> str | None:
    """None for a section, or for a reply such as "yes", which means something else each time."""
    if record.citation or not hit.by_content:
        return None
    if not hit.passages:
        return record.text
    return Matched.of(record.text, wanted, hit.passages).sentence(wanted)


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
            key = fingerprint[hit.number] if hit.by_content else (hit.number,)
            if first := kept.get(key):
                repeated.add(key)
                hit = max(first, hit, key=lambda each: each.number).scoring(first.score)
            kept[key] = hit
        if len(hits) < CANDIDATES or len(kept) > CANDIDATES // 2:
            break
        within &= ~np.isin(fingerprint.whole(), list(repeated))
        within[[hit.number for hit in kept.values()]] = True
        hits = relevant_hits(view, plan.query, within)
    return list(kept.values())


def _across_sessions(view: View, hits: list[Hit]) -> list[Hit]:
    """Reorders the hits so that no session, and no one author's documents, fill the context."""
    taken, shared, numbers = Counter[int](), [], _numbers(hits)
    sessions = view.session.take(numbers)
    sources = np.where(sessions, sessions, -view.author.take(numbers)).tolist()
    for hit, source in zip(hits, sources, strict=True):
        taken[source] += 1
        surplus = taken[source] - _UNDISCOUNTED_HITS
        shared.append(hit.scoring(hit.score * _DISCOUNT**surplus) if surplus > 0 else hit)
    return sorted(shared, key=lambda hit: -hit.score) if len(taken) > 1 else hits


def _choose(view: View, hits: list[Hit], room: int) -> dict[int, Hit]:
    chosen = {}
    for hit, tokens in zip(hits, view.token_count.take(_numbers(hits)).tolist(), strict=True):
        size = tokens // (len(hit.passages) or 1)
        if size + _LINE_TOKENS <= room:
            room -= size + _LINE_TOKENS
            chosen[hit.number] = hit
    return chosen


def _numbers(hits: list[Hit]) -> Numbers:
    return np.array([hit.number for hit in hits], np.int32)


def _why(plan: Plan, forms: WordForms, hit: Hit, record: Record, text: str) -> str:
    named = [mention.name for mention in plan.mentions if hit.number in mention.numbers]
    reasons = [f"mentions {', '.join(named)}"] if named else []
    if Signal.WORDS in hit.signals and (words := _shared_words(plan, forms, text, named)):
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


def _shared_words(plan: Plan, forms: WordForms, text: str, named: list[str]) -> list[str]:
    """The query's words that the text holds, as they were typed, leaving out the names."""
    asked = set(plan.query.terms).difference(forms.function_words, *map(distinct_terms, named))
    if not (held := asked & distinct_terms(text)) or forms.is_foreign:
        found = set(all_terms(text))
        held = {term for term in asked if forms.is_among(term, found)}
    spaced = [w for w in plan.query.words if len(w) > 1 and held & distinct_terms(w)]
    typed = fold(plan.query.text)
    unspaced = [t for t in plan.query.terms if len(t) == 2 and not t.isascii() and t in held]
    return sorted(dict.fromkeys(spaced + unspaced), key=typed.find)
