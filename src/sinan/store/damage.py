"""What a process knows about damage to its store."""

import logging

from sqlalchemy.exc import OperationalError

log = logging.getLogger(__name__)


class Damaged(OperationalError):
    """A statement met damage. Like any fault of the database, it fails its whole commit."""

    def __init__(self, cause: str) -> None:
        super().__init__(None, None, Exception(f"the store is damaged: {cause}"))
        self.cause = cause


class Damage:
    """Once found, it is reported until the process ends."""

    def __init__(self) -> None:
        #: It holds no path and no record's text, so anyone may be told it.
        self.cause: str | None = None
        #: The file as a whole is lost, so nothing more is read or written.
        self.total = False

    def found(self, cause: str, *, total: bool = False) -> Damaged:
        if self.cause is None or (total and not self.total):
            self.cause, self.total = cause, total
            log.error("The store is damaged: %s. Keep a copy of it, and restore a backup.", cause)
        return Damaged(cause)
