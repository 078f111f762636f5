"""Posting, reading and searching messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from sinan.access.callers import load_principal
from sinan.access.read_policy import Viewer
from sinan.access.rules import Sharing, Visibility, decode_rule
from sinan.conversations import membership, scopes, sessions
from sinan.errors import (
    Invalid,
    NotFound,
)
from sinan.repository import directory, idempotency, messages
from sinan.repository.analysis import analyse
from sinan.repository.idempotency import Attempt
from sinan.repository.metadata import declared_entities, showing, stated_sharing
from sinan.repository.models import (
    Mask,
    Record,
    RecordType,
)
from sinan.repository.reader import Reader, not_found
from sinan.repository.visibility_mask import MESSAGES
from sinan.repository.writer import NewMessage, Writer
from sinan.search.query import read_query
from sinan.search.ranking import rank
from sinan.search.view import Index, View
from sinan.store.columns import (
    now,
)
from sinan.store.filters import Filters

MAX_MESSAGE_LENGTH = 25_000
MAX_CONTEXT_TOKENS = 100_000
_DEFAULT = Sharing(Visibility.SESSION)


class _Receipt(NamedTuple):
    """What an answer says of a message beyond what the request did."""

    id: int
    public_id: str
    occurred_at: str
    rule: str
    was_readable: bool

    @classmethod
    def of(cls, record: Record, viewer: Viewer) -> "_Receipt":
        at, rule = record.occurred_at.isoformat(), record.rule
        return cls(record.id, record.public_id, at, rule.encode(), record.is_readable_by(viewer))

    def message(self, item: NewMessage, session: str) -> Record:
        rule = decode_rule(self.rule)
        return Record(
            id=self.id,
            public_id=self.public_id,
            type=RecordType.MESSAGE,
            text=item.analysis.text,
            owner=item.author,
            session=session,
            occurred_at=datetime.fromisoformat(self.occurred_at),
            token_count=item.analysis.token_count,
            entities=[],
            metadata=item.metadata,
            rule=rule,
            rule_number=0,
            session_id=rule.grant.session,
            author_id=rule.grant.owner,
            author=item.author,
        )


def draft(
    author: str,
    text: str,
    metadata: dict[str, Any] | None = None,
    configuration: dict[str, Any] | None = None,
    created_at: datetime | None = None,
) -> NewMessage:
    metadata = metadata or {}
    stated = stated_sharing(metadata)
    return NewMessage(
        author,
        analyse(text, declared_entities(metadata)),
        stated or _DEFAULT,
        showing(metadata, stated) if stated else metadata,
        configuration or None,
        created_at,
    )


def post(
    writer: Writer, name: str, drafts: Sequence[NewMessage], attempt: Attempt | None
) -> list[Record]:
    """All of the messages or none.

    A repeated answer leaves out any that has since been erased or withdrawn from the caller. A key
    may post what it cannot read, and must not learn what became of that. So the answer is made
    from the request, not the store. A workspace key can tell by id what exists in any case.
    """
    if attempt is None:
        return _post(writer, name, drafts)

    def post_once() -> list[_Receipt]:
        return [_Receipt.of(each, writer.viewer) for each in _post(writer, name, drafts)]

    receipts = idempotency.once(writer.db, writer.caller, attempt, _Receipt, post_once)
    readable = {record.id for record in writer.load(receipt.id for receipt in receipts)}
    return [
        receipt.message(item, name)
        for item, receipt in zip(drafts, receipts, strict=True)
        if (receipt.id in readable if receipt.was_readable else not _is_erased(writer, receipt))
    ]


def _is_erased(reader: Reader, receipt: _Receipt) -> bool:
    """As far as the caller may know."""
    try:
        return reader.caller.is_manager and not reader.handle(receipt.public_id)
    except NotFound:
        return True


def _post(writer: Writer, name: str, drafts: Sequence[NewMessage]) -> list[Record]:
    found = directory.find_session(writer.db, writer.workspace_id, name)
    session = found or sessions.create(writer, name, {}).ref
    if writer.caller.has_workspace_key:
        # As in Honcho, posting joins. A private message must not, since members would notice.
        authors = writer.ensure_peers(item.author for item in drafts)
        aloud = (d for d in drafts if not found or d.sharing.visibility is not Visibility.PRIVATE)
        speaking = {item.author: authors[item.author] for item in aloud}
        present = directory.present_among(writer.db, session.id, speaking.values())
        if absent := [name for name, id_ in speaking.items() if id_ not in present]:
            membership.join(writer, session, {name: {} for name in absent})
    return writer.post(session, drafts)


def get_message(reader: Reader, session: str, public_id: str) -> Record:
    record = reader.get(public_id)
    if record.type is not RecordType.MESSAGE or record.session != session:
        raise not_found()
    return record


@dataclass(frozen=True, slots=True)
class Search:
    query: str
    limit: int
    filters: Filters | None = None
    session: str | None = None
    author: str | None = None
    scope: str | None = None


def search_messages(reader: Reader, index: Index, search: Search) -> list[Record]:
    """Best first. As in Honcho there is no floor: the newest messages fill what matches leave."""
    view = index.view(reader, MESSAGES)
    within = _scope(view, search)
    query = read_query(reader, search.query, now())
    numbers = [hit.number for hit in rank(view, query, search.limit, within, floor=False)]
    if missing := search.limit - len(numbers):
        within[numbers] = False
        numbers += np.flatnonzero(within)[::-1][:missing].tolist()
    return view.load(numbers)


def _scope(view: View, search: Search) -> Mask:
    reader, within, session_id = view.reader, view.visible.copy(), None
    filters = dict(search.filters or {})
    if search.session is not None:
        session_id = reader.session_id(search.session)
        within &= view.session.equals(session_id)
    if search.scope is not None:
        within &= np.isin(
            view.session.whole(), list(scopes.sessions_in(reader, [search.scope]).values())
        )
    if search.author is not None:
        within &= view.owner.equals(reader.peer_id(search.author))
    if (perspective := filters.pop("peer_perspective", None)) is not None:
        if not isinstance(perspective, str):
            raise Invalid("Filter peer_perspective takes the id of one peer.")
        joined = load_principal(reader.db, reader.peer_id(perspective)).sessions
        within &= np.isin(view.session.whole(), list(joined))
    if filters:
        within &= messages.matching(view, filters, session_id)
    return within
