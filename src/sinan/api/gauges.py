"""What one server measures about itself."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Gauges:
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
        self.database_up = Gauge("sinan_database_up", "Whether it can be read.", registry=registry)
        self.audit_dropped = Gauge(
            "sinan_dropped_audit_entries", "Reads that could not be noted.", registry=registry
        )
