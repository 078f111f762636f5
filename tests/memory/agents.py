"""Memory calls as an agent makes them, and a way to let time pass."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import select, update

from sinan.events import reads
from sinan.repository.tables import memories, records, uses
from sinan.store import changes, journal
from tests.support.team import ok

SHARED = {"visibility": "workspace"}
PROVEN = {"verify_cmd": "make check", "verify_result": "pass"}

#: A memory, and a claim that its words nearly make.
NEAR_MISSES = [
    # A dropped qualifier.
    ("The tests pass on my machine", "The tests pass"),
    ("The port is 8080 in the old docs", "The port is 8080"),
    ("The shop closes at six on Fridays", "The shop closes at six"),
    ("Parking is free for residents", "Parking is free"),
    # A word's other sense.
    ("The firewall is closed", "The firewall is disabled"),
    ("Mei dropped the table", "Mei reduced the table"),
    ("Mei resolved the hostname", "Mei fixed the hostname"),
    # What search folds together.
    ("csv separator -> ;", "csv separator -> ,"),
    ("Hùng lives in Hanoi", "Hưng lives in Hanoi"),
    # A wider word under a denial or "every".
    ("Ben does not own a poodle", "Ben does not own a dog"),
    (
        "Every customer who bought a new laptop in the spring sale got a discount",
        "Every customer who bought a laptop got a discount",
    ),
]


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def remember(client, summary, **fields):
    return ok(client.v1("POST", "/memories", {"summary": summary, **fields}))


def settling(client, made, *replaced):
    return client.v1("POST", f"/memories/{made['id']}/settle", {"replaces": ids(replaced)})


def settle(client, made, *replaced):
    return ok(settling(client, made, *replaced))


def recall(client, query, **fields):
    return ok(client.v1("POST", "/recall", {"query": query, **fields}))


def recalled(client, query, **fields):
    return texts(recall(client, query, **fields)["hits"])


def verify(client, claim, **fields):
    return ok(client.v1("POST", "/verify", {"claim": claim, **fields}))


def verdict(client, claim, **fields):
    return verify(client, claim, **fields)["verdict"]


def maintain(client, action, **fields):
    return ok(client.v1("POST", f"/maintain/{action}", fields))


def fetch(client, written):
    return ok(client.v1("GET", f"/records/{written['id']}"))


def current(client):
    return sorted(texts(ok(client.v1("GET", "/memories"))["items"]))


def history(client, written):
    return texts(maintain(client, "history", id=written["id"])["items"])


def texts(items):
    return [item["text"] for item in items]


def ids(items):
    return [item["id"] for item in items]


def age(server, written, days):
    """As if it had been written, and last used, so many days ago."""
    then = datetime.now(UTC) - timedelta(days=days)
    first = select(records.c.first_id).where(records.c.public_id == written["id"])

    def move(db):
        for id_ in journal.workspaces_waiting(db):
            reads.apply_all(db, id_)
        this = memories.c.memory_id == written["id"]
        db.execute(update(memories).where(this).values(written_at=then))
        db.execute(update(uses).where(uses.c.record_id.in_(first)).values(last_at=then))
        for id_ in db.scalars(select(memories.c.record_id).where(this)).all():
            changes.log(db, changes.workspace_of(id_), [id_])

    server.database.write(move)
