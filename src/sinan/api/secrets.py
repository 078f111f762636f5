"""Notices credentials in what a client writes, and does as the `secrets` setting says."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sinan.api.calls import WARNING, Call
from sinan.errors import Invalid, NotFound
from sinan.text import credentials

T = TypeVar("T", bound=BaseModel | str)

# Scanning a text this short takes less time than handing it to a thread.
_INLINE_LENGTH = 5000


async def screen(call: Call, written: T) -> tuple[T, list[str]]:
    """What to store of a request body or a text, and any warning. Neither repeats a credential."""
    value = written if isinstance(written, str) else written.model_dump(exclude_unset=True)
    text = "\n".join(_strings(value))
    if len(text) <= _INLINE_LENGTH:
        kinds = credentials.kinds_in(text)
    else:
        kinds = await call.services.compute(lambda: credentials.kinds_in(text))
    if not kinds:
        return written, []

    found = f"secret: it holds a credential ({', '.join(kinds)})"
    try:
        setting = await call.read(lambda reader: reader.settings.secrets)
    except NotFound:  # the admin's write makes the workspace
        setting = "warn"
    if setting == "refuse":
        raise Invalid(f"{found}, which this workspace refuses. Nothing was stored.")
    warning = f"{found}, which its readers will see. If it is live, delete this and revoke it"
    if setting == "redact":
        written = await call.services.compute(lambda: _redacted_as(written, value))
        warning = f"{found}, which was stored as {credentials.REDACTED}"
    call.response.headers[WARNING] = warning
    return written, [warning]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            # Some credentials are known only by the name that they are given.
            yield from [f"{key}: {item}"] if isinstance(item, str) else (key, *_strings(item))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)


def _redacted_as(written: Any, value: object) -> Any:
    if isinstance(written, str):
        return credentials.redact(written)
    try:
        return type(written).model_validate(_redacted(value))
    except ValidationError:
        raise Invalid("secret: a field holds a credential that cannot be redacted there.") from None


def _redacted(value: Any, key: str = "") -> Any:
    if isinstance(value, str):
        label = f"{key}: " if key and not credentials.kinds_in(key) else ""
        return credentials.redact(label + value).removeprefix(label)
    if isinstance(value, dict):
        return {credentials.redact(name): _redacted(item, name) for name, item in value.items()}
    return [_redacted(item) for item in value] if isinstance(value, list | tuple) else value
