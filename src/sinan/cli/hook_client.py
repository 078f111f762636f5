"""How `sinan hook` reaches Sinan: a server, a running `sinan mcp`, or the local store itself.

Only the last needs more than the standard library.
"""

import argparse
import json
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sinan.cli.connection import (
    DEFAULT_PEER,
    DEFAULT_URL,
    DEFAULT_WORKSPACE,
    AgentFiles,
    headers_for,
)
from sinan.errors import Invalid, NotFound, SinanError

#: From a method, a path, a body and headers to the answer's status and body.
_Send = Callable[[str, str, bytes | None, dict[str, str]], tuple[int, bytes]]


class HookClient:
    def __init__(self, options: argparse.Namespace, *, creates: bool) -> None:
        """It connects at the first request. `creates` lets it make a local store."""
        self._options, self._creates, self._stack = options, creates, ExitStack()
        self._is_local = options.key is None and options.url is None
        self._route: tuple[_Send, str] | None = None
        #: Whether it has had to open the store, which takes seconds.
        self.opens_store = False

    @cached_property
    def me(self) -> Any:
        return self.ask("GET", "/v1/me")

    @cached_property
    def workspace(self) -> str:
        name = self._options.workspace or (
            DEFAULT_WORKSPACE if self._is_local else self.me["workspace"]
        )
        if name is None:
            raise Invalid("the admin key needs --workspace (SINAN_WORKSPACE)")
        return str(name)

    def ask(self, method: str, path: str, body: object = None, **more: str) -> Any:
        """The request must be safe to repeat. `more` are headers."""

        def send(route: tuple[_Send, str]) -> tuple[int, bytes]:
            headers = headers_for(route[1], self._options.peer, self._options.audience) | more
            return route[0](method, path, json.dumps(body).encode() if body else None, headers)

        self._route = self._route or (self._local() if self._is_local else self._server())
        if self._is_local and not self.opens_store:
            status, answer = 401, b""
            with suppress(OSError, HTTPException):  # that `sinan mcp` has just ended
                status, answer = send(self._route)
            if status in (401, 403):  # opening the store makes a new key if need be
                self._route = self._opened()
                status, answer = send(self._route)
        else:
            status, answer = send(self._route)
        if status not in (200, 201):
            raise SinanError(f"status {status}: {answer[:500]!r}")
        return json.loads(answer)

    def close(self) -> None:
        self._stack.close()

    def _server(self) -> tuple[_Send, str]:
        if self._options.key is None:
            raise Invalid("give a key, in SINAN_KEY or with --key")
        url, key = urlsplit(self._options.url or DEFAULT_URL), self._options.key.strip()
        if url.scheme not in ("http", "https") or not url.hostname:
            raise Invalid(f"--url (SINAN_URL) must be an address such as {DEFAULT_URL}")
        if not (key.isascii() and key.isprintable()):  # or the error would quote it
            raise Invalid("a key is printable ASCII")
        connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc)
        return partial(_send, self._stack.enter_context(closing(connection)), url.path), key

    def _local(self) -> tuple[_Send, str]:
        key_file = self._files.key_file(self.workspace, self._options.peer or DEFAULT_PEER)
        if key_file.exists() and (connection := self._first_to_answer()):
            return partial(_send, connection, ""), key_file.read_text()
        return self._opened()

    def _first_to_answer(self) -> HTTPConnection | None:
        """A `sinan mcp` whose host is suspended takes connections, and answers none."""
        asked = {}
        for path in self._files.sockets():
            line = self._stack.enter_context(socket.socket(socket.AF_UNIX))
            with suppress(OSError):
                line.setblocking(False)
                line.connect(str(path))
                line.setblocking(True)
                connection = HTTPConnection("localhost")
                connection.sock, connection.auto_open = line, False
                connection.request("GET", "/health")
                asked[line] = connection
        for line in select.select(asked, [], [], self._options.timeout / 3)[0] if asked else ():
            with suppress(OSError, HTTPException):
                asked[line].getresponse().read()
                return asked[line]
        return None

    def _opened(self) -> tuple[_Send, str]:
        if not (self._creates or (self._files.data_dir / "sinan.db").exists()):
            raise NotFound(f"no key was given, and {self._files.data_dir} has no store yet")
        self.opens_store = True

        import asyncio

        import httpx

        from sinan.cli.local_app import local_app

        opened = local_app(self._files.data_dir, self.workspace, self._options.peer or DEFAULT_PEER)
        app, _, key = self._stack.enter_context(opened)
        loop = self._stack.enter_context(asyncio.Runner())
        http = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

        def send(
            method: str, path: str, body: bytes | None, headers: dict[str, str]
        ) -> tuple[int, bytes]:
            answer = loop.run(http.request(method, path, content=body, headers=headers))
            return answer.status_code, answer.content

        return send, key

    @cached_property
    def _files(self) -> AgentFiles:
        if self._options.data_dir is None:
            import platformdirs

            return AgentFiles(platformdirs.user_data_path("sinan", appauthor=False))
        return AgentFiles(Path(self._options.data_dir).expanduser())


def _send(
    connection: HTTPConnection,
    prefix: str,
    method: str,
    path: str,
    body: bytes | None,
    headers: dict[str, str],
) -> tuple[int, bytes]:
    connection.request(method, prefix.rstrip("/") + path, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read()
