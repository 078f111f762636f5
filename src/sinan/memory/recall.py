"""Recall, over memories, messages and documents.

`similarity` says how much a record bears on the query, and is what the threshold applies to. It
comes from how far their words overlap, how near they are in meaning and, for a memory, how rare
the shared words are and whether it is from the time that the query names.
`score` ranks: it also weighs how rare the shared words are, and how much the memory matters.
Use strengthens a memory. Each reader has its own strengths, so nobody reorders another's results.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

import numpy as np

from sinan.memory import shares
from sinan.memory.likeness import by_rarity, weights_of
from sinan.memory.memory_query import (
    Candidates,
    MemoryQuery,
    conflicting,
    newest_first,
    not_meant,
    said_within,
    scope_for,
)
from sinan.memory.updates import Updates
from sinan.repository import analysis
from sinan.repository.analysis import analyse, short_term
from sinan.repository.models import (
    RETIRED,
    Kind,
    Mask,
    Memory,
    Record,
    RecordType,
)
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES, MESSAGES, SECTIONS
from sinan.search.matched import Matched
from sinan.search.query import read_query, weigh
from sinan.search.ranking import during, rank
from sinan.search.view import Index, View
from sinan.store.columns import microseconds, now
from sinan.text.dates import periods
from sinan.text.sanitise import sanitise
from sinan.text.scope import Scope
from sinan.text.similarity import gist_of
from sinan.text.terms import entity_term
from sinan.text.word_forms import all_terms

_CANDIDATES = 40
_CANDIDATES_BY_MEANING = 10
_MANY = 5  # copies of one statement
_ROUNDS_OF_COPIES = 4
_NEAR_MISSES = 3
# What the shared words must weigh for a similarity of 0.5. One word that no other memory holds
# weighs 0.75 to 1, and so passes the default threshold.
_HALF_SURE = 1.45
_LONG_QUERY = 16.0  # by weight. Past this, more words are shared by chance
_FAR_BEHIND = 0.4  # of the best match, from where on rare words count for less
_BRIEF_DETAIL = 1000
_OF_THE_DATE = 0.5
_WORDS_BESIDE_A_DATE = 2
_RARITY = 0.4  # the share of relevance that comes from BM25 rather than similarity
_LITERAL = 0.5
_AGREEMENT = 0.5  # what the weaker of words and meaning adds to the stronger
# With words and meaning to go by, some memory is near any query. Unless one stands out, all count
# for less, so that none passes the default threshold.
_STANDS_OUT, _BY_CHANCE = 0.42, 0.7
_MESSAGE_IMPORTANCE = 0.5
_RELEVANT_MESSAGE = 0.2  # of the best message's score
_TEXTS = {RecordType.MESSAGE: MESSAGES, RecordType.DOCUMENT: SECTIONS}


class Reason(StrEnum):
    OK = "ok"
    BELOW_THRESHOLD = "below-threshold"
    NO_CANDIDATES = "no-candidates"
    EMPTY_CUE = "empty-cue"


@dataclass(frozen=True, slots=True)
class Request:
    query: str
    limit: int = 10
    types: Collection[RecordType] = tuple(RecordType)
    entities: Collection[str] = ()
    kind: Kind | None = None
    scope: Scope | None = None
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None
    include_demoted: bool = False
    owner: str | None = None
    session: str | None = None
    about: str | None = None
    include_retired: bool = False
    pinned: bool = False


@dataclass(frozen=True, slots=True)
class Hit:
    record: Record
    memory: Memory | None
    score: float
    similarity: float
    literal_match: bool
    #: The id of a later memory that replaces it, or may.
    updated_by: str | None = None
    #: The passage that matched, unless that is its whole text.
    passage: str | None = None

    @property
    def id(self) -> str:
        return self.record.public_id

    def passes(self, threshold: float) -> bool:
        return self.memory is None or self.literal_match or self.similarity >= threshold


@dataclass(frozen=True, slots=True)
class Recalled:
    reason: Reason
    threshold: float
    hits: list[Hit] = field(default_factory=list)
    near_misses: list[Hit] = field(default_factory=list)
    eligible: int = 0
    best_similarity: float = 0.0
    scope_excluded: int = 0
    warnings: list[str] = field(default_factory=list)


def recall(reader: Reader, index: Index, request: Request) -> Recalled:
    settings, caller = reader.settings, reader.caller
    view = index.view(reader, MEMORIES)
    if not any(map(_is_meaningful, request.query)):
        return Recalled(Reason.EMPTY_CUE, settings.threshold)
    query = MemoryQuery.read(view, request.query)
    found: list[Hit] = []
    warnings, eligible, excluded = [], 0, 0
    wanted = np.zeros_like(view.visible)
    if RecordType.MEMORY in request.types and not settings.memory_enabled:
        warnings.append("memory_off: memory is switched off in this workspace")
    elif RecordType.MEMORY in request.types:
        within = view.holding_at(request.as_of, demoted=request.include_demoted)
        if request.include_retired:
            within |= view.in_state(*RETIRED)
        within &= _filtered(view, request) & ~not_meant(view, request.about)
        elsewhere = within & conflicting(view, scope_for(caller, request.scope))
        excluded = int(np.count_nonzero(elsewhere))
        eligible = int(np.count_nonzero(within)) - excluded
        wanted = within & ~elsewhere
        found += rank_memories(view, query, wanted, request.limit)
    texts = frozenset().union(*(_TEXTS.get(type_, ()) for type_ in request.types))
    if texts and request.kind is None:
        messages = said_within(view.on(texts), scope_for(caller, request.scope))
        within = _filtered(messages, request)
        eligible += int(np.count_nonzero(within))
        found += rank_messages(messages, query, within, request.limit)

    found.sort(key=lambda hit: -hit.score)
    hits = _shared_out([hit for hit in found if hit.passes(settings.threshold)], request.limit)
    if any(hit.memory for hit in hits):
        updates = Updates(view, request.as_of)
        hits = after_updates(view, query, updates, hits, wanted, request.limit)
    misses = [] if hits else sorted(found, key=lambda hit: -hit.similarity)[:_NEAR_MISSES]
    hits, misses = ([_with_passage(hit, query) for hit in each] for each in (hits, misses))
    empty = Reason.BELOW_THRESHOLD if eligible else Reason.NO_CANDIDATES
    return Recalled(
        reason=Reason.OK if hits else empty,
        threshold=settings.threshold,
        hits=hits,
        near_misses=misses,
        eligible=eligible,
        best_similarity=max((hit.similarity for hit in found), default=0.0),
        scope_excluded=excluded,
        warnings=warnings + _injections(hits + misses),
    )


def _with_passage(hit: Hit, query: MemoryQuery) -> Hit:
    """Sets a memory hit's passage: from its detail, if that matches better than its summary."""
    if not hit.memory:
        return hit
    summary, detail = hit.memory.summary, hit.memory.content.detail
    asked = gist_of(query.text)
    wanted = {*asked.topical, *asked.forms.further}
    if detail:
        in_detail = Matched.of(detail, wanted)
        own, other = (
            len(wanted.intersection(all_terms(text)))
            for text in (summary, in_detail.parts[in_detail.best])
        )
        if other > own:
            return replace(hit, passage=in_detail.shown or detail)
    return replace(hit, passage=Matched.of(summary, wanted).shown)


def _shared_out(ranked: list[Hit], limit: int) -> list[Hit]:
    """The best few, with the places that memories have among them shared out."""
    if len(ranked) <= limit:
        return ranked
    memories = [hit.memory for hit in ranked if hit.memory]
    kept = {hit.record.id for hit in ranked[:limit] if not hit.memory}
    chosen = shares.choose(shares.candidates_of(memories), limit - len(kept))
    kept.update(memories[position].record.id for position in chosen)
    return [hit for hit in ranked if hit.record.id in kept]


def after_updates(
    view: View, query: MemoryQuery, updates: Updates, hits: list[Hit], within: Mask, limit: int
) -> list[Hit]:
    """Each marked, and after what updates it if that is `within`. An update takes its score."""
    found = {hit.record.id: hit for hit in hits}

    def hit_for(later: Memory, updated: Hit) -> Hit | None:
        if not within[view.number_of(later.record.id)]:
            return None
        hit = Hit(later.record, later, 0.0, query.similarity(later), False)
        return replace(found.get(later.record.id, hit), score=updated.score)

    placed = updates.ahead(hits, lambda hit: hit.memory, hit_for, limit)
    return [replace(h, updated_by=updates.id_for(h.memory)) if h.memory else h for h in placed]


def rank_memories(view: View, query: MemoryQuery, within: Mask, limit: int) -> list[Hit]:
    """At least `limit` if there are so many, best first, whether or not they pass the threshold."""
    by_words = query.by_words(view)
    numbers = by_words.among(within).best_of_all_authors(_CANDIDATES + 2 * limit)
    best_by_words = max(by_words.of(numbers[:1]), default=0.0)
    by_meaning = query.by_meaning(view)
    numbers += by_meaning.among(within).best(_CANDIDATES_BY_MEANING + limit)
    if query.identifiers:
        numbers += query.by_identifiers(view).among(within).best(_CANDIDATES)
    dated, asked_for = _by_date(view, query, within)
    if dated.any():
        numbers += by_words.among(dated).best(limit) + newest_first(asked_for)[:limit]
    gist = gist_of(query.text)
    forms = gist.forms
    weights = {t: w for t, w in weights_of(query.text).items() if t in gist.topical}
    in_any_form = {forms.any_form(term): weight for term, weight in weights.items()}
    by_any_form = by_rarity(view, view.holding_at(None) | within, in_any_form)
    rare = {term: by_any_form[forms.any_form(term)] for term in weights}
    chance = max(sum(weights.values()) / _LONG_QUERY, 1.0) ** 0.5
    candidates = view.load_memories(dict.fromkeys(numbers))
    if len(candidates) >= _CANDIDATES:
        candidates += _past_copies(view, by_words, within, candidates)
    uses = view.reader.uses_of(candidates)
    hits = []
    numbers = [view.number_of(memory.record.id) for memory in candidates]
    scored = zip(candidates, numbers, by_words.of(numbers), by_meaning.of(numbers), strict=True)
    for memory, number, for_words, meant in scored:
        rarity, held = for_words / (best_by_words or 1.0), _words_of(memory)
        content = memory.content
        shared = sum(map(rare.__getitem__, forms.among(rare, held))) / chance
        shared *= min(rarity / _FAR_BEHIND, 1.0)
        worded = max(query.similarity(memory), round(shared / (shared + _HALF_SURE), 4))
        timely = _OF_THE_DATE * bool(asked_for[number])
        literal = bool(query.identifiers) and query.is_literally_in(
            "\n".join([memory.summary, content.detail or "", *content.declared, *content.tags])
        )
        weaker, stronger = sorted([worded * (1 - _RARITY + _RARITY * rarity), meant])
        relevance = stronger + _AGREEMENT * weaker + _LITERAL * literal
        relevance = relevance * (1 + _OF_THE_DATE * bool(dated[number])) + timely
        score = _score(relevance, uses[memory.first_id].weight(memory))
        if score > 0:
            both = min(max(worded, meant) + _AGREEMENT * min(worded, meant), 1.0)
            hits.append(Hit(memory.record, memory, score, round(max(both, timely), 4), literal))
    weak = all(hit.similarity < _STANDS_OUT for hit in hits)
    if weak and by_meaning.has_all([view.number_of(hit.record.id) for hit in hits]):
        hits = [replace(hit, similarity=round(hit.similarity * _BY_CHANCE, 4)) for hit in hits]
    return sorted(hits, key=lambda hit: (-hit.score, -hit.record.id))


def _past_copies(view: View, near: Candidates, within: Mask, found: list[Memory]) -> list[Memory]:
    """Further candidates, where copies of a statement have taken many of the places."""
    further, copied = list[Memory](), list[Memory]()
    for _ in range(_ROUNDS_OF_COPIES):
        statements = shares.statements_of(found)
        times = Counter(statements)
        copies = [m for m, each in zip(found, statements, strict=True) if times[each] >= _MANY]
        if not copies:
            break
        copied += copies
        within = within & ~view.mask_of(memory.record.id for memory in found)
        found = view.load_memories(near.among(within).best_unlike(copied, 2 * _MANY))
        further += found
    return further


def _words_of(memory: Memory) -> frozenset[str]:
    """Those of a long detail are left out, since it holds some of any query's."""
    content = memory.content
    brief = content if len(content.detail or "") <= _BRIEF_DETAIL else replace(content, detail=None)
    own, further = gist_of(memory.summary).found_by, analysis.searchable(brief)
    return own.union(further) if further else own


def _by_date(view: View, query: MemoryQuery, within: Mask) -> tuple[Mask, Mask]:
    """Those from a time that the query names, and those of them that it asks for by that alone:
    all if it has no subject, and the episodes if it has few words."""
    moment, none = now(), np.zeros_like(within)
    if not periods(query.text, moment):
        return none, none
    asked = read_query(view.reader, query.text, moment)
    dated, wording = within & during(asked.periods, view.occurred_at.whole()), weigh(asked)
    if asked.speakers:
        dated &= np.isin(view.owner.whole(), list(asked.speakers))
    if not wording.has_topic:
        return dated, dated
    few = sum(wording.weights[term] for term in wording.topic) <= _WORDS_BESIDE_A_DATE
    return dated, dated & view.holding(analysis.kind_term(Kind.EPISODE)) if few else none


def rank_messages(view: View, query: MemoryQuery, within: Mask | None, limit: int) -> list[Hit]:
    """In the order of /v3 search, with scores scaled to compare with those of memories."""
    if not view.size:
        return []
    asked = read_query(view.reader, query.text, now())
    ranked = rank(view, asked, limit, within)
    by_passage = {hit.number: hit.passages for hit in ranked}
    shares = {hit.number: hit.score / ranked[0].score for hit in ranked}
    relevant = [number for number, share in shares.items() if share >= _RELEVANT_MESSAGE]
    if not relevant:
        return []
    by_meaning, hits = dict(zip(relevant, query.by_meaning(view).of(relevant), strict=True)), []
    for record in view.load(relevant):
        number = view.number_of(record.id)
        passage = Matched.of(record.text, asked.terms, by_passage[number]).shown
        worded = query.similarity(replace(record, text=passage or record.text))
        similarity, literal = max(worded, by_meaning[number]), query.is_literally_in(record.text)
        hits.append(Hit(record, None, 0.0, similarity, literal, passage=passage))
    best = max((hit.similarity + _LITERAL * hit.literal_match for hit in hits), default=0) or 0.1
    return [
        replace(
            hit, score=_score(best * shares[view.number_of(hit.record.id)], _MESSAGE_IMPORTANCE)
        )
        for hit in hits
    ]


def _is_meaningful(character: str) -> bool:
    """A letter, a digit or a pictograph."""
    return character.isalnum() or unicodedata.category(character) == "So"


def _score(relevance: float, importance: float) -> float:
    return round(relevance * (0.6 + 0.4 * importance), 6)


def _filtered(view: View, request: Request) -> Mask:
    within, at = view.visible.copy(), view.occurred_at
    if request.since is not None:
        within &= at.whole() >= microseconds(request.since)
    for last in (request.until, request.as_of):
        if last is not None:
            within &= at.whole() <= microseconds(last)
    if request.owner is not None:
        within &= view.owner.equals(view.reader.peer_id(request.owner))
    if request.session is not None:
        within &= view.in_session(view.reader.session_id(request.session))
    if request.about:
        said = view.messages & view.owner.equals(view.reader.peer_id(request.about))
        within &= view.holding(analysis.about_term(request.about)) | said
    if request.kind is not None:
        within &= view.holding(analysis.kind_term(request.kind))
    if request.pinned:
        within &= view.holding(analysis.PINNED)
    if request.entities:
        asked = analyse("", list(request.entities))
        names = map(view.reader.names_in(asked).entity_for, asked.declared)
        wanted = [term(name) for name in names for term in (entity_term, short_term)]
        within &= np.logical_or.reduce([view.holding(term) for term in wanted])
    return within


def _injections(hits: list[Hit]) -> list[str]:
    return [
        f"injection: {', '.join(findings)} in record {hit.id}"
        for hit in hits
        if (findings := sanitise(hit.memory.wording if hit.memory else hit.record.text).findings)
    ]
