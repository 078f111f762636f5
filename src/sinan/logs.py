"""Log lines, as JSON or as text. An exception is given by type and place, without its message.

A library's message may quote its input, and that may be a record's text or a key. So what a library
logs is given by its place too.
"""

import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

from sinan.config import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_QUOTING_NOTHING = ("sinan", "uvicorn")


def configure(settings: Settings) -> None:
    wanted = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    to_stderr(as_json=wanted == "json")
    logging.getLogger("sinan").setLevel(settings.log_level.upper())


def to_stderr(*, as_json: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Lines(as_json=as_json))
    logging.basicConfig(handlers=[handler])


class Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields: dict[str, object] = dict(getattr(record, "fields", {}))
        if id_ := request_id.get():
            fields["request_id"] = id_
        trace = list(_trace(record.exc_info[1])) if record.exc_info else []
        if self._as_json:
            start = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            fields |= {"exception": trace} if trace else {}
            return json.dumps(start | {"message": _message(record)} | fields)
        named = "".join(f" {name}={value}" for name, value in fields.items())
        line = f"{time} {record.levelname} {record.name}: {_message(record)}{named}"
        return "\n  ".join([line, *trace])


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] in _QUOTING_NOTHING:
        return record.getMessage().strip()
    return f"A library's message is withheld, from {record.module}:{record.lineno}"


def _trace(error: BaseException | None, depth: int = 5) -> Iterator[str]:
    if error is None or not depth:
        return
    yield f"{type(error).__module__}.{type(error).__qualname__}"
    for frame, line in list(traceback.walk_tb(error.__traceback__))[-12:]:
        yield f"at {frame.f_globals.get('__name__')}:{line} in {frame.f_code.co_name}"
    for inner in error.exceptions[:3] if isinstance(error, BaseExceptionGroup) else ():
        yield from _trace(inner, depth - 1)
    yield from _trace(error.__cause__ or error.__context__, depth - 1)
