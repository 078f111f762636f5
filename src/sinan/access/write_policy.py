"""The write policy: may this caller make this change, and where does a new memory go?

`authorize` answers the first for every `Change`. A read-only key may make none.

`place` answers the second. It gives a new memory's owner, author and readers:
- The caller's peer is always the author, and is the owner unless it corrects a teammate's memory.
- A write reaches only readers whom its author could address directly. So under an audience it
  stays in that session unless it states a rule, and it reaches no session that its author is
  not in.
- A correction is binding if even those who cannot read it lose the old memory. Only the owner's
  is, or a teammate's that every reader of the old memory can read. A guest's never is.

`place_document` does the same for a document, which only its owner replaces.

What a memory inherits from another is read only by those who may read that other one. For tags,
entities, a guard and evidence, `repository.links` sees to that. For a scope, see `keeps_scope`.

This module decides from the values that it is given. It reads and changes nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sinan.access.callers import Caller
from sinan.access.rules import Rule, Sharing, Visibility
from sinan.errors import Forbidden, Invalid
from sinan.text.sanitise import quote_name


class Role(Enum):
    #: A workspace key that acts as no peer.
    MANAGER = auto()
    WORKSPACE_KEY = auto()
    #: A workspace key, or a peer key made with `create_sessions`.
    CREATOR = auto()
    #: A workspace key, or the member that created the session.
    SESSION_MANAGER = auto()
    #: A workspace key, or a member of the session that names only peers it may speak for.
    MEMBER = auto()
    #: A workspace key, or the peer that is being changed.
    THAT_PEER = auto()
    PEER = auto()
    #: The record's owner, or a workspace key that names no peer.
    OWNER = auto()
    #: The same, or any reader of a memory with `editable_by: readers`.
    EDITOR = auto()
    #: As `OWNER`. If the record is only for a closed session of two, and about one of them, either
    #: member.
    EITHER_PARTY = auto()


class Change(Enum):
    """Each has the role that it takes, and its words in a refusal."""

    CREATE_KEY = Role.MANAGER, "create keys"
    REVOKE_KEY = Role.MANAGER, "revoke keys"
    SET_GROUP = Role.MANAGER, "change a group"
    DELETE_GROUP = Role.MANAGER, "delete a group"
    SET_SCOPE = Role.MANAGER, "change a scope"
    SET_PEER_ACCESS = Role.MANAGER, "change a peer's access"
    ERASE_PEER = Role.MANAGER, "erase a person"
    SET_ALIASES = Role.MANAGER, "change aliases"
    CHANGE_SETTINGS = Role.MANAGER, "change the settings"
    RETRY_FORWARDING = Role.MANAGER, "retry parked messages"
    BACKFILL = Role.MANAGER, "have past messages learned from"
    CHANGE_WORKSPACE = Role.WORKSPACE_KEY, "change the workspace"
    DELETE_WORKSPACE = Role.WORKSPACE_KEY, "delete the workspace"
    DELETE_SESSION = Role.WORKSPACE_KEY, "delete a session"
    CREATE_PEER = Role.CREATOR, "create peers"
    CREATE_SESSION = Role.CREATOR, "create sessions"
    CHANGE_SESSION = Role.SESSION_MANAGER, "change it"
    CHANGE_MEMBERS = Role.SESSION_MANAGER, "add, remove or configure other members"
    WRITE_IN_SESSION = Role.MEMBER, "write in a session"
    CHANGE_PEER = Role.THAT_PEER, "change a peer"
    REMEMBER = Role.PEER, "remember"
    PUT_DOCUMENT = Role.PEER, "store a document"
    MAINTAIN = Role.PEER, "tidy memories"
    SUBSCRIBE = Role.PEER, "have subscriptions and webhooks"
    DELETE_RECORD = Role.OWNER, "delete it"
    CHANGE_ACCESS = Role.OWNER, "change its access"
    CHANGE_METADATA = Role.OWNER, "change its metadata"
    FOLD = Role.OWNER, "fold it"
    RESTORE = Role.OWNER, "restore it"
    SETTLE = Role.OWNER, "say what it replaces"
    CORRECT = Role.EDITOR, "correct it"
    MEND_PROFILE = Role.EITHER_PARTY, "forget or correct this item"

    def __init__(self, role: Role, words: str) -> None:
        self.role, self.words = role, words


@dataclass(frozen=True, slots=True)
class Target:
    """What a change touches, as far as its role needs. The defaults allow the least."""

    session: str | None = None
    is_member: bool = False
    is_creator: bool = False
    #: The peers as whom the caller writes, whose metadata it changes, or that are the two parties.
    peers: Collection[str] = ()
    owner: str | None = None
    editable_by_readers: bool = False
    #: Whether the caller's own peer is quarantined.
    quarantined: bool = False


def require_writable(caller: Caller) -> None:
    if caller.key.rights.read_only:
        raise Forbidden("This key is read-only.")


def authorize(caller: Caller, change: Change, target: Target = Target()) -> None:
    """Raises Forbidden, with the cause, unless the caller may make the change."""
    require_writable(caller)
    rights, words = caller.key.rights, change.words
    match change.role:
        case Role.MANAGER:
            caller.require_manager(words)
        case Role.WORKSPACE_KEY:
            caller.require_workspace_key(words)
        case Role.PEER:
            caller.require_peer(words)
        case Role.OWNER if not owns(caller, target.owner):
            raise Forbidden(f"Only a record's owner or a workspace key may {words}.")
        case Role.EDITOR if not may_edit(caller, target):
            raise Forbidden(
                f"Only the memory's owner, {_shown(target.owner)}, may {words}. "
                "Remember your own view instead, and verify will show the dispute."
            )
        case Role.EITHER_PARTY if not (owns(caller, target.owner) or caller.peer in target.peers):
            raise Forbidden(
                f"Only its owner, {_shown(target.owner)}, may {words}, or either member of a "
                "closed session of two in which it was said."
            )
        case _ if caller.has_workspace_key:
            pass
        case Role.CREATOR if not rights.create_sessions:
            raise Forbidden(
                f"This key may not {words}: that takes a workspace key, "
                "or a peer key made with create_sessions."
            )
        case Role.SESSION_MANAGER if not (
            rights.create_sessions and target.is_creator and target.is_member
        ):
            raise Forbidden(
                f"Only a workspace key, or the member that created session {target.session} "
                f"using a key with create_sessions, may {words}."
            )
        case Role.MEMBER if not target.is_member:
            raise Forbidden(f"{caller.peer} is not a member of session {target.session}.")
        case Role.MEMBER if others := set(target.peers) - {caller.peer, *rights.speaks_for}:
            raise Forbidden(f"This key is {caller.peer}'s, and may not post as {min(others)}.")
        case Role.MEMBER if target.quarantined and set(target.peers) - {caller.peer}:
            raise Forbidden(f"{caller.peer} is quarantined, and may post as no other peer.")
        case Role.THAT_PEER if set(target.peers) != {caller.peer}:
            raise Forbidden(f"This key belongs to {caller.peer}, and may change no other peer.")


def owns(caller: Caller, owner: str | None) -> bool:
    return caller.peer in (None, owner)


def may_edit(caller: Caller, target: Target) -> bool:
    return owns(caller, target.owner) or (target.editable_by_readers and not target.quarantined)


@dataclass(frozen=True, slots=True)
class RecordWrite:
    """What a request to store a memory or a document says about access. None is left out."""

    sharing: Sharing | None
    session: str | None
    reserves_editing: bool  # `editable_by: owner`
    default_visibility: Visibility
    by_guest: bool = False


@dataclass(frozen=True, slots=True)
class Corrected:
    """A memory that the request corrects, or a document that it replaces, as the caller may."""

    id: str
    owner: str
    rule: Rule
    sharing: Sharing
    #: None if it has none, or that session has been deleted.
    session: str | None
    #: Whether the caller and the owner are members of that session now.
    caller_is_member: bool
    owner_is_member: bool


@dataclass(frozen=True, slots=True)
class Placement:
    owner: str
    #: None: it keeps the rule of the memory that it corrects.
    sharing: Sharing | None
    #: A session that the caller must be allowed to write in. With no `sharing`, None keeps that of
    #: the corrected memory.
    session: str | None
    binding: bool = True
    #: A workspace key corrects a memory in its owner's name.
    by_operator: bool = False


def place(caller: Caller, write: RecordWrite, corrected: Sequence[Corrected] = ()) -> Placement:
    """Raises Forbidden or Invalid if the write cannot go where it asks to."""
    authorize(caller, Change.REMEMBER)
    peer = caller.peer or ""
    if not corrected:
        return Placement(peer, *_own_destination(caller, write))
    if len({each.owner for each in corrected}) > 1:
        raise Invalid("The memories to correct have different owners. Correct each owner's apart.")
    if corrected[0].owner != peer:
        return _correcting_a_teammate(caller, write, corrected)

    first, operator = corrected[0], caller.has_workspace_key
    if write.sharing or caller.audiences:
        return Placement(peer, *_own_destination(caller, write), by_operator=operator)
    # Limits follow a record's sources, and a successor has none.
    if not _have_one_rule(corrected) or first.rule.limits or not _may_address(caller, first):
        return Placement(peer, Sharing(Visibility.PRIVATE), write.session, by_operator=operator)
    if write.session not in (None, first.session) and _is_for_a_session(first):
        raise Invalid(
            "`session` is not that of what it replaces, so say who may read it with `visibility`."
        )
    return Placement(peer, None, write.session, by_operator=operator)


def place_document(caller: Caller, write: RecordWrite, old: Corrected | None) -> Placement:
    """As a memory that supersedes the old one, except that the old one is erased. So a write that
    would stay within its audience may not take a document from readers outside it."""
    authorize(caller, Change.PUT_DOCUMENT)
    stays_here = caller.audiences and not write.sharing
    if old and stays_here and not _is_only_for(old, caller.audiences[0]):
        raise Invalid(
            "The document of that name is not only this audience's, so say who may read the new "
            "one with `visibility`."
        )
    return place(caller, write, [old] if old else [])


def authorize_restoring(caller: Caller, owner: str, *, said_only_here: bool) -> None:
    """A restore changes a memory for all of its readers, so it cannot stay within an audience."""
    if caller.audiences and not (owns(caller, owner) or said_only_here):
        raise Forbidden(
            f"Restoring {owner}'s memory would change it outside this audience. "
            "Name it in `supersedes` instead, or restore it with no audience."
        )


def replacing_binds(caller: Caller, owner: str, old: Rule, new: Rule, *, by_guest: bool) -> bool:
    """Where a stored memory is put in the place of `owner`'s, by a restore or by settling: whether
    those who cannot read the new one lose the old."""
    return owns(caller, owner) or (new.covers(old) and not by_guest)


def keeps_scope(old: Rule, new: Rule, *, workspace_has_guests: bool) -> bool:
    """Whether a scope that was stated under the old rule may be shown under the new one.

    A scope changes what a memory means, so it cannot differ from one reader to the next.
    """
    everyone = old.grant.visibility is Visibility.WORKSPACE and not old.limits
    return old.covers(new) or (everyone and not workspace_has_guests)


def _own_destination(caller: Caller, write: RecordWrite) -> tuple[Sharing, str | None]:
    """The rule that the call states; else its audience's; else the key's; else the workspace's.

    A default never adds readers to a stated rule, nor takes a direct chat out of its session.
    """
    audience = caller.audiences[0] if caller.audiences else None
    session, defaults = write.session or audience, caller.key.rights.defaults
    if write.sharing:
        sharing = write.sharing
    elif audience:
        if session != audience:
            raise Invalid(
                "`session` is not the audience, so say who may read it with `visibility`."
            )
        sharing = Sharing(Visibility.SESSION)
    else:
        groups = tuple(defaults.get("allowed_groups", ()))
        fallback = Visibility.PRIVATE if groups else write.default_visibility
        sharing = Sharing(Visibility(defaults.get("visibility", fallback)), (), groups)
    if sharing.visibility is Visibility.SESSION and session is None:
        raise Invalid("Visibility `session` needs a `session`.")
    return sharing, session


def _correcting_a_teammate(
    caller: Caller, write: RecordWrite, corrected: Sequence[Corrected]
) -> Placement:
    theirs = corrected[0]
    if caller.audiences and not write.sharing:
        heard_by_all_its_readers = (
            _is_only_for(each, caller.audiences[0]) and each.owner_is_member for each in corrected
        )
        if not all(heard_by_all_its_readers):
            return Placement(caller.peer or "", *_own_destination(caller, write), binding=False)
    if not _have_one_rule(corrected):
        raise Invalid("The memories to correct are shared differently. Correct each apart.")
    if theirs.rule.limits:
        raise Forbidden(
            f"Memory {theirs.id} is shared differently from its sources, so only its owner, "
            f"{_shown(theirs.owner)}, may correct it."
        )
    if write.reserves_editing or (write.sharing and not _is_same(write.sharing, theirs.sharing)):
        raise Forbidden(
            f"A correction of {_shown(theirs.owner)}'s memory keeps its owner and its access "
            "rule: leave out visibility, allowed_peers, allowed_groups and editable_by."
        )
    if write.session not in (None, theirs.session):
        raise Forbidden(f"A correction of {_shown(theirs.owner)}'s memory stays in its session.")
    if not _may_address(caller, theirs):
        raise Forbidden(
            f"A correction of memory {theirs.id} would be read in session "
            f"{_shown(theirs.session)}, and {caller.peer} is not a member. "
            "Remember your own view instead."
        )
    return Placement(theirs.owner, None, None, binding=not write.by_guest)


def _may_address(caller: Caller, memory: Corrected) -> bool:
    """Whether the caller could give a memory of its own the same readers."""
    reaches_members = _is_for_a_session(memory) and memory.session is not None
    return not reaches_members or memory.caller_is_member or caller.has_workspace_key


def _is_for_a_session(memory: Corrected) -> bool:
    return memory.sharing.visibility is Visibility.SESSION


def _is_only_for(record: Corrected, session: str) -> bool:
    return (record.sharing, record.session) == (Sharing(Visibility.SESSION), session)


def _shown(name: str | None) -> str:
    """A name that someone else chose. A refusal may be read by a model."""
    return quote_name(name or "").text


def _have_one_rule(corrected: Sequence[Corrected]) -> bool:
    return len({each.rule for each in corrected}) == 1


def _is_same(one: Sharing, other: Sharing) -> bool:
    return (
        one.visibility is other.visibility
        and set(one.allowed_peers) == set(other.allowed_peers)
        and set(one.allowed_groups) == set(other.allowed_groups)
    )
