"""Between a workspace's internal ids and the names that a file has in their place."""

from functools import lru_cache

from sqlalchemy import Connection, Table, select

from sinan.access.rules import Grant, Rule
from sinan.errors import Conflict
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.tables import groups, peers, sessions
from sinan.transfer.files import lines

_KEPT = 10_000


class Names:
    """For one snapshot. What a rule names but no longer exists is numbered as it is met."""

    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._workspace_id = db, workspace_id
        self._deleted: dict[tuple[Table, int], str] = {}
        self.find = lru_cache(_KEPT)(self._find)
        self.access = lru_cache(_KEPT)(self._access)

    def peer(self, id_: int) -> str:
        return self._name(peers, id_)

    def session(self, id_: int) -> str:
        return self._name(sessions, id_)

    def _find(self, table: Table, id_: int | None) -> str | None:
        name: str | None = self._db.scalar(select(table.c.name).where(table.c.id == id_))
        return name

    def _name(self, table: Table, id_: int) -> str:
        return self.find(table, id_) or self._deleted.setdefault(
            (table, id_), f"{lines.DELETED}{len(self._deleted) + 1}"
        )

    def _access(self, number: int) -> lines.Access:
        rule = UnfilteredRecords(self._db, self._workspace_id).rules([number])[number]
        # In an order that an import keeps, so that the next export numbers them alike.
        grants = (rule.grant, *rule.limits)
        for table, ids in (
            (peers, {id_ for grant in grants for id_ in (grant.owner, *grant.peers)}),
            (sessions, {grant.session for grant in grants if grant.session}),
            (groups, {id_ for grant in grants for id_ in grant.groups}),
        ):
            for id_ in sorted(ids, key=abs):
                self._name(table, id_)
        limits = sorted(map(self._grant, rule.limits), key=lines.Grant.model_dump_json)
        return lines.Access(**dict(self._grant(rule.grant)), limits=tuple(limits))

    def _grant(self, grant: Grant) -> lines.Grant:
        return lines.Grant(
            owner=self.peer(grant.owner),
            visibility=grant.visibility,
            session=self.session(grant.session) if grant.session else None,
            allowed_peers=tuple(sorted(map(self.peer, grant.peers))),
            allowed_groups=tuple(sorted(self._name(groups, id_) for id_ in grant.groups)),
        )


class Ids:
    """For one transaction. What was deleted gets a negative id, which nothing can ever have."""

    def __init__(self, db: Connection, workspace_id: int) -> None:
        self._db, self._workspace_id = db, workspace_id
        self._id = lru_cache(_KEPT)(self._find)
        self.rule = lru_cache(_KEPT)(self._rule)

    def peer(self, name: str) -> int:
        return self._id(peers, name)

    def session(self, name: str) -> int:
        return self._id(sessions, name)

    def _find(self, table: Table, name: str) -> int:
        if name.startswith(lines.DELETED):
            return -int(name.removeprefix(lines.DELETED))
        this = (table.c.workspace_id == self._workspace_id, table.c.name == name)
        id_: int | None = self._db.scalar(select(table.c.id).where(*this))
        if id_ is None:
            raise Conflict(f"{name} was deleted from the {table.name} during the import.")
        return id_

    def _rule(self, access: lines.Access) -> Rule:
        limits = (Rule(self._grant(limit)) for limit in access.limits)
        return Rule(self._grant(access)).within(*limits)

    def _grant(self, grant: lines.Grant) -> Grant:
        return Grant(
            self.peer(grant.owner),
            self.session(grant.session) if grant.session else None,
            grant.visibility,
            frozenset(map(self.peer, grant.allowed_peers)),
            frozenset(self._id(groups, name) for name in grant.allowed_groups),
        )
