"""Lets one worker of a server ask the others for what each knows only in its own memory.

Each worker has a mailbox, which is a pair of datagram sockets. A question is sent there together
with a new socket for its answer.
"""

import asyncio
import json
import logging
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

log = logging.getLogger(__name__)

#: It takes and gives what JSON can hold.
Answer = Callable[..., Awaitable[Any]]


class Mailbox(NamedTuple):
    sending: socket.socket
    receiving: socket.socket

    @classmethod
    def new(cls) -> "Mailbox":
        return cls(*socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM))


class Siblings:
    """With no mailboxes, this process is the whole server."""

    def __init__(self, number: int = 0, mailboxes: Sequence[Mailbox] = ()) -> None:
        self.number, self._mailboxes = number, mailboxes
        self._answers: Mapping[str, Answer] = {}
        self._answering: set[asyncio.Task[None]] = set()
        for mailbox in mailboxes:
            for end in mailbox:
                end.setblocking(False)

    @property
    def alone(self) -> bool:
        return not self._mailboxes

    @contextmanager
    def answering(self, answers: Mapping[str, Answer]) -> Iterator[None]:
        if self.alone:
            yield
            return
        self._answers = answers
        loop, own = asyncio.get_running_loop(), self._mailboxes[self.number].receiving
        loop.add_reader(own, self._receive, own)
        try:
            yield
        finally:
            loop.remove_reader(own)

    async def ask(self, question: str, *arguments: object, seconds: float) -> dict[int, Any]:
        """The other workers' answers, by number. One that comes too late is left out."""
        message, answers = json.dumps([question, *arguments]).encode(), {}

        async def ask_one(number: int) -> None:
            with suppress(OSError, ValueError):  # which include a timeout, and half an answer
                async with asyncio.timeout(seconds):
                    answers[number] = json.loads(await _exchange(self._mailboxes[number], message))

        await asyncio.gather(*(ask_one(n) for n in range(len(self._mailboxes)) if n != self.number))
        return answers

    def _receive(self, own: socket.socket) -> None:
        with suppress(BlockingIOError):
            message, descriptors, _, _ = socket.recv_fds(own, 1024, 1)
            for descriptor in descriptors:
                task = asyncio.create_task(self._answer(message, socket.socket(fileno=descriptor)))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)

    async def _answer(self, message: bytes, asker: socket.socket) -> None:
        question, *arguments = json.loads(message)
        with closing(asker):
            asker.setblocking(False)
            try:
                answer = json.dumps(await self._answers[question](*arguments)).encode()
            except Exception:
                log.exception("Answering another worker failed")
                return
            with suppress(OSError):  # it has stopped waiting
                await asyncio.get_running_loop().sock_sendall(asker, answer)


async def _exchange(mailbox: Mailbox, message: bytes) -> bytes:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            socket.send_fds(mailbox.sending, [message], [theirs.fileno()])
        ours.setblocking(False)
        pieces = []
        while piece := await asyncio.get_running_loop().sock_recv(ours, 2**16):
            pieces.append(piece)
        return b"".join(pieces)
