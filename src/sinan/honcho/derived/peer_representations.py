"""The representation and the card that one peer holds of another peer, or of itself."""

from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from sinan.access.callers import Caller
from sinan.honcho.client import SCOPE_PREFIX
from sinan.honcho.derived.client import DerivedClient, RepresentationOptions
from sinan.honcho.derived.honcho_request import HonchoRequest
from sinan.honcho.derived.upstream_scope import (
    RequestedScope,
    UpstreamScope,
    peer_scope,
    restore_names,
)
from sinan.text.tokens import count_tokens


@dataclass(frozen=True, slots=True)
class PeerRepresentation:
    text: str | None = None
    card: list[str] | None = None

    @property
    def tokens(self) -> int:
        return sum(map(count_tokens, (self.text or "", *(self.card or ()))))

    def with_client_names(self, db: Connection, caller: Caller) -> "PeerRepresentation":
        restore = partial(restore_names, db, caller)
        return PeerRepresentation(
            self.text and restore(self.text), self.card and [restore(line) for line in self.card]
        )

    def within(self, tokens: int) -> "PeerRepresentation":
        """The leading lines that fit in `tokens`. The card's lines are taken first."""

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
        text = "\n".join(fitting((self.text or "").split("\n"))).strip()
        return PeerRepresentation(text or None, card or None)


async def fetch_representation(
    request: HonchoRequest,
    requested: RequestedScope,
    target: str,
    options: RepresentationOptions | None,
    *,
    card: bool,
) -> PeerRepresentation:
    """Fetches and authorizes the result. With no options, the representation text is left out."""
    resolve = partial(peer_scope, requested=requested)
    scope = await request.read(resolve)
    call = partial(_fetch_separately, scope=scope, target=target, options=options, card=card)
    found = await request.ask(scope.workspace, call, PeerRepresentation("" if options else None))
    return await request.authorize(resolve, scope, found.with_client_names)


async def fetch_for_context(
    request: HonchoRequest,
    scope: UpstreamScope,
    target: str,
    options: RepresentationOptions,
    *,
    card: bool = True,
) -> PeerRepresentation:
    """Fetches the representation and card, which the caller must still authorize.

    Honcho's context route takes no list of sessions, so it cannot serve every scope.
    """

    async def call(client: DerivedClient) -> PeerRepresentation:
        if scope.allowed is not None or scope.through or not scope.named:
            return await _fetch_separately(client, scope, target, options, card=card)
        found = await client.context(
            scope.named[-1],
            tokens=0,  # the messages are here already
            peer_perspective=scope.observer,
            peer_target=target,
            **options.model_dump(),
        )
        return PeerRepresentation(found.peer_representation, found.peer_card)

    return await request.ask(scope.workspace, call, PeerRepresentation(""))


async def _fetch_separately(
    client: DerivedClient,
    scope: UpstreamScope,
    target: str,
    options: RepresentationOptions | None,
    *,
    card: bool,
) -> PeerRepresentation:
    assert scope.observer is not None
    holder = SCOPE_PREFIX + scope.through if scope.through else scope.observer
    found = PeerRepresentation(card=await client.card(holder, target) if card else None)
    if options is None:
        return found
    text = await client.representation(
        scope.observer, target, options, scope.allowed, scope.through
    )
    return replace(found, text=text)
