from dataclasses import asdict
from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field, StringConstraints

from sinan.api.bulk import wait_for_steps
from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import Page, Paging
from sinan.api.native.base import ONE_LINE, Body, workspace_router
from sinan.api.secrets import screen
from sinan.context import entities
from sinan.conversations import aliases
from sinan.repository.metadata import MAX_ENTITIES, MAX_ENTITY_LENGTH

router = workspace_router("entities")

EntityName = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        min_length=1,
        max_length=MAX_ENTITY_LENGTH,
        pattern=ONE_LINE,
    ),
]


class Aliases(Body):
    aliases: list[EntityName] = Field(max_length=MAX_ENTITIES)


class Entity(BaseModel):
    name: str
    aliases: list[str]


class EntityCount(Entity):
    count: int = Field(description="How many records that the caller may read mention it.")


@router.get("/entities")
async def list_entities(call: AnyCall, paging: Paging) -> Page[EntityCount]:
    found = await call.read(entities.list_entities, call.services.index, paging)
    return Page[EntityCount].of(found, lambda entity: EntityCount(**asdict(entity)))


@router.put("/entities/{name:path}")
async def set_aliases(
    call: AnyWriteCall, name: Annotated[EntityName, Path()], body: Aliases
) -> Entity:
    """The name and its aliases become known to the whole workspace: put no secret in them."""
    stated, _ = await screen(call, Entity(name=name, aliases=body.aliases))
    entity = await call.create(aliases.set_aliases, stated.name, stated.aliases)
    await wait_for_steps(call)
    return Entity(**asdict(entity))


@router.delete("/entities/{name:path}", status_code=204)
async def remove_aliases(call: AnyWriteCall, name: Annotated[EntityName, Path()]) -> None:
    """Forgets the aliases. Records that mention the entity stay."""
    await call.write(aliases.remove_aliases, name)
    await wait_for_steps(call)
