"""What a host's repository adds to tool calls: the premise `repo`, and a team's sharing.

It only fills in arguments that the model could have given itself, so it grants nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from sinan import claims
from sinan.access.rules import Visibility
from sinan.api.calls import Call
from sinan.api.native.memories import Remembered
from sinan.api.native.memory_models import NewMemory, StatedScope, scope_of
from sinan.errors import Invalid
from sinan.memory.likeness import Doubt, doubt
from sinan.memory.memory_query import MemoryQuery, conflicting
from sinan.repository import documents
from sinan.repository.documents import Filter
from sinan.repository.models import Editors
from sinan.repository.reader import Reader
from sinan.repository.visibility_mask import MEMORIES
from sinan.search.view import Index
from sinan.text.scope import REPOSITORY, Scope, parse_scope
from sinan.text.sections import document_name

EVERYWHERE = "True looks in every repository, and not only in the one that you work in."
_NEAR = 10  # from each search


class Scoped(BaseModel):
    scope: StatedScope | None = None
    everywhere: bool = False


class Remembering(NewMemory, Scoped):
    _withheld: bool = False

    @property
    def is_withheld(self) -> bool:
        """Whether the team would read it, but for an earlier memory that it follows."""
        return self._withheld


S = TypeVar("S", bound=Scoped)


@dataclass(frozen=True, slots=True)
class Project:
    #: The one premise `repo`. Empty if the host names no repository: then nothing is added.
    scope: Scope
    is_teams: bool
    key_defaults: Mapping[str, Any]

    def scoped(self, body: S) -> S:
        if body.everywhere or not self.scope:
            return body
        stated = scope_of(body.scope)
        if stated and stated.conflict(self.scope):
            raise Invalid(
                f"This host works in {self.scope.text}, so leave `{REPOSITORY}` out of `scope`. "
                "For another repository, give `everywhere: true` too."
            )
        premises = stated or parse_scope(self.key_defaults.get("scope", ""))
        return body.model_copy(update={"scope": premises.updated(self.scope).text})

    async def placed(self, call: Call, body: Remembering) -> Remembering:
        if not self.scope:
            return body
        if body.supersedes or body.retracts:
            return await self._correcting(call, body)
        body = self.scoped(body)
        if not self.is_teams or body.everywhere or body.draft().sharing:
            return body
        if await call.read(self._follows_an_unshared, call.services.index, body.summary):
            body._withheld = True
            return body
        return self._shared(call, body)

    async def document_name(self, call: Call, stated: str, *, own: bool) -> str:
        """A document that is written here is named within the repository, so that it erases no
        other repository's. One that already has the stated name is meant by it."""
        name = document_name(stated)
        folder = "".join(f"{repository}/" for _, repository in self.scope.premises)

        def meant(reader: Reader) -> str:
            owner = reader.caller.peer if own else None
            inside = document_name(folder + name.removeprefix(folder))
            held = (each for each in (inside, name) if documents.named(reader, each, Filter(owner)))
            return next(held, inside)

        return await call.read(meant) if folder else name

    def admits(self, scope: str | None) -> bool:
        return not parse_scope(scope or "").conflict(self.scope)

    async def check_settling(self, call: Call, id_: str, replaces: list[str]) -> None:
        """One repository's memory may not retire a memory that holds outside it."""
        if not (self.scope and replaces):
            return
        new, *old = await call.read(
            lambda reader: [*reader.get_memories([id_]), *reader.get_memories(replaces)]
        )
        where = {premise for premise in new.scope.premises if premise[0] == REPOSITORY}
        if outside := [each.id for each in old if not where <= each.scope.premises]:
            raise Invalid(
                f"Memory {outside[0]} holds outside this one's repository, so leave it out of "
                "`replaces`."
            )

    def without_others(self, stored: Remembered) -> Remembered:
        """The answer without the near memories of other repositories."""
        kept = {
            name: [each for each in getattr(stored, name) if self.admits(each.scope)]
            for name in ("neighbours", "scope_only_matches")
        }
        return stored.model_copy(update=kept)

    def _follows_an_unshared(self, reader: Reader, index: Index, summary: str) -> bool:
        """Whether it repeats a memory of the caller's that the team cannot read, or may update
        such a memory of this repository."""
        view = index.view(reader, MEMORIES)
        own = view.holding_at(None) & view.owner.equals(reader.caller.peer_id)
        own &= ~conflicting(view, self.scope)
        query = MemoryQuery.read(view, summary)
        searches = query.by_words(view), query.by_topic(view)
        return any(
            claims.succession(old.summary, summary) is claims.Succession.RESTATES
            or (old.scope.names(REPOSITORY) and doubt(old.summary, summary) >= Doubt.OPEN)
            for old in view.load_memories(
                {n for each in searches for n in each.among(own).best(_NEAR)}
            )
            if old.record.rule.grant.visibility is not Visibility.WORKSPACE
        )

    def _shared(self, call: Call, body: Remembering) -> Remembering:
        """Readers that its audience or its key chose are never widened."""
        update: dict[str, object] = {}
        stated = call.credentials.audiences
        if not (stated or self.key_defaults.keys() & {"visibility", "allowed_groups"}):
            update["visibility"] = Visibility.WORKSPACE
        if not (stated or body.editable_by or "editable_by" in self.key_defaults):
            update["editable_by"] = Editors.READERS
        return body.model_copy(update=update)

    async def _correcting(self, call: Call, body: Remembering) -> Remembering:
        """A correction retires a memory wherever it holds, so one repository may not do so for
        the others by accident."""
        ids = [*(body.supersedes or ()), *(body.retracts or ())]
        old = await call.read(lambda reader: reader.get_memories(ids))
        if body.everywhere:
            widens = body.supersedes and not body.scope and old[0].scope.names(REPOSITORY)
            return body.model_copy(update={"scope": ""}) if widens else body
        if outside := [each.id for each in old if not self.scope.premises <= each.scope.premises]:
            raise Invalid(
                f"Memory {outside[0]} is not this repository's own. To record what holds here, "
                "leave it out of `supersedes` and `retracts`. To correct it everywhere, give "
                "`everywhere: true`."
            )
        if body.scope:
            return self.scoped(body)
        # Other premises are inherited under the write policy, which may have to withhold them.
        inherits = old[0].scope != self.scope
        return body.model_copy(update={"scope": None if inherits else self.scope.text})
