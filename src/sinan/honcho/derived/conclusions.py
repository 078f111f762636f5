"""Lists, searches and deletes conclusions, both Honcho's own and those that clients wrote.

A conclusion or card that a client writes is stored in Sinan, and `client_writes` sends it later.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, insert, select, update

from sinan.access.callers import Caller
from sinan.errors import Invalid, NotFound
from sinan.honcho import client_writes, session_mapping
from sinan.honcho.client import EXPLICIT, NewConclusion
from sinan.honcho.client_writes import count_withdrawal
from sinan.honcho.derived.client import MAX_ALLOWLIST, Conclusion, Conclusions
from sinan.honcho.derived.honcho_request import HonchoRequest
from sinan.honcho.derived.upstream_scope import (
    RequestedScope,
    UpstreamScope,
    peer_names,
    peer_scope,
    permitted_observer,
    require_membership,
    require_peer,
    restore_names,
    session_names,
)
from sinan.honcho.message_sync import SyncState
from sinan.repository.directory import ensure_peers
from sinan.store import scrub
from sinan.store.columns import among, now, random_id
from sinan.store.filters import MAX_CONDITIONS, MAX_DEPTH
from sinan.store.paging import Page, Paging
from sinan.store.tables import members, peers, sessions, upstream_peers, upstream_sessions, written

Filters = Mapping[str, Any]

_EMPTY = Conclusions(items=[], total=0)
_ALIASES = {"observer": "observer_id", "observed": "observed_id", "session_name": "session_id"}
_IDS = ("id", "observer_id", "observed_id", "session_id")
_PASSED_THROUGH = ("level", "created_at", "content")


@dataclass(frozen=True, slots=True)
class _Selection:
    requested: RequestedScope
    scope: UpstreamScope
    filters: dict[str, Any]
    #: Upstream ids that are permitted though they have no session: the observer wrote them.
    own: frozenset[str]

    def admits(self, found: Conclusion) -> bool:
        observer, allowed = self.scope.observer, self.scope.allowed
        return observer in (None, found.observer_id) and (
            allowed is None
            or (found.level == EXPLICIT and (found.session_id in allowed or found.id in self.own))
        )


async def page(request: HonchoRequest, filters: Filters, paging: Paging) -> Page[Conclusion]:
    """A page of the conclusions that match the filters, newest first."""
    chosen = await request.read(_select, filters)
    found = await request.ask(
        chosen.scope.workspace,
        lambda client: client.conclusions(
            chosen.filters, page=paging.page, size=paging.size, reverse=paging.reverse
        ),
        _EMPTY,
    )
    return Page(await _authorize(request, chosen, found.items), found.total, paging)


async def get(request: HonchoRequest, id_: str) -> Conclusion:
    for found in (await page(request, {"id": id_}, Paging())).items:
        return found
    raise NotFound("Conclusion not found.")


async def nearest(
    request: HonchoRequest, filters: Filters, query: str, top_k: int, distance: float | None
) -> list[Conclusion]:
    chosen, observed = await request.read(_select, filters), single_id(filters, "observed_id")
    if chosen.scope.observer is None or observed is None:
        raise Invalid("A search of conclusions needs the filters observer_id and observed_id.")
    pair = chosen.filters | {"observer_id": chosen.scope.observer, "observed_id": observed}
    found: list[Conclusion] = await request.ask(
        chosen.scope.workspace,
        lambda client: client.nearest(pair, query=query, top_k=top_k, distance=distance),
        [],
    )
    return await _authorize(request, chosen, found)


async def delete(request: HonchoRequest, id_: str) -> None:
    if await request.write(_delete_client_write, id_):
        return
    chosen = await request.read(_select, {"id": id_})
    workspace = chosen.scope.workspace
    found = await request.ask(workspace, lambda client: client.conclusions(chosen.filters), _EMPTY)
    if not workspace or id_ not in [c.id for c in await _authorize(request, chosen, found.items)]:
        raise NotFound("Conclusion not found.")
    with request.translated_errors():
        await request.forwarder.io.honcho.delete_conclusion(workspace, id_)
    whose = upstream_peers.c.name == found.items[0].observer_id
    await request.forwarder.io.write(count_withdrawal, chosen.scope.workspace_id, whose)


def _select(db: Connection, caller: Caller, filters: Filters) -> _Selection:
    requested = RequestedScope(single_id(filters, "observer_id"), single_id(filters, "session_id"))
    scope = peer_scope(db, caller, requested)
    upstream = _FilterTranslator(db, caller).clause(dict(filters))
    own = frozenset[str]()
    if scope.observer is not None:
        # ANDed with the client's own condition on the observer, which can only narrow it.
        upstream["AND"] = [*upstream.get("AND", ()), {"observer_id": scope.observer}]
        if scope.allowed is not None:
            loose = select(written.c.upstream_id).where(
                written.c.observer_id == require_peer(db, caller, scope.observer),
                written.c.session_id.is_(None),
            )
            own = frozenset(filter(None, db.scalars(loose)))
            either = [{"session_id": {"in": scope.allowed}}, {"id": {"in": sorted(own)}}]
            upstream["AND"] += [{"level": EXPLICIT}, {"OR": either}]
    return _Selection(requested, scope, upstream, own)


async def _authorize(
    request: HonchoRequest, chosen: _Selection, found: Sequence[Conclusion]
) -> list[Conclusion]:
    # Checked again here, so that a filter which Honcho drops cannot become a leak.
    show = partial(_with_client_names, found=[each for each in found if chosen.admits(each)])
    resolve = partial(peer_scope, requested=chosen.requested)
    return await request.authorize(resolve, chosen.scope, show)


def _with_client_names(
    db: Connection, caller: Caller, found: Sequence[Conclusion]
) -> list[Conclusion]:
    sessions = session_names(db, caller, [each.session_id or "" for each in found])
    peers = peer_names(db, caller, [p for c in found for p in (c.observer_id, c.observed_id)])
    rows = db.execute(
        select(written).where(
            written.c.workspace_id == caller.workspace_id,
            among(written.c.upstream_id, (each.id for each in found)),
        )
    )
    kept = {row.upstream_id: row for row in rows}
    return [
        Conclusion(
            id=row.public_id if (row := kept.get(each.id)) else each.id,
            content=row.content if row else restore_names(db, caller, each.content),
            observer_id=peers.get(each.observer_id, each.observer_id),
            observed_id=peers.get(each.observed_id, each.observed_id),
            session_id=sessions.get(each.session_id or ""),
            level=each.level,
            created_at=row.created_at if row else each.created_at,
        )
        for each in found
    ]


def set_card(db: Connection, caller: Caller, observer: str, target: str, lines: list[str]) -> None:
    if caller.is_manager:  # as in Honcho
        ensure_peers(db, caller.workspace_id, [observer, target])
    pair = _prepare_pair(db, caller, observer, target)
    same = (written.c[column] == id_ for column, id_ in pair.items())
    client_writes.drop(db, caller.workspace_id, client_writes.IS_CARD, *same)
    db.execute(insert(written).values(**pair, created_at=now(), content=lines))
    count_withdrawal(db, caller.workspace_id, upstream_peers.c.name == observer)


def create(db: Connection, caller: Caller, batch: Sequence[NewConclusion]) -> list[Conclusion]:
    """Stores a client's conclusions. Each may be tied only to a session that its observer is in.
    A manager may also name one that the observer was never in."""
    made = []
    for new in batch:
        pair = _prepare_pair(db, caller, new.observer_id, new.observed_id)
        session_id = None
        if new.session_id is not None:
            session_id = require_membership(db, caller, new.session_id, None, None)
            ever = select(members).filter_by(session_id=session_id, peer_id=pair["observer_id"])
            if not caller.is_manager or db.execute(ever).first():
                require_membership(db, caller, new.session_id, new.observer_id, pair["observer_id"])
        shown = Conclusion(
            id=random_id(),
            content=new.content,
            observer_id=new.observer_id,
            observed_id=new.observed_id,
            session_id=new.session_id,
            created_at=now(),
        )
        db.execute(
            insert(written).values(
                **pair,
                session_id=session_id,
                public_id=shown.id,
                created_at=shown.created_at,
                digest=client_writes.digest_of(new.content),
                content=new.content,
            )
        )
        made.append(shown)
    return made


def _delete_client_write(db: Connection, caller: Caller, id_: str) -> bool:
    """Deletes a client's conclusion. False if none has that id in a perspective the caller has."""
    observer = permitted_observer(db, caller, None)
    this = (written.c.workspace_id == caller.workspace_id) & (written.c.public_id == id_)
    if observer is not None:
        this &= written.c.observer_id == require_peer(db, caller, observer)
    row = db.execute(select(written).where(this, ~client_writes.IS_DELETED)).first()
    if row is None:
        return False
    # A conclusion in flight is reconciled first, to learn its id in Honcho.
    state = SyncState.SENDING if row.state == SyncState.SENDING else SyncState.WAITING
    db.execute(update(written).where(this).values(content=None, state=state))
    count_withdrawal(db, caller.workspace_id, upstream_peers.c.peer_id == row.observer_id)
    scrub.request(db, caller.workspace_id, records=1)
    return True


def _prepare_pair(db: Connection, caller: Caller, observer: str, observed: str) -> dict[str, int]:
    """Authorizes and registers the two peers, and returns the columns that identify the pair."""
    permitted_observer(db, caller, observer)
    ids = {name: require_peer(db, caller, name) for name in (observer, observed)}
    session_mapping.register_peers(db, caller.workspace_id, ids)
    client_writes.register_pair(db, caller.workspace_id, observer, observed)
    return {
        "workspace_id": caller.workspace_id,
        "observer_id": ids[observer],
        "observed_id": ids[observed],
    }


def filter_ids(field: str, value: object) -> list[str]:
    """The ids that a filter names. They match whole, as a substring could reveal upstream names."""
    if isinstance(value, dict) and value.keys() == {"in"}:
        value = value["in"]
    names: list[Any] = value if isinstance(value, list) else [value]
    if len(names) > MAX_ALLOWLIST or not all(isinstance(n, str) and n != "*" for n in names):
        raise Invalid(
            f'Filter {field} takes an id, or up to {MAX_ALLOWLIST} in a list or in {{"in": [...]}}.'
        )
    return names


def single_id(filters: Filters, field: str) -> str | None:
    """The id that the filters' top level requires of the field, if it requires exactly one."""
    for name, value in filters.items():
        if _ALIASES.get(name, name) == field and value not in (None, "*"):
            names = filter_ids(field, value)
            return names[0] if len(names) == 1 else None
    return None


class _FilterTranslator:
    """Rewrites a client's filters on conclusions in upstream names, and refuses unknown ones."""

    def __init__(self, db: Connection, caller: Caller) -> None:
        self._db, self._caller = db, caller
        self._conditions = 0

    def clause(self, filters: object, depth: int = 1) -> dict[str, Any]:
        if not isinstance(filters, dict):
            raise Invalid("Each filter in AND, OR or NOT must be an object.")
        self._conditions += len(filters) or 1
        if depth > MAX_DEPTH or self._conditions > MAX_CONDITIONS:
            raise Invalid(f"Filters may hold {MAX_CONDITIONS} conditions, {MAX_DEPTH} deep.")
        found: dict[str, Any] = {}
        for spelling, value in filters.items():
            name: str = _ALIASES.get(spelling) or spelling
            if name != spelling and name in filters:
                raise Invalid(f"Filters {spelling} and {name} are the same; give one.")
            if name in ("AND", "OR", "NOT"):
                if not isinstance(value, list):
                    raise Invalid(f"Filter {name} takes a list of filters.")
                found[name] = [self.clause(each, depth + 1) for each in value]
            elif name in _PASSED_THROUGH:
                found[name] = value
            elif name not in _IDS:
                known = ", ".join(_IDS + _PASSED_THROUGH)
                raise Invalid(f"Cannot filter on {name[:80]!r}. Use one of: {known}.")
            elif value is None:
                found[name] = None
            elif value != "*":
                found[name] = {"in": self._upstream(name, filter_ids(name, value))}
        return found

    def _upstream(self, field: str, names: list[str]) -> list[str]:
        db, workspace_id = self._db, self._caller.workspace_id
        if field == "observer_id":
            for name in names:
                permitted_observer(db, self._caller, name)
            return names
        if field == "id":
            own = select(written.c.upstream_id).where(
                written.c.workspace_id == workspace_id, among(written.c.public_id, names)
            )
            return [*names, *filter(None, db.scalars(own))]
        if field == "observed_id":  # with its stand-ins
            query = select(upstream_peers.c.name).join(
                peers, peers.c.id == upstream_peers.c.peer_id
            )
            table = peers
        else:
            query = select(upstream_sessions.c.name).join(
                sessions, sessions.c.id == upstream_sessions.c.session_id
            )
            table = sessions
        query = query.where(table.c.workspace_id == workspace_id, among(table.c.name, names))
        return list(db.scalars(query))
