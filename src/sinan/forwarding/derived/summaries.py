"""A session's summaries. Each of its upstream sessions has its own, and they are joined."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.forwarding.derived import names
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.derived.outlook import Outlook, of_session
from sinan.upstream.derived import MAX_CONTEXT_TOKENS, Deriver, Summaries, Summary

#: The part of a context's tokens that Honcho gives to a summary.
SHARE = 0.4
_NEWEST_PARTS = 8


@dataclass(frozen=True, slots=True)
class Part:
    """An upstream session's summary, with Sinan's id for the last message that it covers."""

    session: str
    summary: Summary
    #: That message and those that arrived after it. None if they were too many to learn.
    rest: frozenset[str] | None = None


async def both(errand: Errand, session: str) -> Summaries:
    plan = partial(of_session, session=session)
    outlook = await errand.read(plan)

    async def of_one(deriver: Deriver, name: str) -> list[Part | None]:
        found = await deriver.summaries(name)
        kinds = (found.short_summary, found.long_summary)
        return [Part(name, await _with_own_id(deriver, name, s)) if s else None for s in kinds]

    async def request(deriver: Deriver) -> list[list[Part | None]]:
        return await asyncio.gather(*(of_one(deriver, s) for s in outlook.named[-_NEWEST_PARTS:]))

    pairs: list[list[Part | None]] = await errand.ask(outlook.workspace, request, [])
    return await errand.release(
        plan,
        outlook,
        lambda db, caller: Summaries(
            short_summary=joined(db, caller, [short for short, _ in pairs if short]),
            long_summary=joined(db, caller, [long for _, long in pairs if long]),
        ),
    )


async def in_context(errand: Errand, outlook: Outlook, tokens: int) -> list[Part]:
    """What Honcho would put in a context of that size, oldest first. Not yet released."""

    async def of_one(deriver: Deriver, name: str) -> Part | None:
        found = await deriver.context(name, tokens=min(tokens, MAX_CONTEXT_TOKENS), summary=True)
        if found.summary is None:
            return None
        rest = {message.id: message.sinan_id for message in found.messages}
        if last := rest.get(found.summary.message_id):
            summary = found.summary.model_copy(update={"message_id": last})
            return Part(name, summary, frozenset(rest.values()))
        return Part(name, await _with_own_id(deriver, name, found.summary))

    async def request(deriver: Deriver) -> list[Part]:
        found = await asyncio.gather(*(of_one(deriver, s) for s in outlook.named[-_NEWEST_PARTS:]))
        return [part for part in found if part]

    return await errand.ask(outlook.workspace, request, [])


def newest_within(parts: Sequence[Part], tokens: int) -> list[Part]:
    kept = []
    for part in reversed(parts):
        if part.summary.token_count <= tokens:
            tokens -= part.summary.token_count
            kept.append(part)
    return kept[::-1]


def joined(db: Connection, caller: Caller, parts: Sequence[Part]) -> Summary | None:
    if not parts:
        return None
    content = names.restore(db, caller, "\n\n".join(part.summary.content for part in parts))
    tokens = sum(part.summary.token_count for part in parts)
    return parts[-1].summary.model_copy(update={"content": content, "token_count": tokens})


async def _with_own_id(deriver: Deriver, session: str, summary: Summary) -> Summary:
    # Honcho gives an empty id for a summary older than the field.
    last = summary.message_id and (await deriver.message(session, summary.message_id)).sinan_id
    return summary.model_copy(update={"message_id": last})
