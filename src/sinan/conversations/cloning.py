"""Clones a session: its members, and the messages that the caller may read."""

from collections.abc import Mapping

from sinan.access.write_policy import Change, authorize
from sinan.conversations import membership, sessions
from sinan.conversations.messages import get_message
from sinan.conversations.profiles import Edit, Profile
from sinan.errors import TooLarge
from sinan.repository import messages
from sinan.repository.analysis import Analysis, analyse
from sinan.repository.metadata import declared_entities
from sinan.repository.models import Record
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.columns import batches, random_id

MAX_CLONED_MESSAGES = 50_000
MAX_CLONED_TOKENS = 2_000_000

#: By the message's public id.
Analyses = Mapping[str, Analysis]


def prepare(reader: Reader, name: str, up_to: str | None) -> Analyses:
    """The slow part of cloning, which is done before the write lock is taken."""
    _, ids = _to_copy(reader, name, up_to)
    return {
        record.public_id: _analysis(record, {})
        for batch in batches(ids)
        for record in reader.load(batch)
    }


def clone_session(writer: Writer, name: str, up_to: str | None, prepared: Analyses) -> Profile:
    """A copy is never readable more widely than its source, and is erased with it."""
    before = Reader(writer.db, writer.caller)  # whose viewer the new session does not change
    original, ids = _to_copy(before, name, up_to)
    members = membership.members_of(writer.db, original.profile.id)
    clone = sessions.create(writer, random_id(), members, cloned=True)
    edit = Edit(original.profile.metadata, original.profile.configuration)
    clone = sessions.apply(writer, clone, edit)
    for originals in map(before.load, batches(ids)):
        writer.copy([(each, _analysis(each, prepared)) for each in originals], clone.ref)
    return clone.profile


def _to_copy(reader: Reader, name: str, up_to: str | None) -> tuple[sessions.Session, list[int]]:
    original = sessions.get(reader, name)
    sessions.require_inside(reader, original)
    authorize(reader.caller, Change.CREATE_SESSION)
    last = None if up_to is None else get_message(reader, name, up_to)
    sizes = messages.sizes_in(reader, name, last, MAX_CLONED_MESSAGES + 1)
    if len(sizes) > MAX_CLONED_MESSAGES or sum(sizes.values()) > MAX_CLONED_TOKENS:
        raise TooLarge(
            f"A clone may hold at most {MAX_CLONED_MESSAGES} messages and {MAX_CLONED_TOKENS} "
            "tokens. End it earlier, with message_id."
        )
    return original, list(sizes)


def _analysis(record: Record, prepared: Analyses) -> Analysis:
    """A message may have been posted, or its entities changed, since `prepare`."""
    declared = tuple(declared_entities(record.metadata))
    ready = prepared.get(record.public_id)
    return ready if ready and ready.declared == declared else analyse(record.text, declared)
