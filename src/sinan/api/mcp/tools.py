"""The tools. Each calls a route of /v1, so policy and the noting of what was served are one."""

from pydantic import Field

from sinan.api.calls import WARNING
from sinan.api.fields import Name
from sinan.api.mcp import results
from sinan.api.mcp.arguments import NOBODY
from sinan.api.mcp.maintain_tool import MAINTAIN
from sinan.api.mcp.profile_tools import memory_edit_profile, memory_profile
from sinan.api.mcp.project import EVERYWHERE, Remembering, Scoped
from sinan.api.mcp.tool import Effect, ToolCall, tool
from sinan.api.native import context, documents, inbox, memories, recall, records, subscriptions
from sinan.api.native.base import Body
from sinan.api.native.memory_models import Entities, RecordId
from sinan.api.native.record_models import AccessRule
from sinan.memory.verify import Verdict
from sinan.repository.documents import Filter
from sinan.store.paging import Paging
from sinan.text.documents import split

_NO_RECORD = "Memory has no record of this. Say so, and do not guess."
_JUDGE = "Read `evidence`, oldest first: a later memory outdates an earlier. If none says it:"
_UPDATED = "A hit with `updated_by` may be out of date: where the two differ, go by that later one."
_SCOPE = "Your premises, such as `env=prod; region=eu`. Memories under others do not apply."
_WITHHELD = (
    "It is not shared with the team, since it repeats or updates a memory that is not. If the "
    "user wants it shared, call memory_share."
)
_AS_OF = "An ISO 8601 time: answer with what held then."
_AUDIENCE = "The id of the Sinan session where the answer will be said, if there is one."
_WHICH = {
    "owner": "Its owner, if several documents have the name.",
    "session": "Its Sinan session, if several have the name.",
}
_PAGE_LENGTH = 20_000
_READERS = {
    "visibility": "Who reads it besides you and those named: `private` nobody, `session` the "
    "members of its session, `workspace` every peer.",
    "allowed_peers": "A list of the ids of peers who may read it.",
    "allowed_groups": "A list of the ids of groups whose members may read it.",
}


class _OneId(Body):
    id: RecordId


class _Recalling(recall.RecallRequest, Scoped):
    pass


class _Verifying(recall.VerifyRequest, Scoped):
    pass


class _Sharing(AccessRule, _OneId):
    lineage: bool = False


class _Digesting(context.ContextRequest, Scoped):
    pass


class _Restoring(memories.RestoreRequest, _OneId):
    pass


class _Settling(memories.SettleRequest, _OneId):
    pass


class _Chosen(Body):
    owner: Name | None = None
    session: Name | None = None


class _Browsing(_Chosen):
    name: str | None = None
    page: int = Field(1, ge=1)


class _Named(_Chosen):
    name: str


class _Storing(documents.DocumentText):
    name: str


class _Interest(Body):
    entities: Entities | None = Field(None, min_length=1)
    page: int = Field(1, ge=1)


class _Reading(Body):
    after: str | None = Field(None, max_length=100)
    limit: int = Field(20, ge=1, le=100)
    everywhere: bool = False


@tool(
    Effect.ADDS,
    summary="One fact in one sentence, ideally `subject -> value`.",
    kind="`semantic` (default) for a fact, `episode` for an event, `procedure` for a method.",
    detail="Longer background. It helps recall; verify reads only the summary.",
    entities="A list of the names that it is about.",
    tags="A list of further words to find it by.",
    scope="The premises under which it holds, such as `env=prod; region=eu`.",
    everywhere="True for what holds in every repository, such as the user's own preference. "
    "Otherwise it is for the repository that you work in, if any, whose team may then read it.",
    source="Where it came from.",
    confidence="How sure you are. Default `high`.",
    importance="From 0 to 1. By default it follows from confidence.",
    occurred_at="When it became true, in ISO 8601. Default now.",
    expires_at="When it stops being true, in ISO 8601, if that is known.",
    about=f"The id of the peer that it concerns, or `{NOBODY}`. Default the other member of a "
    "direct chat.",
    pinned="True puts a standing rule in every digest of its readers. False unpins it.",
    session="The id of the Sinan session that it belongs to. `visibility: session` needs one.",
    **_READERS,
    editable_by="`readers` lets any reader correct it. Default `owner`.",
    supersedes="A list of the ids of memories that this one replaces.",
    retracts="A list of the ids of memories that were never true. The summary is then the reason.",
    if_versions="An object of the versions that you read, by memory id. Nothing is written if one "
    "has changed since.",
    verify_cmd="The command with which you checked it. It is stored, and never run.",
    verify_expect="What that check should show.",
    verify_artifact="A file or address that shows it.",
    verify_result="How the check came out. Give it only if you ran one.",
    verified_at="When you ran the check, in ISO 8601. Default now.",
    guard_trigger="Words for a situation in which to be warned. It needs guard_action.",
    guard_action="What to do in that situation. It needs guard_trigger.",
)
async def memory_remember(call: ToolCall, body: Remembering) -> str:
    """Store one lasting fact, event or procedure. Saying it again strengthens it, and a new value
    for the same subject replaces your old one, which stays in history. Read `warnings`, and
    answer `may_replace` with memory_settle."""
    body = await call.project.placed(call, body)
    stored = call.project.without_others(await memories.remember(call, body, call.request))
    advice = (
        "It is stored, but may put the memories in `may_replace` out of date. Call memory_settle "
        f"now, with `id` {stored.id} and in `replaces` the ids of those that are no longer true, "
        "or [] if all still are. Until then readers are warned off them."
    )
    notes = [advice] * bool(stored.may_replace) + [_WITHHELD] * body.is_withheld
    return results.brief(stored, " ".join(notes))


@tool(
    Effect.ADDS,
    id="The id of the memory that you wrote.",
    replaces="A list of the ids of the earlier memories that it makes untrue. Empty if none.",
)
async def memory_settle(call: ToolCall, body: _Settling) -> str:
    """Answer `may_replace`: say which earlier memories yours replaces, your own or a teammate's.
    Leave out those that it only adds to."""
    await call.project.check_settling(call, body.id, body.replaces)
    return results.brief(await memories.settle_memory(call, body.id, body))


@tool(
    Effect.READS,
    query="A question or some keywords. Include exact names and identifiers.",
    limit="The most hits. Default 10.",
    types="A list of the types of record to search. Default all.",
    entities="A list of names: only records that mention one of them.",
    kind="Only memories of this kind, and no messages.",
    scope=_SCOPE,
    everywhere=EVERYWHERE,
    since="An ISO 8601 time: only what happened from then on.",
    until="An ISO 8601 time: only what happened up to then. A date means that whole day.",
    owner="Only this peer's records.",
    session="Only this Sinan session's records.",
    about="Only memories about this peer, and its own messages.",
    as_of=_AS_OF,
    include_demoted="True adds folded and forgotten memories.",
    include_retired="True adds memories that no longer hold, each with its `state`.",
    pinned="True finds only pinned memories.",
    reinforce="False reads without strengthening what is found.",
    audience=_AUDIENCE,
)
async def memory_recall(call: ToolCall, body: _Recalling) -> str:
    """Search the memories, past messages and documents that you may read, best first. A hit is
    related to the query, which does not make a claim true: check that with memory_verify."""
    found = await recall.recall(call, call.project.scoped(body))
    if found.hits:
        advice = _UPDATED if any(getattr(hit, "updated_by", None) for hit in found.hits) else ""
        return results.brief(found, advice, without=("reason", "best_similarity", "threshold"))
    return results.brief(found, f"Nothing matched. Try other words. Failing that: {_NO_RECORD}")


@tool(
    Effect.READS,
    claim="One statement, such as `The billing port is 8080`. Not a question.",
    about="The peer that the claim concerns. Memories about others do not count.",
    scope=_SCOPE,
    everywhere=EVERYWHERE,
    as_of=_AS_OF,
    audience=_AUDIENCE,
)
async def memory_verify(call: ToolCall, body: _Verifying) -> str:
    """Check a claim against memory before you assert it. The verdict is `substantiated`,
    `contradicted`, `out_of_scope` (it is known only under other premises) or `unsubstantiated`
    (no record that Sinan is sure of). `note` says why, and `evidence` has what bears on it."""
    found = await recall.verify(call, call.project.scoped(body))
    repeats = found.closest in (found.support, *found.contradicting, *found.evidence)
    advice = ""
    if found.verdict is Verdict.UNSUBSTANTIATED:
        advice = f"{_JUDGE} {_NO_RECORD}" if found.evidence else _NO_RECORD
    return results.brief(found, advice, without=["closest"] if repeats else [])


@tool(
    Effect.READS,
    query="The task or question at hand.",
    tokens="The most tokens in the digest. Default 2000.",
    limit="The most memories.",
    about=f"Whose profile it brings, or `{NOBODY}`. Default as in memory_profile.",
    scope=_SCOPE,
    everywhere=EVERYWHERE,
    conversation="Any name for this conversation, the same each time. Each is told a correction "
    "once.",
    audience=_AUDIENCE,
)
async def memory_context(call: ToolCall, body: _Digesting) -> str:
    """Get a digest for a task, within a budget: corrections to what you were told, pinned rules,
    warnings, a profile, and the most relevant memories and messages. It gives no ids;
    memory_recall does."""
    found = await context.get_context(call, call.project.scoped(body))
    missing = f"\nThis lacks what {' and '.join(found.degraded)} would add." * bool(found.degraded)
    return (found.text or "Memory has nothing to add.") + missing


@tool(Effect.READS, id="The id of a record, from another tool's result.")
async def memory_get(call: ToolCall, body: _OneId) -> str:
    """Read one memory, message or section in full, with its evidence, source and access rule."""
    return results.whole(await records.get_record(call, body.id))


@tool(
    Effect.DESTROYS,
    id="The id of a memory, message or document of your own.",
    **_READERS,
    lineage="True also narrows what it replaced and what replaced it.",
)
async def memory_share(call: ToolCall, body: _Sharing) -> str:
    """Set who may read a record of yours. This replaces its whole rule, so name every reader
    to keep. `private` with no readers takes it back. Share only what the user wants shared."""
    rule, told = await records.set_access(call, body.id, body, body.lineage), call.response.headers
    advice = [told[WARNING] + "."] if WARNING in told else []
    if staying := told.get(records.STILL_READABLE):
        advice.append(
            f"Related memories have other readers: {staying}. `lineage: true` narrows your own."
        )
    return results.brief(rule, " ".join(advice))


@tool(
    Effect.ADDS,
    id="The id of the memory to bring back, not of its correction.",
    version="For a current memory, the earlier version to bring back. Default the one before.",
    keep_successor="True leaves what replaced it current too.",
)
async def memory_restore(call: ToolCall, body: _Restoring) -> str:
    """Undo a mistaken retraction, replacement or override. What stood in its place goes to
    history."""
    return results.brief(await memories.restore_memory(call, body.id, call.request, body))


@tool(
    Effect.READS,
    name="A document's name. Leave it out to list them.",
    page="The page of its text, or of the list, from 1.",
    **_WHICH,
)
async def memory_documents(call: ToolCall, body: _Browsing) -> str:
    """Read a document by name, or list those that you may read. memory_recall searches them."""
    which = Filter(body.owner, body.session)
    if not body.name:
        return results.brief(await documents.list_documents(call, which, Paging(body.page, 50)))
    name = await call.project.document_name(call, body.name, own=False)
    found = await documents.get_document(call, name, which)
    pages = split(found.text, _PAGE_LENGTH)
    shown = found.model_copy(update={"text": "".join(pages[body.page - 1 : body.page])})
    place = f"\nThis is page {body.page} of {len(pages)}." * (max(len(pages), body.page) > 1)
    return results.whole(shown) + place


@tool(
    Effect.DESTROYS,
    name="Its name, such as `ops/runbook.md`.",
    text="The whole text, in Markdown.",
    session="The id of the Sinan session that it belongs to.",
    **_READERS,
)
async def memory_put_document(call: ToolCall, body: _Storing) -> str:
    """Store a long text under a name. It erases your earlier document of that name, and keeps that
    one's readers unless you state some. For one fact, use memory_remember."""
    name = await call.project.document_name(call, body.name, own=True)
    return results.brief(await documents.put_text(call, name, body))


@tool(Effect.DESTROYS, name="The name of a document of your own.", **_WHICH)
async def memory_delete_document(call: ToolCall, body: _Named) -> str:
    """Erase a document for good."""
    name = await call.project.document_name(call, body.name, own=False)
    await documents.delete_document(call, name, Filter(body.owner, body.session))
    return "The document is erased."


@tool(
    Effect.ADDS,
    entities="A list of names to watch. Leave it out to list your subscriptions.",
    page="The page of that list, from 1.",
)
async def memory_subscribe(call: ToolCall, body: _Interest) -> str:
    """Be told in memory_inbox when another peer writes about one of some names."""
    if body.entities is None:
        return results.brief(await subscriptions.list_subscriptions(call, Paging(body.page, 50)))
    # No webhook is offered: stored text could talk a model into sending records elsewhere.
    request = subscriptions.SubscriptionRequest(entities=body.entities, webhook_url=None)
    made = await subscriptions.subscribe(call, request)
    return results.brief(made, call.response.headers.get(WARNING, ""))


@tool(Effect.DESTROYS, id="The id of a subscription, from memory_subscribe.")
async def memory_unsubscribe(call: ToolCall, body: _OneId) -> str:
    """End a subscription."""
    await subscriptions.unsubscribe(call, body.id)
    return "The subscription has ended."


@tool(
    Effect.READS,
    after="The `cursor` of your last call, to get only what came later.",
    limit="The most events. Default 20.",
    everywhere=EVERYWHERE,
)
async def memory_inbox(call: ToolCall, body: _Reading) -> str:
    """Read your events, oldest first: records that were `shared` with you or `matched` a
    subscription, and memories that you were given and are now `corrected`, `disputed` or
    `withdrawn`. Reading consumes nothing."""
    found = await inbox.read_inbox(call, body.after, body.limit)
    found.events = [e for e in found.events if body.everywhere or call.project.admits(e.scope)]
    if found.more:
        return results.brief(found, "There are more: call again with `after` set to this cursor.")
    return results.brief(found, "" if found.events else "There are no new events.")


TOOLS = {
    each.name: each
    for each in (
        *(memory_remember, memory_recall, memory_verify, MAINTAIN, memory_context, memory_get),
        *(
            memory_share,
            memory_restore,
            memory_settle,
            memory_subscribe,
            memory_unsubscribe,
            memory_inbox,
        ),
        *(memory_documents, memory_put_document, memory_delete_document),
        *(memory_profile, memory_edit_profile),
    )
}
