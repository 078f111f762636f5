"""Records' vectors, and how far embedding has got.

A store has one embedder at a time, and each change of it begins a new generation. A workspace is
embedded in the order of its record numbers, so one number says which vectors are of the present
generation, and both the worker and in-memory copies go on from there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, bindparam, delete, func, insert, select, update

from sinan.repository.tables import records, vectors
from sinan.store import changes
from sinan.store.columns import among, random_id
from sinan.store.tables import embedded, embedder, workspaces

_ROWS_AT_ONCE = 5000

_OF_GENERATION = embedded.c.generation == bindparam("wanted")
_PROGRESS = select(embedded.c.last_record).where(
    embedded.c.workspace_id == bindparam("workspace"), _OF_GENERATION
)
_DONE = func.coalesce(embedded.c.last_record, 0)
_BEHIND = (
    select(workspaces.c.id, _DONE, workspaces.c.last_record)
    .outerjoin(embedded, and_(embedded.c.workspace_id == workspaces.c.id, _OF_GENERATION))
    .where(workspaces.c.last_record > _DONE)
)
_PARTS = (
    select(vectors.c.record_id, vectors.c.parts)
    .where(vectors.c.record_id.between(bindparam("first"), bindparam("last")))
    .order_by(vectors.c.record_id)
)


class Span(NamedTuple):
    """A workspace's records numbered above `after`, up to and including `last`."""

    workspace_id: int
    after: int
    last: int

    @property
    def ids(self) -> tuple[int, int]:
        base = changes.base_id(self.workspace_id)
        return base + self.after + 1, base + self.last


def adopt(
    db: Connection, identity: str, probe: bytes, is_alike: Callable[[bytes], bool]
) -> tuple[str, bool]:
    """Makes this the store's embedder. Gives its generation, and whether it replaced another.

    `probe` is its vector for a fixed text, which tells of a model that changed under its name.
    """
    known = db.execute(select(embedder)).all()
    if len(known) == 1 and known[0].identity == identity and is_alike(known[0].probe):
        return known[0].generation, False
    generation = random_id()
    db.execute(delete(embedder))
    db.execute(delete(embedded))
    db.execute(insert(embedder).values(identity=identity, probe=probe, generation=generation))
    return generation, bool(known)


def present_generation(db: Connection) -> str | None:
    generation: str | None = db.scalar(select(embedder.c.generation))
    return generation


def progress(db: Connection, workspace_id: int, generation: str) -> int:
    """The number up to which the workspace's vectors are of this generation."""
    return db.scalar(_PROGRESS, {"workspace": workspace_id, "wanted": generation}) or 0


def behind(db: Connection, generation: str) -> list[Span]:
    return [Span(*row) for row in db.execute(_BEHIND, {"wanted": generation})]


def pending(db: Connection, workspace_id: int, generation: str) -> int:
    done = changes.base_id(workspace_id) + progress(db, workspace_id, generation)
    waiting = select(func.count()).where(
        changes.ids_in(workspace_id, records.c.id), records.c.id > done
    )
    return db.execute(waiting).scalar_one()


def texts(db: Connection, span: Span, most: int) -> list[tuple[int, str]]:
    """The first of its records, by id. They are for the embedder, and never for a caller."""
    query = select(records.c.id, records.c.text).where(records.c.id.between(*span.ids))
    return [(id_, text) for id_, text in db.execute(query.order_by(records.c.id).limit(most))]


def surviving(db: Connection, record_ids: Sequence[int]) -> set[int]:
    return set(db.scalars(select(records.c.id).where(among(records.c.id, record_ids))))


def save(db: Connection, generation: str, span: Span, made: Mapping[int, bytes]) -> None:
    """Does nothing if another server has done this span, or has changed the embedder."""
    if present_generation(db) != generation or not _advance(db, generation, span):
        return
    db.execute(delete(vectors).where(vectors.c.record_id.between(*span.ids)))
    if kept := surviving(db, list(made)):  # the rest were erased while they were embedded
        db.execute(insert(vectors), [{"record_id": id_, "parts": made[id_]} for id_ in kept])


def load(db: Connection, span: Span) -> Iterator[Sequence[Sequence[Any]]]:
    """Record ids with their vectors, in order, some thousands at a time."""
    first, last = span.ids
    return db.execute(_PARTS, {"first": first, "last": last}).partitions(_ROWS_AT_ONCE)


def _advance(db: Connection, generation: str, span: Span) -> bool:
    this = embedded.c.workspace_id == span.workspace_id
    if span.after:
        same = embedded.c.generation == generation, embedded.c.last_record == span.after
        moved = db.execute(update(embedded).where(this, *same).values(last_record=span.last))
        return moved.rowcount == 1
    exists = db.scalar(select(workspaces.c.id).where(workspaces.c.id == span.workspace_id))
    if not exists or progress(db, span.workspace_id, generation):
        return False
    db.execute(delete(embedded).where(this))
    row = {"workspace_id": span.workspace_id, "generation": generation, "last_record": span.last}
    db.execute(insert(embedded), row)
    return True
