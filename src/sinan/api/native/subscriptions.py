from dataclasses import asdict
from datetime import datetime

from pydantic import BaseModel, Field

from sinan.api.calls import AnyCall, AnyWriteCall
from sinan.api.fields import Page, Paging, PathName
from sinan.api.native.base import Body, workspace_router
from sinan.api.native.memory_models import Entities
from sinan.api.secrets import screen
from sinan.events import subscriptions, webhooks
from sinan.events.payloads import Event
from sinan.repository.reader import Reader

router = workspace_router("events")


class SubscriptionRequest(Body):
    entities: Entities = Field(min_length=1, description="A record that names any of them matches.")
    webhook_url: str | None = Field(None, max_length=2000)


class Subscription(BaseModel):
    id: str
    entities: list[str]
    webhook_url: str | None
    created_at: datetime
    webhook_disabled_at: datetime | None = Field(
        description="When the webhook answered 410. Nothing is posted to it while this is set."
    )


class NewSubscription(Subscription):
    webhook_secret: str | None = Field(description="Verifies the webhook's signatures.")


class FailedDelivery(BaseModel):
    event: Event
    webhook_url: str
    cause: str


class Requeued(BaseModel):
    deliveries: int


@router.post("/subscriptions", status_code=201)
async def subscribe(call: AnyWriteCall, body: SubscriptionRequest) -> NewSubscription:
    """From now on, another peer's new record that names one of the entities is an event."""
    if body.webhook_url is not None:
        webhooks.checked_address(body.webhook_url, call.services.settings.webhooks)
    # The address may well hold a token of its receiver's, and is shown to no other peer.
    names, _ = await screen(call, SubscriptionRequest(entities=body.entities, webhook_url=None))
    made, secret = await call.create(subscriptions.subscribe, names.entities, body.webhook_url)
    return NewSubscription(**asdict(made), webhook_secret=secret)


@router.get("/subscriptions")
async def list_subscriptions(call: AnyCall, paging: Paging) -> Page[Subscription]:
    found = await call.read(subscriptions.list_subscriptions, paging)
    return Page[Subscription].of(found, lambda each: Subscription(**asdict(each)))


@router.delete("/subscriptions/{subscription}", status_code=204)
async def unsubscribe(call: AnyWriteCall, subscription: PathName) -> None:
    await call.write(subscriptions.unsubscribe, subscription)


@router.get("/webhooks/failed")
async def list_failed_deliveries(call: AnyCall, paging: Paging) -> Page[FailedDelivery]:
    """The peer's events that a webhook did not take, however often it was tried."""

    def read(reader: Reader) -> Page[FailedDelivery]:
        found = webhooks.list_failed(reader, paging)
        return Page[FailedDelivery].of(found, _failed_delivery)

    return await call.serve(read)


@router.post("/webhooks/retry")
async def retry_failed_deliveries(call: AnyWriteCall) -> Requeued:
    """Queues the peer's failed events again, and enables its webhooks that answered 410."""
    return Requeued(deliveries=await call.write(webhooks.retry_failed))


def _failed_delivery(failed: webhooks.Failed) -> FailedDelivery:
    return FailedDelivery(event=Event.of(failed.event), webhook_url=failed.url, cause=failed.cause)
