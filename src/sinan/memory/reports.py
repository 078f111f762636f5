"""The maintenance actions that only look. Each sees what the caller may read."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sinan import claims
from sinan.claims import Succession
from sinan.memory import shares
from sinan.memory.memory_query import MemoryQuery, about_others, newest_first
from sinan.memory.shares import Candidate
from sinan.memory.verify import disagree
from sinan.repository import analysis
from sinan.repository.models import RETIRED, Kind, Mask, Memory, State
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index, View
from sinan.store.columns import batches
from sinan.store.paging import Page, Paging, slice_of
from sinan.text.similarity import gist_of, similarity

#: How many memories, from the newest back, an action that compares texts goes through.
MOST_EXAMINED = 10_000
#: The same for disputes, where each costs a search. Its rivals may be of any age.
MOST_DISPUTED = 500
#: And so many older ones, by authors who have less than a quarter of those.
_FURTHER_DISPUTED = 100
_DISPUTES_SHOWN = 50
MOST_LINKED = 100
_RIVALS = 8
SMALLEST_PATTERN = 3
_ALIKE = 0.5
# How many earlier groups a memory is compared with for each key that it shares with them.
_COMPARED = 8


@dataclass(frozen=True, slots=True)
class Listing:
    kind: Kind | None = None
    owner: str | None = None
    include_demoted: bool = False
    #: Superseded and retracted ones, and notes. Earlier versions are in `history`.
    include_retired: bool = False


@dataclass(frozen=True, slots=True)
class Stats:
    total: int
    own: int
    by_kind: dict[str, int]
    by_state: dict[str, int]
    guards: int
    verified: int
    uses: int


@dataclass(frozen=True, slots=True)
class Replacement:
    old: Memory
    new: Memory
    similarity: float


def list_memories(reader: Reader, index: Index, listing: Listing, paging: Paging) -> Page[Memory]:
    """Newest first."""
    view = index.view(reader, MEMORIES)
    within = view.holding_at(None, demoted=listing.include_demoted)
    if listing.include_retired:
        within |= view.in_state(*RETIRED)
    if listing.kind:
        within &= view.holding(analysis.kind_term(listing.kind))
    if listing.owner:
        within &= view.owner.equals(reader.peer_id(listing.owner))
    page = slice_of(newest_first(within), paging)
    return Page(view.load_memories(page.items), page.total, paging)


def history(reader: Reader, public_id: str) -> list[Memory]:
    return reader.versions_of(*reader.get_memories([public_id]))


def chain_of(reader: Reader, public_id: str) -> list[Memory]:
    """What a memory replaced and what replaced it: oldest memory first, each with its versions in
    order, of the nearest `MOST_LINKED`.

    It stops at a link that the caller may not read, and says nothing of what lies beyond.
    """
    reached = reader.get_memories([public_id])
    linked: dict[int, list[Memory]] = {}
    while reached:
        versions = []
        for memory in reached:
            if memory.first_id not in linked and len(linked) < MOST_LINKED:
                linked[memory.first_id] = reader.versions_of(memory)
                versions += linked[memory.first_id]
        successors = [version.successor.id for version in versions if version.successor]
        reached = reader.load_memories(successors) + reader.predecessors_of(versions)
    # By the first readable version: when a hidden one arrived must not decide the order.
    ordered = sorted(linked.values(), key=lambda group: min(each.record.id for each in group))
    return [version for group in ordered for version in group]


def stats(reader: Reader, index: Index) -> Stats:
    view = index.view(reader, MEMORIES)
    current, counts = view.holding_at(None), reader.use_counts()
    by_state = {state.value: _count(view.in_state(state)) for state in sorted(State)}
    partly = view.load_memories(newest_first(current & view.holding(analysis.PARTLY_GUARDED)))
    holding = view.holding_at(None, demoted=True)
    return Stats(
        total=_count(current),
        own=_count(current & view.owner.equals(reader.caller.peer_id)),
        by_kind={kind: _count(current & view.holding(analysis.kind_term(kind))) for kind in Kind},
        by_state={name: n for name, n in by_state.items() if n or name == State.CURRENT},
        guards=_count(current & view.holding(analysis.GUARD))
        + sum(bool(m.content.guard) for m in partly),
        verified=_count(current & view.mask_of(reader.verified_ids())),
        uses=sum(count for id_, count in counts.items() if holding[view.number_of(id_)]),
    )


def health(reader: Reader, counted: Stats) -> str:
    """`ok`, or one line on what to know first."""
    caller, notes = reader.caller, []
    who = f"peer {caller.peer}" if caller.peer else "a key that names no peer"
    if not counted.total:
        notes.append(f"no memories: {who} can read none in workspace {caller.workspace}")
    elif caller.peer and not counted.own:
        notes.append(f"no memories of its own: {who} can read {counted.total} of others'")
    if not reader.settings.memory_enabled:
        notes.append("memory is switched off")
    return "; ".join(notes) or "ok"


def audit_overrides(reader: Reader, index: Index, below: float, limit: int) -> list[Replacement]:
    """Replacements whose old and new text look unrelated, latest first."""
    view = index.view(reader, MEMORIES)
    ended = newest_first(view.ended_by(None))
    found: list[Replacement] = []
    for numbers in batches(ended[:MOST_EXAMINED]):
        olds = view.load_memories(numbers)
        following = _following(reader, olds)
        for old in olds:
            if new := following.get(old.record.id):
                # Counted as it is in recall, a shared subject would clear every arrow.
                whole = replace(gist_of(new.summary), subject=None)
                score = similarity(gist_of(old.summary), whole)
                if score < below:
                    found.append(Replacement(old, new, score))
        if len(found) >= limit:
            break
    return found[:limit]


def _following(reader: Reader, olds: list[Memory]) -> dict[int, Memory]:
    """What took the place of each, by the old one's record id."""
    ids = {m.record.id: m.successor.id for m in olds if m.state is State.SUPERSEDED and m.successor}
    loaded = {memory.record.id: memory for memory in reader.load_memories(ids.values())}
    found = {old: loaded[new] for old, new in ids.items() if new in loaded}
    for old in {m.first_id: m for m in olds if m.state is State.OVERRIDDEN}.values():
        numbered = sorted(
            (m for m in reader.versions_of(old) if m.version), key=lambda m: m.version
        )
        found |= {earlier.record.id: later for earlier, later in pairwise(numbered)}
    return found


@dataclass(frozen=True, slots=True)
class Disputes:
    #: The earlier to arrive and the later, for the latest dispute first.
    pairs: list[tuple[Memory, Memory]]
    #: With those that are left out of `pairs`.
    total: int
    examined: int


def find_disputes(reader: Reader, index: Index) -> Disputes:
    """Current memories of different authors that disagree under the same premises.

    As in verify, a memory whose check failed disputes nothing.
    """
    view = index.view(reader, MEMORIES)
    earlier = view.holding_at(None)
    newest = newest_first(earlier)[:MOST_DISPUTED]
    written = Counter(view.author[number] for number in newest)
    if prolific := [author for author, count in written.items() if 4 * count >= MOST_DISPUTED]:
        older = earlier & ~np.isin(view.author.whole(), prolific)
        newest += newest_first(older[: newest[-1]])[:_FURTHER_DISPUTED]
    examined = view.load_memories(newest)
    pairs = []
    for memory in examined:
        earlier[view.number_of(memory.record.id) :] = False
        others = earlier & ~view.author.equals(memory.record.author_id)
        others &= view.holding(analysis.scope_term(memory.scope)) & ~about_others(
            view, memory.about
        )
        if memory.evidence.has_failed or not others.any():
            continue
        near = (
            MemoryQuery(memory.summary, memory.record.entities)
            .by_topic(view)
            .among(others)
            .best(_RIVALS)
        )
        pairs += [
            (rival, memory)
            for rival in view.load_memories(near)
            if not (rival.evidence.has_failed or rival.is_settled_with(memory))
            and disagree(rival, memory)
        ]
    return Disputes(_shared_out(pairs), len(pairs), len(examined))


def _shared_out(pairs: list[tuple[Memory, Memory]]) -> list[tuple[Memory, Memory]]:
    if len(pairs) <= _DISPUTES_SHOWN:
        return pairs
    sides = shares.candidates_of([memory for pair in pairs for memory in pair])
    ranked = [
        Candidate(
            frozenset({one.author, other.author}), frozenset({one.statement, other.statement})
        )
        for one, other in zip(sides[::2], sides[1::2], strict=True)
    ]
    return [pairs[position] for position in shares.choose(ranked, _DISPUTES_SHOWN)]


@dataclass(frozen=True, slots=True)
class Groups:
    #: Each group is oldest first.
    groups: list[list[Memory]]
    examined: int


def duplicates(reader: Reader, index: Index) -> Groups:
    view = index.view(reader, MEMORIES)
    examined = _examined(view, view.holding_at(None))
    groups: list[list[Memory]] = []
    by_key: dict[tuple[str | None, frozenset[str]], list[list[Memory]]] = defaultdict(list)
    for memory in examined:
        keys = {
            frozenset(gist_of(t).weights) for t in (memory.summary, claims.topic(memory.summary))
        }
        ordered = sorted(keys, key=sorted)
        for group in (group for key in ordered for group in by_key[memory.about, key][-_COMPARED:]):
            if claims.succession(group[0].summary, memory.summary) is Succession.RESTATES:
                group.append(memory)
                break
        else:
            groups.append([memory])
            for key in keys:
                by_key[memory.about, key].append(groups[-1])
    return Groups([group for group in groups if len(group) > 1], len(examined))


def like_episodes(reader: Reader, index: Index) -> Groups:
    """The caller's own, in groups that could be folded: one access rule and one scope."""
    reader.caller.require_peer("compress")
    view = index.view(reader, MEMORIES)
    examined = _examined(view, _own_episodes(view))
    groups: list[list[Memory]] = []
    by_term: dict[object, list[int]] = defaultdict(list)
    for memory in examined:
        gist = gist_of(memory.summary)
        keys = [(memory.record.rule, memory.scope, memory.about, term) for term in gist.weights]
        near = sorted({place for key in keys for place in by_term[key][-_COMPARED:]})
        scores = [(similarity(gist, gist_of(groups[place][0].summary)), place) for place in near]
        score, place = max(scores, default=(0.0, 0))
        if score >= _ALIKE:
            groups[place].append(memory)
            continue
        for key in keys:
            by_term[key].append(len(groups))
        groups.append([memory])
    return Groups([group for group in groups if len(group) >= SMALLEST_PATTERN], len(examined))


def _own_episodes(view: View) -> Mask:
    own = view.owner.equals(view.reader.caller.peer_id)
    return own & view.holding_at(None) & view.holding(analysis.kind_term(Kind.EPISODE))


def mixed_premises(group: Iterable[Memory]) -> bool:
    return len({memory.scope for memory in group}) > 1


def _examined(view: View, within: Mask) -> list[Memory]:
    return view.load_memories(reversed(newest_first(within)[:MOST_EXAMINED]))


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
