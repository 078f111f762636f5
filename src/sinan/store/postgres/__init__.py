"""The store as a schema in PostgreSQL, which any number of replicas may share."""

from sinan.store.postgres.connecting import Address
from sinan.store.postgres.database import PostgresDatabase

__all__ = ["Address", "PostgresDatabase"]
