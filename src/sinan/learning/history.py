"""What was learned from a speaker before, as far as a batch's readers may all read it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from sinan.access.callers import common_viewer, present_in, worker_as
from sinan.access.rules import Rule, Visibility
from sinan.events.publisher import writer_for
from sinan.memory.memory_query import MemoryQuery
from sinan.repository import quotes
from sinan.repository.models import Memory, Record, State
from sinan.repository.visibility_mask import MEMORIES
from sinan.repository.writer import Writer
from sinan.search.view import Index, View

MOST_EARLIER = 20


def as_speaker(db: Connection, message: Record) -> Writer:
    owner_id = message.rule.grant.owner
    return writer_for(db, worker_as(db, message.workspace_id, message.owner, owner_id))


def for_its_readers(db: Connection, message: Record, *, present: bool = True) -> Writer:
    """Reads only what all the message's present readers may read. With `present` false, only what
    someone who joins its session later may read too."""
    writer, grant = as_speaker(db, message), message.rule.grant
    if present and grant.visibility is Visibility.SESSION:
        named = grant.peers | present_in(db, grant.session)
        grant = replace(grant, visibility=Visibility.PRIVATE, peers=named)
    writer.viewer = common_viewer(db, message.workspace_id, grant)
    return writer


def earlier(index: Index, view: View, message: Record, summaries: Sequence[str]) -> list[Memory]:
    """The most alike, and then the latest. `view` is of memories, for the message's readers."""
    reader, grant = view.reader, message.rule.grant
    learned = quotes.learned_from(reader.db, reader.workspace_id, grant.owner)
    of_newcomers = index.view(for_its_readers(reader.db, message, present=False), MEMORIES)
    within = view.mask_of(learned) & (view.holding_at(None) | of_newcomers.holding_at(None))
    each = max(1, MOST_EARLIER // 2 // len(summaries))
    alike: list[int] = []
    for query in (MemoryQuery(summary, []) for summary in summaries):
        alike += query.by_words(view, meanings=True).among(within).best(each)
        alike += query.by_meaning(view).among(within).best(each // 2 + 1)
    numbers = np.flatnonzero(within)
    latest = numbers[np.argsort(view.occurred_at.whole()[numbers], kind="stable")][::-1]
    chosen = list(dict.fromkeys([*alike, *latest[:MOST_EARLIER].tolist()]))[:MOST_EARLIER]
    return still_shown(reader.db, message, [view.record_id(number) for number in chosen])


def still_shown(db: Connection, message: Record, ids: Sequence[int]) -> list[Memory]:
    """Those that are current for its present readers, or would be for one who joins.

    A workspace key reads whatever is not private, and is no member of any session.
    """
    found = {
        memory.record.id: memory
        for present in (False, True)
        for memory in for_its_readers(db, message, present=present).load_memories(ids)
        if memory.state is State.CURRENT
        and (_is_private(message.rule) or not _is_private(memory.record.rule))
    }
    return [found[id_] for id_ in ids if id_ in found]


def _is_private(rule: Rule) -> bool:
    return any(grant.visibility is Visibility.PRIVATE for grant in (rule.grant, *rule.limits))
