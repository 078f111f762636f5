"""Documents by name. A document is its sections: records of one rule, added and erased together.

A name belongs to its owner, and is looked for only among what the caller may read. So a hidden
document stands in nobody's way, not even in its own owner's under another audience.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from sqlalchemy import ColumnElement, func, select

from sinan.access import write_policy
from sinan.access.read_policy import may_read
from sinan.access.rules import Rule, Sharing, Visibility
from sinan.access.write_policy import Change, RecordWrite
from sinan.errors import Conflict, NotFound
from sinan.repository import erasure, etags, rows, rule_store
from sinan.repository.analysis import Analysis, analyse_section
from sinan.repository.effects import Published
from sinan.repository.models import Citation, Handle, Record, SessionRef
from sinan.repository.reader import Reader
from sinan.repository.tables import documents, records
from sinan.repository.writer import Writer
from sinan.store.columns import among, now
from sinan.store.paging import Page, Paging, page_of
from sinan.store.tables import peers, sessions
from sinan.text.sanitise import quote_name
from sinan.text.sections import sections_of

_CHOICES_NAMED = 10
_JOINED = (
    select(*documents.c["record_id", "name", "sha256", "sections", "characters"])
    .join_from(documents, records)
    .join(peers, peers.c.id == records.c.owner_id)
    .outerjoin(sessions, sessions.c.id == records.c.session_id)
)
_ORDER = documents.c.name, peers.c.name, documents.c.record_id


@dataclass(frozen=True, slots=True)
class Document:
    #: Its first section, whose id, owner, rule and time are the document's.
    record: Record
    name: str
    #: Of the bytes that were sent.
    sha256: str
    sections: int
    characters: int


@dataclass(frozen=True, slots=True)
class NewDocument:
    """Cut and analysed, which is done before the write lock is taken."""

    name: str
    sha256: str
    sections: Sequence[tuple[Citation, Analysis]]

    @classmethod
    def of(cls, name: str, text: str, sha256: str) -> Self:
        cited = ((Citation(name, heading), part) for heading, part in sections_of(name, text))
        return cls(name, sha256, [(at, analyse_section(part, at)) for at, part in cited])


@dataclass(frozen=True, slots=True)
class Filter:
    """Its owner and its session tell apart documents of one name."""

    owner: str | None = None
    session: str | None = None
    prefix: str = ""


class DocumentOutcome(StrEnum):
    CREATED = "created"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"


def page(reader: Reader, wanted: Filter, paging: Paging) -> Page[Document]:
    """By name."""
    query = _JOINED.where(*_readable(reader, wanted))
    found = page_of(reader.db, query, _ORDER, paging, tuple)
    return Page(_loaded(reader, found.items), found.total, paging)


def named(reader: Reader, name: str, wanted: Filter) -> list[Document]:
    query = _JOINED.where(*_readable(reader, wanted, documents.c.name == name))
    return _loaded(reader, reader.db.execute(query.order_by(*_ORDER)).all())


def get(reader: Reader, name: str, wanted: Filter) -> Document:
    """The caller's own of that name, or else the one that it may read."""
    found = named(reader, name, wanted)
    if not found:
        raise NotFound("Document not found.")
    return _only([each for each in found if each.record.owner == reader.caller.peer] or found)


def sections_in(reader: Reader, document: Document) -> list[Record]:
    return reader.load(sorted(rows.with_other_versions(reader.db, [document.record.id])))


def put(
    writer: Writer,
    new: NewDocument,
    sharing: Sharing | None,
    session: str | None,
    if_match: str | None,
) -> tuple[DocumentOutcome, Document]:
    """Stores it in place of the caller's own document of that name, which is erased."""
    writer.authorize(Change.PUT_DOCUMENT)
    db, peer = writer.db, writer.caller.peer or ""
    writer.ensure_peers([peer])
    own = named(writer, new.name, Filter(peer))
    there = session or next(iter(writer.caller.audiences), None)
    old = _only([each for each in own if each.record.session == there] or own) if own else None
    first = old.record if old else None
    tag, facts = (writer.tag_of(Handle.of(first)), writer.facts(first)) if first else (None, None)
    etags.require_match(if_match, tag, "The document")

    stated = writer.session_to_write_in(session) if session else None
    write = RecordWrite(sharing, session, False, Visibility(writer.settings.default_visibility))
    placed = write_policy.place_document(writer.caller, write, facts)
    rule, within = writer.resolve(placed, stated, first)
    if old:
        before = old.sha256, old.record.rule, old.record.session_ref
        if before == (new.sha256, rule, within) and _has_the_text(writer, old, new):
            return DocumentOutcome.UNCHANGED, old
    replaced = _put_alike(writer, new.name, rule, within) + ([first.id] if first else [])
    erasure.erase(db, writer.caller, writer.report, replaced)
    moment = now()
    sections = [
        rows.NewRecord(analysis, peer, within, rule, moment, citation=citation)
        for citation, analysis in new.sections
    ]
    added = rows.add_document(db, writer.workspace_id, sections, new.sha256)
    writer.report(Published(added))
    characters = sum(len(section.text) for section in added)
    stored = Document(added[0], new.name, new.sha256, len(added), characters)
    return DocumentOutcome.REPLACED if old else DocumentOutcome.CREATED, stored


def _put_alike(writer: Writer, name: str, rule: Rule, session: SessionRef | None) -> list[int]:
    """Those of this name, owner, rule and session, whether or not the caller may read them. Under
    an audience it may store a private document, and must still be able to replace that."""
    number = rule_store.known_number(writer.db, writer.workspace_id, rule)
    alike = _JOINED.where(
        documents.c.workspace_id == writer.workspace_id,
        documents.c.name == name,
        records.c.rule == (number or 0),
        sessions.c.id == (session.id if session else None),
    )
    return list(writer.db.scalars(alike))


def _has_the_text(reader: Reader, old: Document, new: NewDocument) -> bool:
    """The same bytes give another text under another charset, or once they are redacted."""
    held = [(section.citation, section.text) for section in sections_in(reader, old)]
    return held == [(citation, analysis.text) for citation, analysis in new.sections]


def _readable(
    reader: Reader, wanted: Filter, *more: ColumnElement[bool]
) -> list[ColumnElement[bool]]:
    chosen = [documents.c.workspace_id == reader.workspace_id, *more]
    if wanted.owner is not None:
        chosen.append(peers.c.name == wanted.owner)
    if wanted.session is not None:
        chosen.append(sessions.c.name == wanted.session)
    if wanted.prefix:
        chosen.append(func.substr(documents.c.name, 1, len(wanted.prefix)) == wanted.prefix)
    viewer = reader.viewer
    in_use = reader.db.scalars(_JOINED.with_only_columns(records.c.rule).where(*chosen).distinct())
    found = rule_store.by_number(reader.db, reader.workspace_id, in_use.all())
    allowed = [n for n, rule in found.items() if may_read(viewer, rule, rule.grant.owner)]
    return [*chosen, among(records.c.rule, allowed)]


def _loaded(reader: Reader, found: Sequence[Sequence[Any]]) -> list[Document]:
    rest = {id_: columns for id_, *columns in found}
    return [Document(record, *rest[record.id]) for record in reader.load(rest)]


def _only(found: Sequence[Document]) -> Document:
    if len(found) == 1:
        return found[0]
    choices = (
        f"{record.public_id} of {quote_name(record.owner).text}"
        + (f" in {quote_name(record.session).text}" if record.session else "")
        for record in (each.record for each in found[:_CHOICES_NAMED])
    )
    raise Conflict(
        f"{len(found)} documents have that name: {', '.join(choices)}. Choose one with `owner` or "
        "`session`, or delete one by its id."
    )
