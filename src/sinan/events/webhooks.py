"""The queue of each webhook: which event is next, and what came of an attempt to post it."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import httpx
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    func,
    select,
    update,
)

from sinan.access import audit, keys
from sinan.access.audit import Action, Subject
from sinan.access.callers import caller_for
from sinan.access.write_policy import Change
from sinan.config import WebhookSettings
from sinan.errors import (
    Forbidden,
    Invalid,
    NotFound,
    Unauthenticated,
)
from sinan.events import reliance, subscriptions
from sinan.events.delivery import STORED, Event, judge
from sinan.events.storage import wake_webhooks
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import (
    among,
    batches,
    now,
)
from sinan.store.paging import Page, Paging, slice_of
from sinan.store.tables import deliveries, events, peers, webhooks, workspaces

_LONGEST_WAIT = timedelta(hours=1)
# Past its timeout and this, an attempt is taken to have died with its server.
_GRACE = timedelta(seconds=5)
_SKIPPED_AT_ONCE = 200
_DISABLED = "It answered 410, so it is disabled until its failed events are retried."
_WAITING = deliveries.c.failure.is_(None)
_QUEUED = STORED.join(deliveries, deliveries.c.event_id == events.c.id)


@dataclass(frozen=True, slots=True)
class Attempt:
    webhook_id: int
    url: str = field(repr=False)
    secret: str = field(repr=False)
    event: Event


@dataclass(frozen=True, slots=True)
class Failure:
    #: It holds nothing of the answer's body.
    cause: str
    #: The pause that the receiver asked for, in seconds.
    retry_after: float = 0
    #: Whether the receiver wants no more events.
    gone: bool = False


@dataclass(frozen=True, slots=True)
class Failed:
    event: Event
    url: str
    cause: str


def checked_address(url: str, settings: WebhookSettings) -> httpx.URL:
    """A webhook goes only to a host that the operator has listed.

    It is read by the parser that will send to it, so that the two cannot disagree about the host.
    """
    try:
        address = httpx.URL(url)
        host = address.host
    except (httpx.InvalidURL, ValueError):
        raise Invalid("webhook_url is not a valid URL.") from None
    if address.scheme not in ("http", "https") or not host:
        raise Invalid("webhook_url must begin with http:// or https:// and a host.")
    if address.userinfo:
        raise Invalid("webhook_url may hold no user name or password: its requests are signed.")
    port = address.port if address.port is not None else 443 if address.scheme == "https" else 80
    name = f"[{host}]" if ":" in host else host
    if not 0 < port < 2**16 or {name, f"{name}:{port}"}.isdisjoint(settings.allowed_hosts):
        raise Invalid(
            f"Webhooks may not be sent to {name[:255]}:{port}. The operator lists the hosts that "
            "they may go to in the setting webhooks.allowed_hosts."
        )
    return address


def upcoming(db: Connection, count: int) -> list[tuple[int, datetime]]:
    """The webhooks that have something to send, soonest first."""
    busy = select(webhooks.c.id, webhooks.c.due_at).where(webhooks.c.due_at.is_not(None))
    return [(id_, at) for id_, at in db.execute(busy.order_by(webhooks.c.due_at).limit(count))]


def begin(db: Connection, webhook_id: int, settings: WebhookSettings) -> Attempt | None:
    """Takes the webhook's turn, if it is due, and judges its next event as its key would be."""
    hook = db.execute(
        select(webhooks, peers.c.name.label("peer"), workspaces.c.name.label("workspace"))
        .select_from(webhooks.join(peers).join(workspaces))
        .where(webhooks.c.id == webhook_id, webhooks.c.due_at <= now())
    ).first()
    if hook is None:
        return None
    if hook.disabled_at is not None:
        _give_up(db, webhook_id, _DISABLED)
        return None
    mine = deliveries.c.webhook_id == webhook_id
    try:
        key = keys.with_digest(db, hook.key_digest)
        caller = caller_for(db, key, hook.workspace, hook.peer, tuple(json.loads(hook.audiences)))
        reader = Reader(db, caller)
        reader.require_viewer()
    except (Unauthenticated, Forbidden, NotFound) as refusal:
        _give_up(db, webhook_id, str(refusal))
        return None
    head = _QUEUED.where(mine, _WAITING).order_by(deliveries.c.event_id)
    attempts = hook.attempts
    for count in (1, _SKIPPED_AT_ONCE):
        stored = db.execute(head.limit(count)).all()
        if not stored:
            _schedule(db, webhook_id, None)
            return None
        event = next(iter(judge(reader, stored)), None)
        if hidden := [row.id for row in stored if event is None or row.id < event.number]:
            db.execute(delete(deliveries).where(mine, among(deliveries.c.event_id, hidden)))
            attempts = 0  # they were another event's
        if event:
            shown = [(event.record_id, event.record.text)] if event.record else []
            reliance.note_now(reader, shown)
            if event.record and not attempts:
                whom = Subject(event.record_id, caller.peer)
                audit.note(db, caller, Action.SERVED, [whom], via="webhook")
            lease = timedelta(seconds=settings.timeout_seconds) + _GRACE
            _schedule(db, webhook_id, now() + lease, attempts)
            return Attempt(webhook_id, hook.url, hook.secret, event)
    _schedule(db, webhook_id, now())  # the rest in a later commit, so that no write waits for it
    return None


def finish(
    db: Connection, attempt: Attempt, failure: Failure | None, settings: WebhookSettings
) -> None:
    """Later events wait behind one that is being retried, so that they arrive in order."""
    id_ = attempt.webhook_id
    this = (deliveries.c.webhook_id == id_, deliveries.c.event_id == attempt.event.number)
    made = (db.scalar(select(webhooks.c.attempts).where(webhooks.c.id == id_)) or 0) + 1
    if failure is None:
        db.execute(delete(deliveries).where(*this))
        _schedule(db, id_, now())
        return
    asked = timedelta(seconds=failure.retry_after)
    if failure.gone:
        db.execute(update(webhooks).where(webhooks.c.id == id_).values(disabled_at=now()))
        _give_up(db, id_, _DISABLED)
    elif made >= settings.attempts:
        db.execute(update(deliveries).where(*this).values(failure=failure.cause))
        _schedule(db, id_, now() + asked)
    else:
        wait = timedelta(seconds=settings.first_retry_seconds) * 2 ** min(made - 1, 24)
        _schedule(db, id_, now() + max(min(wait, _LONGEST_WAIT), asked), made)


def list_failed(reader: Reader, asked: Paging) -> Page[Failed]:
    return slice_of([failed for _, failed in _failed(reader)], asked)


def retry_failed(writer: Writer) -> int:
    """It also enables the peer's webhooks that were disabled."""
    writer.authorize(Change.SUBSCRIBE)
    db, found = writer.db, _failed(writer)
    db.execute(update(webhooks).where(*_own(writer)).values(disabled_at=None))
    for webhook_id in {id_ for id_, _ in found}:
        numbers = [failed.event.number for id_, failed in found if id_ == webhook_id]
        these = (deliveries.c.webhook_id == webhook_id, among(deliveries.c.event_id, numbers))
        db.execute(update(deliveries).where(*these).values(failure=None))
        wake_webhooks(db, [webhook_id])
    return len(found)


def backlog(reader: Reader) -> tuple[int, int]:
    """How many of the workspace's deliveries are waiting, and how many have failed."""
    db, caller = reader.db, reader.caller
    caller.require_manager("count deliveries")
    counts: Select[int, int] = (
        select(func.count(), func.count(deliveries.c.failure))
        .select_from(deliveries.join(webhooks).join(peers))
        .where(peers.c.workspace_id == caller.workspace_id)
    )
    total, failed = db.execute(counts).one()
    return total - failed, failed


def count_disabled(reader: Reader) -> int:
    reader.caller.require_manager("count webhooks")
    disabled = select(func.count(webhooks.c.disabled_at)).select_from(webhooks.join(peers))
    return reader.db.scalar(disabled.where(peers.c.workspace_id == reader.workspace_id)) or 0


def _own(reader: Reader) -> list[ColumnElement[bool]]:
    caller = reader.caller
    return [
        webhooks.c.peer_id == caller.peer_id,
        *subscriptions.made_under(caller, webhooks.c.audiences),
    ]


def _failed(reader: Reader) -> list[tuple[int, Failed]]:
    db, caller = reader.db, reader.caller
    caller.require_peer("have webhooks")
    reader.require_viewer()
    rows = db.execute(
        _QUEUED.add_columns(deliveries.c.webhook_id, deliveries.c.failure, webhooks.c.url)
        .join(webhooks, webhooks.c.id == deliveries.c.webhook_id)
        .where(*_own(reader), ~_WAITING)
        .order_by(events.c.id, webhooks.c.id)
    ).all()
    shown = {e.number: e for batch in batches(rows) for e in judge(reader, batch)}
    return [
        (row.webhook_id, Failed(shown[row.id], row.url, row.failure))
        for row in rows
        if row.id in shown
    ]


def _give_up(db: Connection, webhook_id: int, cause: str) -> None:
    """Moves all that is waiting to the failed list."""
    waiting = (deliveries.c.webhook_id == webhook_id, _WAITING)
    db.execute(update(deliveries).where(*waiting).values(failure=cause))
    _schedule(db, webhook_id, None)


def _schedule(db: Connection, webhook_id: int, at: datetime | None, attempts: int = 0) -> None:
    this = webhooks.c.id == webhook_id
    db.execute(update(webhooks).where(this).values(due_at=at, attempts=attempts))
