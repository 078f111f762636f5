"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# The functions mean what those of sinan.store.documents do.
POSTGRES = [
    """CREATE TABLE postings (
        workspace_id bigint, number integer, count integer NOT NULL, term text COLLATE "C",
        PRIMARY KEY (workspace_id, term, number) INCLUDE (count)
    )""",
    """CREATE FUNCTION document_contains(document json, part text) RETURNS boolean
        IMMUTABLE RETURN document::jsonb @> part::jsonb""",
    """CREATE FUNCTION document_text(document json, key text) RETURNS text
        IMMUTABLE RETURN document ->> key""",
    r"""CREATE FUNCTION document_number(document json, key text) RETURNS numeric
        IMMUTABLE RETURN CASE
            WHEN document ->> key ~ '^ *[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})? *$'
                AND length(document ->> key) < 200
                OR json_typeof(document -> key) = 'number' AND length(document ->> key) < 300
            THEN (document ->> key)::numeric
        END""",
    """CREATE FUNCTION contains_text(whole text, part text) RETURNS boolean
        IMMUTABLE RETURN strpos(
            upper(lower(whole COLLATE "und-x-icu")), upper(lower(part COLLATE "und-x-icu"))
        ) > 0""",
]


def upgrade() -> None:
    op.create_table(
        "embedder",
        sa.Column("identity", TEXT, nullable=False),
        sa.Column("probe", sa.LargeBinary(), nullable=False),
        sa.Column("generation", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("identity", name=op.f("pk_embedder")),
    )
    op.create_table(
        "records",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("rule", ID, nullable=False),
        sa.Column("owner_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("occurred_at", sa.BigInteger(), nullable=False),
        sa.Column("token_count", sa.Integer(), nullable=False),
        sa.Column("term_count", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Integer(), nullable=False),
        sa.Column("first_id", ID, nullable=True),
        sa.Column("ended_at", sa.BigInteger(), nullable=True),
        sa.Column("demoted", sa.Boolean(), nullable=False),
        sa.Column("public_id", TEXT, nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("configuration", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("declared", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("entities", sa.JSON(), nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("terms", TEXT, nullable=False),
        sa.Column("extra_terms", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_records")),
        sa.UniqueConstraint("public_id", name=op.f("uq_records_public_id")),
    )
    op.create_index(
        op.f("ix_records_session_id_id_rule_type"),
        "records",
        ["session_id", "id", "rule", "type"],
        unique=False,
    )
    op.create_index(
        "ix_records_versions",
        "records",
        ["first_id"],
        unique=False,
        sqlite_where=sa.text("first_id IS NOT NULL"),
        postgresql_where=sa.text("first_id IS NOT NULL"),
    )
    op.create_table(
        "scrubs",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("records", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scrubs")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "upstream_sessions",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("for_guests", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.Boolean(), nullable=False),
        sa.Column("told", TEXT, nullable=True),
        sa.Column("in_flight", sa.Boolean(), nullable=False),
        sa.Column("recount_at", sa.BigInteger(), nullable=True),
        sa.Column("withdrawn_at", sa.BigInteger(), nullable=True),
        sa.Column("purge_stage", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_upstream_sessions")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_upstream_sessions_in_flight"), "upstream_sessions", ["in_flight"], unique=False
    )
    op.create_index(
        op.f("ix_upstream_sessions_recount_at"), "upstream_sessions", ["recount_at"], unique=False
    )
    op.create_index(
        op.f("ix_upstream_sessions_session_id"), "upstream_sessions", ["session_id"], unique=False
    )
    op.create_index(
        op.f("ix_upstream_sessions_withdrawn_at"),
        "upstream_sessions",
        ["withdrawn_at"],
        unique=False,
    )
    op.create_index(
        op.f("ix_upstream_sessions_workspace_id"),
        "upstream_sessions",
        ["workspace_id"],
        unique=False,
    )
    op.create_table(
        "upstream_workspaces",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("told", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_upstream_workspaces")),
    )
    op.create_table(
        "workspaces",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("last_record", ID, nullable=False),
        sa.Column("last_rule", ID, nullable=False),
        sa.Column("last_change", ID, nullable=False),
        sa.Column("subscribed_lengths", sa.Integer(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("configuration", sa.JSON(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workspaces")),
        sa.UniqueConstraint("name", name=op.f("uq_workspaces_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("action", TEXT, nullable=False),
        sa.Column("key_id", TEXT, nullable=False),
        sa.Column("actor", TEXT, nullable=True),
        sa.Column("record", TEXT, nullable=True),
        sa.Column("peer", TEXT, nullable=True),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_audit_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_record"), "audit", ["record"], unique=False)
    op.create_index(op.f("ix_audit_workspace_id_at"), "audit", ["workspace_id", "at"], unique=False)
    op.create_table(
        "changes",
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("number", ID, nullable=False),
        sa.Column("record_id", ID, nullable=False),
        sa.Column("reindexed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_changes_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "number", name=op.f("pk_changes")),
    )
    op.create_table(
        "embedded",
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("generation", TEXT, nullable=False),
        sa.Column("last_record", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_embedded_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", name=op.f("pk_embedded")),
    )
    op.create_table(
        "groups",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_groups_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_groups")),
        sa.UniqueConstraint("workspace_id", "name", name=op.f("uq_groups_workspace_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "idempotency",
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("body_digest", TEXT, nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_idempotency_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_idempotency")),
    )
    op.create_index(op.f("ix_idempotency_created_at"), "idempotency", ["created_at"], unique=False)
    op.create_index(
        op.f("ix_idempotency_workspace_id"), "idempotency", ["workspace_id"], unique=False
    )
    op.create_table(
        "memories",
        sa.Column("record_id", ID, nullable=False),
        sa.Column("memory_id", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("successor_id", ID, nullable=True),
        sa.Column("successor_public_id", TEXT, nullable=True),
        sa.Column("author_id", ID, nullable=False),
        sa.Column("written_at", sa.BigInteger(), nullable=False),
        sa.Column("asserted_at", sa.BigInteger(), nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("confidence", TEXT, nullable=False),
        sa.Column("importance", sa.Float(), nullable=False),
        sa.Column("editable_by", TEXT, nullable=False),
        sa.Column("verify_result", TEXT, nullable=True),
        sa.Column("verified_at", sa.BigInteger(), nullable=True),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("source", TEXT, nullable=True),
        sa.Column("guard_trigger", TEXT, nullable=True),
        sa.Column("guard_action", TEXT, nullable=True),
        sa.Column("verify_cmd", TEXT, nullable=True),
        sa.Column("verify_expect", TEXT, nullable=True),
        sa.Column("verify_artifact", TEXT, nullable=True),
        sa.Column("detail", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_memories_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", name=op.f("pk_memories")),
    )
    op.create_table(
        "outbox",
        sa.Column("record_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("upstream_session_id", ID, nullable=True),
        sa.Column("cause", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_outbox_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", name=op.f("pk_outbox")),
    )
    op.create_index(
        "ix_outbox_placed",
        "outbox",
        ["upstream_session_id"],
        unique=False,
        sqlite_where=sa.text("upstream_session_id IS NOT NULL"),
        postgresql_where=sa.text("upstream_session_id IS NOT NULL"),
    )
    op.create_index(
        "ix_outbox_unsent",
        "outbox",
        ["state", "session_id", "record_id"],
        unique=False,
        sqlite_where=sa.text("state != 'sent'"),
        postgresql_where=sa.text("state != 'sent'"),
    )
    op.create_table(
        "peers",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("guest", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("last_expired_event", TEXT, nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("configuration", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_peers_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_peers")),
        sa.UniqueConstraint("workspace_id", "name", name=op.f("uq_peers_workspace_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rules",
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("number", ID, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("definition", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_rules_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("workspace_id", "number", name=op.f("pk_rules")),
        sa.UniqueConstraint("workspace_id", "digest", name=op.f("uq_rules_workspace_id_digest")),
    )
    op.create_index(
        op.f("ix_rules_workspace_id_session_id"),
        "rules",
        ["workspace_id", "session_id"],
        unique=False,
    )
    op.create_table(
        "sessions",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("creator_id", ID, nullable=True),
        sa.Column("cloned", sa.Boolean(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("configuration", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_sessions_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sessions")),
        sa.UniqueConstraint("workspace_id", "name", name=op.f("uq_sessions_workspace_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sources",
        sa.Column("record_id", ID, nullable=False),
        sa.Column("source_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_sources_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", "source_id", name=op.f("pk_sources")),
    )
    op.create_index(op.f("ix_sources_source_id"), "sources", ["source_id"], unique=False)
    op.create_table(
        "upstream_members",
        sa.Column("upstream_session_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("stand_in", sa.Boolean(), nullable=False),
        sa.Column("told", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["upstream_session_id"],
            ["upstream_sessions.id"],
            name=op.f("fk_upstream_members_upstream_session_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("upstream_session_id", "name", name=op.f("pk_upstream_members")),
    )
    op.create_index(
        op.f("ix_upstream_members_peer_id"), "upstream_members", ["peer_id"], unique=False
    )
    op.create_table(
        "upstream_pairs",
        sa.Column("upstream_workspace_id", ID, nullable=False),
        sa.Column("observer", TEXT, nullable=False),
        sa.Column("observed", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["upstream_workspace_id"],
            ["upstream_workspaces.id"],
            name=op.f("fk_upstream_pairs_upstream_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "upstream_workspace_id", "observer", "observed", name=op.f("pk_upstream_pairs")
        ),
    )
    op.create_table(
        "upstream_peers",
        sa.Column("upstream_workspace_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("told", TEXT, nullable=True),
        sa.Column("withdrawals", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["upstream_workspace_id"],
            ["upstream_workspaces.id"],
            name=op.f("fk_upstream_peers_upstream_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("upstream_workspace_id", "name", name=op.f("pk_upstream_peers")),
    )
    op.create_table(
        "vectors",
        sa.Column("record_id", ID, autoincrement=False, nullable=False),
        sa.Column("parts", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_vectors_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", name=op.f("pk_vectors")),
    )
    op.create_table(
        "conversations",
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("told_through", ID, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_conversations_peer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("peer_id", "digest", name=op.f("pk_conversations")),
    )
    op.create_table(
        "events",
        sa.Column("id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("type", TEXT, nullable=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("record_id", ID, nullable=True),
        sa.Column("rule", sa.Integer(), nullable=True),
        sa.Column("last_word", sa.Boolean(), nullable=False),
        sa.Column("public_id", TEXT, nullable=False),
        sa.Column("readings", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_events_peer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
        sa.UniqueConstraint("public_id", name=op.f("uq_events_public_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_events_corrections",
        "events",
        ["peer_id", "id"],
        unique=False,
        sqlite_where=sa.text("type IN ('corrected', 'withdrawn')"),
        postgresql_where=sa.text("type IN ('corrected', 'withdrawn')"),
    )
    op.create_index(op.f("ix_events_peer_id_id"), "events", ["peer_id", "id"], unique=False)
    op.create_table(
        "group_members",
        sa.Column("group_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["group_id"], ["groups.id"], name=op.f("fk_group_members_group_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_group_members_peer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("group_id", "peer_id", name=op.f("pk_group_members")),
    )
    op.create_index(op.f("ix_group_members_peer_id"), "group_members", ["peer_id"], unique=False)
    op.create_table(
        "imports",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("done", ID, nullable=False),
        sa.Column("salt", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("fk_imports_session_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_imports_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sa.UniqueConstraint("session_id", name=op.f("uq_imports_session_id")),
    )
    op.create_index(op.f("ix_imports_workspace_id"), "imports", ["workspace_id"], unique=False)
    op.create_table(
        "keys",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("workspace_id", ID, nullable=True),
        sa.Column("peer_id", ID, nullable=True),
        sa.Column("speaks_for", sa.JSON(), nullable=False),
        sa.Column("create_sessions", sa.Boolean(), nullable=False),
        sa.Column("require_audience", TEXT, nullable=True),
        sa.Column("defaults", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_keys_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_keys_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_keys_digest")),
    )
    op.create_index(op.f("ix_keys_peer_id"), "keys", ["peer_id"], unique=False)
    op.create_index(op.f("ix_keys_workspace_id"), "keys", ["workspace_id"], unique=False)
    op.create_table(
        "known_names",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=True),
        sa.Column("head", TEXT, nullable=False),
        sa.Column("written", TEXT, nullable=False),
        sa.Column("entity", TEXT, nullable=False),
        sa.Column("entity_key", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_known_names_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_known_names_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_known_names")),
    )
    op.create_index(op.f("ix_known_names_peer_id"), "known_names", ["peer_id"], unique=False)
    op.create_index(
        op.f("ix_known_names_workspace_id_entity_key"),
        "known_names",
        ["workspace_id", "entity_key"],
        unique=False,
    )
    op.create_index(
        op.f("ix_known_names_workspace_id_head"),
        "known_names",
        ["workspace_id", "head"],
        unique=False,
    )
    op.create_table(
        "members",
        sa.Column("session_id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("present", sa.Boolean(), nullable=False),
        sa.Column("configuration", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_members_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("fk_members_session_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "peer_id", name=op.f("pk_members")),
    )
    op.create_index(
        op.f("ix_members_peer_id_present_session_id"),
        "members",
        ["peer_id", "present", "session_id"],
        unique=False,
    )
    op.create_table(
        "served",
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("record_id", ID, nullable=False),
        sa.Column("known", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_served_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_served_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("peer_id", "record_id", name=op.f("pk_served")),
    )
    op.create_index(op.f("ix_served_record_id"), "served", ["record_id"], unique=False)
    op.create_table(
        "uses",
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("record_id", ID, nullable=False),
        sa.Column("strength", sa.Float(), nullable=False),
        sa.Column("decay", sa.Float(), nullable=False),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_uses_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name=op.f("fk_uses_record_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("peer_id", "record_id", name=op.f("pk_uses")),
    )
    op.create_index(op.f("ix_uses_record_id"), "uses", ["record_id"], unique=False)
    op.create_table(
        "webhooks",
        sa.Column("id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("key_digest", TEXT, nullable=False),
        sa.Column("audiences", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("secret", TEXT, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_webhooks_peer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhooks")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_webhooks_due_at"), "webhooks", ["due_at"], unique=False)
    op.create_index(op.f("ix_webhooks_peer_id"), "webhooks", ["peer_id"], unique=False)
    op.create_table(
        "written",
        sa.Column("id", ID, nullable=False),
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("observer_id", ID, nullable=False),
        sa.Column("observed_id", ID, nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("public_id", TEXT, nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("upstream_session_id", ID, nullable=True),
        sa.Column("upstream_id", TEXT, nullable=True),
        sa.Column("digest", TEXT, nullable=True),
        sa.Column("content", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["observed_id"], ["peers.id"], name=op.f("fk_written_observed_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["observer_id"], ["peers.id"], name=op.f("fk_written_observer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("fk_written_session_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"],
            ["workspaces.id"],
            name=op.f("fk_written_workspace_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_written")),
        sa.UniqueConstraint("public_id", name=op.f("uq_written_public_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_written_observer_id_observed_id"),
        "written",
        ["observer_id", "observed_id"],
        unique=False,
    )
    op.create_index(op.f("ix_written_session_id"), "written", ["session_id"], unique=False)
    op.create_index(op.f("ix_written_state"), "written", ["state"], unique=False)
    op.create_index(op.f("ix_written_upstream_id"), "written", ["upstream_id"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("webhook_id", ID, nullable=False),
        sa.Column("event_id", ID, nullable=False),
        sa.Column("failure", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["event_id"], ["events.id"], name=op.f("fk_deliveries_event_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["webhook_id"],
            ["webhooks.id"],
            name=op.f("fk_deliveries_webhook_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("webhook_id", "event_id", name=op.f("pk_deliveries")),
    )
    op.create_index(op.f("ix_deliveries_event_id"), "deliveries", ["event_id"], unique=False)
    op.create_table(
        "subscriptions",
        sa.Column("id", ID, nullable=False),
        sa.Column("peer_id", ID, nullable=False),
        sa.Column("webhook_id", ID, nullable=True),
        sa.Column("public_id", TEXT, nullable=False),
        sa.Column("audiences", TEXT, nullable=False),
        sa.Column("entities", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"], ["peers.id"], name=op.f("fk_subscriptions_peer_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["webhook_id"],
            ["webhooks.id"],
            name=op.f("fk_subscriptions_webhook_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_subscriptions")),
        sa.UniqueConstraint("public_id", name=op.f("uq_subscriptions_public_id")),
    )
    op.create_index(op.f("ix_subscriptions_peer_id"), "subscriptions", ["peer_id"], unique=False)
    op.create_index(
        op.f("ix_subscriptions_webhook_id"), "subscriptions", ["webhook_id"], unique=False
    )
    op.create_table(
        "subscribed_names",
        sa.Column("workspace_id", ID, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("subscription_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["subscription_id"],
            ["subscriptions.id"],
            name=op.f("fk_subscribed_names_subscription_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint(
            "workspace_id", "key", "subscription_id", name=op.f("pk_subscribed_names")
        ),
    )
    op.create_index(
        op.f("ix_subscribed_names_subscription_id"),
        "subscribed_names",
        ["subscription_id"],
        unique=False,
    )
    _add_postings_and_functions()


def _add_postings_and_functions() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for statement in POSTGRES:
            op.get_bind().exec_driver_sql(statement)
        return
    # Sinan splits text itself. Every character that it may leave in a term is a token character.
    op.execute(
        """CREATE VIRTUAL TABLE postings USING fts5(
            terms, content='', columnsize=0, tokenize="ascii tokenchars '-_./:@~+#'"
        )"""
    )
    op.execute("CREATE VIRTUAL TABLE occurrences USING fts5vocab(postings, instance)")
