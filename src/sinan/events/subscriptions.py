"""What each peer wants to hear about.

One that is made under an audience is listed and deleted only under it, or under none.
"""

import base64
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import or_

from sqlalchemy import (
    ColumnElement,
    Connection,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from sinan.access import keys
from sinan.access.callers import Caller
from sinan.access.write_policy import Change
from sinan.errors import (
    Conflict,
    Invalid,
    NotFound,
)
from sinan.events import matching
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store import scrub
from sinan.store.columns import (
    now,
    random_id,
    to_json,
)
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import subscribed_names, subscriptions, webhooks, workspaces
from sinan.text.terms import segments

MAX_SUBSCRIPTIONS = 20_000
MAX_WEBHOOKS = 20


@dataclass(frozen=True, slots=True)
class Subscription:
    id: str
    entities: list[str]
    webhook_url: str | None
    created_at: datetime
    webhook_disabled_at: datetime | None = None


def subscribe(
    writer: Writer, entities: Sequence[str], webhook_url: str | None
) -> tuple[Subscription, str | None]:
    """With the secret that its webhook's requests are signed with."""
    writer.authorize(Change.SUBSCRIBE)
    (peer_id,) = writer.ensure_peers([writer.caller.peer or ""]).values()
    writer.require_viewer()
    db, caller = writer.db, writer.caller
    for position, name in enumerate(entities):
        if not segments(name):
            raise Invalid(f"entities[{position}] cannot be a name: it has no letter or digit.")
    held = select(func.count()).where(subscriptions.c.peer_id == peer_id)
    if db.execute(held).scalar_one() >= MAX_SUBSCRIPTIONS:
        raise Conflict(f"A peer may have {MAX_SUBSCRIPTIONS} subscriptions. Delete one first.")
    webhook_id, secret = _webhook(db, caller, peer_id, webhook_url) if webhook_url else (None, None)
    made = Subscription(random_id(), list(dict.fromkeys(entities)), webhook_url, now())
    row = {
        "public_id": made.id,
        "peer_id": peer_id,
        "audiences": _audiences(caller),
        "entities": made.entities,
        "webhook_id": webhook_id,
        "created_at": made.created_at,
    }
    id_ = db.execute(insert(subscriptions).returning(subscriptions.c.id), row).scalar_one()
    db.execute(
        insert(subscribed_names).values(workspace_id=caller.workspace_id, subscription_id=id_),
        [{"key": key} for key in set().union(*map(matching.keys_of_name, entities))],
    )
    lengths = workspaces.c.subscribed_lengths.bitwise_or(
        reduce(or_, map(matching.length_bit, entities))
    )
    this = workspaces.c.id == caller.workspace_id
    db.execute(update(workspaces).where(this).values(subscribed_lengths=lengths))
    return made, secret


def list_subscriptions(reader: Reader, paging: Paging) -> Page[Subscription]:
    query = (
        select(
            subscriptions.c.public_id,
            subscriptions.c.entities,
            webhooks.c.url,
            subscriptions.c.created_at,
            webhooks.c.disabled_at,
        )
        .outerjoin(webhooks, webhooks.c.id == subscriptions.c.webhook_id)
        .where(*_own(reader))
    )
    return page_of(reader.db, query, [subscriptions.c.id], paging, lambda row: Subscription(*row))


def unsubscribe(writer: Writer, public_id: str) -> None:
    """A webhook ends with the last subscription that names it."""
    writer.authorize(Change.SUBSCRIBE)
    db, caller = writer.db, writer.caller
    this = delete(subscriptions).where(subscriptions.c.public_id == public_id, *_own(writer))
    gone = db.execute(this.returning(subscriptions.c.webhook_id)).first()
    if gone is None:
        raise NotFound("This peer has no subscription with that id.")
    in_use = exists().where(subscriptions.c.webhook_id == gone.webhook_id)
    if db.execute(delete(webhooks).where(webhooks.c.id == gone.webhook_id, ~in_use)).rowcount:
        scrub.request(db, caller.workspace_id, records=0)  # its address may hold a token


def made_under(caller: Caller, audiences: ColumnElement[str]) -> list[ColumnElement[bool]]:
    """An audience is shown no name or address that was given in front of another."""
    return [audiences == _audiences(caller)] if caller.audiences else []


def _own(reader: Reader) -> list[ColumnElement[bool]]:
    caller = reader.caller
    caller.require_peer("have subscriptions")
    reader.require_viewer()
    return [
        subscriptions.c.peer_id == caller.peer_id,
        *made_under(caller, subscriptions.c.audiences),
    ]


def _audiences(caller: Caller) -> str:
    return to_json(sorted(set(caller.audiences)))


def _webhook(db: Connection, caller: Caller, peer_id: int, url: str) -> tuple[int, str]:
    """Subscriptions that share an address share a webhook, so that a cause is posted once."""
    identity = {
        "peer_id": peer_id,
        "url": url,
        "key_digest": keys.digest_by_id(db, caller.key.id),
        "audiences": _audiences(caller),
    }
    if row := db.execute(select(webhooks.c.id, webhooks.c.secret).filter_by(**identity)).first():
        db.execute(update(webhooks).where(webhooks.c.id == row.id).values(disabled_at=None))
        return row.id, row.secret
    held = select(func.count()).where(webhooks.c.peer_id == peer_id)
    if db.execute(held).scalar_one() >= MAX_WEBHOOKS:
        raise Conflict(f"A peer may have {MAX_WEBHOOKS} webhooks. Delete a subscription first.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    added = insert(webhooks).returning(webhooks.c.id)
    return db.execute(added, identity | {"secret": secret}).scalar_one(), secret
