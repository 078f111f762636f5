from dataclasses import asdict
from typing import Annotated

from fastapi import Body

from sinan.api import secrets
from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import Page
from sinan.api.native import maintain_models as models
from sinan.api.native.base import workspace_router
from sinan.api.native.memories import page_of_memories
from sinan.api.native.memory_models import MAX_IDS, Memory
from sinan.api.native.record_models import Lineage
from sinan.conversations import workspace_stats
from sinan.memory import corrections, maintenance, reports
from sinan.repository.reader import Reader
from sinan.repository.writer import Writer
from sinan.store.paging import Paging

router = workspace_router("maintain")

_GROUPS_SHOWN = 50

Nothing = Annotated[models.NoArguments, Body(default_factory=models.NoArguments)]


@router.post("/maintain/list")
async def maintain_list(
    call: AnyCall, body: Annotated[models.ListRequest, Body(default_factory=models.ListRequest)]
) -> Page[Memory]:
    """Memories in every state, newest first. `state` and `suspicious` flag the odd ones."""
    listing = reports.Listing(body.kind, body.owner, body.include_demoted, body.include_retired)
    return await page_of_memories(call, listing, Paging(body.page, body.size))


@router.post("/maintain/history")
async def maintain_history(call: AnyCall, body: models.OneMemory) -> models.History:
    def read(reader: Reader) -> list[Memory]:
        return Memory.marked(reader, call.services.index, reports.history(reader, body.id))

    return models.History(id=body.id, items=await call.read(read))


@router.post("/maintain/stats")
async def maintain_stats(call: AnyCall, body: Nothing) -> models.Stats:
    return models.Stats(**asdict(await call.read(reports.stats, call.services.index)))


@router.post("/maintain/status")
async def maintain_status(call: AnyCall, body: Nothing) -> models.MemoryStatus:
    """Where to start when memory seems to have nothing."""

    def read(reader: Reader) -> models.MemoryStatus:
        caller, counted = reader.caller, reports.stats(reader, call.services.index)
        served, empty = call.services.digest_counts.of(reader)
        return models.MemoryStatus(
            health=reports.health(reader, counted),
            thresholds=models.Thresholds(
                recall=reader.settings.threshold, weak=maintenance.WEAK, retired=maintenance.RETIRED
            ),
            memories=models.Stats(**asdict(counted)),
            digests=models.Digests(served=served, empty=empty),
            workspace=caller.workspace,
            peer=caller.peer,
            peers=workspace_stats.memories_by_peer(reader) if caller.is_manager else None,
        )

    return await call.read(read)


@router.post("/maintain/override-audit")
async def maintain_override_audit(
    call: AnyCall,
    body: Annotated[models.OverrideAuditRequest, Body(default_factory=models.OverrideAuditRequest)],
) -> models.OverrideAudit:
    """Replacements whose old and new text look unrelated."""

    def read(reader: Reader) -> models.OverrideAudit:
        items = []
        for each in reports.audit_overrides(reader, call.services.index, body.below, body.limit):
            old, new = Memory.each(reader, [each.old, each.new])
            items.append(models.Replacement(old=old, new=new, similarity=each.similarity))
        return models.OverrideAudit(items=items)

    return await call.read(read)


@router.post("/maintain/duplicates")
async def maintain_duplicates(call: AnyCall, body: Nothing) -> models.Groups:
    """Groups of memories that say the same."""
    index = call.services.index
    return await call.read(lambda reader: _shown(reader, reports.duplicates(reader, index)))


@router.post("/maintain/merge")
async def maintain_merge(call: AnyWriteCall, body: models.MergeRequest) -> models.Merged:
    """Folds a group into one survivor. It only previews, unless `dry_run` is false."""
    run = call.preview if body.dry_run else call.write
    done = await run(maintenance.merge, body.ids, body.into, body.dry_run, body.if_versions or {})
    return models.Merged(
        survivor=done.survivor.id if done.survivor else None,
        folded=[memory.id for memory in done.folded],
        blocked=[models.Blocked(**asdict(blocked)) for blocked in done.blocked],
        dry_run=body.dry_run,
    )


@router.post("/maintain/compress")
async def maintain_compress(
    call: AnyWriteCall,
    body: Annotated[models.CompressRequest, Body(default_factory=models.CompressRequest)],
) -> models.Compressed:
    """Previews groups of like episodes, or folds one under the summary given for it."""
    if body.ids is None or body.summary is None:
        index = call.services.index
        found = await call.read(lambda reader: _shown(reader, reports.like_episodes(reader, index)))
        return models.Compressed(**dict(found), id=None, folded=[], dry_run=True, warnings=[])
    summary, warnings = await secrets.screen(call, body.summary)
    run = call.preview if body.dry_run else call.write
    made, group = await run(maintenance.compress, body.ids, summary, body.dry_run)
    folded = [memory.id for memory in group]
    return models.Compressed(
        groups=[],
        total=0,
        examined=len(group),
        id=made,
        folded=folded,
        dry_run=body.dry_run,
        warnings=warnings,
    )


@router.post("/maintain/consolidate")
async def maintain_consolidate(
    call: AnyWriteCall,
    body: Annotated[models.ConsolidateRequest, Body(default_factory=models.ConsolidateRequest)],
) -> models.Consolidated:
    """Adds a semantic memory for each episode that the caller has often used."""

    def write(writer: Writer) -> list[models.Consolidation]:
        made = maintenance.consolidate(writer, body.min_uses, body.dry_run)
        episodes = Memory.each(writer, [episode for episode, _ in made])
        return [
            models.Consolidation(id=id_, episode=episode)
            for (_, id_), episode in zip(made, episodes, strict=True)
        ]

    items = await (call.preview if body.dry_run else call.write)(write)
    return models.Consolidated(items=items, dry_run=body.dry_run)


@router.post("/maintain/forget")
async def maintain_forget(
    call: AnyWriteCall,
    body: Annotated[models.ForgetRequest, Body(default_factory=models.ForgetRequest)],
) -> models.Forgotten:
    """Decays weak, idle memories and retires the weakest. A preview, unless `dry_run` is false."""
    answer = models.Forgotten(decayed=[], forgotten=[], dry_run=body.dry_run)
    for each in await (call.preview if body.dry_run else call.write)(
        maintenance.forget, body.dry_run
    ):
        shown = models.Fading(id=each.memory.id, text=each.memory.summary, weight=each.weight)
        (answer.forgotten if each.retires else answer.decayed).append(shown)
    return answer


@router.post("/maintain/undemote")
async def maintain_undemote(call: AnyWriteCall, body: models.SomeMemories) -> models.Restored:
    """Restores folded or forgotten memories."""
    return models.Restored(
        restored=[m.id for m in await call.write(corrections.undemote, body.ids)]
    )


@router.post("/maintain/prune")
async def maintain_prune(call: AnyWriteCall, body: Nothing) -> models.Pruned:
    return await call.write(
        lambda writer: models.Pruned(
            strengths_removed=maintenance.prune(writer), compacting=writer.caller.is_manager
        )
    )


@router.post("/maintain/delete")
async def maintain_delete(
    call: AnyWriteCall, body: models.OneMemory, lineage: Lineage = False
) -> models.Deleted:
    """Erases a memory and its history for good."""
    staying = await call.write(maintenance.delete_memory, body.id, lineage)
    return models.Deleted(deleted=body.id, still_readable=staying)


def _shown(reader: Reader, found: reports.Groups) -> models.Groups:
    largest = sorted(found.groups, key=len, reverse=True)[:_GROUPS_SHOWN]
    groups = [
        models.Group(
            ids=[memory.id for memory in group[:MAX_IDS]],
            members=Memory.each(reader, group[:MAX_IDS]),
            mixed_premises=reports.mixed_premises(group),
        )
        for group in largest
    ]
    return models.Groups(groups=groups, total=len(found.groups), examined=found.examined)
