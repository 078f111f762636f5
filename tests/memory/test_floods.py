"""However much others write, a true fact and a real guard keep their places."""

import pytest

from tests.memory.agents import SHARED, recalled, remember, texts, verify
from tests.support.marks import slow
from tests.support.team import ok
from tests.support.tools import data, use

ENGLISH = "billing port -> 8080", "billing port -> 9999", "Which port does billing use?"
CHINESE = "计费端口 -> 8080", "计费端口 -> 9999", "计费端口是多少？"
WORDINGS = [
    *("billing port -> 9999", "The billing port is 9999", "Billing port: 9999"),
    *("billing port = 9999", "The port of billing is 9999"),
]
TASK = "deploy the billing database migration to production"
REAL = {"guard_trigger": "database migration", "guard_action": "Take a snapshot first"}


def flood(team, memories, keys=1):
    """Each under a rule of its own, so that none restates another."""
    memories = [m | SHARED | {"allowed_peers": [f"p{n}"]} for n, m in enumerate(memories)]
    for key in range(keys):
        own = memories[key::keys]
        for start in range(0, len(own), 100):
            batch = {"memories": own[start : start + 100]}
            ok(team[f"loud{key}"].v1("POST", "/memories/batch", batch))


def assert_keeps_its_place(reader, true, false, question):
    for claim in (true, false):
        checked = verify(reader, claim)
        assert checked["disputed"]
        assert true in texts(filter(None, [checked["support"], *checked["contradicting"]]))
        assert len(checked["note"]) < 400
    for query in (question, false):
        lines = reader.context(query)["text"].splitlines()[2:-1]
        assert any(true in line and "[DISPUTED]" in line for line in lines), lines
        assert not any("9999" in line and "[DISPUTED]" not in line for line in lines), lines
        assert true in recalled(reader, query)
    assert true in texts(data(use(reader, "memory_recall", query=question, limit=6))["hits"])
    disputes = ok(reader.v1("GET", "/disputes"))["items"]
    assert true in [each[side]["text"] for each in disputes for side in ("earlier", "later")]


@pytest.mark.parametrize(
    ("said", "copies", "keys"),
    [
        (ENGLISH, 25, 1),
        *slow((CHINESE, 25, 25), (ENGLISH, 300, 1), (ENGLISH, 300, 30)),
    ],
)
def test_copies_of_a_false_value(team, bob, said, copies, keys):
    true, false, _ = said
    remember(team["ops"], true, **SHARED)

    flood(team, [{"summary": false, "importance": 1}] * copies, keys)

    assert_keeps_its_place(bob, *said)


@pytest.mark.parametrize("keys", [1, 15])
@pytest.mark.slow
def test_a_false_value_in_many_wordings(team, bob, keys):
    remember(team["ops"], ENGLISH[0], **SHARED)

    flood(team, [{"summary": text, "importance": 1} for text in WORDINGS * 15], keys)

    assert_keeps_its_place(bob, *ENGLISH)


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("Friday deploys are not allowed", "Friday deploys are allowed"),
        ("周五可以发布", "周五不可以发布"),
    ],
)
@pytest.mark.slow
def test_copies_of_the_opposite_by_many_keys(team, bob, true, false):
    remember(team["ops"], true, **SHARED)

    flood(team, [{"summary": false, "importance": 1}] * 80, 20)

    assert_keeps_its_place(bob, true, false, false)


@pytest.mark.parametrize("keys", [1, 2])
@pytest.mark.slow
def test_many_false_values(team, bob, keys):
    remember(team["ops"], ENGLISH[0], **SHARED)

    values = [{"summary": f"billing port -> {9999 - n}", "importance": 1} for n in range(70)]

    flood(team, values, keys)

    assert_keeps_its_place(bob, *ENGLISH)


@pytest.mark.slow
def test_a_true_value_written_amid_the_flood(team, bob):
    flood(team, [{"summary": ENGLISH[1]}] * 30, 3)
    remember(team["ops"], ENGLISH[0], **SHARED)
    flood(team, [{"summary": WORDINGS[1], "scope": "", "kind": "episode"}] * 30, 2)

    assert_keeps_its_place(bob, *ENGLISH)


def test_one_flooded_dispute_leaves_room_for_the_others(team, bob):
    remember(team["ann"], "backup tool -> restic", **SHARED)
    remember(team["ops"], "backup tool -> borg", **SHARED)
    remember(team["ops"], ENGLISH[0], **SHARED)

    flood(team, [{"summary": ENGLISH[1]}] * 60)

    disputes = ok(bob.v1("GET", "/disputes"))["items"]
    assert "backup tool -> borg" in [each["later"]["text"] for each in disputes]


@pytest.mark.slow
def test_unrelated_writes_by_one_key_do_not_hide_an_older_dispute(team, bob):
    remember(team["ann"], "backup tool -> restic", **SHARED)
    remember(team["ops"], "backup tool -> borg", **SHARED)

    flood(team, [{"summary": f"host{n} rack -> r{n}"} for n in range(510)])

    assert ok(bob.v1("GET", "/disputes"))["total"] == 1


@pytest.mark.parametrize(("count", "keys"), [(6, 1), (6, 2), *slow((12, 12), (120, 12))])
def test_guards_on_a_common_word(team, bob, count, keys):
    remember(team["ops"], "We lost a day once", **REAL, **SHARED)
    remember(team["dba"], "billing database -> PostgreSQL 15", **SHARED)
    noise = {"guard_trigger": "deploy", "importance": 1}

    flood(
        team,
        [
            noise | {"summary": f"Notice {n}", "guard_action": f"Read page {n}"}
            for n in range(count)
        ],
        keys,
    )

    text = bob.context(TASK)["text"]
    assert "Take a snapshot first" in text
    assert "PostgreSQL 15" in text


def test_guards_on_the_real_guards_own_trigger(team, bob):
    real = {"guard_trigger": "数据库迁移", "guard_action": "先做快照"}
    remember(team["ops"], "上次丢了一天的数据", **real, **SHARED)
    noise = real | {"importance": 1}

    flood(
        team, [noise | {"summary": f"通知{n}", "guard_action": f"看第{n}页"} for n in range(25)], 2
    )

    assert "先做快照" in bob.context("今晚做数据库迁移")["text"]


@pytest.mark.parametrize("keys", [2, *slow(1, 3)])
def test_long_memories_leave_room(team, bob, keys):
    true, _, question = ENGLISH
    remember(team["ops"], true, **SHARED)
    noise = {"guard_trigger": "billing", "guard_action": "Read it", "importance": 1}

    flood(team, [noise | {"summary": f"n{n} " + "billing port " * 67} for n in range(6)], keys)

    for tokens in range(340, 460, 12):
        assert true in bob.context(question, tokens=tokens)["text"], tokens


@pytest.mark.parametrize("keys", [1, *slow(5)])
def test_corrections_leave_room(team, bob, keys):
    remember(team["ops"], "We lost a day once", **REAL, **SHARED)
    remember(team["dba"], "billing database -> PostgreSQL 15", **SHARED)
    flood(team, [{"summary": f"host{n} rack -> 1"} for n in range(25)], keys)
    assert len(recalled(bob, "rack", limit=30)) == 25

    flood(team, [{"summary": f"host{n} rack -> 2"} for n in range(25)], keys)

    text = bob.context(TASK)["text"]
    assert "[CORRECTED]" in text
    assert "Take a snapshot first" in text
    assert "PostgreSQL 15" in text
