"""A memory as a client offers it, and what fills in the parts that it leaves out."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.rules import Sharing, Visibility
from sinan.errors import Forbidden, Invalid, NotFound
from sinan.memory.memory import Confidence, Content, Editors, Evidence, Guard, Kind
from sinan.memory.settings import MemorySettings
from sinan.records import membership
from sinan.records.membership import SessionRef
from sinan.text.scope import Scope, parse_scope


@dataclass(frozen=True, slots=True)
class Draft:
    """None is a part that was left out."""

    summary: str
    kind: Kind | None = None
    scope: Scope | None = None
    detail: str | None = None
    entities: tuple[str, ...] | None = None
    tags: tuple[str, ...] | None = None
    source: str | None = None
    confidence: Confidence | None = None
    importance: float | None = None
    editable_by: Editors | None = None
    evidence: Evidence = Evidence()  # noqa: RUF009 (it is immutable)
    guard: Guard | None = None
    occurred_at: datetime | None = None
    session: str | None = None
    sharing: Sharing | None = None
    supersedes: tuple[str, ...] = ()
    retracts: tuple[str, ...] = ()

    def content(self, caller: Caller, earlier: Content | None = None) -> Content:
        """With its gaps filled from the memory that it carries on, or else the key's defaults.

        Detail and evidence belong to a value, so a new value never inherits them.
        """
        editors = Editors(caller.key.rights.defaults.get("editable_by", Editors.OWNER))
        base = earlier or Content(scope=scope_for(caller, None), editable_by=editors)
        importance = self.confidence.importance if self.confidence else base.importance
        return Content(
            kind=self.kind or base.kind,
            scope=base.scope if self.scope is None else self.scope,
            detail=self.detail,
            declared=base.declared if self.entities is None else self.entities,
            tags=base.tags if self.tags is None else self.tags,
            source=self.source,
            confidence=self.confidence or base.confidence,
            importance=importance if self.importance is None else self.importance,
            editable_by=self.editable_by or base.editable_by,
            evidence=self.evidence,
            guard=self.guard or base.guard,
        )


def scope_for(caller: Caller, stated: Scope | None) -> Scope:
    """The key's default, unless the call states a scope, even an empty one."""
    return parse_scope(caller.key.rights.defaults.get("scope", "")) if stated is None else stated


def destination(
    db: Connection, caller: Caller, settings: MemorySettings, draft: Draft
) -> tuple[Sharing, SessionRef | None]:
    """The rule that the call states; else its audience's; else the key's; else the workspace's.

    A default never adds readers to a stated rule, nor takes a direct chat out of its session.
    """
    audience = caller.audiences[0] if caller.audiences else None
    name = draft.session or audience
    session = session_named(db, caller, name) if name else None
    defaults = caller.key.rights.defaults
    groups = tuple(defaults.get("allowed_groups", ()))
    if draft.sharing:
        sharing = draft.sharing
    elif audience:
        if name != audience:
            raise Invalid(
                "`session` is not the audience, so say who may read it with `visibility`."
            )
        sharing = Sharing(Visibility.SESSION)
    else:
        fallback = Visibility.PRIVATE if groups else settings.default_visibility
        sharing = Sharing(Visibility(defaults.get("visibility", fallback)), (), groups)
    if sharing.visibility is Visibility.SESSION and session is None:
        raise Invalid("A memory with visibility `session` needs a `session`.")
    return sharing, session


def session_named(db: Connection, caller: Caller, name: str) -> SessionRef:
    session = membership.find_session(db, caller.workspace_id, name)
    if session is None:
        raise NotFound(f"Session {name} not found in workspace {caller.workspace}.")
    if not caller.has_workspace_key and not membership.is_member(db, session.id, caller.peer_id):
        raise Forbidden(f"{caller.peer} is not a member of session {name}.")
    return session
