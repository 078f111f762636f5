"""The "may replace" questions that neither a writer nor the LLM has answered."""

from dataclasses import dataclass

from sinan.memory.memory_query import newest_first
from sinan.memory.updates import Updates
from sinan.memory.verify import disagree
from sinan.repository.models import Memory
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index

_MOST_EXAMINED = 500
_SHOWN = 50


@dataclass(frozen=True, slots=True)
class OpenQuestions:
    #: A memory and the earlier ones that it may replace, for the newest first.
    items: list[tuple[Memory, list[Memory]]]
    #: With those that are left out of `items`.
    total: int
    examined: int


def find_open_questions(reader: Reader, index: Index, only: str | None = None) -> OpenQuestions:
    """Those of the newest memories, or `only` of the one with that id.

    Where different authors disagree, that is a dispute, and is left out here.
    """
    view = index.view(reader, MEMORIES)
    updates, found = Updates(view), []
    if only is None:
        examined = view.load_memories(newest_first(view.holding_at(None))[:_MOST_EXAMINED])
    else:
        examined = reader.get_memories([only])
    for later in examined:
        earlier = [
            memory
            for memory in updates.put_in_doubt_by(later)
            if memory.record.author_id == later.record.author_id or not disagree(memory, later)
        ]
        if earlier:
            found.append((later, earlier))
    return OpenQuestions(found[:_SHOWN], len(found), len(examined))
