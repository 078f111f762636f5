"""A client that adds little to what it times. httpx takes longer than Sinan does over /health."""

import http.client
import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit


class Answer(NamedTuple):
    status: int
    body: bytes
    seconds: float

    def json(self) -> Any:
        if self.status >= http.client.BAD_REQUEST:
            raise SystemExit(f"{self.status}: {self.body[:500].decode()}")
        return json.loads(self.body or "null")


class Lean:
    """One connection, for one thread."""

    def __init__(self, url: str, key: str, timeout: float = 300) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=timeout)
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def send(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}
    ) -> Answer:
        encoded = None if body is None else json.dumps(body).encode()
        start = time.perf_counter()
        self._connection.request(method, path, encoded, {**self._headers, **headers})
        response = self._connection.getresponse()
        return Answer(response.status, response.read(), time.perf_counter() - start)

    def post(self, path: str, body: object, peer: str | None = None) -> Answer:
        return self.send("POST", path, body, {"Sinan-Peer": peer} if peer else {})

    def seconds(self, path: str, body: object = None, peer: str | None = None) -> float:
        """Of a request that must succeed: a GET, unless it has a body."""
        answer = self.send("GET", path) if body is None else self.post(path, body, peer)
        answer.json()
        return answer.seconds

    def close(self) -> None:
        self._connection.close()
