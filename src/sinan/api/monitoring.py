"""Routes for operators: health probes and Prometheus metrics.

The probes need no key and touch no database. A metric's labels come from the code alone, never from
a request or a record.
"""

import hmac
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from pydantic import BaseModel
from sqlalchemy import Connection, func, select

from sinan.access import keys
from sinan.api import worker_state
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
    """503 until the models have loaded or failed, and once the store is known to be damaged."""
    services = request.app.state.services
    if cause := await worker_state.first(services, worker_state.unreadiness, seconds=0.5):
        raise Unavailable(cause)
    return Probe()


_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    """The metrics of one process, in a registry of its own."""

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
        self.writes_queued = Gauge("sinan_queued_writes", "Not yet begun.", registry=registry)
        self.reads_queued = Gauge("sinan_queued_reads", "Not yet begun.", registry=registry)
        self.refused = Counter(
            "sinan_refused_requests", "Refused for load.", ["limit"], registry=registry
        )
        self.damaged = Gauge("sinan_store_damaged", "Whether damage was found.", registry=registry)
        self.connections = Gauge("sinan_connections", "Open now.", registry=registry)
        self.connections_dropped = Counter(
            "sinan_dropped_connections", "Closed at a limit.", ["reason"], registry=registry
        )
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
    own = services.settings.metrics_key
    if not (own and hmac.compare_digest(own.get_secret_value().encode(), key.credentials.encode())):
        known = await services.read(lambda db: keys.authenticate(db, key.credentials))
        if not known.is_admin:
            raise Forbidden("Only the admin key or the setting metrics_key may read metrics.")
    scrape = CollectorRegistry()
    pending = Gauge("sinan_pending", "The store's backlog.", ["work"], registry=scrape)
    database_up = Gauge("sinan_database_up", "Whether it can be read.", registry=scrape)
    with suppress(*DATABASE_FAULTS):
        for work, count in (await services.read(_pending)).items():
            if services.forwarder or not work.startswith("honcho"):
                pending.labels(work).set(count)
        database_up.set(1)
    by_worker = await worker_state.from_all(services, worker_state.metric_families)
    scrape.register(_OfWorkers(by_worker, labelled=not services.siblings.alone))
    return Response(generate_latest(scrape), media_type=CONTENT_TYPE_LATEST)


@dataclass(frozen=True, eq=False)
class _OfWorkers:
    """Labelled, not summed: a sum of counters would fall when a worker is replaced."""

    families: dict[int, list[worker_state.Family]]
    labelled: bool

    def collect(self) -> Iterable[Metric]:
        merged: dict[str, Metric] = {}
        for number, families in self.families.items():
            worker = {"worker": str(number)} if self.labelled else {}
            for name, help_text, kind, samples in families:
                metric = merged.setdefault(name, Metric(name, help_text, kind))
                for sample, labels, value in samples:
                    metric.add_sample(sample, labels | worker, value)
        return merged.values()


def _pending(db: Connection) -> dict[str, int]:
    return {work: int(db.scalar(query) or 0) for work, query in _PENDING.items()}
