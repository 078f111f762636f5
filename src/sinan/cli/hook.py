"""`sinan hook`: a coding agent's prompt in, the digest out.

It runs before every turn, so it must neither hold the agent up nor break it. It imports the
server's libraries only if it must open the local store itself, and whatever goes wrong or takes too
long, it exits 0.
"""

import argparse
import json
import os
import sys
import threading
import time
from contextlib import closing, suppress
from typing import Any, NoReturn
from urllib.parse import quote

from sinan.cli.connection import IDENTITY, refuse_empty
from sinan.cli.hook_client import HookClient
from sinan.cli.setup import saved
from sinan.errors import Invalid, Unavailable

# Of the time allowed, this much is left for the interpreter to start and stop.
_SPARE_SECONDS = 0.1
# A long prompt is mostly pasted text, with the request at one end.
_END_LENGTH = 2000
_MAX_INPUT_BYTES = 2**26
_PROMPTED, _STOPPED = "UserPromptSubmit", "Stop"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Invalid(message)  # argparse would exit with 2, which blocks the prompt


class _Turn:
    """One run. What it has got so far is printed even if it never finishes."""

    def __init__(self, options: argparse.Namespace, began: float) -> None:
        self._options, self._began = options, began
        self._client: HookClient | None = None
        self.event_name, self.digest = _PROMPTED, ""
        self.failure: Exception | None = None
        self.is_unstored = False

    @property
    def seconds(self) -> float:
        opens = bool(self._client and self._client.opens_store)
        return float(self._options.timeout + self._options.open_timeout * opens)

    @property
    def time_left(self) -> float:
        return self._began + self.seconds - _SPARE_SECONDS - time.monotonic()

    def run(self) -> None:
        try:
            self._run(self._options, _event_of(_read_input()))
        except Exception as error:
            self.failure = error

    def _run(self, options: argparse.Namespace, event: dict[str, Any]) -> None:
        self.event_name = _text(event.get("hook_event_name")) or _PROMPTED
        conversation = _text(event.get("session_id"))[:512] or None
        # Context in answer to a stop would make the host go on.
        is_reply = self.event_name == _STOPPED and (options.json or options.setup is not None)
        said = _text(event.get("last_assistant_message" if is_reply else "prompt"))
        repository = None
        if options.setup is not None:
            from sinan.cli.git_repository import repository_of

            setup = saved.load(options.setup)
            for name in ("url", "key", "workspace", "peer", "data_dir"):
                setattr(options, name, getattr(setup, name))
            options.audience = setup.audience or options.audience
            self.is_unstored = bool(setup.store_conversation and conversation and said.strip())
            repository = f"repo={repository_of(setup.folder(event.get('cwd')))}"
        elif options.key is None:
            options.key = os.environ.get("SINAN_ADMIN_KEY") or None
        refuse_empty(options)
        self._client = client = HookClient(options, creates=self.is_unstored)
        with closing(client):
            try:
                if not is_reply:
                    self.digest = self._digest(client, said, conversation, repository)
            finally:
                if self.is_unstored and conversation and repository:
                    from sinan.cli.hook_conversation import store

                    store(client, options.peer, conversation, repository, said, is_reply=is_reply)
                    self.is_unstored = False

    def _digest(
        self, client: HookClient, prompt: str, conversation: str | None, repository: str | None
    ) -> str:
        options, scope = self._options, self._options.scope
        if len(prompt) > 2 * _END_LENGTH:
            prompt = f"{prompt[:_END_LENGTH]}\n{prompt[-_END_LENGTH:]}"
        if repository:  # a stated scope sets the key's own aside
            scope = scope or client.me["defaults"]["scope"] or ""
            others = [each for each in scope.split(";") if not _names_repository(each)]
            scope = ";".join([*others, repository])
        body = {"query": prompt, "conversation": conversation, "scope": scope}
        body |= {} if options.about is None else {"about": options.about}
        path = f"/v1/workspaces/{quote(client.workspace, '')}/context"
        # A slow Honcho must not cost the turn what Sinan itself knows.
        body |= {"tokens": options.tokens, "deadline": min(self.time_left / 2, 1.5)}
        return str(client.ask("POST", path, body)["text"])


def hook(arguments: list[str], began: float | None = None) -> None:
    """Runs the command. `began` is when the command started, by `time.monotonic`."""
    began = began or time.monotonic()
    try:
        options = _parser().parse_args(arguments)
        turn = _Turn(options, began)
        # A daemon thread can be left behind wherever it is stuck: on input, in DNS or mid-answer.
        worker = threading.Thread(target=turn.run, daemon=True)
        worker.start()
        while worker.is_alive() and turn.time_left > 0:
            worker.join(turn.time_left)
        is_late = worker.is_alive()
        failure = Unavailable(f"no answer within {turn.seconds:g} s") if is_late else turn.failure
        if printed := _as_json(turn, failure) if options.json else turn.digest:
            with open(1, "wb", closefd=False) as output:
                output.write(f"{printed}\n".encode())
        if failure and options.explain:
            print(f"sinan hook: {failure}", file=sys.stderr, flush=True)
        if is_late and turn.seconds > options.timeout:
            os._exit(0)  # or the store's threads would be waited for
    except (Exception, KeyboardInterrupt) as error:
        if "--explain" in arguments:
            print(f"sinan hook: {error}", file=sys.stderr)


def _as_json(turn: _Turn, failure: Exception | None) -> str:
    answer: dict[str, object] = {}
    if turn.digest:
        context = {"hookEventName": turn.event_name, "additionalContext": turn.digest}
        answer["hookSpecificOutput"] = context
    if turn.is_unstored:
        answer["systemMessage"] = f"Sinan may not have stored this turn: {failure}"
    return json.dumps(answer) if answer else ""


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
        "data-dir": "with no address and no key, the folder of the local store",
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
    parser.add_argument(
        "--open-timeout", type=float, default=20.0, help="more, if it opens the local store (20)"
    )
    parser.add_argument("--json", action="store_true", help="answer as Claude Code and Codex ask")
    parser.add_argument("--setup", help="a host that `sinan setup` connected, or its setup file")
    parser.add_argument("--explain", action="store_true", help="say why it failed, on stderr")
    return parser


def _read_input() -> str:
    """Reads standard input directly: a stalled reader would hold `sys.stdin`'s lock at exit."""
    received = bytearray()
    while chunk := os.read(0, 2**16):
        received += chunk
        if len(received) > _MAX_INPUT_BYTES:
            raise Invalid(f"the prompt is over {_MAX_INPUT_BYTES} bytes")
    return received.decode("utf-8-sig", "replace")


def _event_of(received: str) -> dict[str, Any]:
    """A hook's JSON. Anything else is the prompt itself."""
    with suppress(ValueError, RecursionError):
        event = json.loads(received)
        if isinstance(event, dict) and event.keys() & {"prompt", "hook_event_name"}:
            return event
    return {"prompt": received}


def _text(value: object) -> str:
    """Without halves of surrogate pairs, which the server refuses."""
    return str(value or "").encode(errors="ignore").decode()


def _names_repository(premise: str) -> bool:
    return premise.partition("=")[0].strip().lower() == "repo"
