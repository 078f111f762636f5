"""Shares out the places of a short list, so that no author or statement crowds out the rest."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from sinan import claims
from sinan.claims import Succession
from sinan.repository.models import Memory
from sinan.text.similarity import gist_of

# How many earlier statements in the same words a memory is compared with.
_COMPARED = 4


class Candidate(NamedTuple):
    author: Hashable
    statement: Hashable
    is_guard: bool = False


def statements_of(memories: Iterable[Memory]) -> list[int]:
    """A number for each. Those that say the same in the same words, in any order, share one."""
    seen: dict[Hashable, list[Memory]] = defaultdict(list)
    numbers = []
    for memory in memories:
        words = frozenset(gist_of(memory.summary).weights)
        alike = seen[words, memory.scope, memory.about, memory.content.guard]
        first = next((each for each in alike[:_COMPARED] if _says_the_same(each, memory)), memory)
        if first is memory:
            alike.append(memory)
        numbers.append(first.record.id)
    return numbers


def candidates_of(memories: Sequence[Memory]) -> list[Candidate]:
    return [
        Candidate(memory.record.author_id, statement)
        for memory, statement in zip(memories, statements_of(memories), strict=True)
    ]


def choose(
    ranked: Sequence[Candidate], limit: int, given: Sequence[Hashable] = (), *, halves: bool = False
) -> list[int]:
    """The positions of those that get a place, in order. `given` are the authors of places taken.

    Places go by rank, except that these wait until no other wants one: a statement that already has
    a place; with `halves`, an author that has half of them; and for the last third of the places, a
    guard, and then any author that already has one.
    """
    taken, said = Counter(given), set[Hashable]()
    waiting, chosen = list(range(len(ranked))), list[int]()

    def turn(position: int) -> tuple[bool, ...]:
        author, statement, is_guard = ranked[position]
        late = len(given) + len(chosen) >= limit - limit // 3
        has_half = halves and 2 * taken[author] >= limit
        return statement in said, has_half, late and is_guard, late and taken[author] > 0

    while waiting and len(given) + len(chosen) < limit:
        waiting.remove(position := min(waiting, key=turn))
        chosen.append(position)
        taken[ranked[position].author] += 1
        said.add(ranked[position].statement)
    return sorted(chosen)


def _says_the_same(one: Memory, other: Memory) -> bool:
    return (
        one.summary == other.summary
        or claims.succession(one.summary, other.summary) is Succession.RESTATES
    )
