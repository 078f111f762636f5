"""`Idempotency-Key`: a write sent again within a day is answered again, not done again."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, insert, select

from sinan.access.callers import Caller
from sinan.errors import Conflict
from sinan.store.columns import now, to_json
from sinan.store.tables import idempotency

T = TypeVar("T")

LIFETIME = timedelta(hours=24)
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
_FIND = select(idempotency).where(idempotency.c.digest == bindparam("digest"))
_EXPIRED_AT_ONCE = 2000


@dataclass(frozen=True, slots=True)
class Attempt:
    header: str
    route: str
    body_digest: str

    @classmethod
    def of(cls, header: str, route: str, body: bytes, secret: str) -> "Attempt":
        # Keyed by what the store does not hold, so the digest cannot confirm a guess at the text.
        return cls(header, route, hmac.new(secret.encode(), body, "sha256").hexdigest())


def once(
    db: Connection,
    caller: Caller,
    attempt: Attempt | None,
    kind: type[T],
    write: Callable[[], list[T]],
) -> list[T]:
    """The receipts of `write`, which is not run again for an attempt that has been made before.

    A receipt holds ids only. The caller makes its answer from them, under the policy of the day.
    """
    if attempt is None:
        return write()
    digest, adapter = _digest(caller, attempt), _adapter(kind)
    row = db.execute(_FIND, {"digest": digest}).first()
    if row and row.created_at < now() - LIFETIME:
        db.execute(delete(idempotency).where(idempotency.c.digest == digest))
    elif row:
        if row.body_digest != attempt.body_digest:
            raise Conflict(
                "This Idempotency-Key was already used with a different body or audience."
            )
        return [adapter.validate_python(each) for each in row.result]
    receipts = write()
    values = {
        "digest": digest,
        "workspace_id": caller.workspace_id,
        "body_digest": attempt.body_digest,
        "result": [adapter.dump_python(each, mode="json") for each in receipts],
        "created_at": now(),
    }
    db.execute(insert(idempotency), values)
    return receipts


def expire(db: Connection, workspace_id: int) -> None:
    old = idempotency.c.created_at < now() - LIFETIME
    db.execute(delete(idempotency).where(idempotency.c.workspace_id == workspace_id, old))


def expire_some(db: Connection) -> int:
    """Of any workspace. Returns how many."""
    old = select(idempotency.c.digest).where(idempotency.c.created_at < now() - LIFETIME)
    some = idempotency.c.digest.in_(old.limit(_EXPIRED_AT_ONCE))
    return db.execute(delete(idempotency).where(some)).rowcount


def _digest(caller: Caller, attempt: Attempt) -> str:
    scope = [caller.workspace_id, caller.key.id, caller.peer, attempt.route, attempt.header]
    return hashlib.sha256(to_json(scope).encode()).hexdigest()
