"""What a host's repository adds to tool calls: the premise `repo`, and a team's sharing.

It only fills in arguments that the model could have given itself, so it grants nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from sinan.access.rules import Visibility
from sinan.api.calls import Call
from sinan.api.native.memories import Remembered
from sinan.api.native.memory_models import NewMemory, StatedScope, scope_of
from sinan.errors import Invalid
from sinan.repository.models import Editors
from sinan.text.scope import REPOSITORY, Scope, parse_scope


class Scoped(BaseModel):
    scope: StatedScope | None = None
    everywhere: bool = False


class Remembering(NewMemory, Scoped):
    pass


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
        if self.is_teams and not body.everywhere:
            body = self._shared(call, body)
        return self.scoped(body)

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
            name: [
                each
                for each in getattr(stored, name)
                if not parse_scope(each.scope or "").conflict(self.scope)
            ]
            for name in ("neighbours", "scope_only_matches")
        }
        return stored.model_copy(update=kept)

    def _shared(self, call: Call, body: Remembering) -> Remembering:
        """Readers that the call, its audience or its key chose are never widened."""
        update: dict[str, object] = {}
        stated = body.draft().sharing or call.credentials.audiences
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
