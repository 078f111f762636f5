"""A memory's successor, and what it inherits, become rows of `links`.

Also adds read-only keys, the quarantine, and the mark of an operator's correction.
"""

from itertools import pairwise

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# A correction is binding, as every one was. So is a merge whose survivor has been erased or is
# shared differently: otherwise the duplicate would be current again for some reader.
SUCCESSORS = """
    INSERT INTO links (record_id, kind, target_id, binding, at, fields)
    SELECT m.record_id,
        CASE WHEN m.state != 'folded' THEN m.state
            WHEN made.record_id IS NULL THEN 'merged' ELSE 'compressed' END,
        coalesce(m.successor_id, 0),
        m.state != 'folded' OR (made.record_id IS NULL AND coalesce(target.rule, 0) != r.rule),
        r.ended_at,
        '[]'
    FROM memories m
    JOIN records r ON r.id = m.record_id
    LEFT JOIN records target ON target.id = m.successor_id
    LEFT JOIN sources made ON made.record_id = m.successor_id AND made.source_id = m.record_id
    WHERE m.state IN ('superseded', 'retracted', 'folded')
"""
LINKED = "SELECT record_id FROM links"

records = sa.table(
    "records",
    *map(sa.column, ("id", "first_id", "rule")),
    sa.column("declared", sa.JSON(none_as_null=True)),
)
memories = sa.table(
    "memories",
    *map(sa.column, ("record_id", "version", "guard_trigger", "guard_action")),
    sa.column("tags", sa.JSON),
)


def upgrade() -> None:
    for table, column in (("keys", "read_only"), ("peers", "quarantined")):
        op.add_column(table, _flag(column))
    op.add_column("memories", _flag("by_operator"))
    op.create_index("ix_peers_workspace_id_quarantined", "peers", ["workspace_id", "quarantined"])
    links = op.create_table(
        "links",
        sa.Column("record_id", ID, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("target_id", ID, nullable=False),
        sa.Column("binding", sa.Boolean(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=True),
        sa.Column("fields", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["record_id"], ["records.id"], name="fk_links_record_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("record_id", "kind", "target_id", name="pk_links"),
    )
    op.create_index("ix_links_target_id", "links", ["target_id"])

    op.execute(SUCCESSORS)
    op.execute(f"UPDATE records SET ended_at = NULL WHERE id IN ({LINKED})")
    op.execute(f"UPDATE memories SET state = 'current' WHERE record_id IN ({LINKED})")
    _link_inherited_fields(links)
    # Not in Alembic's batch mode, whose copy of a table would cascade to the rows that refer to it.
    op.execute("ALTER TABLE memories DROP COLUMN successor_id")
    op.execute("ALTER TABLE memories DROP COLUMN successor_public_id")
    op.execute("ALTER TABLE records DROP COLUMN demoted")


def _flag(name: str) -> sa.Column:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())


def _link_inherited_fields(links: sa.Table) -> None:
    """Revision 0001 copied tags, entities and guards from one version to the next.

    A field that equals the previous version's, under the same rule, is taken to be inherited. That
    changes no answer and no index entry until the two are shared differently.
    """
    db = op.get_bind()
    chains = sa.select(records.c.first_id).where(records.c.id != records.c.first_id)
    versions = db.execute(
        sa.select(records, memories)
        .join_from(records, memories, memories.c.record_id == records.c.id)
        .where(records.c.first_id.in_(chains), memories.c.version > 0)
        .order_by(records.c.first_id, memories.c.version)
    ).all()
    origins: dict[tuple[int, str], int] = {}
    for old, new in pairwise(versions):
        if (old.first_id, old.rule) != (new.first_id, new.rule):
            continue
        inherited: dict[int, list[str]] = {}
        for field, table, key, emptied in (
            ("tags", memories, memories.c.record_id, {"tags": []}),
            ("entities", records, records.c.id, {"declared": None}),
            (
                "guard",
                memories,
                memories.c.record_id,
                {"guard_trigger": None, "guard_action": None},
            ),
        ):
            if all(
                getattr(new, name) and getattr(new, name) == getattr(old, name) for name in emptied
            ):
                origins[new.id, field] = origins.get((old.id, field), old.id)
                inherited.setdefault(origins[new.id, field], []).append(field)
                db.execute(table.update().where(key == new.id).values(emptied))
        for origin, fields in inherited.items():
            row = {"record_id": new.id, "kind": "inherits", "target_id": origin, "fields": fields}
            db.execute(links.insert().values(binding=False, **row))
