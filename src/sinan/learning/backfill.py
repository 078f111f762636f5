"""Queues past messages, a few at a time, so that no other write waits long."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import NamedTuple

from sinan.access.write_policy import Change, authorize
from sinan.errors import Conflict, NotFound
from sinan.learning.batches import MOST_MESSAGES
from sinan.learning.questions import ExtractQuestion
from sinan.repository import learning_queue
from sinan.repository.learning_queue import Past, Stage
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer

_RECORDS_A_STEP = 1000
_TOKENS_A_PROMPT = ExtractQuestion("", []).prompt.tokens
_TOKENS_AROUND_A_MESSAGE, _MOST_TOKENS_OF_A_MESSAGE = 4, 2000


@dataclass(frozen=True, slots=True)
class Selection:
    session: str | None
    peer: str | None
    since: datetime | None


class Plan(NamedTuple):
    past: Past
    #: The record numbers of each step.
    steps: list[range]


class Found(NamedTuple):
    messages: int
    #: An estimate, of the prompts that hold the messages.
    tokens: int


def plan(reader: Reader, chosen: Selection, *, dry_run: bool) -> Plan:
    reader.caller.require_manager(Change.BACKFILL.words)
    if not dry_run:
        _require_allowed(reader)
    session_id = reader.session_id(chosen.session) if chosen.session else None
    if chosen.session and session_id is None:
        raise NotFound(f"Session {chosen.session} not found.")
    peer_id = reader.peer_id(chosen.peer) if chosen.peer else None
    if chosen.peer and peer_id is None:
        raise NotFound(f"Peer {chosen.peer} not found.")
    numbers = range(1, reader.head().last_record + 1)
    steps = [numbers[at : at + _RECORDS_A_STEP] for at in range(0, len(numbers), _RECORDS_A_STEP)]
    return Plan(Past(session_id, peer_id, chosen.since), steps)


def measure(reader: Reader, past: Past, step: range) -> Found:
    reader.caller.require_manager(Change.BACKFILL.words)
    return _cost(learning_queue.unlearned(reader.db, reader.workspace_id, past, step))


def queue(writer: Writer, past: Past, step: range) -> Found:
    _require_allowed(writer)
    found = learning_queue.unlearned(writer.db, writer.workspace_id, past, step)
    ids = [id_ for id_, _, _ in found]
    learning_queue.remove(writer.db, ids)  # those that failed before
    learning_queue.add(writer.db, ids, Stage.PAST)
    return _cost(found)


def _require_allowed(reader: Reader) -> None:
    authorize(reader.caller, Change.BACKFILL)
    reader.settings.require_enabled()
    if not reader.settings.learning:
        raise Conflict("Learning is off in this workspace. Switch on the setting `learning` first.")


def _cost(found: Sequence[tuple[int, int, int]]) -> Found:
    by_rule = Counter(rule for _, rule, _ in found)
    prompts = sum(ceil(count / MOST_MESSAGES) for count in by_rule.values())
    said = sum(min(n, _MOST_TOKENS_OF_A_MESSAGE) + _TOKENS_AROUND_A_MESSAGE for _, _, n in found)
    return Found(len(found), prompts * _TOKENS_A_PROMPT + said)
