"""What each worker of a server knows only in its own memory, and a route needs from all of them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sinan.api.errors import DATABASE_FAULTS
from sinan.api.siblings import Answer

if TYPE_CHECKING:
    from sinan.api.services import Services

T = TypeVar("T")

#: A family's name, help text and type, and the name, labels and value of each of its samples.
Family = tuple[str, str, str, list[tuple[str, dict[str, str], float]]]


async def unreadiness(services: "Services") -> str | None:
    if damage := _damage(services):
        return damage
    if services.loading_models:
        return "The models are still loading. Until then, search is by keyword only."
    return None


async def forwarding_problem(services: "Services", workspace_id: int) -> str | None:
    return await services.forwarder.problem(workspace_id) if services.forwarder else None


async def problem(services: "Services", workspace_id: int) -> str | None:
    """Only the worker that forwards, or embeds, knows what holds a workspace up."""
    embedder = services.index.embedder
    return (
        _damage(services)
        or await forwarding_problem(services, workspace_id)
        or (embedder.stalled.get(workspace_id) if embedder and not embedder.failure else None)
    )


async def flush_audit(services: "Services") -> None:
    with suppress(*DATABASE_FAULTS):  # the log can be read on a full disk
        await services.compute(services.read_audit.flush)


async def key_uses(services: "Services", key_ids: list[str]) -> dict[str, int]:
    return services.read_audit.key_uses.of(key_ids)


async def metric_families(services: "Services") -> list[Family]:
    metrics = services.metrics
    metrics.writes_queued.set(services.database.writer.queued)
    metrics.reads_queued.set(services.executor.queued + services.waiting_executor.queued)
    metrics.audit_dropped.set(services.read_audit.dropped)
    metrics.damaged.set(services.database.damage.cause is not None)
    return [
        (family.name, family.documentation, family.type, [each[:3] for each in family.samples])
        for family in metrics.registry.collect()
    ]


def answers(services: "Services") -> dict[str, Answer]:
    questions: list[Answer] = [
        unreadiness,
        forwarding_problem,
        problem,
        flush_audit,
        key_uses,
        metric_families,
    ]
    return {question.__name__: partial(question, services) for question in questions}


async def from_all(
    services: "Services", question: Callable[..., Awaitable[T]], *arguments: Any, seconds: float = 2
) -> dict[int, T]:
    """By worker. Another that does not answer within `seconds` is left out."""
    siblings = services.siblings
    own, others = await asyncio.gather(
        question(services, *arguments), siblings.ask(question.__name__, *arguments, seconds=seconds)
    )
    return dict(sorted((others | {siblings.number: own}).items()))


async def first(
    services: "Services",
    question: Callable[..., Awaitable[str | None]],
    *arguments: Any,
    seconds: float = 2,
) -> str | None:
    answered = await from_all(services, question, *arguments, seconds=seconds)
    return next(filter(None, answered.values()), None)


def _damage(services: "Services") -> str | None:
    cause = services.database.damage.cause
    return cause and f"The store is damaged: {cause}."
