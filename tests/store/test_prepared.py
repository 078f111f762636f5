from contextlib import closing

import pytest
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from sinan.store.columns import Moment, among, now
from sinan.store.prepared import Prepared
from sinan.store.tables import workspaces
from tests.support.stores import database_in, sqlite_only

ADD = Prepared(insert(workspaces))
NAMED = Prepared(
    select(workspaces).where(among(workspaces.c.name, "names")).order_by(workspaces.c.name).limit(2)
)


@pytest.fixture
def database(tmp_path):
    with closing(database_in(tmp_path)) as opened:
        yield opened


def test_it_stores_and_gives_what_sqlalchemy_does(database):
    given = {"created_at": now(), "metadata": {"名": [1, None, "it's"]}}
    database.write(lambda db: ADD.run(db, *({"name": name, **given} for name in "ac")))
    database.write(lambda db: db.execute(ADD.statement, {"name": "b", **given}))

    with database.read() as db:
        found = NAMED.all(db, {"names": iter("cba")})
        expected = db.execute(NAMED.statement, {"names": "cba"}).all()

    assert [row._asdict() for row in found] == [row._asdict() for row in expected]
    ours, theirs = (row._asdict() | {"id": 0, "name": ""} for row in found)
    assert ours == theirs == ours | given


def test_it_counts_the_rows_that_it_changes(database):
    database.write(lambda db: ADD.run(db, {"name": "a", "created_at": now()}))
    move_on = Prepared(update(workspaces).filter_by(name=bindparam("of")).values(last_rule=1))

    counts = database.write(lambda db: [move_on.run(db, {"of": name}) for name in "ab"])

    assert counts == [1, 0]
    assert database.write(move_on.run) == 0


def test_a_refused_row_undoes_the_others_and_is_not_quoted(database):
    rows = [{"name": name, "created_at": now()} for name in ("a", "b")]
    secret = rows[0] | {"metadata": {"note": "hunter2"}}

    with pytest.raises(IntegrityError) as refusal:
        database.write(lambda db: ADD.run(db, *(row | {"metadata": {}} for row in rows), secret))

    assert "hunter2" not in str(refusal.value)
    assert database.in_snapshot(lambda db: NAMED.all(db, {"names": "ab"})) == []


@sqlite_only
def test_a_value_that_must_be_worked_out_each_time_is_refused(database):
    clock = Prepared(select(bindparam("now", callable_=now, type_=Moment)))

    with pytest.raises(TypeError, match="Only SQLAlchemy"):
        database.in_snapshot(lambda db: clock.all(db, {}))
