"""Hands the memories that one peer shared to another, without what it had kept to itself."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from sqlalchemy import Connection, bindparam, select, update

from sinan.access.rules import Grant, Rule, Visibility, decode_rule
from sinan.records import rulebook
from sinan.records.record import RULE_OF_RECORD
from sinan.store import changes
from sinan.store.columns import among
from sinan.store.tables import memories, records, rules, uses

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
    )
    found = []
    for first_id, group in groupby(rows, lambda row: row.first_id):
        chain = list(group)
        open_ = [row for row in chain if _is_shared(decode_rule(row.definition))]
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


def _is_shared(rule: Rule) -> bool:
    return all(
        grant.visibility is not Visibility.PRIVATE or grant.groups or grant.peers - {grant.owner}
        for grant in (rule.grant, *rule.limits)
    )
