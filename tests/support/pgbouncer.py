"""A real PgBouncer on a loopback port, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.honcho_view import eventually
from tests.support.stores import POSTGRES

PROGRAM = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

needs_pgbouncer = pytest.mark.skipif(not PROGRAM, reason="Install PgBouncer.")


@contextmanager
def pgbouncer(mode, **options):
    """Yields the URL of the tests' database through it."""
    server = make_url(POSTGRES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Not pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as log:
        folder, user = Path(name), "nobody" if os.geteuid() == 0 else None  # it refuses root
        options |= {
            "listen_addr": "127.0.0.1",
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": folder / "users",
            "pool_mode": mode,
        }
        (folder / "users").write_text(f'"{server.username}" "{server.password or "none"}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host={server.host} port={server.port or 5432}\n[pgbouncer]\n"
            + "".join(f"{option} = {value}\n" for option, value in options.items())
        )
        for path in (folder, *folder.iterdir()) if user else ():
            shutil.chown(path, user)
        with subprocess.Popen([PROGRAM, folder / "ini"], stderr=log, user=user) as process:

            def listens():
                log.seek(0)
                assert process.poll() is None, log.read()
                with socket.socket() as client:
                    return client.connect_ex(("127.0.0.1", port)) == 0

            try:
                eventually(listens)
                url = server.set(host="127.0.0.1", port=port, password=server.password or "none")
                yield url.render_as_string(hide_password=False)
            finally:
                process.kill()
