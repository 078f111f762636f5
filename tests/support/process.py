"""`sinan` as a process of its own, as an operator runs it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.stores import store_variables, variables_for

SINAN = [sys.executable, "-m", "sinan"]


def run(*arguments, **variables):
    environment = os.environ | {"COLUMNS": "120"} | variables_for(arguments) | variables
    return subprocess.run(
        [*SINAN, *arguments], env=environment, capture_output=True, text=True, timeout=120
    )


def run_hook(received, *flags, **variables):
    """It must exit with 0. A busy machine is given longer than the usual second."""
    return subprocess.run(
        [*SINAN, "hook", "--timeout", "60", *flags],
        input=received,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )


@contextmanager
def serve(folder, *flags, **variables):
    """The process, with its `banner` and an `http` client. It is killed on the way out."""
    command = [*SINAN, "serve", "--port", "0", "--data-dir", str(folder), *flags]
    with subprocess.Popen(
        command,
        env=os.environ | store_variables(folder) | variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            process.banner = ""
            for line in process.stdout:
                process.banner += line
                if line.startswith("Then give"):
                    break
            url = re.search(r"listening on (\S+)", process.banner)[1]
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as process.http:
                yield process
        finally:
            process.kill()
