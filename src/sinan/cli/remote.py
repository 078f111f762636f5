"""The HTTP client of the commands, and the options that configure it.

    @app.command()
    @with_remote
    def groups(remote: Remote) -> None:
        print(remote.call("GET", "/groups"))

That command has `--url`, `--key`, `--workspace`, `--peer` and `--audience`. Whatever goes wrong is
a SinanError, which ends it with one line and an exit code. httpx is imported at the first request.
"""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec
from urllib.parse import urlsplit

import typer

from sinan import errors
from sinan.cli.connection import DEFAULT_URL, IDENTITY, headers_for, refuse_empty
from sinan.cli.terminal import exit_on_error

if TYPE_CHECKING:
    import httpx

P = ParamSpec("P")

_option = partial(typer.Option, rich_help_panel="Server")
Url = Annotated[str, _option(envvar="SINAN_URL", help="Where Sinan listens.")]
Key = Annotated[
    str | None,
    _option(envvar=["SINAN_KEY", "SINAN_ADMIN_KEY"], help="Other users can see a flag's value."),
]
Workspace = Annotated[
    str | None, _option(envvar="SINAN_WORKSPACE", help="Needed with the admin key only.")
]
Peer = Annotated[
    str | None, _option(envvar="SINAN_PEER", help="Whom an admin or workspace key acts as.")
]
Audience = Annotated[
    str | None, _option(envvar="SINAN_AUDIENCE", help="The session where the answer will be said.")
]

_ERRORS: dict[int, type[errors.SinanError]] = {
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Gone,
    412: errors.Changed,
    429: errors.TooMany,
    501: errors.NotServed,
}
LOOPBACK = ("127.0.0.1", "::1", "localhost")
#: The server's advice names its headers, which a command sets with flags.
_FLAGS = {
    "the Sinan-Peer header": "--peer (SINAN_PEER)",
    "in Sinan-Peer": "with --peer (SINAN_PEER)",
    "the Sinan-Audience header": "--audience (SINAN_AUDIENCE)",
    "the tag in If-Match": "the tag in --if-match",
}


@dataclass
class Remote:
    """A server's address and the caller's identity. Each field is a command-line option."""

    url: Url = DEFAULT_URL
    key: Key = field(default=None, repr=False)
    workspace: Workspace = None
    peer: Peer = None
    audience: Audience = None

    def __post_init__(self) -> None:
        self.url = self.url.rstrip("/")
        self.key = self.key and self.key.strip()
        refuse_empty(self)
        if not re.fullmatch(
            r"https?://([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?(/[\w./~%-]*)?", self.url
        ):
            raise errors.Invalid(f"--url (SINAN_URL) must be an address such as {DEFAULT_URL}.")
        if self.key and not re.fullmatch(r"[!-~]+", self.key):
            raise errors.Invalid("--key (SINAN_KEY) must be printable ASCII with no spaces.")
        for option in ("workspace", "peer", "audience"):
            name = getattr(self, option)
            if name is not None and not re.fullmatch(r"[A-Za-z0-9_-]{1,512}", name):
                raise errors.Invalid(
                    f"--{option} (SINAN_{option.upper()}) must be 1 to 512 of a-z, A-Z, 0-9, _, -."
                )

    @property
    def headers(self) -> dict[str, str]:
        if self.key is None:
            raise errors.Unauthenticated("Give a key, in SINAN_KEY or with --key.")
        return headers_for(self.key, self.peer, self.audience)

    @property
    def is_local(self) -> bool:
        """Whether the server is on this machine, so that no proxy should be shown the key."""
        return urlsplit(self.url).hostname in LOOPBACK

    @cached_property
    def http(self) -> "httpx.Client":
        import httpx

        return httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(120, connect=10),
            trust_env=not self.is_local,
            # Loading the certificates takes longer than a request, and plain HTTP needs none.
            verify=not (self.is_local and self.url.startswith("http:")),
        )

    @cached_property
    def me(self) -> dict[str, Any]:
        """What `GET /v1/me` says of the key."""
        me = self.request("GET", "/v1/me")
        if not (isinstance(me, dict) and "workspace" in me):
            raise errors.SinanError(f"What answers at {self.url} is not Sinan.")
        return me

    @property
    def base(self) -> str:
        """`/v1/workspaces/NAME`, for the workspace that was named, or else the key's own."""
        name = self.workspace or self.me["workspace"]
        if name is None:
            raise errors.Invalid(
                "The admin key belongs to no workspace. Name one with --workspace "
                "(SINAN_WORKSPACE)."
            )
        return f"/v1/workspaces/{name}"

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        """As `request`, for a path within the workspace."""
        return self.request(method, self.base + path, body, **options)

    def call_with_headers(
        self, method: str, path: str, body: object = None, **options: Any
    ) -> tuple[Any, "httpx.Headers"]:
        """As `call`, with the answer's headers."""
        with self.stream(method, self.base + path, json=body, **options) as response:
            return self._json_of(response), response.headers

    def items(self, path: str, **filters: str) -> list[Any]:
        """Every page of one of the workspace's lists."""
        found: list[Any] = []
        for number in count(1):
            page = self.call("GET", path, params={"page": number, "size": 100, **filters})
            found += page["items"]
            if number >= page["pages"]:
                break
        return found

    def request(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        """The JSON of a successful answer, or None if it has no body. `options` are httpx's."""
        with self.stream(method, path, json=body, **options) as response:
            return self._json_of(response)

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator["httpx.Response"]:
        """A successful answer whose body is yet to be read. A break in it raises Unavailable."""
        import httpx

        headers = self.headers | options.pop("headers", {})
        try:
            with self.http.stream(method, path, headers=headers, **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise errors.Unavailable(
                f"Cannot reach Sinan at {self.url} ({error}). Start it with `sinan serve`, or "
                "give its address with --url (SINAN_URL)."
            ) from None
        except httpx.RequestError as error:
            raise errors.Unavailable(
                f"Sinan at {self.url} did not finish its answer ({type(error).__name__})."
            ) from None
        except httpx.InvalidURL as error:
            raise errors.Invalid(f"That makes no valid address: {error}.") from None
        except UnicodeEncodeError:
            raise errors.Invalid("An argument is not valid UTF-8.") from None

    def close(self) -> None:
        if "http" in vars(self):
            self.http.close()

    def _json_of(self, response: "httpx.Response") -> Any:
        try:
            return response.json() if response.read() else None
        except ValueError:
            raise errors.SinanError(f"What answers at {self.url} is not Sinan.") from None

    def _refusal(self, response: "httpx.Response") -> errors.SinanError:
        status = response.status_code
        try:
            detail = response.json()["detail"]
            if not isinstance(detail, str):
                detail = "\n".join(
                    f"{'.'.join(map(str, each['loc'][1:])) or 'request'}: {each['msg']}"
                    for each in detail
                )
        except (ValueError, LookupError, TypeError):
            kind = errors.Unavailable if status >= 500 else errors.SinanError
            return kind(f"What answers at {self.url} gave status {status}, and is not Sinan.")
        if (status, detail) == (404, "Not Found"):  # no such route; Sinan names what is missing
            return errors.SinanError(
                f"Sinan's API is not at {self.url}. --url (SINAN_URL) is the server's own address, "
                "with no /v1, /v3 or /mcp after it."
            )
        if status in (403, 412):
            for header, flag in _FLAGS.items():
                detail = detail.replace(header, flag)
        detail = detail.replace(": Value error, ", ": ")
        return _ERRORS.get(status, errors.Unavailable if status >= 500 else errors.Invalid)(detail)


def path_segment(id_: str) -> str:
    """Checks an id for use in a path, where `..` or an empty id would name another route."""
    if not re.fullmatch(r"[A-Za-z0-9_-]+", id_):
        raise errors.Invalid("An id is made of a-z, A-Z, 0-9, _ and -.")
    return id_


def without_none(**fields: object) -> dict[str, Any]:
    """A body without the options that were left out, so that the key's defaults apply."""
    return {name: value for name, value in fields.items() if value is not None}


def with_remote(command: Callable[Concatenate[Remote, P], None]) -> Callable[..., None]:
    """Gives a command the server's options, in place of its first parameter, and plain errors."""
    return _with_options(command, without=(), prepare=_keep_empty_variables)


def as_manager(command: Callable[Concatenate[Remote, P], None]) -> Callable[..., None]:
    """Like `with_remote`, for a command that acts as no peer, whatever SINAN_PEER says."""

    @wraps(command)
    def advised(remote: Remote, *arguments: P.args, **options: P.kwargs) -> None:
        try:
            command(remote, *arguments, **options)
        except errors.Forbidden as error:
            if remote.key == os.environ.get("SINAN_KEY") and os.environ.get("SINAN_ADMIN_KEY"):
                raise errors.Forbidden(
                    f"{error} The key was SINAN_KEY: unset that to use SINAN_ADMIN_KEY."
                ) from None
            raise

    return _with_options(advised, without=("peer", "audience"))


def _keep_empty_variables(where: dict[str, Any]) -> dict[str, Any]:
    """Restores empty variables, which Typer takes for unset, to be refused like empty flags."""
    unflagged = {"key": os.environ.get("SINAN_ADMIN_KEY") or None}
    return where | {
        name: ""
        for name in IDENTITY
        if os.environ.get(f"SINAN_{name.upper()}") == "" and where[name] == unflagged.get(name)
    }


def _with_options(
    command: Callable[..., None],
    without: tuple[str, ...],
    prepare: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Callable[..., None]:
    _, *own = inspect.signature(command).parameters.values()
    shared = {n: p for n, p in inspect.signature(Remote).parameters.items() if n not in without}

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        where = prepare({name: options.pop(name) for name in shared})
        with exit_on_error(), closing(Remote(**where)) as remote:
            command(remote, *arguments, **options)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
