"""Which messages wait to be learned from, and which have been, whoever may read them.

A message has at most one row, which goes when it does. A row that is done stays so, and that is why
nothing that was deleted or forgotten is learned from the same message again.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, exists, func, insert, literal, select, update

from sinan.repository import rows
from sinan.repository.models import Record, RecordType
from sinan.repository.tables import learning_queue as queue
from sinan.repository.tables import quotes, records, sources
from sinan.store import changes
from sinan.store.columns import Id, among, now
from sinan.store.tables import keys, members, peers, sessions, workspaces

#: How many records after its first message a batch may reach, so that finding one takes no longer
#: in a long queue.
_REACH = 2000


class Stage(StrEnum):
    NEW = "new"
    #: Queued by a backfill. It waits for the new ones.
    PAST = "past"
    DONE = "done"
    #: Given up. Nothing was learned from it, so a backfill queues it again.
    FAILED = "failed"


WAITING = (Stage.NEW, Stage.PAST)
_IS_WAITING = queue.c.state.in_([stage.value for stage in WAITING])


class Waiting(NamedTuple):
    #: Of one rule, in the order in which they arrived.
    ids: list[int]
    #: How often the first has been in a prompt that failed.
    attempts: int


def add(db: Connection, ids: Collection[int], stage: Stage) -> None:
    """For messages that have no row."""
    if ids:
        values = {"state": stage, "queued_at": now(), "attempts": 0}
        db.execute(insert(queue), [{"record_id": id_, **values} for id_ in ids])


def remove(db: Connection, ids: Collection[int]) -> None:
    db.execute(delete(queue).where(among(queue.c.record_id, ids)))


def finish(db: Connection, ids: Collection[int], stage: Stage = Stage.DONE) -> None:
    db.execute(update(queue).where(among(queue.c.record_id, ids), _IS_WAITING).values(state=stage))


def count_failure(db: Connection, ids: Collection[int]) -> None:
    failed = update(queue).where(among(queue.c.record_id, ids))
    db.execute(failed.values(attempts=queue.c.attempts + 1))


def stages_of(db: Connection, ids: Collection[int]) -> dict[int, Stage]:
    found = select(*queue.c["record_id", "state"]).where(among(queue.c.record_id, ids))
    return {id_: Stage(state) for id_, state in db.execute(found)}


def behind(db: Connection) -> list[int]:
    """The workspaces in which a message waits."""
    span = literal(changes.base_id(1), Id)
    own = queue.c.record_id.between(workspaces.c.id * span, (workspaces.c.id + 1) * span - 1)
    return list(db.scalars(select(workspaces.c.id).where(exists().where(_IS_WAITING, own))))


def count(db: Connection, workspace_id: int, *stages: Stage) -> int:
    own = changes.ids_in(workspace_id, queue.c.record_id)
    chosen = queue.c.state.in_([stage.value for stage in stages])
    return db.execute(select(func.count()).where(chosen, own)).scalar_one()


def count_learned(db: Connection, workspace_id: int) -> int:
    own = changes.ids_in(workspace_id, quotes.c.record_id)
    return db.execute(select(func.count()).where(own)).scalar_one()


def next_waiting(
    db: Connection, workspace_id: int, queued_before: datetime, most: int
) -> Waiting | None:
    """The first message that is due, and those that wait under its rule."""
    waiting = select(queue.c.record_id).join(records).order_by(queue.c.record_id)
    heads = waiting.add_columns(*queue.c["attempts", "queued_at"], records.c.rule).limit(1)
    heads = heads.where(changes.ids_in(workspace_id, queue.c.record_id))
    for stage in WAITING:
        head = db.execute(heads.where(queue.c.state == stage.value)).first()
        if head and (stage is Stage.PAST or head.queued_at <= queued_before):
            near = queue.c.record_id.between(head.record_id, head.record_id + _REACH)
            alike = waiting.where(near, _IS_WAITING, records.c.rule == head.rule)
            ids = db.scalars(alike.where(records.c.workspace_id == workspace_id).limit(most))
            return Waiting(list(ids), head.attempts)
    return None


def learnable(db: Connection, workspace_id: int, ids: Collection[int]) -> list[int]:
    """Those of the messages that are no copy, by a peer in good standing that is no bot, and with
    no Honcho configuration that opts out."""
    speakers = select(keys.c.require_audience).filter_by(workspace_id=workspace_id)
    bots = speakers.where(keys.c.require_audience.is_not(None))
    membership = (members.c.session_id == sessions.c.id) & (members.c.peer_id == peers.c.id)
    found = db.execute(
        select(
            records.c.id, *(each.c.configuration for each in (records, sessions, peers, members))
        )
        .join_from(records, peers, peers.c.id == records.c.owner_id)
        .join(sessions, sessions.c.id == records.c.session_id)
        .outerjoin(members, membership)
        .where(among(records.c.id, ids), ~exists().where(sources.c.record_id == records.c.id))
        .where(~peers.c.quarantined, peers.c.name.not_in(bots))
        .where(peers.c.expires_at.is_(None) | (peers.c.expires_at > now()))
        .order_by(records.c.id)
    )
    return [id_ for id_, *configurations in found if not any(map(_opts_out, configurations))]


def load(db: Connection, ids: Collection[int]) -> list[Record]:
    return [record for _, record in sorted(rows.load(db, ids).items())]


class Past(NamedTuple):
    """Which messages a backfill takes. None is any."""

    session_id: int | None
    peer_id: int | None
    since: datetime | None


def unlearned(
    db: Connection, workspace_id: int, past: Past, numbers: range
) -> Sequence[tuple[int, int, int]]:
    """The id, rule and token count of each, among the records with these numbers, that may be
    learned from, and neither waits nor is done."""
    base = changes.base_id(workspace_id)
    taken = exists().where(queue.c.record_id == records.c.id, queue.c.state != Stage.FAILED.value)
    query = select(*records.c["id", "rule", "token_count"]).where(
        records.c.id.between(base + numbers[0], base + numbers[-1]),
        records.c.type == RecordType.MESSAGE.value,
        ~taken,
    )
    if past.session_id:
        query = query.where(records.c.session_id == past.session_id)
    if past.peer_id:
        query = query.where(records.c.owner_id == past.peer_id)
    if past.since:
        query = query.where(records.c.occurred_at >= past.since)
    found = {id_: (id_, rule, tokens) for id_, rule, tokens in db.execute(query)}
    return [found[id_] for id_ in learnable(db, workspace_id, found)] if found else []


def _opts_out(configuration: dict[str, Any] | None) -> bool:
    stated = configuration or {}
    reasoning = stated.get("reasoning")
    unreasoned = isinstance(reasoning, dict) and reasoning.get("enabled") is False
    return unreasoned or stated.get("observe_me") is False
