"""Carries each commit's wake-ups to the other replicas, by NOTIFY and LISTEN."""

import logging
import threading
from collections.abc import Callable

import psycopg
from sqlalchemy import Connection, text

from sinan.errors import SetupError
from sinan.store import signals
from sinan.store.columns import batches, random_id
from sinan.store.postgres.connecting import Address

log = logging.getLogger(__name__)

# A notification holds less than 8,000 bytes.
_TOPICS_AT_ONCE = 200
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 0.5
_NOTIFY = text("SELECT pg_notify(:channel, :payload)")


class Relay:
    def __init__(self, address: Address) -> None:
        self._address, self._channel = address, f"sinan_{address.lock('signals')}"
        self._name = random_id()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def send(self, db: Connection, topics: set[str]) -> None:
        """PostgreSQL delivers it only if the transaction commits."""
        for batch in list(batches(list(topics), _TOPICS_AT_ONCE)) or [()]:
            payload = " ".join([self._name, *batch])
            db.execute(_NOTIFY, {"channel": self._channel, "payload": payload})

    def start(self, receive: Callable[[set[str]], None]) -> None:
        self._thread = threading.Thread(
            target=self._listen, args=[receive], name="sinan-relay", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _listen(self, receive: Callable[[set[str]], None]) -> None:
        connected = True
        while not self._stopping.is_set():
            try:
                with self._address.session() as connection:
                    connection.execute(f"LISTEN {self._channel}")
                    connected = True
                    receive({signals.ANYTHING})  # what was sent before now is lost
                    while not self._stopping.is_set():
                        for notification in connection.notifies(timeout=_POLL_SECONDS):
                            sender, *topics = notification.payload.split()
                            if sender != self._name:
                                receive(set(topics))
            except (psycopg.Error, SetupError) as error:
                if connected:
                    log.warning("Lost the database, and will keep trying: %s", error)
                connected = False
                self._stopping.wait(_RETRY_SECONDS)
