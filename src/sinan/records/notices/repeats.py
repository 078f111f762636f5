"""Messages that only repeat their author, as those of two agents that echo each other do."""

from datetime import timedelta
from itertools import groupby

from sqlalchemy import Connection, bindparam, select

from sinan.records.record import Record, RecordType
from sinan.store.tables import records

WINDOW = timedelta(minutes=10)
_LOOKED_AT = 20

_this = records.alias("this")
# One rule means one author and the same readers, so no recipient's event turns on a hidden record.
_EARLIER = (
    select(records.c.occurred_at, records.c.fingerprint == _this.c.fingerprint, records.c.id)
    .where(
        _this.c.id == bindparam("id"),
        records.c.session_id == _this.c.session_id,
        records.c.id < _this.c.id,
        records.c.rule == _this.c.rule,
        records.c.type == RecordType.MESSAGE.value,
    )
    .order_by(records.c.id.desc())
    .limit(_LOOKED_AT)
)
_TEXT = select(records.c.text).where(records.c.id == bindparam("id"))


def is_repeat(db: Connection, message: Record) -> bool:
    """Whether its author has just said the same here, or twice before within `WINDOW`.

    One return to an earlier text is news: up, down, and up again.
    """
    same = [
        alike
        and abs(message.occurred_at - at) <= WINDOW
        and db.scalar(_TEXT, {"id": id_}) == message.text
        for at, alike, id_ in db.execute(_EARLIER, {"id": message.id}).all()
    ]
    return any(same[:1]) or sum(alike for alike, _ in groupby(same)) > 1
