"""Reads an export through before any of it is stored: each line, and everything that it names."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, get_args

from pydantic import TypeAdapter

from sinan.access.callers import is_closed
from sinan.access.rules import Visibility
from sinan.errors import Invalid
from sinan.events.subscriptions import MAX_SUBSCRIPTIONS
from sinan.repository.links import CORRECTIONS, DATED, FOLDS
from sinan.repository.settings import MAX_DIGEST_LIMIT, WorkspaceSettings
from sinan.store.columns import to_json
from sinan.text.scope import parse_scope
from sinan.text.terms import entity_key, segments
from sinan.transfer import lines
from sinan.transfer.import_support import Line, Problems
from sinan.transfer.lines import Entry, Link

_MODELS = {
    get_args(model.model_fields["type"].annotation)[0]: model
    for model in (*get_args(Entry), lines.End)
}
_ENDED = ("overridden", "superseded", "retracted")


@dataclass(frozen=True, slots=True)
class Contents:
    """Of a good file."""

    id: str
    workspace: lines.Workspace
    #: Of all but the header, so two exports of an unchanged workspace have the same.
    digest: str
    counts: Counter[str]
    #: Each record's place among the records, from 1, by id and version.
    numbers: dict[tuple[str, int | None], int]
    #: The same for the first version of each record.
    firsts: dict[str, int]
    #: The public ids of subscriptions, conclusions and erased records.
    other_ids: set[str]
    #: For format 1, which has no `about`: whom a memory is about, by its session and its owner.
    about: dict[tuple[str | None, str], str]


def is_export(first: Any) -> bool:
    """Given a file's first line. One that has lost its header is still no chat log."""
    return (
        isinstance(first, dict)
        and "role" not in first
        and "messages" not in first
        and ("format" in first or first.get("type") in ("header", *_MODELS))
    )


def entry_of(value: Any) -> Entry | lines.End:
    kind = value.get("type") if isinstance(value, dict) else None
    if not isinstance(kind, str) or kind not in _MODELS:
        raise Invalid(f"A line is an object whose `type` is one of: {', '.join(_MODELS)}.")
    entry: Entry | lines.End = _MODELS[kind].model_validate(value)
    return entry


def check(file: Iterable[Line]) -> Contents:
    """Raises BadFile, which lists the lines at fault."""
    problems, seen, digest = Problems(), _Seen(), hashlib.sha256()
    rest, end, where = iter(file), None, "line 1"
    with problems.at(where):
        first = next(rest, None)
        header = _header(first.parse() if first else None)
    problems.refuse_if_any()
    for line in rest:
        where = f"line {line.number}"
        if end is not None:
            problems.add(where, "The export has ended. A file holds one export.")
            break
        digest.update(line.text.encode(errors="replace") + b"\n")
        with problems.at(where):
            value = line.parse()
            seen.declare(value)
            if isinstance(entry := entry_of(value), lines.End):
                end = entry
            else:
                seen.add(entry, where)
    if end is None:
        problems.add(where, "The file stops here with no good `end` line, as if cut off.")
    problems.refuse_if_any()
    assert end is not None
    for kind in sorted(end.counts.keys() | seen.counts.keys()):
        if (stated := end.counts.get(kind, 0)) != seen.counts[kind]:
            cause = f"It counts {stated} {kind:.40} line(s), but the file has {seen.counts[kind]}."
            problems.add(where, cause)
    seen.finish(problems)
    if seen.workspace is None:
        problems.add(where, "The file has no `workspace` line.")
    problems.refuse_if_any()
    assert seen.workspace is not None
    return Contents(
        header.id,
        seen.workspace,
        digest.hexdigest(),
        seen.counts,
        seen.numbers,
        seen.firsts,
        seen.other_ids,
        seen.other_members() if header.version == 1 else {},
    )


def _header(value: Any) -> lines.Header:
    if not isinstance(value, dict) or value.get("format") != lines.FORMAT:
        raise Invalid(f"An export begins with a header whose `format` is {lines.FORMAT}.")
    # Before anything else, since a later version may have other fields.
    if (version := value.get("version")) not in range(1, lines.VERSION + 1):
        if isinstance(version, int) and version > lines.VERSION:
            raise Invalid(
                f"The file has format version {version}, from a newer release; this one reads up "
                f"to version {lines.VERSION}. Upgrade Sinan."
            )
        raise Invalid("The header's `version` is not a whole number from 1.")
    return lines.Header.model_validate(value)


class _Seen:
    """What the lines so far have declared."""

    def __init__(self) -> None:
        self.workspace: lines.Workspace | None = None
        self.counts = Counter[str]()
        self.numbers: dict[tuple[str, int | None], int] = {}
        self.firsts: dict[str, int] = {}
        self.other_ids: set[str] = set()
        self._declared: set[tuple[str, str]] = set()
        self._once: set[tuple[object, ...]] = set()
        self._subscriptions = Counter[str]()
        #: For each memory, its latest version, that version's state, and where it is.
        self._latest: dict[str, tuple[int, str, str]] = {}
        self._records = 0
        self._successors: list[tuple[str, Link]] = []
        self._closed: set[str] = set()
        #: By session, with those who have left.
        self._members = defaultdict[str, list[str]](list)

    def declare(self, value: Any) -> None:
        """Even on a bad line, or every line that names it would be reported too."""
        if isinstance(value, dict) and value.get("type") in ("peer", "session", "group", "memory"):
            self._declared.add((value["type"], str(value.get("id"))))

    def add(self, entry: Entry, where: str) -> None:
        self.counts[entry.type] += 1
        match entry:
            case lines.Workspace():
                self._only("The workspace")
                _check_settings(entry.settings)
                self.workspace = entry
            case lines.Peer():
                self._only("Peer", entry.id)
            case lines.Entity():
                _check_names([entry.name, *entry.aliases])
                for key in {entity_key(name) for name in (entry.name, *entry.aliases)}:
                    self._only("The name", key)
            case lines.Group():
                self._only("Group", entry.id)
                self._require("peer", *entry.members)
            case lines.Session():
                self._only("Session", entry.id)
                self._require("peer", entry.creator)
                if is_closed(entry.metadata):
                    self._closed.add(entry.id)
            case lines.Member():
                self._only("Member", entry.peer, "of", entry.session)
                self._require("peer", entry.peer)
                self._require("session", entry.session)
                self._members[entry.session].append(entry.peer)
            case lines.SessionScope():
                self._only("Scope", entry.id)
                self._require("session", *entry.sessions)
            case lines.Message() | lines.Memory():
                self._add_record(entry, where)
            case lines.NamedDocument():
                self._add_document(entry)
            case lines.Strength():
                self._only("The strength of", entry.memory, "for", entry.peer)
                self._require("peer", entry.peer)
                self._require("memory", entry.memory)
            case lines.Reliance():
                self._only("The reliance of", entry.peer, "on", entry.on.id, entry.on.version)
                self._require("peer", entry.peer)
                self._require("memory", entry.on.id)
                self._require_link(entry.on)
                for given in entry.given:
                    self._require_link(given.memory, or_erased=True)
                    for access in given.under:
                        self._require_access(access)
            case lines.Subscription():
                self._only("Subscription", entry.id)
                self._require("peer", entry.peer)
                _check_names(entry.entities)
                self.other_ids.add(entry.id)
                self._subscriptions[entry.peer] += 1
                if self._subscriptions[entry.peer] > MAX_SUBSCRIPTIONS:
                    raise Invalid(f"A peer may have {MAX_SUBSCRIPTIONS} subscriptions.")
            case lines.Card():
                self._only("The card of", entry.observer, "about", entry.observed)
                self._require("peer", entry.observer, entry.observed)
            case lines.Conclusion():
                self._only("Conclusion", entry.id)
                self._require("peer", entry.observer, entry.observed)
                self._require("session", entry.session)
                self.other_ids.add(entry.id)

    def finish(self, problems: Problems) -> None:
        for where, link in self._successors:
            with problems.at(where):
                self._require_link(link, or_erased=True)
        for _, state, where in self._latest.values():
            if state == "overridden":
                problems.add(where, "It is overridden, but no later version follows.")

    def other_members(self) -> dict[tuple[str | None, str], str]:
        """For each member of a closed session that has only ever had two."""
        return {
            (session, member): other
            for session in self._closed
            if len(pair := self._members[session]) == 2
            for member, other in (pair, pair[::-1])
        }

    def _add_record(self, record: lines.Record, where: str) -> None:
        version = record.version if isinstance(record, lines.Memory) else None
        if record.id in self.firsts and (version is None or record.id not in self._latest):
            raise Invalid(f"Record {record.id} is on an earlier line too.")
        number = self._records = self._records + 1
        try:
            for source in record.sources:
                self._require_link(source)
        finally:
            self.firsts.setdefault(record.id, number)
            if version != 0:
                self.numbers[record.id, version] = number
        if isinstance(record, lines.Memory):
            self._add_version(record, where)
        else:
            _check_message(record)
        self._require_place(record)

    def _add_document(self, document: lines.NamedDocument) -> None:
        for section in document.sections:
            if section.id in self.firsts:
                raise Invalid(f"Record {section.id} is on an earlier line too.")
            self.firsts[section.id] = self._records = self._records + 1
        self._require_place(document)
        if document.access.limits:
            raise Invalid("A document has no `limits`.")

    def _require_place(self, record: lines.Record | lines.NamedDocument) -> None:
        self._require("session", record.session)
        self._require_access(record.access)
        if record.access.owner.startswith(lines.DELETED):
            raise Invalid("A record's owner must be a peer that exists.")

    def _add_version(self, memory: lines.Memory, where: str) -> None:
        latest, state, _ = self._latest.get(memory.id, (0, "overridden", ""))
        if memory.version == 0:
            if not latest or memory.state != "overridden":
                raise Invalid("Version 0 is an overridden value of a memory on an earlier line.")
        else:
            self._latest[memory.id] = memory.version, memory.state, where
            if memory.version <= latest or state != "overridden":
                raise Invalid(
                    f"An earlier line has version {latest} of {memory.id}, which is {state}. "
                    "Versions rise, and all but the last are overridden."
                )
        if (memory.state in _ENDED) != (memory.ended_at is not None):
            raise Invalid(f"`ended_at` goes with these states, and no other: {', '.join(_ENDED)}.")
        for link in memory.links:
            if link.to.version is None and not (link.to.erased and link.binding):
                raise Invalid(
                    "A link leads to a version of a memory or, if binding, to an erased one."
                )
            if (link.kind in DATED) != (link.at is not None):
                raise Invalid(f"`at` goes with these links, and no other: {', '.join(DATED)}.")
            if link.binding and link.kind not in (*CORRECTIONS, *FOLDS):
                raise Invalid(f"A link of kind {link.kind} cannot be binding.")
            self._successors.append((where, link.to))
        if memory.successor:
            self._successors.append((where, memory.successor))
        elif memory.state in ("superseded", "retracted"):
            raise Invalid(f"A {memory.state} memory needs a `successor`.")
        if (memory.evidence.result is None) != (memory.evidence.at is None):
            raise Invalid("`evidence.result` and `evidence.at` go together.")
        if quote := memory.quote:
            if not (memory.learned and Link(id=quote.message) in memory.sources):
                raise Invalid("A `quote` is of a learned memory, from a message in its `sources`.")
            if quote.start >= quote.stop:
                raise Invalid("A quote's `start` is below its `stop`.")
        self._require("peer", memory.author, memory.about)
        parse_scope(memory.scope)

    def _only(self, *what: object) -> None:
        if what in self._once:
            raise Invalid(f"{' '.join(map(str, what)):.200} is on an earlier line too.")
        self._once.add(what)

    def _require(self, kind: str, *names: str | None) -> None:
        for name in filter(None, names):
            if (kind, name) not in self._declared and not name.startswith(lines.DELETED):
                raise Invalid(f"It names {kind} {name}, which is on no earlier line.")

    def _require_access(self, access: lines.Access) -> None:
        for grant in (access, *access.limits):
            self._require("peer", grant.owner, *grant.allowed_peers)
            self._require("group", *grant.allowed_groups)
            self._require("session", grant.session)
            if grant.visibility is Visibility.SESSION and grant.session is None:
                raise Invalid("Visibility `session` needs a `session` beside it.")

    def _require_link(self, link: Link, *, or_erased: bool = False) -> None:
        if link.erased and or_erased:
            self.other_ids.add(link.id)
        elif link.erased or (link.id, link.version) not in self.numbers:
            version = "" if link.version is None else f"version {link.version} of "
            raise Invalid(f"It names {version}record {link.id}, which is missing or comes later.")


def _check_message(message: lines.Message) -> None:
    if message.access.session != message.session:
        raise Invalid("A message's `access.session` must be its session.")
    if message.access.limits and not message.sources:
        raise Invalid("A message's `limits` need `sources`.")
    parts = {(each.start, each.stop) for each in message.omissions}
    if len(parts) < len(message.omissions):
        raise Invalid("`omissions` has the same part twice.")
    if not all(start < stop <= len(message.text) for start, stop in parts):
        raise Invalid("An omission's `start` is below its `stop`, which is within the text.")


def _check_names(names: Iterable[str]) -> None:
    for name in names:
        if not segments(name):
            raise Invalid(f"{name!r:.80} cannot be a name: it has no letter or digit.")


def _check_settings(stated: lines.Document) -> None:
    if unknown := stated.keys() - {each.name for each in fields(WorkspaceSettings)}:
        raise Invalid(f"This release has no setting {min(unknown)!r:.80}.")
    settings = TypeAdapter(WorkspaceSettings).validate_json(to_json(stated), strict=True)
    if not (1 <= settings.digest_limit <= MAX_DIGEST_LIMIT and 0 <= settings.threshold <= 1):
        raise Invalid(f"digest_limit is from 1 to {MAX_DIGEST_LIMIT}, and threshold from 0 to 1.")
