"""Honcho's derived data, for services that build a context of their own."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Generic, TypeVar

from sqlalchemy import Connection

from sinan.access.callers import Caller, Credentials
from sinan.errors import Invalid, NotServed, Unavailable
from sinan.forwarding.derived import chat, portraits, summaries
from sinan.forwarding.derived.errand import Errand, Plan
from sinan.forwarding.derived.outlook import Outlook, Stance, of_peer, of_session
from sinan.forwarding.derived.portraits import Portrait
from sinan.forwarding.forwarder import Forwarder
from sinan.upstream.derived import Focus, Question

T_co = TypeVar("T_co", covariant=True)

MAX_QUESTION_LENGTH = 10_000
_SEARCH_LENGTH = 2000  # it travels in a URL


@dataclass(frozen=True, slots=True)
class Released(Generic[T_co]):
    """An answer that was permitted when it came. Whoever holds it back must confirm it again."""

    answer: T_co
    plan: Plan
    outlook: Outlook

    def confirm(self, db: Connection, caller: Caller) -> None:
        self.outlook.confirm(self.plan(db, caller))


@dataclass(frozen=True, slots=True)
class Derived:
    """No method waits for writes. Each raises Forbidden, NotFound or Unavailable, the last also
    for a request that this Honcho cannot take."""

    forwarder: Forwarder

    def errand(self, credentials: Credentials, workspace: str) -> Errand:
        return Errand(self.forwarder, credentials, workspace)

    async def summary(
        self, credentials: Credentials, workspace: str, session: str, tokens: int
    ) -> Released[str | None]:
        """Of at most `tokens`, as Honcho counts them."""
        errand, plan = self.errand(credentials, workspace), partial(of_session, session=session)
        outlook = await errand.read(plan)
        try:
            parts = await summaries.in_context(errand, outlook, ceil(tokens / summaries.SHARE))
        except (Invalid, NotServed) as error:
            raise Unavailable(str(error)) from None
        show = partial(summaries.joined, parts=summaries.newest_within(parts, tokens))
        found = await errand.release(plan, outlook, show)
        return Released(found.content if found else None, plan, outlook)

    async def view_of(
        self,
        credentials: Credentials,
        workspace: str,
        session: str,
        target_peer: str,
        query: str,
        tokens: int,
    ) -> Released[Portrait]:
        """From the caller's one perspective; for a manager, the target's own. Cut to `tokens`."""
        errand = self.errand(credentials, workspace)
        plan = partial(of_peer, stance=Stance(session=session, otherwise=target_peer))
        outlook = await errand.read(plan)
        focus = Focus(search_query=query[:_SEARCH_LENGTH] or None)
        try:
            found = await portraits.in_context(errand, outlook, target_peer, focus)
        except (Invalid, NotServed) as error:
            raise Unavailable(str(error)) from None
        shown = await errand.release(plan, outlook, found.restored)
        return Released(shown.within(tokens), plan, outlook)

    async def answer(
        self, credentials: Credentials, workspace: str, query: str
    ) -> Released[str | None]:
        """Chat, from the caller's one perspective. A manager has none."""
        question = Question(query=query[:MAX_QUESTION_LENGTH])
        errand, plan = self.errand(credentials, workspace), partial(of_peer, stance=Stance())
        outlook = await errand.read(plan)
        try:
            return Released(await chat.whole_answer(errand, Stance(), question), plan, outlook)
        except (Invalid, NotServed) as error:
            raise Unavailable(str(error)) from None
