"""Random histories, in which the server must allow, refuse and show what `model.py` says it should.

SINAN_TEST_EXAMPLES raises the number of histories, and SINAN_TEST_SEED gives the first one's seed.
"""

import re
from collections import Counter
from random import Random

import pytest

from tests.access.model import Caller
from tests.access.model_steps import (
    APP,
    STEPS,
    TOPIC,
    TRIGGER,
    World,
    draw,
    fields_of,
    names,
    remember,
)
from tests.access.seeds import seeds
from tests.memory.agents import history, recall
from tests.support.team import ok

ROLES = ["its owner", "a teammate", "a teammate under an audience", "a guest"]
LINKED = [
    "a lineage",
    "a lineage with a teammate's part",
    "one of a lineage",
    "a survivor",
    "a source",
]
KINDS = [
    *(f"say, {visibility}" for visibility in ("private", "session", "workspace")),
    *("remember under an audience", "remember as a guest", "override, inheriting"),
    *(f"{verb} as {role}" for verb in ("supersede", "retract") for role in ROLES),
    *(f"supersede as its owner, for {which} readers" for which in ("more", "fewer")),
    *("supersede as a workspace key", "merge", "compress"),
    *(f"restore what is {state}" for state in ("superseded", "retracted", "folded")),
    *("restore an earlier version", "restore as a teammate"),
    *(f"narrow {what}" for what in LINKED),
    *("narrow a summary", "narrow a memory with versions", "widen a memory with versions"),
    *("join", "leave", "open or close a session", "change a group", "make a guest"),
    *("quarantine a teammate who corrected", "lift a quarantine"),
    *(f"{verb} refused: read-only" for verb in ("say", "remember", "correct", "share", "erase")),
    *("correct refused: hidden", "correct refused: not editable"),
    *("correct refused: another rule", "correct refused: already retired"),
    *("share refused: only for its owner", "erase refused: only for its owner"),
]
#: A history takes the kinds in these stages, since the later ones leave less to work on.
STAGES = [
    {*KINDS, *(f"erase {what}" for what in LINKED)},
    {"delete a session", "delete a group", "erase a person", "erase a person with an heir"},
]
PREPARING = "remember episodes", "remember, workspace", "compress", "merge", "override"
MOST_STEPS = 120
MOST_IN_DIGEST = 20


def test_a_history_with_every_kind_of_step_goes_as_the_model_says(team):
    """Not every seed reaches them all so soon. After a change to the steps, try others."""
    world, done = World(team, Random(4)), Counter()
    for stage in STAGES:
        while missing := stage - done.keys():
            assert done.total() < MOST_STEPS, f"These never happened: {missing}"
            take(world, next_step(world, done, missing), done)


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(3))
def test_any_history_goes_as_the_model_says(team, seed):
    world, done = World(team, Random(seed)), Counter()
    while done.total() < MOST_STEPS:
        take(
            world,
            next_step(world, done, STAGES[0] - done.keys() if world.chance(0.5) else ()),
            done,
        )


@pytest.mark.slow
@pytest.mark.parametrize("seed", seeds(2))
def test_so_does_one_whose_erasures_are_all_done_in_steps(team, seed, monkeypatch):
    monkeypatch.setattr("sinan.repository.erasure._RECORDS_AT_ONCE", 0)
    monkeypatch.setattr("sinan.repository.striking._AT_ONCE", 0)
    test_any_history_goes_as_the_model_says(team, seed + 100)


def next_step(world, done, wanted):
    """The first that is drawn of a wanted kind. Failing that, one of the kind that has happened
    least, which may prepare the way for one."""
    world.note_joined()
    drawn, makers = [], STEPS if world.model.memories else [remember]
    for make in world.random.choices(makers, k=250 if wanted else 40):
        if step := draw(world, make):
            if step.kind in wanted:
                return step
            drawn.append(step)

    def cost(step):
        sets_back = step.refusal or step.kind.startswith(("erase", "delete"))
        prepares = step.kind in PREPARING or step.kind.endswith("under an audience")
        return (done[step.kind] + 1) * (2 if sets_back else 0.5 if prepares else 1)

    return min(drawn, key=cost)


def take(world, step, done):
    done[step.kind] += 1
    method, path, *body = step.request
    print(step.kind, step.caller, method, path, *body)  # shown if the test fails
    answer = getattr(world.client(step.caller), path[:2])(method, path[2:], *body)
    if step.refusal:
        assert answer.status_code == step.refusal, answer.text
        return
    ok(answer)
    audiences = [None, None, *world.sessions]
    callers = [Caller(peer, world.random.choice(audiences)) for peer in (*world.peers, None)]
    callers += [Caller(peer) for peer in world.random.sample(world.peers, 2)]
    before = [view_of(world, caller) for caller in callers]
    if record := step.then(answer):
        print("gave", record.id)
        check_readers(world, record)
    # The most telling are one whose view the step changed, and one from whom much is kept.
    views = zip(callers, before, strict=True)
    changed = [each for each, view in views if is_live(each) and view_of(world, each) != view]
    callers = list(filter(is_live, callers))
    check_listing(world, world.random.choice(changed or callers))
    (caller,) = world.random.choices(callers, [1 + kept_from(world, c) ** 2 for c in callers])
    world.random.choice(CHECKS)(world, caller)


def is_live(caller):
    erased = caller.peer and caller.peer.name is None
    return not (erased or (caller.audience and caller.audience.deleted))


def kept_from(world, caller):
    """How many hidden versions are joined to those that it reads."""
    joined = (other for record in world.model.shown(caller) for other in record.latest.joined())
    return sum(not other.is_shown(caller) for other in joined)


def view_of(world, caller):
    return {record.id: as_shown(record, caller) for record in world.model.shown(caller)}


def as_shown(record, caller):
    version = record.latest
    shown = {"text": version.text, "owner_peer": record.owner.name} | fields_of(version.rule.grant)
    if record.type == "message":
        return shown
    state, successor = version.state(caller)
    return shown | {
        "author": "(operator)" if version.by_operator else version.author.name,
        "state": state,
        "successor": successor and successor.record.id,
        "version": len(record.history(caller)),
        "editable_by": version.editable_by,
        "tags": sorted(version.tags(caller)),
        "guard_action": version.guard_for(caller),
    }


def current(world, caller):
    return [record for record in world.model.shown(caller) if record.state(caller) == "current"]


def check_readers(world, record):
    found = ok(world.client(APP).v1("GET", f"/records/{record.id}/readers"))["items"]
    readers = [peer for peer in world.peers if record.latest.is_shown(Caller(peer))]
    assert sorted(each["peer"] for each in found) == names(readers)


def check_listing(world, caller):
    listed = ok(world.client(caller).v1("GET", "/records?include_past=true&size=100"))
    expected = view_of(world, caller)
    assert {item["id"] for item in listed["items"]} == expected.keys(), caller
    assert listed["total"] == len(expected), caller
    for item in listed["items"]:
        found = {name: item[name] for name in expected[item["id"]]}
        found |= {name: sorted(value) for name, value in found.items() if isinstance(value, list)}
        assert found == expected[item["id"]], (caller, item["id"])


def check_recall(world, caller):
    found = recall(world.client(caller), TOPIC, limit=100, reinforce=False)
    expected = {record.id for record in current(world, caller)}
    assert {hit["id"] for hit in found["hits"]} == expected, caller
    assert found["eligible"] == len(expected), caller


def check_tags(world, caller):
    """A memory is found by its own tag, and by no tag that it does not show."""
    latest = [record.latest for record in current(world, caller)]
    own = {version.tag: version for version in latest if version.tag}
    shown = {tag for version in latest for tag in version.tags(caller)}
    inherited = {origin.tag for version in latest for origin in version.tags_from}
    listed = ok(world.client(caller).v1("GET", "/entities?size=100"))["items"]
    named = {item["name"][1:] for item in listed if item["name"].startswith("Ztag")}
    assert own.keys() <= named, caller
    assert not named & (inherited - shown), caller
    if hidden := inherited - shown:
        found = recall(world.client(caller), " ".join(sorted(hidden)), reinforce=False)
        assert found["hits"] == [], caller


def check_digest(world, caller):
    context = world.client(caller).context(
        f"{TRIGGER} {TOPIC}", tokens=20_000, limit=MOST_IN_DIGEST
    )
    holding = current(world, caller)
    quoted = {block["id"]: block["text"] for block in context["blocks"] if block["text"]}
    expected = {record.id: record.latest.text for record in holding}
    folded = {r.id: r.latest.text for r in world.model.shown(caller) if r.state(caller) == "folded"}
    assert quoted.items() <= (expected | folded).items(), caller  # a correction may since be folded
    guards = {record.latest.guard_for(caller) for record in holding} - {None}
    assert set(re.findall(r"act\d+e", context["text"])) <= guards, caller
    if len(context["blocks"]) < MOST_IN_DIGEST:
        assert quoted.keys() >= expected.keys(), (caller, context["text"])
    check_traces(world, caller, context["text"])


def check_search(world, caller):
    said = [r.latest.text for r in world.model.shown(caller) if r.type == "message"]
    assert sorted(world.client(caller).search(TOPIC, limit=100)) == sorted(said), caller
    if caller.peer:
        check_traces(world, caller, str(ok(world.client(caller).v1("GET", "/inbox?limit=1000"))))


def check_by_id(world, caller):
    client, model = world.client(caller), world.model
    shown = model.shown(caller)
    hidden = [record for record in model.records + model.erased[-3:] if record not in shown]
    for record in world.random.sample(hidden, min(2, len(hidden))):
        assert client.v1("GET", f"/records/{record.id}").status_code == 404, caller
    for record in [record for record in shown if len(record.versions) > 1][-2:]:
        expected = [version.text for version in record.history(caller)]
        assert history(client, {"id": record.id}) == expected, caller


def check_traces(world, caller, text):
    """Every value in the text is that of a version which the caller may read."""
    versions = [each for record in world.model.records for each in record.history(caller)]
    values = {version.text.rpartition(" ")[2] for version in versions}
    assert set(re.findall(r"value\d+c", text)) <= values, caller


CHECKS = [check_listing, check_recall, check_tags, check_digest, check_search, check_by_id]
