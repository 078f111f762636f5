"""Alembic's entry point. Sinan runs it at start, on a connection already in a transaction."""

from alembic import context

from sinan.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
