"""Routes for operators: health probes and Prometheus metrics.

The probes need no key and touch no database. A metric's labels come from the code alone, never from
a request or a record.
"""

import hmac
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from sinan.access import keys
from sinan.api.errors import DATABASE_FAULTS, DOCUMENTED
from sinan.errors import Forbidden, Unavailable
from sinan.store.tables import deliveries, outbox, scrubs

if TYPE_CHECKING:
    from sinan.api.services import Services

router = APIRouter(tags=["operating"])


class Probe(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health() -> Probe:
    return Probe()


@router.get("/ready", responses={"5XX": DOCUMENTED["5XX"]})
async def ready(request: Request) -> Probe:
    """503 until the models have loaded or failed. Sinan listens only once its store is migrated."""
    if request.app.state.services.loading_models:
        raise Unavailable("The models are still loading. Until then, search is by keyword only.")
    return Probe()


_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """The metrics of one server, in a registry of its own."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "sinan_requests", "Requests answered.", ["operation", "status"], registry=registry
        )
        self.seconds = Histogram(
            "sinan_request_seconds",
            "Time until an answer began.",
            ["operation"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.open = Gauge("sinan_open_requests", "Streams among them.", registry=registry)
        self.pending = Gauge("sinan_pending", "The store's backlog.", ["work"], registry=registry)
        self.writes_queued = Gauge("sinan_queued_writes", "Not yet begun.", registry=registry)
        self.reads_queued = Gauge("sinan_queued_reads", "Not yet begun.", registry=registry)
        self.refused = Counter(
            "sinan_refused_requests", "Refused for load.", ["limit"], registry=registry
        )
        self.database_up = Gauge("sinan_database_up", "Whether it can be read.", registry=registry)
        self.audit_dropped = Gauge(
            "sinan_dropped_audit_entries", "Reads that could not be noted.", registry=registry
        )


_PENDING = {
    "honcho": select(func.count()).where(outbox.c.state == "waiting"),
    "honcho_parked": select(func.count()).where(outbox.c.state == "parked"),
    "erasures": select(func.sum(scrubs.c.records)),
    "webhooks": select(func.count()).where(deliveries.c.failure.is_(None)),
    "webhooks_failed": select(func.count(deliveries.c.failure)),
}


@router.get("/metrics", name="metrics", include_in_schema=False)
async def get_metrics(
    request: Request, key: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Response:
    """With the setting `metrics_key`, answers even while the database is down, and reports that."""
    services: Services = request.app.state.services
    metrics, own = services.metrics, services.settings.metrics_key
    if not (own and hmac.compare_digest(own.get_secret_value().encode(), key.credentials.encode())):
        known = await services.read(lambda db: keys.authenticate(db, key.credentials))
        if not known.is_admin:
            raise Forbidden("Only the admin key or the setting metrics_key may read metrics.")
    try:
        for work, count in (await services.read(_pending)).items():
            if services.forwarder or not work.startswith("honcho"):
                metrics.pending.labels(work).set(count)
        metrics.database_up.set(1)
    except DATABASE_FAULTS:
        metrics.database_up.set(0)
    metrics.writes_queued.set(services.database.writer.queued)
    metrics.reads_queued.set(services.executor.queued + services.waiting_executor.queued)
    metrics.audit_dropped.set(services.read_audit.dropped)
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _pending(db: Connection) -> dict[str, int]:
    return {work: int(db.scalar(query) or 0) for work, query in _PENDING.items()}
