"""The tables that hold no record. Those that do are in `repository.tables`.

Ids of workspaces, peers, sessions and groups are never reused, so that an access rule cannot
come to mean something made later under an old name.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    false,
    text,
)

from sinan.store.columns import Id, Moment, Text
from sinan.store.hiding import HidingTable

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


def part_of(table: str, **options: Any) -> Column[Any]:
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
        part_of("workspace"),
        required("name", Text),
        required("created_at", Moment),
        *columns,
        UniqueConstraint("workspace_id", "name"),
        sqlite_autoincrement=True,
    )


workspaces = Table(
    "workspaces",
    metadata,
    Column("id", Id, primary_key=True),
    required("name", Text, unique=True),
    required("created_at", Moment),
    # The numbers last given out: see store.changes.
    required("last_record", Id, default=0),
    required("last_rule", Id, default=0),
    required("last_change", Id, default=0),
    required("subscribed_lengths", Integer, default=0),  # see events.matching
    required("metadata", JSON, default={}),
    required("configuration", JSON, default={}),
    required("settings", JSON, default={}),  # see memory.settings
    # See repository.index_version.
    required("index_version", Text, server_default=""),
    required("stale_records", Id, server_default="0"),
    sqlite_autoincrement=True,
)

peers = _named(
    "peers",
    # False for a peer known only from an access rule: listing it would betray a hidden record.
    required("listed", Boolean),
    required("guest", Boolean, default=False),
    Column("expires_at", Moment),
    Column("last_expired_event", Text),
    required("metadata", JSON, default={}),
    required("configuration", JSON, default={}),
    required("quarantined", Boolean, server_default=false()),
    # Triggers give it a new random value whenever the peer's sessions or groups change.
    required("memberships", Id, server_default="0"),
    Index(None, "workspace_id", "quarantined"),
)

sessions = _named(
    "sessions",
    Column("creator_id", Id),  # the peer whose key made it, and may manage it
    required("cloned", Boolean, default=False),
    required("metadata", JSON, default={}),
    required("configuration", JSON, default={}),
)

members = Table(
    "members",
    metadata,
    part_of("session", primary_key=True),
    part_of("peer", primary_key=True),
    required("present", Boolean),  # false once the peer has left
    required("configuration", JSON),
    Index(None, "peer_id", "present", "session_id"),
)

groups = _named("groups")

group_members = Table(
    "group_members",
    metadata,
    part_of("group", primary_key=True),
    part_of("peer", primary_key=True, index=True),
)

scopes = _named("scopes", required("metadata", JSON, default={}))

scope_sessions = Table(
    "scope_sessions",
    metadata,
    Column("id", Id, primary_key=True),  # in the order in which they were added
    part_of("scope"),
    part_of("session", index=True),
    UniqueConstraint("scope_id", "session_id"),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    required("digest", Text, unique=True),
    part_of("workspace", nullable=True, index=True),  # none: the admin key
    part_of("peer", nullable=True, index=True),
    required("speaks_for", JSON, default=[]),
    required("create_sessions", Boolean, default=False),
    Column("require_audience", Text),
    required("defaults", JSON, default={}),
    required("created_at", Moment),
    Column("expires_at", Moment),
    required("read_only", Boolean, server_default=false()),
    Column("name", Text),
    Column("last_used_at", Moment),
)

# These two can be rebuilt from the records: see repository.vectors.
embedder = Table(
    "embedder",
    metadata,
    Column("identity", Text, primary_key=True),
    required("probe", LargeBinary),
    required("generation", Text),
)

embedded = Table(
    "embedded",
    metadata,
    part_of("workspace", primary_key=True),
    required("generation", Text),
    required("last_record", Id),
)

# See repository.llm_queue. The memories from one record id to the other have been dealt with.
llm_progress = Table(
    "llm_progress",
    metadata,
    part_of("workspace", primary_key=True),
    required("first_record", Id),
    required("last_record", Id),
)

llm_usage = Table(
    "llm_usage",
    metadata,
    part_of("workspace", primary_key=True),
    required("day", Text),
    required("tokens", Id),
)

changes = Table(
    "changes",
    metadata,
    part_of("workspace", primary_key=True),
    Column("number", Id, primary_key=True),
    required("record_id", Id),
    required("reindexed", Boolean),
)

# The names that a whole workspace knows: its peers, and the entities given aliases.
known_names = Table(
    "known_names",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    part_of("peer", nullable=True, index=True),
    required("head", Text),  # the word of `written` by which texts look it up
    required("written", Text),
    required("entity", Text),
    required("entity_key", Text),
    Index(None, "workspace_id", "head"),
    Index(None, "workspace_id", "entity_key"),
)

# What exists in Honcho. These rows outlive Sinan's own until Honcho has been made to forget.
# `told` is the configuration that Honcho is known to have, as stored here; null when unknown.
upstream_workspaces = Table(
    "upstream_workspaces",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),  # the workspace's own
    required("name", Text),
    Column("told", Text),
)

upstream_peers = Table(
    "upstream_peers",
    metadata,
    part_of("upstream_workspace", primary_key=True),
    Column("name", Text, primary_key=True),
    required("peer_id", Id),
    Column("told", Text),
    required("withdrawals", Integer, default=0),  # how often its perspective has lost something
)

# Who may hold a card about whom in Honcho, besides those who shared a session there.
upstream_pairs = Table(
    "upstream_pairs",
    metadata,
    part_of("upstream_workspace", primary_key=True),
    Column("observer", Text, primary_key=True),
    Column("observed", Text, primary_key=True),
)

upstream_sessions = Table(
    "upstream_sessions",
    metadata,
    Column("id", Id, primary_key=True),
    required("workspace_id", Id, index=True),
    required("session_id", Id, index=True),
    required("name", Text),
    required("for_guests", Boolean),  # so it takes no `workspace` message
    required("sealed", Boolean, default=False),  # it takes no more messages
    Column("told", Text),
    required("in_flight", Boolean, default=False),  # a write's outcome is not yet known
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
    part_of("upstream_session", primary_key=True),
    Column("name", Text, primary_key=True),
    required("peer_id", Id, index=True),
    required("stand_in", Boolean),  # another name, under which a non-member's words are posted
    Column("told", Text),
)

# Who else may hold conclusions from an upstream session: a scope, or a peer that a client named.
upstream_observers = Table(
    "upstream_observers",
    metadata,
    part_of("upstream_session", primary_key=True),
    Column("name", Text, primary_key=True, index=True),
    Column("observing", Boolean),  # whether Honcho has the session in that scope; null: not known
)

# One row for each message that Honcho may have. A row stays once sent, to say where it went.
outbox = HidingTable(
    "outbox",
    metadata,
    part_of("record", primary_key=True),
    required("session_id", Id),
    required("state", Text, default="waiting"),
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

# The cards and conclusions that clients wrote: see honcho.client_writes.
written = Table(
    "written",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    Column("observer_id", Id, ForeignKey("peers.id", ondelete="CASCADE"), nullable=False),
    Column("observed_id", Id, ForeignKey("peers.id", ondelete="CASCADE"), nullable=False),
    part_of("session", nullable=True, index=True),
    Column("public_id", Text, unique=True),  # none: it is a card
    required("created_at", Moment),
    required("state", Text, default="waiting", index=True),
    Column("upstream_session_id", Id),
    Column("upstream_id", Text, index=True),
    Column("digest", Text),
    Column("content", JSON(none_as_null=True)),  # a text, or a card's lines
    Index(None, "observer_id", "observed_id"),
    sqlite_autoincrement=True,
)

# The memories that each peer relies on: see events.reliance.
served = Table(
    "served",
    metadata,
    part_of("peer", primary_key=True),
    part_of("record", primary_key=True, index=True),
    required("known", JSON),
)

# See store.journal. It has no foreign key, which would make a read wait for a writer's row locks.
# On SQLite it stays empty.
journal = Table(
    "journal",
    metadata,
    Column("id", Id, primary_key=True),
    required("workspace_id", Id),
    required("peer_id", Id),
    required("entry", Text),
    Index(None, "workspace_id", "peer_id"),
)

journal_progress = Table(
    "journal_progress",
    metadata,
    part_of("workspace", primary_key=True, autoincrement=False),
    required("applied", Id, default=0),  # the last entry taken from SQLite's second file
    required("revision", Id, default=0),
)

# What a large write has yet to announce to each peer: see events.fanout.
fanouts = Table(
    "fanouts",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    part_of("peer"),
    required("announcements", JSON),
    Index(None, "workspace_id", "id"),
    Index(None, "peer_id"),
    sqlite_autoincrement=True,
)

# Written as text, since SQLite uses a partial index only for a query that spells out its condition.
IS_CORRECTION = text("type IN ('corrected', 'withdrawn')")

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("peer"),
    Column("type", Text),  # that of its first reading: see events.storage
    required("at", Moment),
    Column("record_id", Id),  # may have been erased since
    Column("rule", Integer),  # that of a correction's record, at the time
    required("last_word", Boolean, default=False),  # no later event names what it corrects
    required("public_id", Text, unique=True),
    required("readings", JSON),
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
    part_of("peer", primary_key=True),
    Column("digest", Text, primary_key=True),
    required("told_through", Id),
    required("at", Moment),
)

# It delivers as the key that made it, under that request's audiences.
webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("peer", index=True),
    required("key_digest", Text),
    required("audiences", Text),
    required("url", Text),
    required("secret", Text),
    Column("due_at", Moment, index=True),  # none: it has nothing to send
    required("attempts", Integer, default=0),  # made for its next event
    Column("disabled_at", Moment),  # when it answered 410
    sqlite_autoincrement=True,
)

deliveries = Table(
    "deliveries",
    metadata,
    part_of("webhook", primary_key=True),
    part_of("event", primary_key=True, index=True),
    Column("failure", Text),  # why it was given up
)

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("peer", index=True),
    part_of("webhook", nullable=True, index=True),
    required("public_id", Text, unique=True),
    required("audiences", Text),
    required("entities", JSON),
    required("created_at", Moment),
)

subscribed_names = Table(
    "subscribed_names",
    metadata,
    Column("workspace_id", Id, primary_key=True),
    Column("key", Text, primary_key=True),
    part_of("subscription", primary_key=True, index=True),
)

# Erasures whose records are hidden and not yet all removed: see repository.erasure.
erasures = Table(
    "erasures",
    metadata,
    Column("id", Id, primary_key=True),
    required("workspace_id", Id),  # may have been deleted since
    required("key_id", Text),
    Column("actor", Text),
    # All the messages of this session or of this peer go, besides its `erased_records`.
    Column("session_id", Id),
    Column("peer_id", Id),
    Column("peer", Text),
    required("records", Id),
    required("has_memories", Boolean),
    required("done", Id, default=0),  # the id of the last of those messages that was removed
    sqlite_autoincrement=True,
)

# Erased peers and deleted groups that rules still name: see repository.striking.
strikes = Table(
    "strikes",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    required("key_id", Text),
    Column("actor", Text),
    Column("peer_id", Id),
    Column("group_id", Id),
    required("done", Id, default=0),  # the id of the last record that was dealt with
    sqlite_autoincrement=True,
)

# Names that the records up to a number have not followed yet: see repository.name_changes.
name_changes = Table(
    "name_changes",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    required("names", JSON),
    required("last_record", Id),
    required("awaited", Boolean),  # by the request that changed them
    required("scrub", Boolean, default=False),
    sqlite_autoincrement=True,
)

# Deletions whose text may still lie in unused parts of the database's files.
scrubs = Table(
    "scrubs",
    metadata,
    Column("id", Id, primary_key=True),
    required("workspace_id", Id),
    required("records", Integer),
    sqlite_autoincrement=True,
)

audit = Table(
    "audit",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace"),
    required("at", Moment),
    required("action", Text),
    required("key_id", Text),
    Column("actor", Text),
    Column("record", Text),
    Column("peer", Text),
    required("detail", JSON),
    Index(None, "workspace_id", "at"),
    Index(None, "record"),
)

# How much of a file is stored: an export's lines, or those of a chat log that went to one session.
imports = Table(
    "imports",
    metadata,
    Column("id", Id, primary_key=True),
    part_of("workspace", index=True),
    part_of("session", nullable=True, unique=True),
    required("digest", Text),
    required("done", Id),
    Column("salt", Text),  # from which new public ids are made, where the file's were taken
)

# It outlives the records, sessions and peers that it stands for: see transfer.history.ledger.
imported = Table(
    "imported",
    metadata,
    part_of("workspace", primary_key=True),
    Column("digest", Text, primary_key=True),
    required("value", Id),
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("digest", Text, primary_key=True),
    part_of("workspace", index=True),
    required("body_digest", Text),
    required("result", JSON),
    required("created_at", Moment, index=True),
)
