"""Finds the sessions of an imported workspace that Honcho had cloned, and what from.

Honcho keeps no note of that. But a clone has an id of 21 characters, and its copies have the very
time at which it was made. They repeat the authors and texts with which an earlier session starts.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from sqlalchemy import Connection, func, insert, select

from sinan.repository import rows
from sinan.repository.tables import records, sources
from sinan.store.tables import sessions

_ID_LENGTH = 21


@dataclass(frozen=True, slots=True)
class Clones:
    #: For each copy's record, that of the message which was first said.
    originals: dict[int, int] = field(default_factory=dict)
    linked: list[str] = field(default_factory=list)
    #: The rest: they start as several unrelated sessions do, or their source is gone or changed.
    unclear: list[str] = field(default_factory=list)


def find(db: Connection, workspace_id: int) -> Clones:
    first = select(func.min(records.c.id)).where(records.c.session_id == sessions.c.id)
    starts = db.execute(
        select(*sessions.c["id", "name", "created_at"], *records.c["occurred_at", "fingerprint"])
        .join(records, records.c.id == first.correlate(sessions).scalar_subquery())
        .where(sessions.c.workspace_id == workspace_id)
        .order_by(records.c.id)
    ).all()
    found, alike = Clones(), defaultdict[int, list[int]](list)
    # Copies whose original is not known. Two of them may both be copies of a third.
    orphans = set[int]()
    for id_, name, created_at, first_at, fingerprint in starts:
        if len(name) == _ID_LENGTH and first_at == created_at:
            copies = _copies_in(db, id_, created_at)
            choices = {
                tuple(found.originals.get(each.id, each.id) for each in start)
                for start in (_said(db, other, len(copies)) for other in alike[fingerprint])
                if [each.words for each in start] == [each.words for each in copies]
            }
            known = rows.sources_of(db, [each.id for each in copies])
            if all(known[each.id] for each in copies):  # by an earlier run
                found.originals.update((each.id, known[each.id][0]) for each in copies)
                found.linked.append(name)
            elif len(choices) == 1 and orphans.isdisjoint(*choices):
                found.originals.update(zip((each.id for each in copies), *choices, strict=True))
                found.linked.append(name)
            else:
                orphans.update(each.id for each in copies)
                found.unclear.append(name)
        alike[fingerprint].append(id_)
    return found


def link(db: Connection, clones: Clones) -> None:
    """From now on each copy is erased and narrowed with its original."""
    known = rows.sources_of(db, clones.originals)
    pairs = clones.originals.items()
    if new := [{"record_id": a, "source_id": b} for a, b in pairs if not known[a]]:
        db.execute(insert(sources), new)


class _Said(NamedTuple):
    id: int
    at: datetime
    #: Its author, and a hash of its text.
    words: tuple[int, int]


def _said(db: Connection, session_id: int, most: int | None = None) -> list[_Said]:
    query = select(*records.c["id", "occurred_at", "owner_id", "text"])
    found = db.execute(query.filter_by(session_id=session_id).order_by(records.c.id).limit(most))
    return [_Said(id_, at, (owner_id, hash(text))) for id_, at, owner_id, text in found]


def _copies_in(db: Connection, session_id: int, made_at: datetime) -> list[_Said]:
    return list(takewhile(lambda each: each.at == made_at, _said(db, session_id)))
