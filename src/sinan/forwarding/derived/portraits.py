"""What one peer makes of another, or of itself: a representation and a card."""

from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.forwarding.derived import names
from sinan.forwarding.derived.errand import Errand
from sinan.forwarding.derived.outlook import Outlook, Stance, of_peer
from sinan.text.tokens import count_tokens
from sinan.upstream.derived import Deriver, Focus


@dataclass(frozen=True, slots=True)
class Portrait:
    representation: str | None = None
    card: list[str] | None = None

    @property
    def tokens(self) -> int:
        return sum(map(count_tokens, (self.representation or "", *(self.card or ()))))

    def restored(self, db: Connection, caller: Caller) -> "Portrait":
        restore = partial(names.restore, db, caller)
        return Portrait(
            self.representation and restore(self.representation),
            self.card and [restore(line) for line in self.card],
        )

    def within(self, tokens: int) -> "Portrait":
        """The leading lines that fit, the card's first."""

        def fitting(lines: list[str]) -> list[str]:
            nonlocal tokens
            kept = []
            for line in lines:
                if (cost := count_tokens(line) + 1) > tokens:
                    break
                tokens -= cost
                kept.append(line)
            return kept

        card = fitting(self.card or [])
        text = "\n".join(fitting((self.representation or "").split("\n"))).strip()
        return Portrait(text or None, card or None)


async def portray(
    errand: Errand, stance: Stance, target: str, focus: Focus | None, *, card: bool
) -> Portrait:
    """With no focus, it has no representation."""
    plan = partial(of_peer, stance=stance)
    outlook = await errand.read(plan)
    request = partial(_in_parts, outlook=outlook, target=target, focus=focus, card=card)
    found = await errand.ask(outlook.workspace, request, Portrait("" if focus else None))
    return await errand.release(plan, outlook, found.restored)


async def in_context(errand: Errand, outlook: Outlook, target: str, focus: Focus) -> Portrait:
    """Not yet released. Honcho's get_context takes no list of sessions, so it cannot always do."""

    async def request(deriver: Deriver) -> Portrait:
        if outlook.allowed is not None or not outlook.named:
            return await _in_parts(deriver, outlook, target, focus, card=True)
        found = await deriver.context(
            outlook.named[-1],
            tokens=0,  # the messages are here already
            peer_perspective=outlook.observer,
            peer_target=target,
            **focus.model_dump(),
        )
        return Portrait(found.peer_representation, found.peer_card)

    return await errand.ask(outlook.workspace, request, Portrait(""))


async def _in_parts(
    deriver: Deriver, outlook: Outlook, target: str, focus: Focus | None, *, card: bool
) -> Portrait:
    assert outlook.observer is not None
    found = Portrait(card=await deriver.card(outlook.observer, target) if card else None)
    if focus is None:
        return found
    text = await deriver.representation(outlook.observer, target, focus, outlook.allowed)
    return replace(found, representation=text)
