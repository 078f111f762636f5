"""Prometheus metrics. Their labels come from the code alone, never from a request or a record."""

import hmac
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from sqlalchemy import Connection, func, select

from sinan.access import keys
from sinan.api.errors import DATABASE_FAULTS
from sinan.api.services import Services
from sinan.errors import Forbidden
from sinan.store.tables import deliveries, outbox, scrubs

router = APIRouter()

_PENDING = {
    "honcho": select(func.count()).where(outbox.c.state == "waiting"),
    "honcho_parked": select(func.count()).where(outbox.c.state == "parked"),
    "erasures": select(func.sum(scrubs.c.records)),
    "webhooks": select(func.count()).where(deliveries.c.failure.is_(None)),
    "webhooks_failed": select(func.count(deliveries.c.failure)),
}


@router.get("/metrics", include_in_schema=False)
async def metrics(
    request: Request, key: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Response:
    """With `metrics_key` it answers while the database is down, and says so."""
    services: Services = request.app.state.services
    gauges, own = services.gauges, services.settings.metrics_key
    if not (own and hmac.compare_digest(own.get_secret_value().encode(), key.credentials.encode())):
        known = await services.read(lambda db: keys.authenticate(db, key.credentials))
        if not known.is_admin:
            raise Forbidden("Only the admin key or the setting metrics_key may read metrics.")
    try:
        for work, count in (await services.read(_pending)).items():
            if services.forwarder or not work.startswith("honcho"):
                gauges.pending.labels(work).set(count)
        gauges.database_up.set(1)
    except DATABASE_FAULTS:
        gauges.database_up.set(0)
    gauges.writes_queued.set(services.database.writer.queued)
    gauges.audit_dropped.set(services.trail.dropped)
    return Response(generate_latest(gauges.registry), media_type=CONTENT_TYPE_LATEST)


def _pending(db: Connection) -> dict[str, int]:
    return {work: int(db.scalar(query) or 0) for work, query in _PENDING.items()}
