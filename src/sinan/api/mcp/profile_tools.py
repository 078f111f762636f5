"""`memory_profile` and `memory_edit_profile`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sinan.api.fields import Name
from sinan.api.mcp import results
from sinan.api.mcp.project import EVERYWHERE
from sinan.api.mcp.tool import Effect, ToolCall, tool
from sinan.api.native import profile
from sinan.api.native.base import Body
from sinan.api.native.memory_models import Sentence
from sinan.errors import Invalid
from sinan.repository.reader import Reader
from sinan.text.scope import Scope

_PAGE_SIZE = 30


class _Reading(Body):
    peer: Name | None = None
    page: int = Field(1, ge=1, le=1000)
    audience: Name | None = None
    everywhere: bool = False


class _Editing(Body):
    peer: Name
    id: profile.ItemId
    text: Sentence | Literal[""] = ""
    forget: bool = False

    @model_validator(mode="after")
    def _one_change(self) -> Self:
        if self.forget == bool(self.text):
            raise ValueError("Give either `text` or `forget: true`")
        return self


def _default_peer(reader: Reader) -> str:
    if peer := reader.other_member() or reader.caller.peer:
        return peer
    raise Invalid("Name a `peer`: this key is no peer's own.")


@tool(
    Effect.READS,
    peer="Whose it is. Default the other member of a direct chat, or else you.",
    page="The page, from 1.",
    everywhere=EVERYWHERE,
    audience="The id of the Sinan session where the answer will be said, if there is one.",
)
async def memory_profile(call: ToolCall, body: _Reading) -> str:
    """Read what is known about a person that lasts: their own words, and memories about them.
    The later come first, and outdate the earlier where they differ."""
    peer = body.peer or await call.heard_in(body.audience).read(_default_peer)
    scope = Scope() if body.everywhere else call.project.scope
    found = await profile.profile_within(call, scope, peer, body.page, _PAGE_SIZE, body.audience)
    advice = f"There are more: call again with `page` {body.page + 1}." if found.more else ""
    return results.brief(found, advice if found.items else "It has no items.", without=["more"])


@tool(
    Effect.DESTROYS,
    peer="Whose profile it is.",
    id="The id of the item, from memory_profile.",
    text="What is so instead, in one sentence.",
    forget="True removes the item for good, in place of `text`.",
)
async def memory_edit_profile(call: ToolCall, body: _Editing) -> str:
    """Correct or forget one item of a profile, when the user asks."""
    if body.forget:
        await profile.forget_profile_item(call, body.peer, body.id)
        return "It is forgotten. If it came from a message, that message is still stored."
    correction = profile.ProfileCorrection(text=body.text)
    return results.brief(await profile.correct_profile_item(call, body.peer, body.id, correction))
