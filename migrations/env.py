"""Alembic's entry point. Sinan runs it at start, on a connection already in a transaction."""

from alembic import context

from sinan.repository.tables import records

context.configure(
    connection=context.config.attributes["connection"], target_metadata=records.metadata
)
context.run_migrations()
