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
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec

import typer

from sinan import errors
from sinan.cli.connection import DEFAULT_URL, IDENTITY, headers_for, refuse_empty
from sinan.cli.terminal import exit_on_error
from sinan.client import wire
from sinan.client.wire import LOOPBACK as LOOPBACK
from sinan.client.wire import path_segment as path_segment
from sinan.client.wire import without_none as without_none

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
        wire.check_options(self, "--")

    @property
    def headers(self) -> dict[str, str]:
        if self.key is None:
            raise errors.Unauthenticated("Give a key, in SINAN_KEY or with --key.")
        return headers_for(self.key, self.peer, self.audience)

    @cached_property
    def http(self) -> "httpx.Client":
        import httpx

        return httpx.Client(timeout=httpx.Timeout(120, connect=10), **wire.httpx_options(self.url))

    @cached_property
    def me(self) -> dict[str, Any]:
        """What `GET /v1/me` says of the key."""
        me = self.request("GET", "/v1/me")
        if not (isinstance(me, dict) and "workspace" in me):
            raise wire.not_sinan(self.url)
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
            return wire.json_of(response, self.url), response.headers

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
            return wire.json_of(response, self.url)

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
        except httpx.RequestError as error:
            raise wire.failure(error, self.url, "--") from None
        except httpx.InvalidURL as error:
            raise errors.Invalid(f"That makes no valid address: {error}.") from None
        except UnicodeEncodeError:
            raise errors.Invalid("An argument is not valid UTF-8.") from None

    def close(self) -> None:
        if "http" in vars(self):
            self.http.close()

    def _refusal(self, response: "httpx.Response") -> errors.SinanError:
        error = wire.refusal(response, self.url, "--")
        if isinstance(error, errors.Forbidden | errors.Changed):
            for header, flag in _FLAGS.items():
                error.args = (str(error).replace(header, flag),)
        return error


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
