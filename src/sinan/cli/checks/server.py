from collections.abc import Iterator

import httpx

from sinan.cli.checks.finding import Check, Finding
from sinan.cli.remote import Remote
from sinan.errors import NotFound, SinanError, Unauthenticated

_CHECK = Check("server")
_WAIT_SECONDS = 10


def examine(remote: Remote) -> Iterator[Finding]:
    """A server that is not running is only a warning: the doctor is also for before the start."""
    try:
        answers = remote.http.get("/health", timeout=_WAIT_SECONDS).json() == {"status": "ok"}
    except (httpx.ConnectError, httpx.ConnectTimeout):
        yield _CHECK.warning(
            f"Nothing listens at {remote.url}.",
            "Start it with `sinan serve`, or give its address with --url (SINAN_URL).",
        )
        return
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        answers = False
    if not answers:
        yield _CHECK.failed(
            f"What listens at {remote.url} does not answer as Sinan does.",
            "Give Sinan's address with --url, or set port (SINAN_PORT) to a free one.",
        )
        return
    yield _CHECK.ok(f"Sinan answers at {remote.url}.")
    if remote.key:
        yield from _with_the_key(remote)


def _with_the_key(remote: Remote) -> Iterator[Finding]:
    try:
        me = remote.me
        yield _CHECK.ok(f"It accepts this {me['kind']} key.")
        workspace = remote.workspace or me["workspace"]
        if workspace is None or me["peer"] or me["require_audience"]:
            return
        health = remote.call("GET", "/status")["health"]
    except Unauthenticated as error:
        yield _CHECK.failed(
            str(error),
            "Check SINAN_KEY and SINAN_ADMIN_KEY. `sinan keys reset-admin` replaces a lost one.",
        )
    except NotFound as error:
        yield _CHECK.failed(str(error), "Check --workspace. `sinan keys create` makes a new one.")
    except SinanError as error:
        yield _CHECK.failed(str(error), "Check the key and --workspace, then the server's log.")
    else:
        if health == "ok":
            yield _CHECK.ok(f"Workspace {workspace} is healthy.")
        else:
            yield _CHECK.failed(health, "`sinan status` shows what waits; the log has the cause.")
