"""Posting messages, and changing their metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, update

from sinan.access.callers import Caller
from sinan.access.policy import Viewer, may_read
from sinan.access.rules import Rule, Sharing, Visibility, decode_rule
from sinan.access.viewers import viewer_of
from sinan.conversations import messages, sessions
from sinan.errors import Forbidden
from sinan.records import adding, idempotency, indexing, membership, reading, rulebook, sharing
from sinan.records.adding import NewRecord
from sinan.records.idempotency import Attempt
from sinan.records.membership import SessionRef
from sinan.records.metadata import declared_entities, showing, stated_sharing
from sinan.records.notices.announcing import announce
from sinan.records.peers import ensure_peers
from sinan.records.record import Record, RecordType
from sinan.search.analysis import Analysis, analyse
from sinan.store.columns import now
from sinan.store.tables import records

MAX_MESSAGE_LENGTH = 25_000

_DEFAULT = Sharing(Visibility.SESSION)


@dataclass(frozen=True, slots=True)
class Draft:
    """A message checked and analysed, which is done before the write lock is taken."""

    author: str
    analysis: Analysis
    sharing: Sharing
    metadata: dict[str, Any]
    configuration: dict[str, Any] | None
    created_at: datetime | None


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
        return cls(record.id, record.public_id, at, rule.encode(), may_read(viewer, rule))

    def message(self, item: Draft, session: str) -> Record:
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
            session_id=rule.grant.session,
        )


def draft(
    author: str,
    text: str,
    metadata: dict[str, Any] | None = None,
    configuration: dict[str, Any] | None = None,
    created_at: datetime | None = None,
) -> Draft:
    metadata = metadata or {}
    stated = stated_sharing(metadata)
    return Draft(
        author,
        analyse(text, declared_entities(metadata)),
        stated or _DEFAULT,
        showing(metadata, stated) if stated else metadata,
        configuration or None,
        created_at,
    )


def post(
    db: Connection, caller: Caller, name: str, drafts: Sequence[Draft], attempt: Attempt | None
) -> list[Record]:
    """All of the messages or none."""
    if attempt and (earlier := idempotency.earlier_result(db, caller, attempt)):
        return _answer_again(db, caller, name, drafts, earlier)
    found = sessions.find(db, caller, name)
    session = (found or sessions.create(db, caller, name, {})).ref
    authors = _authors(db, caller, session, [item.author for item in drafts])
    if caller.has_workspace_key:
        # As in Honcho, posting joins. A private message must not, since members would notice.
        aloud = (d for d in drafts if not found or d.sharing.visibility is not Visibility.PRIVATE)
        speaking = {item.author: authors[item.author] for item in aloud}
        if absent := membership.absent(db, session.id, speaking):
            membership.join(db, caller, session, {name: {} for name in absent})
    rules = {
        (author, stated): Rule(
            rulebook.grant_for(db, caller.workspace_id, authors[author], session.id, stated)
        )
        for author, stated in dict.fromkeys((item.author, item.sharing) for item in drafts)
    }
    moment = now()
    new = [
        NewRecord(
            RecordType.MESSAGE,
            item.analysis,
            item.author,
            session,
            rules[item.author, item.sharing],
            item.created_at or moment,
            item.metadata,
            item.configuration,
        )
        for item in drafts
    ]
    added = adding.add(db, caller.workspace_id, new)
    announce(db, added)
    if attempt:
        peer_id = authors.get(caller.peer or "", caller.peer_id)  # it may be new
        viewer = viewer_of(db, replace(caller, peer_id=peer_id))
        idempotency.keep(db, caller, attempt, [_Receipt.of(each, viewer) for each in added])
    return added


def update_metadata(
    db: Connection, caller: Caller, name: str, public_id: str, metadata: dict[str, Any] | None
) -> Record:
    """Replaces it. The access rule stays as it is unless the new metadata states one."""
    record = messages.get_message(db, caller, name, public_id)
    reading.require_owner(caller, record, "change its metadata")
    if metadata is None:
        return record
    declared = declared_entities(metadata)
    if declared != declared_entities(record.metadata):
        indexing.declare(db, caller.workspace_id, record.id, declared)
    stated = stated_sharing(metadata) or stated_sharing(record.metadata)
    record = replace(record, metadata=metadata)
    if stated:
        return sharing.share(db, caller, record, stated)
    db.execute(update(records).where(records.c.id == record.id), {"metadata": metadata})
    return record


def _authors(
    db: Connection, caller: Caller, session: SessionRef, names: list[str]
) -> dict[str, int]:
    if not caller.has_workspace_key:
        if not membership.is_member(db, session.id, caller.peer_id):
            raise Forbidden(f"{caller.peer} is not a member of session {session.name}.")
        if others := set(names) - {caller.peer, *caller.key.rights.speaks_for}:
            raise Forbidden(f"This key is {caller.peer}'s, and may not post as {min(others)}.")
    return ensure_peers(db, caller.workspace_id, names)


def _answer_again(
    db: Connection, caller: Caller, session: str, drafts: Sequence[Draft], earlier: list[list[Any]]
) -> list[Record]:
    """The first answer, less any message that has since been erased or withdrawn from the caller.

    A key may post what it cannot read, and must not learn what became of that. So the answer is
    made from the request, not the store. A workspace key can tell by id what exists in any case.
    """
    viewer, receipts = viewer_of(db, caller), [_Receipt(*each) for each in earlier]
    rules = reading.rules_of(db, [receipt.id for receipt in receipts])

    def is_repeated(receipt: _Receipt) -> bool:
        rule = rules.get(receipt.id)
        if receipt.was_readable:
            return rule is not None and may_read(viewer, rule)
        return rule is not None or not caller.is_manager

    return [
        receipt.message(item, session)
        for item, receipt in zip(drafts, receipts, strict=True)
        if is_repeated(receipt)
    ]
