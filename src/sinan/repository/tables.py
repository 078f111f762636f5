"""The tables that hold records, memories and their links. Only this package imports them."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    UniqueConstraint,
    and_,
    false,
    text,
)

from sinan.store.columns import Id, Moment, Text
from sinan.store.hiding import HidingTable
from sinan.store.tables import metadata, part_of, required

# Each distinct access rule, stored once and never changed: see access.rules.
rules = Table(
    "rules",
    metadata,
    part_of("workspace", primary_key=True),
    Column("number", Id, primary_key=True),
    required("digest", Text),
    Column("session_id", Id),
    required("definition", Text),
    UniqueConstraint("workspace_id", "digest"),
    Index(None, "workspace_id", "session_id"),
)

# Small columns come first, so that a scan of them does not read past long texts.
records = HidingTable(
    "records",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),  # see store.changes
    required("workspace_id", Id),
    required("type", Text),
    required("rule", Id),
    required("owner_id", Id),
    Column("session_id", Id),
    required("occurred_at", Moment),
    required("token_count", Integer),
    required("term_count", Integer),
    required("fingerprint", Integer),  # the same for one owner's repeats of a text
    # A memory has a row for each version: `first_id` joins them, and `ended_at` is when an
    # earlier one gave way to the next. It joins a document's sections too.
    Column("first_id", Id),
    Column("ended_at", Moment),
    required("public_id", Text, unique=True),
    required("metadata", JSON),
    Column("configuration", JSON(none_as_null=True)),
    Column("declared", JSON(none_as_null=True)),  # the entities that its writer named
    required("entities", JSON),
    required("text", Text),
    required("terms", Text),
    Column("extra_terms", Text),  # those of `terms` that come from neither text nor entities
    Index(None, "session_id", "id", "rule", "type"),
    Index(
        "ix_records_versions",
        "first_id",
        sqlite_where=text("first_id IS NOT NULL"),
        postgresql_where=text("first_id IS NOT NULL"),
    ),
)

# The rest of a record that is a memory.
memories = Table(
    "memories",
    metadata,
    part_of("record", primary_key=True),
    required("memory_id", Text),  # the public id of its current version
    required("version", Integer),
    required("state", Text),  # current, overridden, forgotten or note; links decide the rest
    required("author_id", Id),
    required("written_at", Moment),
    required("asserted_at", Moment),
    required("kind", Text),
    required("confidence", Text),
    required("importance", Float),
    required("editable_by", Text),
    Column("verify_result", Text),
    Column("verified_at", Moment),
    required("scope", Text),
    required("tags", JSON),
    *(
        Column(name, Text)
        for name in (
            *("source", "guard_trigger", "guard_action"),
            *("verify_cmd", "verify_expect", "verify_artifact", "detail"),
        )
    ),
    required("by_operator", Boolean, server_default=false()),
    Column("settled_at", Moment),
    Column("expires_at", Moment),
    Column("about", Text),  # a peer's name: erasing the peer erases the memory
    required("pinned", Boolean, server_default=false()),
    required("learned", Boolean, server_default=false()),
)

# The parts of a message that its author's profile leaves out: see repository.omissions.
omissions = Table(
    "omissions",
    metadata,
    part_of("record", primary_key=True),
    Column("start", Integer, primary_key=True),
    Column("stop", Integer, primary_key=True),
    required("forgotten", Boolean),
)

# The messages that wait to be learned from, or have been: see repository.learning_queue.
learning_queue = HidingTable(
    "learning_queue",
    metadata,
    part_of("record", primary_key=True, autoincrement=False),
    required("state", Text),
    required("queued_at", Moment),
    required("attempts", Integer),
    Index(None, "state", "record_id"),
)

# The part of a message that a learned memory quotes. The memory is erased with that message.
quotes = HidingTable(
    "quotes",
    metadata,
    part_of("record", primary_key=True, autoincrement=False),
    required("message_id", Id),
    required("start", Integer),
    required("stop", Integer),
)

# The rest of a document, under its first section. Each section's metadata is its `Citation`.
documents = HidingTable(
    "documents",
    metadata,
    part_of("record", primary_key=True, autoincrement=False),
    required("workspace_id", Id),
    required("name", Text),
    required("sha256", Text),
    required("sections", Integer),
    required("characters", Integer),
    Index(None, "workspace_id", "name"),
)

# Each reader's use of a memory, under the record of its first version.
uses = HidingTable(
    "uses",
    metadata,
    part_of("peer", primary_key=True),
    part_of("record", primary_key=True, index=True),
    required("strength", Float),
    required("decay", Float),
    required("count", Integer),
    Column("last_at", Moment),
)

# Every record that another was made from, at any remove.
sources = HidingTable(
    "sources",
    metadata,
    part_of("record", primary_key=True),
    Column("source_id", Id, primary_key=True, index=True),
)

# What became of a memory, and what it inherits: see repository.links.
links = HidingTable(
    "links",
    metadata,
    part_of("record", primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("target_id", Id, primary_key=True, index=True),  # may have been erased since
    required("binding", Boolean),
    Column("at", Moment),
    required("fields", JSON),
)

vectors = Table(
    "vectors",
    metadata,
    part_of("record", primary_key=True, autoincrement=False),
    required("parts", LargeBinary),  # int8, one vector after another
)

# Hidden, and waiting to be removed: see store.hiding.
erased_records = Table(
    "erased_records",
    metadata,
    part_of("record", primary_key=True, autoincrement=False),
    required("erasure_id", Id),
)


RULE_OF_RECORD = and_(
    rules.c.workspace_id == records.c.workspace_id, rules.c.number == records.c.rule
)
