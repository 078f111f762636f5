"""Starts or reaches a server, writes cases to it, and scores its searches beside plain BM25."""

import argparse
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from statistics import fmean
from typing import Any

import httpx

from benchmarks.baseline import Baseline
from benchmarks.cases import TOP, Case
from benchmarks.lean import Lean

_BATCH = 100
_POLL_SECONDS = 0.2


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--url", help="a running server, which keeps the workspaces that are made")
    options.add_argument("--key", help="that server's admin key")
    options.add_argument("--models", action="store_true", help="start the server with models on")
    options.add_argument("--embedder", help="and with this embedder in place of the default")
    return options


@contextmanager
def connect(options: argparse.Namespace, **settings: str) -> Iterator[httpx.Client]:
    """A client of the server that the options name, or of a throwaway one with these settings."""
    if bool(options.url) != bool(options.key):
        raise SystemExit("Give --url and --key together.")
    if options.url:
        with client(options.url, options.key) as http:
            yield http
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key = secrets.token_urlsafe(24)
    with tempfile.TemporaryDirectory() as folder:
        # The user's own settings could forward the benchmark's messages to their Honcho.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SINAN_")}
        env |= {"SINAN_DATA_DIR": folder, "SINAN_PORT": str(port), "SINAN_ADMIN_KEY": key}
        env["SINAN_MODELS__ENABLED"] = str(options.models or bool(options.embedder))
        env["SINAN_MODELS__EMBEDDER"] = options.embedder or ""
        env["SINAN_MODELS__ENTAILMENT"] = "false"  # only verify needs it
        env |= settings
        command = [sys.executable, "-m", "sinan", "serve"]
        with subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.PIPE) as server:
            try:
                if not (server.stdout and server.stdout.readline()):
                    raise SystemExit("The server did not start.")
                with client(f"http://127.0.0.1:{port}", key) as http:
                    while http.get("/ready").status_code == httpx.codes.SERVICE_UNAVAILABLE:
                        time.sleep(_POLL_SECONDS)
                    yield http
            finally:
                server.terminate()
                server.communicate()


def client(url: str, key: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)


def lean(http: httpx.Client) -> Lean:
    """The client to time requests with, for the same server and key."""
    return Lean(str(http.base_url), http.headers["Authorization"].removeprefix("Bearer "))


class Workspace:
    """A new workspace on the server."""

    def __init__(self, http: httpx.Client) -> None:
        self.http, self.name = http, f"benchmark-{secrets.token_hex(6)}"
        http.post("/v3/workspaces", json={"id": self.name}).raise_for_status()
        self._asker: str | None = None
        #: The case's id for each message's own.
        self._ids: dict[str, str] = {}

    def post(self, path: str, body: object, peer: str | None = None) -> Any:
        headers = {"Sinan-Peer": peer} if peer else {}
        response = self.http.post(f"/v3/workspaces/{self.name}{path}", json=body, headers=headers)
        return response.raise_for_status().json()

    def write(self, case: Case) -> None:
        self._asker = case.asker
        for name, aliases in case.aliases.items():
            url = f"/v1/workspaces/{self.name}/entities/{name}"
            self.http.put(url, json={"aliases": aliases}).raise_for_status()
        for session, group in groupby(case.messages, lambda message: message.session):
            bodies = [
                {
                    "peer_id": message.speaker,
                    "content": message.text,
                    "created_at": message.at and message.at.isoformat(),
                    "metadata": {"benchmark_id": message.id},
                }
                for message in group
            ]
            for start in range(0, len(bodies), _BATCH):
                batch = bodies[start : start + _BATCH]
                stored = self.post(f"/sessions/{session}/messages", {"messages": batch})
                self._ids |= {each["id"]: each["metadata"]["benchmark_id"] for each in stored}
        self.await_embeddings()

    def await_embeddings(self) -> None:
        while True:
            status = self.http.get(f"/v1/workspaces/{self.name}/status").raise_for_status().json()
            if status["embedder"] and status["embedder"]["state"] == "failed":
                raise SystemExit(status["health"])
            if not status["pending"]["embeddings"]:
                return
            time.sleep(_POLL_SECONDS)

    def await_llm(self) -> None:
        """One that has not passed its test is sent nothing, so there is nothing to wait for."""
        while True:
            status = self.http.get(f"/v1/workspaces/{self.name}/status").raise_for_status().json()
            llm = status.get("llm")
            if not (llm and status["pending"]["llm"] and llm["state"] != "failed"):
                return
            time.sleep(_POLL_SECONDS)

    def search(self, query: str, limit: int) -> list[str]:
        found = self.post("/search", {"query": query, "limit": limit}, self._asker)
        return [message["metadata"]["benchmark_id"] for message in found]

    def context(self, query: str) -> tuple[list[str], str]:
        """The messages of a default context, and its text."""
        found = self._context(query)
        return [self._ids[block["id"]] for block in found["blocks"]], found["text"]

    def blocks(self, query: str, **options: object) -> list[tuple[str, str]]:
        """Each message of a context, with as much of its text as is served."""
        blocks = self._context(query, **options)["blocks"]
        return [(self._ids[block["id"]], block["text"]) for block in blocks]

    def _context(self, query: str, **options: object) -> Any:
        url, body = f"/v1/workspaces/{self.name}/context", {"query": query, **options}
        headers = {"Sinan-Peer": self._asker} if self._asker else {}
        return self.http.post(url, json=body, headers=headers).raise_for_status().json()


def score(
    http: httpx.Client, cases: Iterable[Case], top: int = TOP
) -> dict[str, list[tuple[float, float]]]:
    """By category, each question's recall: plain BM25's, then Sinan's."""
    results = defaultdict(list)
    for case in cases:
        workspace, baseline = Workspace(http), Baseline(case.messages)
        workspace.write(case)
        for question in case.questions:
            plain, ours = baseline.search(question.text, top), workspace.search(question.text, top)
            results[question.category].append((question.recall(plain), question.recall(ours)))
    return dict(results)


def report(title: str, results: dict[str, list[tuple[float, float]]]) -> None:
    rows = dict(sorted(results.items()))
    if len(rows) > 1:
        rows["all"] = [pair for pairs in results.values() for pair in pairs]
    print(f"{title:<44}{'questions':>10}{'BM25':>8}{'Sinan':>8}")
    for category, pairs in rows.items():
        plain, ours = (100 * fmean(column) for column in zip(*pairs, strict=True))
        print(f"  {category:<42}{len(pairs):>10}{plain:>8.1f}{ours:>8.1f}")
