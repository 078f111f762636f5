"""Hands the memories that one peer shared to another, without what it had kept to itself."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from sqlalchemy import Connection, bindparam, select, update

from sinan.access.policy import Reader, Viewer, may_read
from sinan.access.rules import Grant, Rule, decode_rule
from sinan.access.viewers import load_readers
from sinan.records import rulebook
from sinan.records.record import RULE_OF_RECORD
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import group_members, members, memories, records, rules, uses

_RENUMBER = update(memories).where(memories.c.record_id == bindparam("record"))


@dataclass(frozen=True, slots=True)
class Heirloom:
    """A shared memory, as the records of its versions."""

    public_id: str
    first_id: int
    #: Oldest first.
    shared: list[int]
    #: Those of `shared` that count as versions, which a value that arrived late does not.
    numbered: list[int]
    unshared: list[int]


def shared_by(db: Connection, workspace_id: int, owner_id: int) -> list[Heirloom]:
    rows = db.execute(
        select(records.c.id, records.c.first_id, records.c.public_id, rules.c.definition)
        .add_columns(memories.c.memory_id, memories.c.version)
        .join_from(records, memories)
        .join(rules, RULE_OF_RECORD)
        .where(changes.ids_in(workspace_id), records.c.owner_id == owner_id)
        .order_by(records.c.first_id, records.c.id)
    ).all()
    has_readers = {
        definition: _has_other_readers(db, decode_rule(definition))
        for definition in {row.definition for row in rows}
    }
    found = []
    for first_id, group in groupby(rows, lambda row: row.first_id):
        chain = list(group)
        open_ = [row for row in chain if has_readers[row.definition]]
        if any(row.public_id == row.memory_id for row in open_):
            numbered = [row.id for row in open_ if row.version]
            shared = [row.id for row in open_ if row.id >= numbered[0]]
            unshared = sorted({row.id for row in chain}.difference(shared))
            found.append(Heirloom(chain[0].memory_id, first_id, shared, numbered, unshared))
    return found


def detach_unshared(db: Connection, heirlooms: Iterable[Heirloom]) -> None:
    """Makes the unshared versions a memory apart, so that they can be erased without the rest."""
    for heirloom in heirlooms:
        if not heirloom.unshared:
            continue
        for ids in (heirloom.shared, heirloom.unshared):
            db.execute(update(records).where(among(records.c.id, ids)).values(first_id=ids[0]))
        strengths = update(uses).where(uses.c.record_id == heirloom.first_id)
        db.execute(strengths.values(record_id=heirloom.shared[0]))
        numbers = enumerate(heirloom.numbered, start=1)
        db.execute(_RENUMBER, [{"record": id_, "version": number} for number, id_ in numbers])


def hand_over(db: Connection, workspace_id: int, owner_id: int, heir_id: int) -> None:
    """All that the owner still has, and its place in the rules of what was made from that."""

    def inherited(grant: Grant) -> Rule:
        return Rule(replace(grant, owner=heir_id) if grant.owner == owner_id else grant)

    owned = rulebook.in_use(db, workspace_id, lambda rule: owner_id in _owners(rule))
    for rule, ids in owned.items():
        new = inherited(rule.grant).within(*map(inherited, rule.limits))
        values = {"rule": rulebook.number_of(db, workspace_id, new), "owner_id": new.grant.owner}
        db.execute(update(records).where(among(records.c.id, ids)).values(values))
        changes.log(db, workspace_id, ids)


def _owners(rule: Rule) -> Collection[int]:
    return {grant.owner for grant in (rule.grant, *rule.limits)}


def _has_other_readers(db: Connection, rule: Rule) -> bool:
    """A rule may look shared and admit nobody: its session is gone, or its group is of one."""
    if may_read(Viewer(Reader(None)), rule):
        return True
    grants = (rule.grant, *rule.limits)
    in_sessions = among(members.c.session_id, [grant.session for grant in grants if grant.session])
    in_groups = among(group_members.c.group_id, [id_ for grant in grants for id_ in grant.groups])
    candidates = {
        *(id_ for grant in grants for id_ in grant.peers),
        *db.scalars(select(members.c.peer_id).where(in_sessions)),
        *db.scalars(select(group_members.c.peer_id).where(in_groups)),
    }
    readers = load_readers(db, candidates - {rule.grant.owner})
    return any(may_read(Viewer(reader), rule) for reader in readers.values())
