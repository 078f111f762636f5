"""A number for each peer that changes whenever its sessions or groups do, so they can be cached.

Triggers keep it, since memberships also end by cascade. It is random, so that a number from a
transaction that was rolled back does not come again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TABLES = ("members", "group_members")
EVENTS = {"INSERT": "NEW", "UPDATE": "NEW", "DELETE": "OLD"}


def upgrade() -> None:
    op.add_column("peers", sa.Column("memberships", ID, nullable=False, server_default="0"))
    on_postgres = op.get_bind().dialect.name == "postgresql"
    random = "1 + (random() * 2 ^ 52)::bigint" if on_postgres else "random()"
    renew = f"UPDATE peers SET memberships = {random}"
    op.execute(renew)
    if on_postgres:
        # Planned each time, for the number of rows that there are.
        op.execute(
            "CREATE FUNCTION renew_memberships() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
            f" EXECUTE '{renew} WHERE id = ANY (ARRAY(SELECT peer_id FROM changed))';"
            " RETURN NULL; END $$"
        )
    for table in TABLES:
        for event, row in EVENTS.items():
            action = f"BEGIN {renew} WHERE id = {row}.peer_id; END"
            if on_postgres:
                action = f"REFERENCING {row} TABLE AS changed EXECUTE FUNCTION renew_memberships()"
            op.execute(f"CREATE TRIGGER {table}_{event.lower()} AFTER {event} ON {table} {action}")
