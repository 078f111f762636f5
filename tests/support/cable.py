"""A TCP relay on loopback, between a server and the tests' PostgreSQL, which a test can cut."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Cable(socketserver.ThreadingTCPServer):
    """`url` reaches the database through it. While it is cut, a new connection is hung up on."""

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        parts = urlsplit(url)
        self._database = (parts.hostname, parts.port or 5432)
        user, at, _ = parts.netloc.rpartition("@")
        relayed = parts._replace(netloc=f"{user}{at}127.0.0.1:{self.server_address[1]}")
        # In the clear, so that `cut_at_commit` can read it.
        self.url = f"{relayed.geturl()}&sslmode=disable&gssencmode=disable"
        self._lock, self._ends, self._is_cut, self._trap = threading.Lock(), set(), False, None
        #: While this is a list, a new connection is added to it, and never answered.
        self.ignored = None

    def cut(self):
        with self._lock:
            self._is_cut = True
            _hang_up(*self._ends)

    def mend(self):
        self._is_cut, self._trap, self.ignored = False, None, None

    def cut_at_commit(self, of, *, delivered):
        """Cuts as the transaction that holds the bytes `of` commits. No answer gets back."""
        self._trap = (of, delivered)

    def finish_request(self, client, _address):
        if self.ignored is not None:
            self.ignored.append(client)
            while client.recv(65_536):
                pass
            return
        with socket.create_connection(self._database) as database:
            with self._lock:
                if self._is_cut:
                    return
                self._ends |= {client, database}
            for end in (client, database):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answer_is_lost = threading.Event()
            back = threading.Thread(target=self._answer, args=(database, client, answer_is_lost))
            back.start()
            self._ask(client, database, answer_is_lost)
            back.join()
            with self._lock:
                self._ends -= {client, database}

    def _ask(self, client, database, answer_is_lost):
        armed = None
        with suppress(OSError):
            while data := client.recv(65_536):
                if (trap := self._trap) and trap[0] in data:
                    armed = trap
                if armed and b"COMMIT\0" in data:
                    if not armed[1]:
                        self.cut()
                        break
                    answer_is_lost.set()
                database.sendall(data)
        _hang_up(client, database)

    def _answer(self, database, client, answer_is_lost):
        with suppress(OSError):
            while data := database.recv(65_536):
                if answer_is_lost.is_set():
                    self.cut()
                    break
                client.sendall(data)
        _hang_up(client, database)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


@contextmanager
def cable_to(url):
    with Cable(url) as cable:
        threading.Thread(target=cable.serve_forever, args=[0.05]).start()
        try:
            yield cable
        finally:
            cable.cut()
            cable.shutdown()
