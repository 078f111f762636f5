"""Writes through outages, timeouts and kill -9, then checks that Honcho has each message once.

The seed fixes the writes and the faults, but not their timing. Honcho needs auth off and its
deriver running; its LLM is turned off for the run's workspace, which is left behind.
"""

import argparse
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import count, pairwise
from typing import Any

import httpx

from benchmarks.harness import client
from tests.support.honcho_gateway import Request, gateway_to

SESSIONS = [f"room{number}" for number in range(4)]
WRITERS = 8
PRIVATE = "secret"
_LLM_OFF = {name: {"enabled": False} for name in ("reasoning", "summary", "dream")}
# Sinan counts a session's messages six timeouts after giving a write up.
_RECOUNT_TIMEOUTS = 8

Answer = tuple[int, bytes]


class Fault(StrEnum):
    REFUSED = "outage: connections refused"
    BAD_GATEWAY = "outage: 502s, the first after Honcho commits"
    LOST = "timeout: the write never reaches Honcho"
    UNANSWERED = "timeout: after Honcho commits"
    LATE = "timeout: before Honcho commits"
    KILLED_BEFORE = "kill -9: the write in flight is lost"
    KILLED_DURING = "kill -9: before Honcho commits"
    KILLED_AFTER = "kill -9: after Honcho commits"


_KINDS = [
    [fault for fault in Fault if fault.startswith(kind)] for kind in ("outage", "timeout", "kill")
]


@dataclass(frozen=True, slots=True)
class Write:
    number: int
    writer: int
    private: bool

    @property
    def session(self) -> str:
        return SESSIONS[self.writer % len(SESSIONS)]

    @property
    def text(self) -> str:
        return f"{PRIVATE if self.private else 'note'} {self.number}"


def judge(
    writes: Sequence[Write], sinan: Mapping[str, list[str]], honcho: Mapping[str, list[str]]
) -> dict[str, int]:
    """How often each promise was broken, given each server's texts by session."""
    broken = Counter[str]()
    by_text = {write.text: write for write in writes}
    for session in {*SESSIONS, *sinan, *honcho}:
        ours, theirs = sinan.get(session, []), honcho.get(session, [])
        written = [write for write in writes if write.session == session]
        shared = [write.text for write in written if not write.private]
        for server, held, due in (
            ("Sinan", ours, [write.text for write in written]),
            ("Honcho", theirs, shared),
        ):
            broken[f"lost from {server}"] += (Counter(due) - Counter(held)).total()
            broken[f"surplus in {server}"] += (Counter(held) - Counter(due)).total()
        place = {text: position for position, text in enumerate(ours)}
        runs = [[place[text] for text in theirs if text in place]]
        own = [by_text[text] for text in theirs if text in by_text]
        runs += [[w.number for w in own if w.writer == writer] for writer in range(WRITERS)]
        broken["out of order"] += sum(a > b for run in runs for a, b in pairwise(run))
        broken["private in Honcho"] += sum(PRIVATE in text for text in theirs)
    return dict(broken)


class Run:
    """A `sinan serve` process, and the gateway between it and Honcho."""

    def __init__(self, options: argparse.Namespace, stack: ExitStack) -> None:
        self.timeout: float = options.timeout
        self.deadline = time.monotonic() + options.limit
        self.workspace = f"outages-{secrets.token_hex(6)}"
        self.path = f"/v3/workspaces/{self.workspace}"
        self.requests: list[Request] = []
        self.retried: set[int] = set()
        self.honcho = stack.enter_context(
            httpx.Client(base_url=options.honcho, trust_env=False, timeout=60)
        )
        self.honcho.post("/v3/workspaces/list", json={}).raise_for_status()
        self._listening = stack.enter_context(ExitStack())
        self._listen(0)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        key = secrets.token_urlsafe(24)
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("SINAN_")},
            "SINAN_MODELS__ENABLED": "false",
            "SINAN_DATA_DIR": stack.enter_context(tempfile.TemporaryDirectory()),
            "SINAN_PORT": str(port),
            "SINAN_ADMIN_KEY": key,
            "SINAN_LOG_LEVEL": "error",
            "SINAN_HONCHO__URL": self.gateway.url,
            "SINAN_HONCHO__TIMEOUT_SECONDS": str(self.timeout),
        }
        self.sinan = stack.enter_context(client(f"http://127.0.0.1:{port}", key))
        self._start()
        stack.callback(self._kill)
        body = {"id": self.workspace, "configuration": _LLM_OFF}
        self.sinan.post("/v3/workspaces", json=body).raise_for_status()
        for session in SESSIONS:
            members = {f"writer{writer}": {} for writer in range(WRITERS)}
            self.sinan.post(
                f"{self.path}/sessions/{session}/peers", json=members
            ).raise_for_status()

    def write(self, writes: Sequence[Write]) -> None:
        """One writer's messages in turn, each repeated until it is acknowledged."""
        for write in writes:
            rule = {"visibility": "private", "allowed_peers": ["auditor"]} if write.private else {}
            message = {"peer_id": f"writer{write.writer}", "content": write.text, "metadata": rule}
            while True:
                with suppress(httpx.TransportError):
                    self.sinan.post(
                        f"{self.path}/sessions/{write.session}/messages",
                        json={"messages": [message]},
                        headers={"Idempotency-Key": str(write.number)},
                    ).raise_for_status()
                    break
                self.retried.add(write.number)
                self._pause("Sinan to take a write")

    def suffer(self, fault: Fault, writes: Sequence[Write], pool: ThreadPoolExecutor) -> None:
        """Returns once the fault has struck and passed, and the writes are acknowledged."""
        struck, first = threading.Event(), threading.Lock()

        def intercept(request: Request, forward: Callable[[], Answer]) -> Answer | None:
            if request.posts_messages and first.acquire(blocking=False):
                self._strike(fault, forward, struck)
                return 502, b""
            return (502, b"") if fault is Fault.BAD_GATEWAY and struck.is_set() else None

        if fault is Fault.REFUSED:
            self._listening.close()
            struck.set()
        else:
            self.gateway.fault = intercept
        shares = ([w for w in writes if w.writer == writer] for writer in range(WRITERS))
        writing = pool.map(self.write, shares)
        while not struck.is_set():
            self._pause(f"a write to strike with {fault}")
        if fault.startswith("kill"):
            self._start()
        elif fault.startswith("outage"):
            time.sleep(self.timeout / 2)
        list(writing)
        self.gateway.fault = None
        if fault is Fault.REFUSED:
            self._listen(self.gateway.server_port)

    def settle(self) -> None:
        """Until nothing has been pending for so long that no recount can be outstanding."""
        calm_since = time.monotonic()
        while time.monotonic() - calm_since < self.timeout * _RECOUNT_TIMEOUTS:
            status = self.sinan.get(f"/v1/workspaces/{self.workspace}/status").raise_for_status()
            if status.json()["pending"]["honcho"]:
                calm_since = time.monotonic()
            self._pause("forwarding to finish", 0.5)

    def in_sinan(self) -> dict[str, list[str]]:
        self.sinan.headers["Sinan-Peer"] = "auditor"
        for session in SESSIONS:
            joining: dict[str, Any] = {"auditor": {}}
            self.sinan.post(
                f"{self.path}/sessions/{session}/peers", json=joining
            ).raise_for_status()
        return {name: _texts(self.sinan, f"{self.path}/sessions/{name}") for name in SESSIONS}

    def in_honcho(self) -> dict[str, list[str]]:
        held = defaultdict(list)
        filters = {"id": {"contains": self.workspace}}
        for workspace in _list(self.honcho, "/v3/workspaces", filters):
            path = f"/v3/workspaces/{workspace['id']}/sessions"
            for session in _list(self.honcho, path):
                held[session["id"].split("-")[0]] += _texts(self.honcho, f"{path}/{session['id']}")
        return held

    def _strike(self, fault: Fault, forward: Callable[[], Answer], struck: threading.Event) -> None:
        if fault in (Fault.BAD_GATEWAY, Fault.UNANSWERED, Fault.KILLED_AFTER):
            forward()
        if fault.startswith("kill"):
            self._kill()
        elif fault.startswith("timeout"):
            time.sleep(self.timeout * 1.2)
        struck.set()
        if fault in (Fault.LATE, Fault.KILLED_DURING):
            forward()

    def _listen(self, port: int) -> None:
        self.gateway = self._listening.enter_context(gateway_to(self.honcho, port))
        self.gateway.requests = self.requests

    def _start(self) -> None:
        command = [sys.executable, "-m", "sinan", "serve"]
        self._process = subprocess.Popen(command, env=self._environment, stdout=subprocess.PIPE)
        if not (self._process.stdout and self._process.stdout.readline()):
            raise SystemExit("The server did not start.")

    def _kill(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _pause(self, waiting_for: str, seconds: float = 0.1) -> None:
        if time.monotonic() > self.deadline:
            raise SystemExit(f"Out of time, waiting for {waiting_for}.")
        time.sleep(seconds)


def _list(http: httpx.Client, path: str, filters: object = None) -> Iterator[Any]:
    body = {"filters": filters} if filters else {}
    for number in count(1):
        answer = http.post(f"{path}/list", json=body, params={"page": number, "size": 100})
        page = answer.raise_for_status().json()
        yield from page["items"]
        if number >= page["pages"]:
            return


def _texts(http: httpx.Client, session: str) -> list[str]:
    return [message["content"] for message in _list(http, f"{session}/messages")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--honcho", required=True, metavar="URL")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--writes", type=int, default=5000)
    parser.add_argument("--timeout", type=float, default=3, help="Sinan's, in seconds")
    parser.add_argument("--limit", type=float, default=900, help="seconds until the run fails")
    options = parser.parse_args()
    if options.rounds < 1 or options.writes < 30 * options.rounds or not 0 < options.timeout <= 10:
        parser.error("give a round or more, 30 writes or more for each, and a timeout up to 10")

    chance, started = random.Random(options.seed), time.monotonic()
    writes = [
        Write(number, chance.randrange(WRITERS), chance.random() < 0.1)
        for number in range(options.writes)
    ]
    faults = [
        kind[round_ % len(kind)]
        for round_ in chance.sample(range(options.rounds), options.rounds)
        for kind in chance.sample(_KINDS, len(_KINDS))
    ]
    with ExitStack() as stack:
        try:
            run = Run(options, stack)
        except httpx.HTTPError as error:
            raise SystemExit(f"Cannot begin: {error}") from None
        pool = stack.enter_context(ThreadPoolExecutor(WRITERS))
        stack.callback(setattr, run, "deadline", 0)  # so that no writer outlasts a failed run
        for step, fault in enumerate(faults):
            print(f"round {step // len(_KINDS) + 1}: {fault}", file=sys.stderr)
            start, end = (len(writes) * edge // len(faults) for edge in (step, step + 1))
            run.suffer(fault, writes[start:end], pool)
        run.settle()
        honcho = run.in_honcho()
        broken = judge(writes, run.in_sinan(), honcho)
        broken["private on the wire"] = sum(f'"{PRIVATE} ' in each.body for each in run.requests)

    figures = {
        **{str(fault): faults.count(fault) for fault in Fault},
        "writes": len(writes),
        "of them private": sum(write.private for write in writes),
        "of them retried by their writer": len(run.retried),
        "messages in Honcho": sum(map(len, honcho.values())),
        "sessions purged": sum(each.method == "DELETE" for each in run.requests),
        "seconds": round(time.monotonic() - started),
        **broken,
    }
    for name, figure in figures.items():
        print(f"{name:<48}{figure:>6}")
    if any(broken.values()):
        raise SystemExit(f"FAILED: see workspace {run.workspace} in Honcho.")


if __name__ == "__main__":
    main()
