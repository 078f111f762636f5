"""Imports hippo-memory's files into a workspace. Each memory is stored whole, and once."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, select

from sinan.access.audit import Action
from sinan.access.rules import Sharing, Visibility
from sinan.repository.directory import ensure_peers
from sinan.repository.models import Editors
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.columns import among, microseconds
from sinan.store.database import Database
from sinan.store.tables import audit, workspaces
from sinan.transfer import hippo_file, lines, record_import
from sinan.transfer.hippo_file import Chain, Owner
from sinan.transfer.import_support import (
    Problems,
    Progress,
    Report,
    begin_import,
    chunks,
    operator,
)
from sinan.transfer.record_import import Analysed, Ids

_ID_LENGTH = 21
_DELETED = "were deleted here after an earlier import, and stay deleted"
_CHANGED = "have changed in hippo since an earlier import, and stay as they are here"


@dataclass(frozen=True, slots=True)
class Store:
    """A file, and whose its memories are to be."""

    path: Path
    owner: str
    sharing: Sharing


def import_stores(
    database: Database, stores: Sequence[Store], workspace: str, progress: Progress
) -> Report:
    problems = Problems()
    files = [hippo_file.read(store.path, problems) for store in stores]
    problems.refuse_if_any()
    database.write(lambda db: begin_import(db, workspace, "hippo"))
    with database.read() as db:
        made = db.execute(select(workspaces.c.created_at).filter_by(name=workspace)).scalar_one()

    total, done, tally = sum(len(file.rows) for file in files), 0, Counter[str]()
    for store, file in zip(stores, files, strict=True):
        owner = _owner(store, f"{workspace} {microseconds(made)}")
        for chunk in chunks(file.chains(owner), _size):
            analysed = [list(map(Analysed.of, chain.versions)) for chain in chunk]
            tally += database.write(
                partial(_add, workspace=workspace, chunk=chunk, analysed=analysed)
            )
            done += len(chunk)
            progress("Importing", done, total)
        tally += Counter({what: len(ids) for what, ids in file.altered.items()})
    added, there = tally.pop("added", 0), tally.pop("there", 0)
    notes = [f"{count} memories {what}." for what, count in tally.items()]
    return Report(workspace, added, there, notes)


def _owner(store: Store, workspace: str) -> Owner:
    """The same memory gets the same id in every run, which is how a later run knows it."""

    def public_id(id_: str) -> str:
        return hashlib.sha256(f"{workspace} {store.owner} {id_}".encode()).hexdigest()[:_ID_LENGTH]

    visibility, readers = store.sharing.visibility, store.sharing.allowed_peers
    access = lines.Access(owner=store.owner, visibility=visibility, allowed_peers=readers)
    # In hippo, every agent that shares a file may correct what is in it.
    shared = readers or visibility is Visibility.WORKSPACE
    return Owner(access, Editors.READERS if shared else Editors.OWNER, public_id)


def _size(chain: Chain) -> int:
    return sum(len(each.text) + len(each.detail or "") for each in chain.versions)


def _add(
    db: Connection, workspace: str, chunk: Sequence[Chain], analysed: Sequence[Sequence[Analysed]]
) -> Counter[str]:
    workspace_id, tally = operator(db, workspace).workspace_id, Counter[str]()
    wanted = [chain.last.id for chain in chunk]
    store = UnfilteredRecords(db, workspace_id)
    held = {each.id: each for each in store.load_stored(store.ids_of(wanted).values()).values()}
    current = {id_ for id_, *_ in store.current_statements([m.record.id for m in held.values()])}
    erased = select(audit.c.record).where(among(audit.c.record, wanted))
    deleted = set(db.scalars(erased.where(audit.c.action == Action.DELETED)))
    new: list[Analysed] = []
    strengths = []
    for chain, versions in zip(chunk, analysed, strict=True):
        last = chain.last
        if row := held.get(last.id):
            tally["there"] += len(versions)
            retired = last.state != "current" and row.record.id in current
            tally[_CHANGED] += retired or last.version > row.version
        elif last.id in deleted:
            tally[_DELETED] += 1
        else:
            new += versions
            strengths += [chain.strength] if chain.strength else []
    if new:
        access, ids = new[0].line.access, Ids(db, workspace_id)
        ensure_peers(db, workspace_id, [access.owner])
        ensure_peers(db, workspace_id, access.allowed_peers, listed=False)
        placing = record_import.placing_next(store, new)
        added = record_import.add_records(store, ids, placing, new)
        store.finish_links(after=added[0] - 1)
        record_import.add_strengths(store, ids, placing, strengths)
    return tally + Counter(added=len(new))
