"""The checks of `sinan doctor`. No check creates, migrates, downloads or stores anything."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import httpx

from sinan.cli.connection import url_of
from sinan.cli.remote import LOOPBACK, Remote
from sinan.config import HonchoSettings, LlmSettings, ModelSettings, Settings, load_settings
from sinan.errors import NotFound, SetupError, SinanError, Unauthenticated
from sinan.honcho.client import HonchoClient
from sinan.honcho.connection import Connection, HonchoError
from sinan.inference.cache import ModelCache, Task, models_on
from sinan.inference.encoders import load_encoder
from sinan.inference.entailment import EntailmentModel
from sinan.inference.failures import ModelError
from sinan.inference.llm import Llm
from sinan.judging.judge import Incapable, examine
from sinan.memory.entailment import entailer_for
from sinan.store import documents
from sinan.store.migrate import known_formats
from sinan.store.sqlite_file import ADVICE, FILE_NAME, loss, shortfall, unreadable


class Result(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    result: Result
    detail: str
    fix: str | None = None


@dataclass(frozen=True, slots=True)
class Check:
    """Makes the findings about one part. A problem cannot be reported without its fix."""

    name: str

    def ok(self, detail: str) -> Finding:
        return Finding(self.name, Result.OK, detail)

    def skipped(self, detail: str) -> Finding:
        return Finding(self.name, Result.SKIPPED, detail)

    def warning(self, detail: str, fix: str) -> Finding:
        return Finding(self.name, Result.WARNING, detail, fix)

    def failed(self, detail: str, fix: str) -> Finding:
        return Finding(self.name, Result.FAILED, detail, fix)


_SETTINGS = Check("settings")
_DATABASE = Check("database")
_MODELS = Check("models")
_LLM = Check("llm")
_HONCHO = Check("honcho")
_SERVER = Check("server")
_SHORTEST_SAFE_KEY = 20
_SPARE_BYTES = 64 * 2**20
_SENTENCE = "This is a test of the model."
_WAIT_SECONDS = 10


def run_checks(
    config: Path | None,
    data_dir: Path | None,
    url: str | None,
    key: str | None,
    workspace: str | None,
) -> Iterator[Finding]:
    try:
        settings = load_settings(config, data_dir=data_dir)
    except SetupError as error:
        yield _SETTINGS.failed(
            " ".join(str(error).split()),
            "Correct or remove it. config.example.yaml lists every setting.",
        )
        for name in ("database", "models", "llm", "honcho", "server"):
            yield Check(name).skipped("It needs valid settings.")
        return
    yield from _check_settings(settings, config)
    if settings.database_url:
        yield _check_postgres(settings)
    else:
        yield from _check_sqlite(settings)
    yield from _check_models(settings.models)
    yield from _check_llm(settings.llm)
    yield from _check_honcho(settings.honcho)
    with closing(Remote(url or url_of(settings.host, settings.port), key, workspace)) as remote:
        yield from _check_server(remote)


def _check_settings(settings: Settings, config: Path | None) -> Iterator[Finding]:
    yield _SETTINGS.ok(f"Valid, from the environment{f' and {config}' if config else ''}.")
    if settings.host not in LOOPBACK:
        yield _SETTINGS.warning(
            f"Sinan listens on {settings.host}, where keys and text travel in the clear.",
            "Put TLS in front of it, or set host to 127.0.0.1.",
        )
    if settings.admin_key and len(settings.admin_key.get_secret_value()) < _SHORTEST_SAFE_KEY:
        yield _SETTINGS.warning(
            f"admin_key has fewer than {_SHORTEST_SAFE_KEY} characters, and could be guessed.",
            "Set SINAN_ADMIN_KEY to a random value, such as `openssl rand -hex 32` prints.",
        )


def _check_sqlite(settings: Settings) -> Iterator[Finding]:
    path = settings.data_dir.absolute() / FILE_NAME
    if not _has_fts5():
        yield _DATABASE.failed(
            f"This Python's SQLite {sqlite3.sqlite_version} has no FTS5.",
            "Use a Python from python.org, your distribution or uv.",
        )
        return
    # Not Path.exists, which raises for a folder that may not be entered.
    there = [each for each in (path, *path.parents) if os.path.exists(each)]  # noqa: PTH110
    is_made = there[0] == path
    folder = there[1] if is_made else there[0]
    if not (folder.is_dir() and all(os.access(each, os.W_OK) for each in (folder, there[0]))):
        yield _DATABASE.failed(
            f"This user cannot write {path}.",
            "Run as the user who owns it, or set data_dir (SINAN_DATA_DIR) to another folder.",
        )
        return
    if cause := loss(path):  # SQLite would delete the WAL beside an empty file
        yield _DATABASE.failed(unreadable(path, cause), ADVICE)
        return
    size = path.stat().st_size if is_made else 0
    if is_made:
        yield _check_contents(path)
    else:
        yield _DATABASE.warning(
            f"There is no store at {path}.",
            "`sinan serve` makes one. If yours is elsewhere, set data_dir (SINAN_DATA_DIR).",
        )
    if is_made and os.name == "posix" and path.stat().st_mode & 0o077:
        yield _DATABASE.warning(
            "The store's mode lets other users in, and it is not encrypted.", f"chmod 600 {path}"
        )
    free = shutil.disk_usage(folder).free
    if free < 2 * size + _SPARE_BYTES:
        yield _DATABASE.warning(
            f"Only {free / 2**20:.0f} MiB are free on its disk.",
            "Make room: scrubbing deleted text needs twice the store's size.",
        )


def _has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        return ("ENABLE_FTS5",) in db.execute("PRAGMA compile_options").fetchall()


def _check_contents(path: Path) -> Finding:
    try:
        # Opened read-only, it would leave its WAL files behind.
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=60)) as db:
            db.execute("PRAGMA query_only=ON")
            documents.register(db)
            if cause := shortfall(path, db):
                return _DATABASE.failed(unreadable(path, cause), ADVICE)
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                return _DATABASE.failed(f"{path} is damaged: {' '.join(verdict.split())}.", ADVICE)
            (revision,) = db.execute("SELECT max(version_num) FROM alembic_version").fetchone()
    except sqlite3.Error as error:
        return _DATABASE.failed(unreadable(path, error), ADVICE)
    return _check_format(revision, f"{path} is sound")


def _check_format(revision: str, soundness: str) -> Finding:
    known = known_formats()
    if revision not in known:
        return _DATABASE.failed(
            f"The store has format {revision}; this release knows up to {known[0]}.",
            "Upgrade Sinan.",
        )
    if revision != known[0]:
        return _DATABASE.warning(
            f"The store has the older format {revision}.",
            "Back it up. `sinan serve` then migrates it.",
        )
    return _DATABASE.ok(f"{soundness}, and has format {revision}.")


def _check_postgres(settings: Settings) -> Finding:
    if not find_spec("psycopg"):
        return _DATABASE.failed(
            "database_url is set, but the postgres extra is not installed.",
            "In Sinan's folder, run pip install '.[postgres]'.",
        )
    import psycopg

    from sinan.store.postgres.connecting import Address, Misconfigured

    address = Address.of(settings)
    try:
        address.check()
        with address.connect() as connection, connection.transaction():
            connection.execute(address.local_settings)
            revision = connection.execute("SELECT max(version_num) FROM alembic_version").fetchall()
    except psycopg.errors.UndefinedTable:
        return _DATABASE.warning(
            f"There is no store in {address.where}.", "`sinan serve` makes one."
        )
    except Misconfigured as error:
        return _DATABASE.failed(" ".join(error.cause.split()), error.fix)
    except (psycopg.Error, SetupError) as error:
        return _DATABASE.failed(
            " ".join(str(error).split()), "Check database_url, and that PostgreSQL is running."
        )
    return _check_format(revision[0][0], f"{address.where} can be read")


def _check_models(settings: ModelSettings) -> Iterator[Finding]:
    try:
        are_on = models_on(settings)
    except SetupError:
        yield _MODELS.failed(
            "models.enabled is true, but no models are installed.",
            "Install sinan-memory[models], or set models.embedder_url.",
        )
        return
    if not are_on:
        why = "models.enabled is false" if settings.enabled is False else "none is installed"
        yield _MODELS.skipped(f"Search is by keyword only: {why}.")
        return
    cache = ModelCache(settings.cache_dir)
    yield _check_embedder(settings, cache)
    if entailer_for(settings):
        yield _check_entailer(settings, cache)


def _check_embedder(settings: ModelSettings, cache: ModelCache) -> Finding:
    name = f"The embedder {settings.embedder}"
    try:
        if not (settings.embedder_url or cache.holds(settings.embedder, Task.EMBED)):
            return _model_missing(name, cache)
        width = len(load_encoder(settings, cache).query(_SENTENCE))
    except ModelError as error:
        if settings.embedder_url:
            fix = "Check models.embedder_url, models.embedder_api_key and models.embedder."
            return _model_failed(name, error, fix)
        return _model_failed(name, error, _convert_again("embedder", cache))
    return _MODELS.ok(f"{name} answers, with {width} dimensions.")


def _check_entailer(settings: ModelSettings, cache: ModelCache) -> Finding:
    name = f"The entailment model {settings.entailer}"
    try:
        if not cache.holds(settings.entailer, Task.CLASSIFY):
            return _model_missing(name, cache)
        EntailmentModel(cache, settings.entailer, settings.threads).weigh(_SENTENCE, _SENTENCE)
    except ModelError as error:
        return _model_failed(name, error, _convert_again("entailer", cache))
    return _MODELS.ok(f"{name} answers.")


def _model_missing(name: str, cache: ModelCache) -> Finding:
    return _MODELS.warning(
        f"{name} is not yet in {cache.folder}.",
        "Run `sinan serve` once with a network. It fetches the model and keeps it there.",
    )


def _model_failed(name: str, error: ModelError, fix: str) -> Finding:
    return _MODELS.failed(f"{name} failed: {str(error).rstrip('.')}.", fix)


def _convert_again(setting: str, cache: ModelCache) -> str:
    return f"Check models.{setting}. If it is right, delete the model's folder in {cache.folder}."


def _check_llm(settings: LlmSettings) -> Iterator[Finding]:
    if settings.url is None:
        yield _LLM.skipped("With no llm.url, open questions wait for their writers.")
        return
    name = f"{settings.model} at {settings.url.host}:{settings.url.port}"
    try:
        asyncio.run(_examine_llm(settings))
    except Incapable as error:
        yield _LLM.failed(f"{name} is not used: {error}.", "Set llm.model to a more capable one.")
    except ModelError as error:
        yield _LLM.failed(f"{name} failed: {error}.", "Check llm.url, llm.model and llm.api_key.")
    else:
        yield _LLM.ok(f"{name} passes the test questions. Private memories are sent there too.")
    if settings.url.scheme == "http" and settings.url.host not in LOOPBACK:
        yield _LLM.warning("Memories travel to the LLM in the clear.", "Use an https address.")


async def _examine_llm(settings: LlmSettings) -> None:
    llm = Llm(settings)
    try:
        await examine(llm, settings.timeout_seconds)
    finally:
        await llm.close()


def _check_honcho(settings: HonchoSettings) -> Iterator[Finding]:
    if settings.url is None:
        yield _HONCHO.skipped("Standalone: with no honcho.url there is no chat and no summary.")
        return
    place = f"{settings.url.host}:{settings.url.port}"  # the URL may hold a password
    try:
        asyncio.run(_ping_honcho(settings))
    except HonchoError as error:
        yield _HONCHO.failed(
            f"{place}: {error}",
            "Run Honcho v3, and set honcho.url (SINAN_HONCHO__URL) to its address, without /v3, "
            "and honcho.api_key to an admin key if its auth is on. Messages wait meanwhile.",
        )
        return
    yield _HONCHO.ok(f"{place} answers, and has every operation that forwarding needs.")
    if settings.api_key is None:
        yield _HONCHO.warning(
            "Honcho asks for no key, so whoever can reach it reads past Sinan's rules.",
            "Keep it on a network that agents cannot reach, or turn its auth on.",
        )


async def _ping_honcho(settings: HonchoSettings) -> None:
    connection = Connection(settings)
    try:
        await HonchoClient(connection).check()
    finally:
        await connection.close()


def _check_server(remote: Remote) -> Iterator[Finding]:
    """A server that is not running is only a warning: the doctor is also for before the start."""
    try:
        answers = remote.http.get("/health", timeout=_WAIT_SECONDS).json() == {"status": "ok"}
    except (httpx.ConnectError, httpx.ConnectTimeout):
        yield _SERVER.warning(
            f"Nothing listens at {remote.url}.",
            "Start it with `sinan serve`, or give its address with --url (SINAN_URL).",
        )
        return
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        answers = False
    if not answers:
        yield _SERVER.failed(
            f"What listens at {remote.url} does not answer as Sinan does.",
            "Give Sinan's address with --url, or set port (SINAN_PORT) to a free one.",
        )
        return
    yield _SERVER.ok(f"Sinan answers at {remote.url}.")
    with suppress(httpx.HTTPError, ValueError, LookupError):
        if not (readiness := remote.http.get("/ready", timeout=_WAIT_SECONDS)).is_success:
            yield _SERVER.warning(readiness.json()["detail"], "The server's log says more.")
    if remote.key:
        yield from _check_key(remote)


def _check_key(remote: Remote) -> Iterator[Finding]:
    try:
        me = remote.me
        yield _SERVER.ok(f"It accepts this {me['kind']} key.")
        workspace = remote.workspace or me["workspace"]
        if workspace is None or me["peer"] or me["require_audience"]:
            return
        status = remote.call("GET", "/status")
    except Unauthenticated as error:
        yield _SERVER.failed(
            str(error),
            "Check SINAN_KEY and SINAN_ADMIN_KEY. `sinan keys reset-admin` replaces a lost one.",
        )
    except NotFound as error:
        yield _SERVER.failed(str(error), "Check --workspace. `sinan keys create` makes a new one.")
    except SinanError as error:
        yield _SERVER.failed(str(error), "Check the key and --workspace, then the server's log.")
    else:
        yield _check_status(workspace, status)


def _check_status(workspace: str, status: dict[str, Any]) -> Finding:
    if (health := status["health"]) != "ok":
        return _SERVER.failed(health, "`sinan status` shows what waits; the log has the cause.")
    # Any peer's receiver may be down, which is no fault of the server's.
    failed, disabled = status.get("failed_deliveries", 0), status.get("disabled_webhooks", 0)
    if failed or disabled:
        return _SERVER.warning(
            f"Webhooks did not take {failed} event(s), and {disabled} webhook(s) are disabled.",
            "Check the receivers. Each peer then calls POST /webhooks/retry.",
        )
    return _SERVER.ok(f"Workspace {workspace} is healthy.")
