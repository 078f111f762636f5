"""Wires the store, the workers and the routes into one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, nullcontext
from datetime import timedelta
from importlib.metadata import version

from fastapi import FastAPI

from sinan.access.read_audit import ReadAudit
from sinan.api import errors, monitoring, origins, worker_state
from sinan.api.console import files as console
from sinan.api.honcho import context as session_context
from sinan.api.honcho import messages, perspectives, refused, resources, scopes, uploads
from sinan.api.mcp import routes as mcp
from sinan.api.middleware import AdmissionMiddleware, LoggingMiddleware
from sinan.api.native import (
    audit,
    browsing,
    context,
    documents,
    entities,
    inbox,
    keys,
    learning,
    maintain,
    me,
    memories,
    people,
    profile,
    recall,
    records,
    status,
    subscriptions,
    transfer,
)
from sinan.api.native import settings as memory_settings
from sinan.api.openapi import document, page
from sinan.api.read_executor import THREADS, ReadExecutor
from sinan.api.services import Services
from sinan.api.siblings import Siblings
from sinan.config import Settings
from sinan.conversations import bulk_work
from sinan.events import workers as event_workers
from sinan.events.publisher import writer_for
from sinan.honcho.forwarder import Forwarder
from sinan.judging.judge import Judge
from sinan.judging.settling import Settling
from sinan.judging.worker import working
from sinan.learning.worker import Learning
from sinan.memory.entailment import entailer_for
from sinan.search.embedder import embedder_for
from sinan.search.embedding import embedding
from sinan.search.view import Index
from sinan.store.database import Database
from sinan.store.integrity import checking
from sinan.store.scrub import Scrubber
from sinan.store.sqlite import SqliteDatabase

# Matched in this order, so the busiest come first.
_SURFACES = (
    *(messages, context, memories, recall, inbox),
    *(session_context, resources, uploads, perspectives, scopes),
    *(records, entities, keys, people, audit, status, maintain, memory_settings, subscriptions),
    documents,
    profile,
    learning,
    me,
    transfer,
    mcp,
    browsing,
    refused,
)


def create_app(settings: Settings, database: Database, siblings: Siblings | None = None) -> FastAPI:
    """The application takes the database over, and closes it when it stops."""
    siblings = siblings or Siblings()
    forwarder = Forwarder(database, settings.honcho) if settings.honcho.url else None
    embedder = embedder_for(settings.models)
    entailer = entailer_for(settings.models)
    judge = Judge(database, settings.llm) if settings.llm.url else None
    read_audit = ReadAudit(database, timedelta(days=settings.audit.served_days))
    # PostgreSQL and models work outside the GIL, so more reads can usefully run at once.
    all_python = isinstance(database, SqliteDatabase) and not (embedder or entailer)
    executor = ReadExecutor(2 if all_python else THREADS)
    services = Services(
        settings,
        database,
        read_audit,
        executor,
        forwarder,
        Index(embedder),
        entailer,
        judge,
        siblings,
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with ExitStack() as stack:
            stack.callback(database.close)
            stack.callback(services.waiting_executor.threads.shutdown)
            stack.callback(services.executor.threads.shutdown)
            stack.enter_context(read_audit.running())
            stack.enter_context(bulk_work.running(database, writer_for))
            if isinstance(database, SqliteDatabase):
                stack.enter_context(Scrubber(database).running())
                stack.enter_context(checking(database, pages=siblings.number == 0))
            stack.enter_context(siblings.answering(worker_state.answers(services)))
            async with (
                forwarder.running() if forwarder else nullcontext(),
                embedding(database, embedder),
                entailer.running() if entailer else nullcontext(),
                services.backlog.running(),
                event_workers.running(database, services.notifier, settings),
                working(database, services.index, judge, Settling, Learning),
            ):
                yield

    app = FastAPI(
        title="Sinan",
        summary="A memory router for teams of agents",
        version=version("sinan-memory"),
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # FastAPI's own pages load scripts from a CDN into the origin where keys are typed.
        docs_url=None,
        redoc_url=None,
        # Its telemetry would record bodies that fail validation.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.add_middleware(AdmissionMiddleware, services=services)
    app.add_middleware(LoggingMiddleware, metrics=services.metrics)
    origins.install(app, settings.cors)
    errors.install(app)
    document.install(app)
    app.include_router(monitoring.router)
    app.include_router(console.router)
    app.include_router(page.router)
    for surface in _SURFACES:
        app.include_router(surface.router, responses=errors.DOCUMENTED)
    return app
