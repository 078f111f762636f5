"""Where a test's store is: in SQLite, or with SINAN_TEST_DATABASE_URL in a schema of PostgreSQL."""

import hashlib
import os
from itertools import pairwise
from pathlib import Path

import pytest

from sinan.config import Settings
from sinan.store.opening import open_database

POSTGRES = os.environ.get("SINAN_TEST_DATABASE_URL")

sqlite_only = pytest.mark.skipif(bool(POSTGRES), reason="It is about SQLite's files.")
postgres_only = pytest.mark.skipif(not POSTGRES, reason="Set SINAN_TEST_DATABASE_URL.")

_RUN = os.urandom(8)


def store_settings(folder):
    """One folder always stands for one store."""
    schema = "test_" + hashlib.sha256(_RUN + bytes(folder)).hexdigest()[:20]
    url = f"{POSTGRES}?application_name={schema}"
    return {"database_url": url, "database_schema": schema} if POSTGRES else {}


def store_variables(folder):
    return {f"SINAN_{name.upper()}": value for name, value in store_settings(folder).items()}


def variables_for(arguments):
    """What takes a command to the store that its --data-dir stands for."""
    folders = [value for flag, value in pairwise(arguments) if flag == "--data-dir"]
    return store_variables(Path(folders[-1])) if folders else {}


def database_in(folder):
    return open_database(Settings(data_dir=folder, **store_settings(folder)))
