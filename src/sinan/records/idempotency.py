"""`Idempotency-Key`: a write sent again within a day is answered again, not done again."""

import hashlib
import hmac
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from sinan.access.callers import Caller
from sinan.errors import Conflict
from sinan.store.columns import now, to_json
from sinan.store.tables import idempotency

LIFETIME = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Attempt:
    header: str
    route: str
    body_digest: str

    @classmethod
    def of(cls, header: str, route: str, body: bytes, secret: str) -> "Attempt":
        # Keyed by what the store does not hold, so the digest cannot confirm a guess at the text.
        return cls(header, route, hmac.new(secret.encode(), body, "sha256").hexdigest())


def earlier_result(db: Connection, caller: Caller, attempt: Attempt) -> Any:
    """What `keep` was given for this attempt before, or None."""
    expire(db)
    query = select(idempotency).where(idempotency.c.digest == _digest(caller, attempt))
    row = db.execute(query).first()
    if row is not None and row.body_digest != attempt.body_digest:
        raise Conflict("This Idempotency-Key was already used with a different body or audience.")
    return row and row.result


def expire(db: Connection) -> None:
    db.execute(delete(idempotency).where(idempotency.c.created_at < now() - LIFETIME))


def keep(db: Connection, caller: Caller, attempt: Attempt, result: object) -> None:
    """`result` holds ids only: the answer is made again from them, under the policy of the day."""
    row = {
        "digest": _digest(caller, attempt),
        "workspace_id": caller.workspace_id,
        "body_digest": attempt.body_digest,
        "result": result,
        "created_at": now(),
    }
    db.execute(insert(idempotency), row)


def _digest(caller: Caller, attempt: Attempt) -> str:
    scope = [caller.workspace_id, caller.key.id, caller.peer, attempt.route, attempt.header]
    return hashlib.sha256(to_json(scope).encode()).hexdigest()
