from dataclasses import asdict
from typing import Annotated

from fastapi import Body
from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.access.viewers import viewer_of
from sinan.api.calls import AnyCall
from sinan.api.fields import Page
from sinan.api.native import maintain_models as models
from sinan.api.native.base import workspace_router
from sinan.api.native.memories import page_of_memories
from sinan.api.native.memory_models import MAX_IDS, Memory
from sinan.memory.upkeep import folding, forgetting, grouping, inspecting
from sinan.store.paging import Paging

router = workspace_router("maintain")

_GROUPS_SHOWN = 50

Nothing = Annotated[models.NoArguments, Body(default_factory=models.NoArguments)]


@router.post("/maintain/list")
async def maintain_list(
    call: AnyCall, body: Annotated[models.ListRequest, Body(default_factory=models.ListRequest)]
) -> Page[Memory]:
    """Memories in every state, newest first. `state` and `suspicious` flag the odd ones."""
    listing = inspecting.Listing(body.kind, body.owner, body.include_demoted, body.include_retired)
    return await page_of_memories(call, listing, Paging(body.page, body.size))


@router.post("/maintain/history")
async def maintain_history(call: AnyCall, body: models.OneMemory) -> models.History:
    def read(db: Connection, caller: Caller) -> list[Memory]:
        return Memory.each(db, caller, inspecting.history(db, caller, body.id))

    return models.History(id=body.id, items=await call.read(read))


@router.post("/maintain/stats")
async def maintain_stats(call: AnyCall, body: Nothing) -> models.Stats:
    return models.Stats(**asdict(await call.read(inspecting.stats, call.services.index)))


@router.post("/maintain/status")
async def maintain_status(call: AnyCall, body: Nothing) -> models.MemoryStatus:
    """Where to start when memory seems to have nothing."""

    def read(db: Connection, caller: Caller) -> models.MemoryStatus:
        found = inspecting.status(db, caller, call.services.index)
        served, empty = call.services.tally.of(caller, viewer_of(db, caller))
        return models.MemoryStatus(
            health=found.health,
            thresholds=models.Thresholds(
                recall=found.settings.threshold, weak=forgetting.WEAK, retired=forgetting.RETIRED
            ),
            memories=models.Stats(**asdict(found.stats)),
            digests=models.Digests(served=served, empty=empty),
            workspace=caller.workspace,
            peer=caller.peer,
            peers=found.by_peer,
        )

    return await call.read(read)


@router.post("/maintain/override-audit")
async def maintain_override_audit(
    call: AnyCall,
    body: Annotated[models.OverrideAuditRequest, Body(default_factory=models.OverrideAuditRequest)],
) -> models.OverrideAudit:
    """Replacements whose old and new text look unrelated."""

    def read(db: Connection, caller: Caller) -> models.OverrideAudit:
        items = []
        for each in inspecting.audit_overrides(
            db, caller, call.services.index, body.below, body.limit
        ):
            old, new = Memory.each(db, caller, [each.old, each.new])
            items.append(models.Replacement(old=old, new=new, similarity=each.similarity))
        return models.OverrideAudit(items=items)

    return await call.read(read)


@router.post("/maintain/duplicates")
async def maintain_duplicates(call: AnyCall, body: Nothing) -> models.Groups:
    """Groups of memories that say the same."""
    index = call.services.index
    return await call.read(
        lambda db, caller: _shown(db, caller, grouping.duplicates(db, caller, index))
    )


@router.post("/maintain/merge")
async def maintain_merge(call: AnyCall, body: models.MergeRequest) -> models.Merged:
    """Folds a group into one survivor. It only previews, unless `dry_run` is false."""
    done = await call.write(folding.merge, body.ids, body.into, body.dry_run)
    return models.Merged(
        survivor=done.survivor.id if done.survivor else None,
        folded=[memory.id for memory in done.folded],
        blocked=[models.Blocked(**asdict(blocked)) for blocked in done.blocked],
        dry_run=body.dry_run,
    )


@router.post("/maintain/compress")
async def maintain_compress(
    call: AnyCall,
    body: Annotated[models.CompressRequest, Body(default_factory=models.CompressRequest)],
) -> models.Compressed:
    """Previews groups of like episodes, or folds one under the summary given for it."""
    if body.ids is None or body.summary is None:
        index = call.services.index
        found = await call.read(
            lambda db, caller: _shown(db, caller, grouping.like_episodes(db, caller, index))
        )
        return models.Compressed(**dict(found), id=None, folded=[], dry_run=True)
    made, group = await call.write(folding.compress, body.ids, body.summary, body.dry_run)
    folded = [memory.id for memory in group]
    return models.Compressed(
        groups=[], total=0, examined=len(group), id=made, folded=folded, dry_run=body.dry_run
    )


@router.post("/maintain/consolidate")
async def maintain_consolidate(
    call: AnyCall,
    body: Annotated[models.ConsolidateRequest, Body(default_factory=models.ConsolidateRequest)],
) -> models.Consolidated:
    """Adds a semantic memory for each episode that the caller has often used."""

    def write(db: Connection, caller: Caller) -> list[models.Consolidation]:
        made = folding.consolidate(db, caller, body.min_uses, body.dry_run)
        episodes = Memory.each(db, caller, [episode for episode, _ in made])
        return [
            models.Consolidation(id=id_, episode=episode)
            for (_, id_), episode in zip(made, episodes, strict=True)
        ]

    return models.Consolidated(items=await call.write(write), dry_run=body.dry_run)


@router.post("/maintain/forget")
async def maintain_forget(
    call: AnyCall, body: Annotated[models.ForgetRequest, Body(default_factory=models.ForgetRequest)]
) -> models.Forgotten:
    """Decays weak, idle memories and retires the weakest. A preview, unless `dry_run` is false."""
    answer = models.Forgotten(decayed=[], forgotten=[], dry_run=body.dry_run)
    for each in await (call.read if body.dry_run else call.write)(forgetting.forget, body.dry_run):
        shown = models.Fading(id=each.memory.id, text=each.memory.summary, weight=each.weight)
        (answer.forgotten if each.retires else answer.decayed).append(shown)
    return answer


@router.post("/maintain/undemote")
async def maintain_undemote(call: AnyCall, body: models.SomeMemories) -> models.Restored:
    """Restores folded or forgotten memories."""
    return models.Restored(restored=[m.id for m in await call.write(forgetting.undemote, body.ids)])


@router.post("/maintain/prune")
async def maintain_prune(call: AnyCall, body: Nothing) -> models.Pruned:
    return await call.write(
        lambda db, caller: models.Pruned(
            strengths_removed=forgetting.prune(db, caller), compacting=caller.is_manager
        )
    )


@router.post("/maintain/delete")
async def maintain_delete(call: AnyCall, body: models.OneMemory) -> models.Deleted:
    """Erases a memory and its history for good."""
    await call.write(forgetting.delete_memory, body.id)
    return models.Deleted(deleted=body.id)


def _shown(db: Connection, caller: Caller, found: grouping.Groups) -> models.Groups:
    largest = sorted(found.groups, key=len, reverse=True)[:_GROUPS_SHOWN]
    groups = [
        models.Group(
            ids=[memory.id for memory in group[:MAX_IDS]],
            members=Memory.each(db, caller, group[:MAX_IDS]),
            mixed_premises=grouping.mixed_premises(group),
        )
        for group in largest
    ]
    return models.Groups(groups=groups, total=len(found.groups), examined=found.examined)
