"""Listing, searching and deleting conclusions: Honcho's own, and those that clients wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, select

from sinan.access.callers import Caller
from sinan.errors import Invalid, NotFound
from sinan.forwarding import written
from sinan.forwarding.derived import names, writing
from sinan.forwarding.derived.criteria import Filters, Translator, sole
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.derived.outlook import Outlook, Stance, known_peer, of_peer
from sinan.store.columns import among
from sinan.store.paging import Page, Paging
from sinan.store.tables import upstream_peers
from sinan.store.tables import written as table
from sinan.upstream.derived import Conclusion, Conclusions
from sinan.upstream.honcho import EXPLICIT

_NONE = Conclusions(items=[], total=0)


@dataclass(frozen=True, slots=True)
class _Selection:
    stance: Stance
    outlook: Outlook
    filters: dict[str, Any]
    #: Upstream ids that are permitted though they have no session: the observer wrote them.
    own: frozenset[str]

    def admits(self, found: Conclusion) -> bool:
        observer, allowed = self.outlook.observer, self.outlook.allowed
        return observer in (None, found.observer_id) and (
            allowed is None
            or (found.level == EXPLICIT and (found.session_id in allowed or found.id in self.own))
        )


async def page(errand: Errand, filters: Filters, paging: Paging) -> Page[Conclusion]:
    """Newest first."""
    chosen = await errand.read(_select, filters)
    found = await errand.ask(
        chosen.outlook.workspace,
        lambda deriver: deriver.conclusions(
            chosen.filters, page=paging.page, size=paging.size, reverse=paging.reverse
        ),
        _NONE,
    )
    return Page(await _release(errand, chosen, found.items), found.total, paging)


async def nearest(
    errand: Errand, filters: Filters, query: str, top_k: int, distance: float | None
) -> list[Conclusion]:
    chosen, observed = await errand.read(_select, filters), sole(filters, "observed_id")
    if chosen.outlook.observer is None or observed is None:
        raise Invalid("A search of conclusions needs the filters observer_id and observed_id.")
    pair = chosen.filters | {"observer_id": chosen.outlook.observer, "observed_id": observed}
    found: list[Conclusion] = await errand.ask(
        chosen.outlook.workspace,
        lambda deriver: deriver.nearest(pair, query=query, top_k=top_k, distance=distance),
        [],
    )
    return await _release(errand, chosen, found)


async def delete(errand: Errand, id_: str) -> None:
    if await errand.write(writing.delete_if_written, id_):
        return
    chosen = await errand.read(_select, {"id": id_})
    workspace = chosen.outlook.workspace
    found = await errand.ask(workspace, lambda deriver: deriver.conclusions(chosen.filters), _NONE)
    if not (workspace and id_ in [each.id for each in await _release(errand, chosen, found.items)]):
        raise NotFound("Conclusion not found.")
    with errand.plain_failures():
        await errand.forwarder.link.honcho.delete_conclusion(workspace, id_)
    whose = upstream_peers.c.name == found.items[0].observer_id
    await errand.forwarder.link.write(written.count_withdrawal, chosen.outlook.workspace_id, whose)


def _select(db: Connection, caller: Caller, filters: Filters) -> _Selection:
    stance = Stance(sole(filters, "observer_id"), sole(filters, "session_id"))
    outlook = of_peer(db, caller, stance)
    upstream = Translator(db, caller).clause(dict(filters))
    own = frozenset[str]()
    if outlook.observer is not None:
        # Beside the client's own condition on the observer, which can then only narrow this one.
        upstream["AND"] = [*upstream.get("AND", ()), {"observer_id": outlook.observer}]
        if outlook.allowed is not None:
            loose = select(table.c.upstream_id).where(
                table.c.observer_id == known_peer(db, caller, outlook.observer),
                table.c.session_id.is_(None),
            )
            own = frozenset(filter(None, db.scalars(loose)))
            either = [{"session_id": {"in": outlook.allowed}}, {"id": {"in": sorted(own)}}]
            upstream["AND"] += [{"level": EXPLICIT}, {"OR": either}]
    return _Selection(stance, outlook, upstream, own)


async def _release(
    errand: Errand, chosen: _Selection, found: Sequence[Conclusion]
) -> list[Conclusion]:
    # Checked again here, so that a filter which Honcho drops cannot become a leak.
    show = partial(_shown, found=[each for each in found if chosen.admits(each)])
    return await errand.release(partial(of_peer, stance=chosen.stance), chosen.outlook, show)


def _shown(db: Connection, caller: Caller, found: Sequence[Conclusion]) -> list[Conclusion]:
    sessions = names.sessions_named(db, caller, [each.session_id or "" for each in found])
    peers = names.peers_named(
        db, caller, [p for c in found for p in (c.observer_id, c.observed_id)]
    )
    rows = db.execute(
        select(table).where(
            table.c.workspace_id == caller.workspace_id,
            among(table.c.upstream_id, (each.id for each in found)),
        )
    )
    kept = {row.upstream_id: row for row in rows}
    return [
        Conclusion(
            id=row.public_id if (row := kept.get(each.id)) else each.id,
            content=row.content if row else names.restore(db, caller, each.content),
            observer_id=peers.get(each.observer_id, each.observer_id),
            observed_id=peers.get(each.observed_id, each.observed_id),
            session_id=sessions.get(each.session_id or ""),
            level=each.level,
            created_at=row.created_at if row else each.created_at,
        )
        for each in found
    ]
