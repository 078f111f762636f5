"""The tables. A record's text is in `records`, `memories` and the index; other rows hold ids.

Ids of workspaces, peers, sessions and groups are never reused, so that an access rule cannot
come to mean something made later under an old name.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    text,
)

from sinan.store.columns import Id, Moment, Text

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def _part_of(table: str, **options: Any) -> Column[Any]:
    """A reference to the row that this one is deleted with."""
    options.setdefault("nullable", False)
    reference = ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return Column(f"{table}_id", Id, reference, **options)


def _named(name: str, *columns: Any) -> Table:
    """Something that clients know by a name within a workspace."""
    return Table(
        name,
        metadata,
        Column("id", Id, primary_key=True),
        _part_of("workspace"),
        _required("name", Text),
        _required("created_at", Moment),
        *columns,
        UniqueConstraint("workspace_id", "name"),
        sqlite_autoincrement=True,
    )


workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Id, primary_key=True),
    _required("name", Text, unique=True),
    _required("created_at", Moment),
    # The numbers last given out: see store.changes.
    _required("last_record", Id, default=0),
    _required("last_rule", Id, default=0),
    _required("last_change", Id, default=0),
    _required("subscribed_lengths", Integer, default=0),  # see records.notices.matching
    _required("metadata", JSON, default={}),
    _required("configuration", JSON, default={}),
    _required("settings", JSON, default={}),  # see memory.settings
    sqlite_autoincrement=True,
)

peers = _named(
    "peers",
    # False for a peer known only from an access rule: listing it would betray a hidden record.
    _required("listed", Boolean),
    _required("guest", Boolean, default=False),
    Column("expires_at", Moment),
    Column("last_expired_event", Text),
    _required("metadata", JSON, default={}),
    _required("configuration", JSON, default={}),
)

sessions = _named(
    "sessions",
    Column("creator_id", Id),  # the peer whose key made it, and may manage it
    _required("cloned", Boolean, default=False),
    _required("metadata", JSON, default={}),
    _required("configuration", JSON, default={}),
)

members = Table(
    "members",
    metadata,
    _part_of("session", primary_key=True),
    _part_of("peer", primary_key=True),
    _required("present", Boolean),  # false once the peer has left
    _required("configuration", JSON),
    Index(None, "peer_id", "present", "session_id"),
)

groups = _named("groups")

group_members = Table(
    "group_members",
    metadata,
    _part_of("group", primary_key=True),
    _part_of("peer", primary_key=True, index=True),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    _required("digest", Text, unique=True),
    _part_of("workspace", nullable=True, index=True),  # none: the admin key
    _part_of("peer", nullable=True, index=True),
    _required("speaks_for", JSON, default=[]),
    _required("create_sessions", Boolean, default=False),
    Column("require_audience", Text),
    _required("defaults", JSON, default={}),
    _required("created_at", Moment),
    Column("expires_at", Moment),
)

# Each distinct access rule, stored once and never changed: see access.rules.
rules = Table(
    "rules",
    metadata,
    _part_of("workspace", primary_key=True),
    Column("number", Id, primary_key=True),
    _required("digest", Text),
    Column("session_id", Id),
    _required("definition", Text),
    UniqueConstraint("workspace_id", "digest"),
    Index(None, "workspace_id", "session_id"),
)

# Small columns come first, so that a scan of them does not read past long texts.
records = Table(
    "records",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),  # see store.changes
    _required("workspace_id", Id),
    _required("type", Text),
    _required("rule", Id),
    _required("owner_id", Id),
    Column("session_id", Id),
    _required("occurred_at", Moment),
    _required("token_count", Integer),
    _required("term_count", Integer),
    _required("fingerprint", Integer),  # the same for one owner's repeats of a text
    # A memory has a row for each version: see records.versions.
    Column("first_id", Id),
    Column("ended_at", Moment),
    _required("demoted", Boolean, default=False),
    _required("public_id", Text, unique=True),
    _required("metadata", JSON),
    Column("configuration", JSON(none_as_null=True)),
    Column("declared", JSON(none_as_null=True)),  # the entities that its writer named
    _required("entities", JSON),
    _required("text", Text),
    _required("terms", Text),
    Column("extra_terms", Text),  # those of `terms` that come from neither text nor entities
    Index(None, "session_id", "id", "rule", "type"),
    Index(
        "ix_records_versions",
        "first_id",
        sqlite_where=text("first_id IS NOT NULL"),
        postgresql_where=text("first_id IS NOT NULL"),
    ),
)

# These three can be rebuilt from `records`: see store.vectors.
embedder = Table(
    "embedder",
    metadata,
    Column("identity", Text, primary_key=True),
    _required("probe", LargeBinary),
    _required("generation", Text),
)

embedded = Table(
    "embedded",
    metadata,
    _part_of("workspace", primary_key=True),
    _required("generation", Text),
    _required("last_record", Id),
)

vectors = Table(
    "vectors",
    metadata,
    _part_of("record", primary_key=True, autoincrement=False),
    _required("parts", LargeBinary),  # int8, one vector after another
)

# The rest of a record that is a memory.
memories = Table(
    "memories",
    metadata,
    _part_of("record", primary_key=True),
    _required("memory_id", Text),  # the public id of its current version
    _required("version", Integer),
    _required("state", Text),
    Column("successor_id", Id),  # may have been erased since
    Column("successor_public_id", Text),
    _required("author_id", Id),
    _required("written_at", Moment),
    _required("asserted_at", Moment),
    _required("kind", Text),
    _required("confidence", Text),
    _required("importance", Float),
    _required("editable_by", Text),
    Column("verify_result", Text),
    Column("verified_at", Moment),
    _required("scope", Text),
    _required("tags", JSON),
    *(
        Column(name, Text)
        for name in (
            *("source", "guard_trigger", "guard_action"),
            *("verify_cmd", "verify_expect", "verify_artifact", "detail"),
        )
    ),
)

# Each reader's use of a memory, under the record of its first version.
uses = Table(
    "uses",
    metadata,
    _part_of("peer", primary_key=True),
    _part_of("record", primary_key=True, index=True),
    _required("strength", Float),
    _required("decay", Float),
    _required("count", Integer),
    Column("last_at", Moment),
)

# Every record that another was made from, at any remove.
sources = Table(
    "sources",
    metadata,
    _part_of("record", primary_key=True),
    Column("source_id", Id, primary_key=True, index=True),
)

changes = Table(
    "changes",
    metadata,
    _part_of("workspace", primary_key=True),
    Column("number", Id, primary_key=True),
    _required("record_id", Id),
    _required("reindexed", Boolean),
)

# The names that a whole workspace knows: its peers, and the entities given aliases.
known_names = Table(
    "known_names",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("workspace"),
    _part_of("peer", nullable=True, index=True),
    _required("head", Text),  # the first word of `written`, by which texts look it up
    _required("written", Text),
    _required("entity", Text),
    _required("entity_key", Text),
    Index(None, "workspace_id", "head"),
    Index(None, "workspace_id", "entity_key"),
)

# What exists in Honcho. These rows outlive Sinan's own until Honcho has been made to forget.
# `told` is the configuration that Honcho is known to have, as stored here; null when unknown.
upstream_workspaces = Table(
    "upstream_workspaces",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),  # the workspace's own
    _required("name", Text),
    Column("told", Text),
)

upstream_peers = Table(
    "upstream_peers",
    metadata,
    _part_of("upstream_workspace", primary_key=True),
    Column("name", Text, primary_key=True),
    _required("peer_id", Id),
    Column("told", Text),
    _required("withdrawals", Integer, default=0),  # how often its perspective has lost something
)

# Who may hold a card about whom in Honcho, besides those who shared a session there.
upstream_pairs = Table(
    "upstream_pairs",
    metadata,
    _part_of("upstream_workspace", primary_key=True),
    Column("observer", Text, primary_key=True),
    Column("observed", Text, primary_key=True),
)

upstream_sessions = Table(
    "upstream_sessions",
    metadata,
    Column("id", Id, primary_key=True),
    _required("workspace_id", Id, index=True),
    _required("session_id", Id, index=True),
    _required("name", Text),
    _required("for_guests", Boolean),  # so it takes no `workspace` message
    _required("sealed", Boolean, default=False),  # it takes no more messages
    Column("told", Text),
    _required("in_flight", Boolean, default=False),  # a write's outcome is not yet known
    Column("recount_at", Moment, index=True),  # when to see if a write given up for lost landed
    Column("withdrawn_at", Moment, index=True),  # since when it has held text that was taken back
    Column("purge_stage", Text),
    Index(None, "in_flight"),
    sqlite_autoincrement=True,
)

# Everyone who was ever in an upstream session, noted before Honcho hears of it.
upstream_members = Table(
    "upstream_members",
    metadata,
    _part_of("upstream_session", primary_key=True),
    Column("name", Text, primary_key=True),
    _required("peer_id", Id, index=True),
    _required("stand_in", Boolean),  # another name, under which a non-member's words are posted
    Column("told", Text),
)

# One row for each message that Honcho may have. A row stays once sent, to say where it went.
outbox = Table(
    "outbox",
    metadata,
    _part_of("record", primary_key=True),
    _required("session_id", Id),
    _required("state", Text, default="waiting"),
    Column("upstream_session_id", Id),  # set before the first attempt to send
    Column("cause", Text),  # why it is parked
    Index(
        "ix_outbox_unsent",
        "state",
        "session_id",
        "record_id",
        sqlite_where=text("state != 'sent'"),
        postgresql_where=text("state != 'sent'"),
    ),
    Index(
        "ix_outbox_placed",
        "upstream_session_id",
        sqlite_where=text("upstream_session_id IS NOT NULL"),
        postgresql_where=text("upstream_session_id IS NOT NULL"),
    ),
)

# The cards and conclusions that clients wrote: see forwarding.written.
written = Table(
    "written",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("workspace"),
    Column("observer_id", Id, ForeignKey("peers.id", ondelete="CASCADE"), nullable=False),
    Column("observed_id", Id, ForeignKey("peers.id", ondelete="CASCADE"), nullable=False),
    _part_of("session", nullable=True, index=True),
    Column("public_id", Text, unique=True),  # none: it is a card
    _required("created_at", Moment),
    _required("state", Text, default="waiting", index=True),
    Column("upstream_session_id", Id),
    Column("upstream_id", Text, index=True),
    Column("digest", Text),
    Column("content", JSON(none_as_null=True)),  # a text, or a card's lines
    Index(None, "observer_id", "observed_id"),
    sqlite_autoincrement=True,
)

# The memories that each peer relies on: see records.notices.reliance.
served = Table(
    "served",
    metadata,
    _part_of("peer", primary_key=True),
    _part_of("record", primary_key=True, index=True),
    _required("known", JSON),
)

# Written as text, since SQLite uses a partial index only for a query that spells out its condition.
IS_CORRECTION = text("type IN ('corrected', 'withdrawn')")

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("peer"),
    Column("type", Text),  # that of its first reading: see records.notices.events
    _required("at", Moment),
    Column("record_id", Id),  # may have been erased since
    Column("rule", Integer),  # that of a correction's record, at the time
    _required("last_word", Boolean, default=False),  # no later event names what it corrects
    _required("public_id", Text, unique=True),
    _required("readings", JSON),
    Index(None, "peer_id", "id"),
    Index(
        "ix_events_corrections",
        "peer_id",
        "id",
        sqlite_where=IS_CORRECTION,
        postgresql_where=IS_CORRECTION,
    ),
    sqlite_autoincrement=True,
)

# How far the digests of each of a peer's conversations have told its events.
conversations = Table(
    "conversations",
    metadata,
    _part_of("peer", primary_key=True),
    Column("digest", Text, primary_key=True),
    _required("told_through", Id),
    _required("at", Moment),
)

# It delivers as the key that made it, under that request's audiences.
webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("peer", index=True),
    _required("key_digest", Text),
    _required("audiences", Text),
    _required("url", Text),
    _required("secret", Text),
    Column("due_at", Moment, index=True),  # none: it has nothing to send
    _required("attempts", Integer, default=0),  # made for its next event
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    _part_of("webhook", primary_key=True),
    _part_of("event", primary_key=True, index=True),
    Column("failure", Text),  # why it was given up
)

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("peer", index=True),
    _part_of("webhook", nullable=True, index=True),
    _required("public_id", Text, unique=True),
    _required("audiences", Text),
    _required("entities", JSON),
    _required("created_at", Moment),
)

subscribed_names = Table(
    "subscribed_names",
    metadata,
    Column("workspace_id", Id, primary_key=True),
    Column("key", Text, primary_key=True),
    _part_of("subscription", primary_key=True, index=True),
)

# Deletions whose text may still lie in unused parts of the database's files.
scrubs = Table(
    "scrubs",
    metadata,
    Column("id", Id, primary_key=True),
    _required("workspace_id", Id),
    _required("records", Integer),
    sqlite_autoincrement=True,
)

audit = Table(
    "audit",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("workspace"),
    _required("at", Moment),
    _required("action", Text),
    _required("key_id", Text),
    Column("actor", Text),
    Column("record", Text),
    Column("peer", Text),
    _required("detail", JSON),
    Index(None, "workspace_id", "at"),
    Index(None, "record"),
)

# How much of a file is stored: an export's lines, or those of a chat log that went to one session.
imports = Table(
    "imports",
    metadata,
    Column("id", Id, primary_key=True),
    _part_of("workspace", index=True),
    _part_of("session", nullable=True, unique=True),
    _required("digest", Text),
    _required("done", Id),
    Column("salt", Text),  # from which new public ids are made, where the file's were taken
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("digest", Text, primary_key=True),
    _part_of("workspace", index=True),
    _required("body_digest", Text),
    _required("result", JSON),
    _required("created_at", Moment, index=True),
)
