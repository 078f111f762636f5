"""`memory_maintain`: the 13 routes under /maintain, as one tool with an `action`."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic import BaseModel

from sinan.api.calls import WriteCall
from sinan.api.mcp import arguments, results
from sinan.api.mcp.arguments import Schema, object_of, properties_of
from sinan.api.mcp.tool import Effect, Tool, ToolCall
from sinan.api.native import maintain
from sinan.api.native import maintain_models as models
from sinan.errors import Invalid


class _Deleting(models.OneMemory):
    lineage: bool = False


_ACTIONS: dict[str, tuple[type[BaseModel], Callable[[WriteCall, Any], Awaitable[BaseModel]]]] = {
    "status": (models.NoArguments, maintain.maintain_status),
    "stats": (models.NoArguments, maintain.maintain_stats),
    "list": (models.ListRequest, maintain.maintain_list),
    "history": (models.OneMemory, maintain.maintain_history),
    "duplicates": (models.NoArguments, maintain.maintain_duplicates),
    "override-audit": (models.OverrideAuditRequest, maintain.maintain_override_audit),
    "merge": (models.MergeRequest, maintain.maintain_merge),
    "compress": (models.CompressRequest, maintain.maintain_compress),
    "consolidate": (models.ConsolidateRequest, maintain.maintain_consolidate),
    "forget": (models.ForgetRequest, maintain.maintain_forget),
    "undemote": (models.SomeMemories, maintain.maintain_undemote),
    "prune": (models.NoArguments, maintain.maintain_prune),
    "delete": (_Deleting, lambda call, body: maintain.maintain_delete(call, body, body.lineage)),
}
# Those of /v1 would fill too much of a prompt.
_DEFAULTS = {"list": {"size": 20}, "override-audit": {"limit": 10}}

_DESCRIPTION = """\
Inspect and tidy memory. It sees what you may read, and changes only what you own. Actions:
status: health, counts, and who you are. Start here when memory seems empty.
stats: counts by kind and state.
list: memories, newest first.
history: every version of `id`.
duplicates: groups of memories that say the same.
override-audit: replacements whose old and new text look unrelated.
merge: fold `ids` into one survivor.
compress: show groups of like episodes or, given `ids` and `summary`, fold one group.
consolidate: add a semantic memory for each often-used episode.
forget: retire weak, idle memories.
undemote: restore `ids` that were folded or forgotten.
prune: drop bookkeeping on retired memories.
delete: erase `id` and its history for good. `still_readable` lists related memories that stay."""

_DESCRIBED = {
    "id": "For history and delete: a memory's id.",
    "ids": "For merge, compress and undemote: a list of memories' ids.",
    "into": "For merge: the survivor's id. By default the best proven, then the oldest.",
    "if_versions": "For merge: an object of the versions that you read, by memory id.",
    "lineage": "For delete: true also erases what it replaced and what replaced it.",
    "summary": "For compress: one sentence on the pattern that the episodes share.",
    "dry_run": "True previews. By default merge and forget preview; compress and consolidate act.",
    "min_uses": "For consolidate: how often an episode was used. Default 3.",
    "kind": "For list: only this kind.",
    "owner": "For list: only this peer's.",
    "include_demoted": "For list: false leaves out folded and forgotten memories.",
    "include_retired": "For list: false leaves out superseded and retracted memories.",
    "page": "For list: the page, from 1.",
    "size": "For list: memories on a page. Default 20.",
    "below": "For override-audit: the similarity that looks unrelated. Default 0.35.",
    "limit": "For override-audit: the most to show. Default 10.",
}


async def _run(call: ToolCall, given: Mapping[str, Any]) -> str:
    rest = dict(given)
    action = rest.pop("action", None)
    if not isinstance(action, str):
        raise Invalid(f"Give `action`, one of: {', '.join(_ACTIONS)}.")
    if action not in _ACTIONS:
        raise Invalid(arguments.unknown("action", action, _ACTIONS))
    model, route = _ACTIONS[action]
    answer = await route(call, arguments.read(model, _DEFAULTS.get(action, {}) | rest, _DESCRIBED))
    if not getattr(answer, "dry_run", False):
        return results.brief(answer)
    plan = "ids, summary and " if action == "compress" else ""
    return results.brief(answer, f"Nothing was changed. To act, call with {plan}dry_run: false.")


def _input_schema() -> Schema:
    """Which arguments are valid depends on the action, so it holds them all."""
    properties = {"action": {"type": "string", "enum": [*_ACTIONS], "description": "What to do."}}
    for model, _ in _ACTIONS.values():
        properties |= properties_of(model, _DESCRIBED)
    return object_of(properties, ["action"])


MAINTAIN = Tool("memory_maintain", _DESCRIPTION, Effect.DESTROYS, _input_schema(), _run)
