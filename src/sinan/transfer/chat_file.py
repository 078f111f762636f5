"""Reads a chat log: JSON Lines with a message, or a whole conversation, to a line."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sinan.access.rules import Sharing
from sinan.conversations.messages import MAX_MESSAGE_LENGTH
from sinan.errors import Invalid
from sinan.repository.metadata import (
    MAX_ENTITY_LENGTH,
    MAX_NAME_LENGTH,
    NAME_PATTERN,
    RULE_KEYS,
    declared_entities,
    stated_sharing,
)
from sinan.store.columns import to_json
from sinan.text.documents import split
from sinan.transfer.import_support import Line
from sinan.transfer.lines import in_utc

_TIMES = ("created_at", "timestamp", "time", "ts", "date")
_SESSIONS = ("session", "session_id", "conversation_id")
_READ = {"role", "content", "name", "metadata", *_TIMES, *_SESSIONS}
# A rule in the wrong place is refused, and so must be seen.
_CHECKED = {*_READ, "messages", *RULE_KEYS}
_METADATA_KEYS, _METADATA_LENGTH = 99, 65_000  # the API's limits, less room for `role`
# The years 2000 to 2100. A number outside them, such as 20260301, is no count of seconds.
_SECONDS = range(946_684_800, 4_102_444_800)


@dataclass(frozen=True, slots=True)
class Said:
    session: str
    speaker: str
    text: str
    at: datetime | None
    metadata: dict[str, Any]
    sharing: Sharing | None


@dataclass(frozen=True, slots=True)
class Naming:
    #: The session of messages that name none.
    session: str
    prefix: str = ""
    #: The peer for a name or a role.
    speakers: Mapping[str, str] = field(default_factory=dict)


def is_message(row: object) -> bool:
    """Whether a line is meant as a chat log's, though it may have a fault."""
    return isinstance(row, dict) and bool(row.keys() & {"role", "content", "messages"})


def is_id(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and re.fullmatch(NAME_PATTERN, name) is not None


def session_id(name: str) -> str:
    """Names that differ stay different."""
    return name if is_id(name) else "-".join([*_ascii_words(name), _mark(name)])


def speaker_id(name: str) -> str:
    """Its mark keeps `Mary Ann` from becoming the peer `Mary-Ann`, who may be someone else."""
    return marked_id(name, name)


def marked_id(name: str, identity: str) -> str:
    """An id that shows the name, and differs for each identity."""
    letters = unicodedata.normalize("NFKD", name)
    words = _ascii_words("".join(c for c in letters if not unicodedata.combining(c)))
    return "-".join([*(words or ["speaker"]), _mark(identity)])


def _ascii_words(name: str) -> list[str]:
    return re.findall(r"[a-zA-Z0-9_]+", name[:100])


def _mark(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogateescape")).hexdigest()[:8]


class Reader:
    """For one pass through a log."""

    def __init__(self, naming: Naming, existing: Collection[str]) -> None:
        """`existing` are the workspace's sessions."""
        self._naming, self._existing = naming, existing
        self._speakers = {_composed(name): peer for name, peer in naming.speakers.items()}
        #: The name of each speaker for which an id was made, by that id.
        self.names: dict[str, str] = {}
        self._conversations = 0
        self._textless = 0
        self._other_parts = 0
        self._split = 0
        self._ignored = Counter[str]()

    def read(self, line: Line) -> list[Said]:
        """Raises Invalid."""
        row = line.parse(_read_parts)
        if not isinstance(row, dict):
            raise Invalid("A line is an object, with `role` and `content` or with `messages`.")
        if "messages" not in row:
            return list(self._message(row, self._id(self._naming.session), None))
        self._conversations += 1
        if not isinstance(row["messages"], list):
            raise Invalid("`messages` is not a list.")
        if stated_sharing(row) or stated_sharing(_metadata(row)):
            raise Invalid("An access rule goes in the `metadata` of each message.")
        self._ignored.update(row.keys() - {"messages", *_TIMES, *_SESSIONS})
        session = self._session(row) or self._id(f"{self._naming.session}-{self._conversations}")
        at = time_of(_first(_TIMES, row))
        said: list[Said] = []
        for position, each in enumerate(row["messages"]):
            try:
                if not isinstance(each, dict):
                    raise Invalid("It is not an object.")
                said += self._message(each, session, at)
            except Invalid as error:
                raise Invalid(f"messages[{position}]: {error}") from None
        return said

    def notes(self) -> list[str]:
        counted = {
            "message(s) with no text were left out": self._textless,
            "part(s) other than text were left out": self._other_parts,
            f"message(s) were split, at {MAX_MESSAGE_LENGTH} characters": self._split,
        }
        notes = [f"{count} {what}." for what, count in counted.items() if count]
        if made := [f"{name} is {peer}" for peer, name in self.names.items()]:
            more = f" and {len(made) - 20} more" if made[20:] else ""
            notes.append(f"These speakers got ids: {', '.join(made[:20])}{more}.")
        if ignored := sorted(name[:40] for name, _ in self._ignored.most_common(20)):
            notes.append(f"These fields were left out: {', '.join(ignored)}.")
        return notes

    def _message(self, row: dict[str, Any], session: str, at: datetime | None) -> Iterator[Said]:
        """`session` and `at` are for a message that gives none of its own."""
        role, metadata = row.get("role"), _metadata(row)
        if not isinstance(role, str) or not (role := role.strip()):
            raise Invalid("It has no `role`, such as user or assistant.")
        if "content" not in row and not row.keys() & {"tool_calls", "function_call"}:
            raise Invalid("It has no `content`.")
        if stated_sharing(row):
            raise Invalid("An access rule goes in the message's `metadata`.")
        declared_entities(metadata)
        sharing = stated_sharing(metadata)
        self._ignored.update(row.keys() - _READ)
        session, at = self._session(row) or session, time_of(_first(_TIMES, row)) or at
        text = self._text(row.get("content"))
        if not text.strip():
            self._textless += 1
            return
        speaker, pieces = self._speaker(role, row), split(text, MAX_MESSAGE_LENGTH)
        self._split += len(pieces) > 1
        for piece in pieces:
            yield Said(session, speaker, piece, at, {"role": role[:100], **metadata}, sharing)

    def _session(self, row: dict[str, Any]) -> str | None:
        named = _first(_SESSIONS, row)
        return None if named is None else self._id(_label("The session", named))

    def _id(self, session: str) -> str:
        """One name in NFC and NFD is one session, unless each spelling has one already."""
        name = self._naming.prefix + session
        as_spelt = session_id(name)
        return as_spelt if as_spelt in self._existing else session_id(_composed(name))

    def _speaker(self, role: str, row: dict[str, Any]) -> str:
        name = _first(("name",), row)
        called = _composed(role if name is None else _label("`name`", name))
        if is_id(peer := self._speakers.get(called, called)):
            return peer
        if len(called) > MAX_ENTITY_LENGTH:
            raise Invalid(f"A speaker's name has at most {MAX_ENTITY_LENGTH} characters.")
        self.names[peer := speaker_id(called)] = called
        return peer

    def _text(self, content: object) -> str:
        if content is None or isinstance(content, str):
            return content or ""
        if not isinstance(content, list):
            raise Invalid("`content` is neither text nor a list of parts.")
        texts = []
        for position, part in enumerate(content):
            if not isinstance(part, str | dict):
                raise Invalid(f"content[{position}] is neither text nor an object.")
            if (text := _text_of(part)) is not None:
                texts.append(text)
            else:
                self._other_parts += 1
        return "\n".join(texts)


def _text_of(part: str | dict[str, Any]) -> str | None:
    text = part if isinstance(part, str) else part.get("text")
    if isinstance(text, dict):
        text = text.get("value")
    return text if isinstance(text, str) else None


def _read_parts(row: Any) -> Any:
    """A line or a message, with nothing in the fields and parts that are left out anyway."""
    if not isinstance(row, dict):
        return row
    kept = _blanked(row, but=_CHECKED)
    if isinstance(messages := kept.get("messages"), list):
        kept["messages"] = list(map(_read_parts, messages))
        if isinstance(metadata := kept.get("metadata"), dict):
            kept["metadata"] = _blanked(metadata, but=RULE_KEYS)
    if isinstance(content := kept.get("content"), list):
        kept["content"] = [
            {"text": _text_of(part)} if isinstance(part, dict) else part for part in content
        ]
    return kept


def _blanked(fields: dict[str, Any], but: Collection[str]) -> dict[str, Any]:
    return {
        name.encode(errors="replace").decode(): value if name in but else None
        for name, value in fields.items()
    }


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _metadata(row: dict[str, Any]) -> dict[str, Any]:
    metadata = row.get("metadata") or {}
    if not isinstance(metadata, dict):
        raise Invalid("`metadata` is not an object.")
    if len(metadata) > _METADATA_KEYS or len(to_json(metadata)) > _METADATA_LENGTH:
        raise Invalid(
            f"`metadata` may have {_METADATA_KEYS} keys, and {_METADATA_LENGTH} characters as JSON."
        )
    return metadata


def _first(names: tuple[str, ...], row: dict[str, Any]) -> object:
    values = map(row.get, names)
    trimmed = (value.strip() if isinstance(value, str) else value for value in values)
    return next((value for value in trimmed if value not in (None, "")), None)


def _label(what: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise Invalid(f"{what} is neither text nor a whole number.")
    return str(value)


def time_of(stated: object) -> datetime | None:
    if stated is None:
        return None
    if number := re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", str(stated)):
        for seconds in (float(number[0]), float(number[0]) / 1000):
            if int(seconds) in _SECONDS:
                return datetime.fromtimestamp(seconds, UTC)
    try:
        return in_utc(stated)
    except ValueError as error:
        raise Invalid(f"{error}, nor Unix time in seconds or milliseconds.") from None
