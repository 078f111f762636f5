"""What the client and the commands both know of Sinan's HTTP: addresses, ids and refusals.

It imports httpx only for its types, so that a command starts without it.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sinan import errors
from sinan.client.defaults import DEFAULT_URL

if TYPE_CHECKING:
    import httpx

LOOPBACK = ("127.0.0.1", "::1", "localhost")

_ID = r"[A-Za-z0-9_-]{1,512}", "1 to 512 of a-z, A-Z, 0-9, _, -"
_FORMS = {
    "url": (
        r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w./~%-]*)?",
        f"an address such as {DEFAULT_URL}",
    ),
    "key": (r"[!-~]+", "printable ASCII with no spaces"),
    "workspace": _ID,
    "peer": _ID,
    "audience": _ID,
}
_ERRORS: dict[int, type[errors.SinanError]] = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Gone,
    412: errors.Changed,
    413: errors.TooLarge,
    415: errors.UnsupportedFile,
    501: errors.NotServed,
}


def check_options(options: object, prefix: str = "") -> None:
    """Of its `url`, `key`, `workspace`, `peer` and `audience`. An error never quotes the value."""
    for name, (pattern, form) in _FORMS.items():
        value = getattr(options, name)
        if value is not None and not (isinstance(value, str) and re.fullmatch(pattern, value)):
            raise errors.Invalid(f"{prefix}{name} (SINAN_{name.upper()}) must be {form}.")


def path_segment(id_: str) -> str:
    """Checks an id for use in a path, where `..` or an empty id would name another route."""
    if not (isinstance(id_, str) and re.fullmatch(r"[A-Za-z0-9_-]+", id_)):
        raise errors.Invalid("An id is made of a-z, A-Z, 0-9, _ and -.")
    return id_


def without_none(**fields: object) -> dict[str, Any]:
    """A body without the options that were left out, so that the key's defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}


def httpx_options(url: str) -> dict[str, Any]:
    on_this_machine = urlsplit(url).hostname in LOOPBACK
    return {
        "base_url": url,
        "trust_env": not on_this_machine,  # or a proxy would be shown the key
        # Loading the certificates takes longer than a request, and plain HTTP needs none.
        "verify": not (on_this_machine and url.startswith("http:")),
    }


def not_sinan(url: str) -> errors.SinanError:
    return errors.SinanError(f"What answers at {url} is not Sinan.")


def json_of(response: "httpx.Response", url: str) -> Any:
    """None if the answer has no body."""
    try:
        return response.json() if response.read() else None
    except ValueError:
        raise not_sinan(url) from None


def failure(error: "httpx.RequestError", url: str, prefix: str = "") -> errors.Unavailable:
    """For a request that got no whole answer."""
    if was_never_sent(error):
        return errors.Unavailable(
            f"Cannot reach Sinan at {url} ({error}). Start it with `sinan serve`, or "
            f"give its address with {prefix}url (SINAN_URL)."
        )
    return errors.Unavailable(f"Sinan at {url} did not finish its answer ({type(error).__name__}).")


def was_never_sent(error: "httpx.RequestError") -> bool:
    import httpx

    return isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)


def refusal(response: "httpx.Response", url: str, prefix: str = "") -> errors.SinanError:
    """For an answer that is no success, and whose body has been read."""
    status = response.status_code
    try:
        detail = response.json()["detail"]
        if not isinstance(detail, str):
            detail = "\n".join(
                f"{'.'.join(map(str, each['loc'][1:])) or 'request'}: {each['msg']}"
                for each in detail
            )
        kind = _ERRORS.get(status, errors.Invalid)
    except (ValueError, LookupError, TypeError):
        detail = f"What answers at {url} gave status {status}, and is not Sinan."
        kind = errors.SinanError
    if (status, detail) == (404, "Not Found"):  # no such route; Sinan names what is missing
        return errors.SinanError(
            f"Sinan's API is not at {url}. {prefix}url (SINAN_URL) is the server's own address, "
            "with no /v1, /v3 or /mcp after it."
        )
    if status == 429:
        return errors.TooMany(detail, retry_after(response) or 1)
    if status >= 500 and kind is not errors.NotServed:
        kind = errors.Unavailable
    return kind(detail.replace(": Value error, ", ": "))


def retry_after(response: "httpx.Response") -> float:
    """The seconds that the answer asks to be given, or 0. A proxy may state a date."""
    from email.utils import parsedate_to_datetime

    stated = response.headers.get("Retry-After", "")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", stated):
        return float(stated)
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds(), 0)
    return 0
