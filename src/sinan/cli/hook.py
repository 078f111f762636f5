"""`sinan hook`: a coding agent's prompt in, the digest out.

It runs before every turn, so it must neither hold the agent up nor break it: it imports none of
the server's libraries, and whatever goes wrong or takes too long, it prints nothing and exits 0.
"""

import argparse
import json
import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

from sinan.cli.connection import (
    DEFAULT_PEER,
    DEFAULT_URL,
    DEFAULT_WORKSPACE,
    IDENTITY,
    AgentFiles,
    headers_for,
    refuse_empty,
)

# Of the time allowed, this much is left for the interpreter to start and stop.
_SPARE_SECONDS = 0.1
# A long prompt is mostly pasted text, with the request at one end.
_END_LENGTH = 2000
_MAX_INPUT_BYTES = 2**26


class _Failure(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _Failure(message)  # argparse would exit with 2, which blocks the prompt


def hook(arguments: list[str], began: float | None = None) -> None:
    """Runs the command. `began` is when the command started, by `time.monotonic`."""
    began = began or time.monotonic()
    outcome: list[str | Exception] = []

    def work() -> None:
        try:
            outcome.append(_digest(options, deadline))
        except Exception as error:
            outcome.append(error)

    try:
        options = _parser().parse_args(arguments)
        deadline = began + options.timeout - _SPARE_SECONDS
        # A daemon thread can be left behind wherever it is stuck: on input, in DNS or mid-answer.
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        worker.join(deadline - time.monotonic())
        result = outcome[0] if outcome else _Failure(f"no answer within {options.timeout:g} s")
        if isinstance(result, Exception):
            raise result
        if result:
            with open(1, "wb", closefd=False) as output:
                output.write(f"{result}\n".encode())
    except (Exception, KeyboardInterrupt) as error:
        if "--explain" in arguments:
            print(f"sinan hook: {error}", file=sys.stderr)


def _parser() -> _Parser:
    parser = _Parser(
        prog="sinan hook",
        description="Print the digest for the prompt on standard input, or else nothing.",
        allow_abbrev=False,
    )
    for name, meaning in {
        "url": "where Sinan listens",
        "key": "other users can see a flag's value",
        "workspace": "needed with the admin key only",
        "peer": "whom an admin or workspace key acts as",
        "audience": "the session where the answer will be said",
        "data-dir": "with no address and no key, the store that `sinan mcp` has open",
    }.items():
        variable = f"SINAN_{name.upper().replace('-', '_')}"
        default = os.environ.get(variable)
        if name not in IDENTITY:
            default = default or None
        parser.add_argument(f"--{name}", default=default, help=f"{meaning} ({variable})")
    parser.add_argument("--scope", help="the premises at hand, such as repo=billing")
    parser.add_argument("--about", help="whose profile it brings, if not the peer's own")
    # Claude Code gives the model only a preview of more than 10,000 characters.
    parser.add_argument("--tokens", type=int, default=1500, help="bounds the digest (1500)")
    parser.add_argument("--timeout", type=float, default=1.0, help="seconds in all (1)")
    parser.add_argument("--explain", action="store_true", help="say why it failed, on stderr")
    return parser


def _digest(options: argparse.Namespace, deadline: float) -> str:
    query, conversation = _prompt_of(_read_input())
    refuse_empty(options)
    key, workspace = options.key, options.workspace
    if key is None:
        key = os.environ.get("SINAN_ADMIN_KEY") or None
    if key is None and options.url is None:
        connection, key = _local(options)
        prefix = ""
    elif key is None:
        raise _Failure("give a key, in SINAN_KEY or with --key")
    else:
        url = urlsplit(options.url or DEFAULT_URL)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise _Failure(f"--url (SINAN_URL) must be an address such as {DEFAULT_URL}")
        connection = (HTTPSConnection if url.scheme == "https" else HTTPConnection)(url.netloc)
        prefix = url.path.rstrip("/")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):  # or the error would quote it
        raise _Failure("a key is printable ASCII")
    headers = headers_for(key, options.peer, options.audience)

    def ask(method: str, path: str, body: object = None) -> Any:
        connection.request(method, prefix + path, json.dumps(body) if body else None, headers)
        answer = connection.getresponse()
        if answer.status != 200:
            raise _Failure(f"status {answer.status}: {answer.read(500)!r}")
        return json.load(answer)

    with closing(connection):
        workspace = workspace or ask("GET", "/v1/me")["workspace"]
        if workspace is None:
            raise _Failure("the admin key needs --workspace (SINAN_WORKSPACE)")
        body = {"query": query, "conversation": conversation, "scope": options.scope}
        body |= {} if options.about is None else {"about": options.about}
        # A slow Honcho must not cost the turn what Sinan itself knows.
        body |= {"tokens": options.tokens, "deadline": min((deadline - time.monotonic()) / 2, 1.5)}
        return str(ask("POST", f"/v1/workspaces/{quote(workspace, '')}/context", body)["text"])


def _read_input() -> str:
    """Reads standard input directly: a stalled reader would hold `sys.stdin`'s lock at exit."""
    received = bytearray()
    while chunk := os.read(0, 2**16):
        received += chunk
        if len(received) > _MAX_INPUT_BYTES:
            raise _Failure(f"the prompt is over {_MAX_INPUT_BYTES} bytes")
    return received.decode("utf-8-sig", "replace")


def _prompt_of(received: str) -> tuple[str, str | None]:
    """The query and the conversation, from a hook's JSON or from plain text."""
    prompt, session = received, None
    with suppress(ValueError, RecursionError):
        event = json.loads(received)
        if isinstance(event, dict) and event.keys() & {"prompt", "hook_event_name"}:
            prompt, session = str(event.get("prompt") or ""), event.get("session_id")
    if len(prompt) > 2 * _END_LENGTH:
        prompt = f"{prompt[:_END_LENGTH]}\n{prompt[-_END_LENGTH:]}"
    return _without_surrogates(prompt), _without_surrogates(str(session)[:512]) if session else None


def _without_surrogates(text: str) -> str:
    """Drops halves of surrogate pairs, which the server refuses."""
    return text.encode(errors="ignore").decode()


def _local(options: argparse.Namespace) -> tuple[HTTPConnection, str]:
    """A connection to a running `sinan mcp` that has the store open, and the peer's key."""
    if options.data_dir is None:
        import platformdirs

        options.data_dir = platformdirs.user_data_path("sinan", appauthor=False)
    place = AgentFiles(Path(options.data_dir).expanduser())
    for path in place.sockets():
        line = socket.socket(socket.AF_UNIX)
        if line.connect_ex(str(path)) == 0:
            connection = HTTPConnection("localhost")
            connection.sock, connection.auto_open = line, False
            workspace, peer = options.workspace or DEFAULT_WORKSPACE, options.peer or DEFAULT_PEER
            return connection, place.key_file(workspace, peer).read_text()
        line.close()
    raise _Failure(f"no key was given, and no `sinan mcp` has the store in {place.data_dir} open")
