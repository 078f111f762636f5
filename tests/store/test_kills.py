"""A few rounds of `benchmarks.crashes`, and proof that its judge notices each kind of fault."""

from contextlib import closing

import pytest
from sqlalchemy import select

from benchmarks import crashes
from benchmarks.crashes import Lot, Sight, State
from benchmarks.servers import new_store
from sinan.config import Settings
from sinan.repository import rows
from sinan.repository.tables import records
from sinan.store.opening import open_database
from sinan.store.tables import outbox
from tests.support.stores import POSTGRES

SHARED, PRIVATE, ABSENT = State


@pytest.mark.slow
def test_what_was_acknowledged_survives_kill_9_and_no_batch_is_half_stored():
    with new_store(POSTGRES) as store:
        outcome = crashes.run(store, rounds=2, seed=1, writes=range(18, 22))
        place = {"data_dir": store.folder, "database_schema": store.schema}
        with (
            closing(open_database(Settings(database_url=POSTGRES, **place))) as database,
            database.read() as db,
        ):
            queued = set(db.scalars(select(outbox.c.record_id)))
            messages = db.scalars(select(records.c.id).where(records.c.type == "message")).all()
            stored = rows.load(db, messages).values()

    assert outcome.broken == {}
    assert outcome.acknowledged.total() >= 36
    assert outcome.cut_off.total() > 0
    assert queued == {each.id for each in stored if each.rule.grant.visibility == "session"}


@pytest.mark.parametrize(
    ("possible", "owner", "reader", "broken"),
    [
        ({SHARED}, ("ab", "ab"), ("ab", "ab"), set()),
        ({SHARED, ABSENT}, ("", ""), ("", ""), set()),
        ({SHARED}, ("", ""), ("", ""), {"lost"}),
        ({SHARED, ABSENT}, ("a", "a"), ("a", "a"), {"half a batch"}),
        ({PRIVATE}, ("ab", "a"), ("", ""), {"search differs from the store"}),
        ({PRIVATE}, ("ab", "ab"), ("", "a"), {"search differs from the store"}),
        ({PRIVATE}, ("ab", "ab"), ("a", "a"), {"access change undone"}),
        ({PRIVATE}, ("abb", "ab"), ("", ""), {"stored twice"}),
        ({ABSENT}, ("ab", "ab"), ("", ""), {"back from the dead"}),
    ],
)
def test_the_judge_names_what_went_wrong(possible, owner, reader, broken):
    lot = Lot("lot", "alice", dict.fromkeys("ab", possible))
    sights = (Sight(list(listed), list(found)) for listed, found in (owner, reader))

    assert crashes.judge(lot, *sights).keys() == broken
