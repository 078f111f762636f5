"""Runs the cases in `cases/` against every surface. `cases/README.md` describes their form."""

import json
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
import yaml
from sqlalchemy import select

from sinan.access.callers import Credentials, identify, viewer_of
from sinan.repository.tables import memories
from sinan.repository.unfiltered import UnfilteredRecords
from sinan.store.tables import outbox
from tests.access.surfaces import V1, Probe, Scene, probes
from tests.access.world import TOPIC, World
from tests.support.marks import slow
from tests.support.team import ok

CASES = {
    name: steps
    for file in sorted(Path(__file__).with_name("cases").glob("*.yaml"))
    for name, steps in yaml.safe_load(file.read_text(encoding="utf-8")).items()
}
ALLOWING = {"owner", "allowed_peers", "allowed_groups", "session", "workspace", "workspace_key"}
MISSING = "m" * 21


@pytest.mark.parametrize("share", [pytest.param(0.2, id="a fifth of the probes"), *slow(1)])
@pytest.mark.parametrize("name", CASES)
def test_case(name, share, team, server):
    world, random = World(team), Random(name)
    assert "expect" in CASES[name][-1]
    for peer in ("alice", "bob", "carol"):
        world.subscribe(peer, TOPIC)
    for step in CASES[name]:
        ((action, arguments),) = step.items()
        if action == "expect":
            expect(server, world, arguments, lambda: random.random() < share)
        else:
            options = arguments[-1] if isinstance(arguments[-1], dict) else {}
            getattr(world, action)(*(arguments[:-1] if options else arguments), **options)
    with server.database.read() as db:
        forwarded = select(memories).join(outbox, outbox.c.record_id == memories.c.record_id)
        assert db.execute(forwarded).all() == []


def expect(server, world, table, is_drawn=lambda: True):
    labels = table["records"]
    assert sorted(labels) == sorted(world.notes), "say what becomes of every record"
    for description, row in table.items():
        if description == "records":
            continue
        asker, reasons = world.caller(description), dict(zip(labels, row, strict=True))
        try:
            check_surfaces(world, asker, reasons, is_drawn)
            check_reasons(server, world, asker, reasons)
        except AssertionError as error:
            error.add_note(f"Asked by: {description}")
            raise


def check_surfaces(world, asker, reasons, is_drawn):
    notes = list(world.notes.values())
    readable = [note for note in notes if reasons[note.label] in ALLOWING]
    stored = [note for note in notes if reasons[note.label] != "erased"]
    traces = {note.id for note in notes} | {note.entity for note in notes}
    traces -= {note.id for note in readable} | {note.entity for note in readable}
    # A document's name holds the entity of the one that it replaced.
    traces = {t for t in traces if not any(t in (note.name or "") for note in readable)}
    refusals, known = {}, world.once_readable[asker.client.peer]
    known.update(n.id for n in notes if n in readable or n.owner == asker.client.peer)

    def check(probe, with_audience=True):
        available = stored if probe.manages and asker.is_manager else readable
        shown = [note for note in available if probe.scope(note)]
        if probe.changes and shown:
            return
        answer = asker.send(probe, with_audience=with_audience)
        where = f"{probe.route} {probe.path}: {answer.text}"
        # An answer may repeat what the request said.
        said, asked = answer.text.lower(), json.dumps(probe.body).lower()
        hidden = traces - known if probe.withdraws else traces
        assert not [t for t in map(str.lower, hidden) if t in said and t not in asked], where
        if probe.needs_peer and asker.client.peer is None:
            assert answer.status_code == 403, where
        elif probe.about and not shown:
            if probe.route not in refusals:
                path = probe.path | {"record": MISSING, "message": MISSING, "name": MISSING}
                path |= {"item": MISSING}
                body = json.loads(json.dumps(probe.body).replace(probe.about.id, MISSING))
                body = body | {"name": MISSING} if "name" in (body or ()) else body
                missing = replace(probe, path=path, body=body)
                refusals[probe.route] = seen(asker.send(missing))
            assert answer.status_code == 404, where
            assert seen(answer) == refusals[probe.route], where
        elif asker.requires_audience and named_session(probe) not in (None, asker.audience):
            pass  # that session is a second audience, and narrows further
        elif probe.manages and asker.client.peer not in (None, probe.about.owner):
            assert answer.status_code == 403, where
        else:
            found = ok(answer)
            if probe.remembers:
                for made in found.get("items", [found]):
                    ok(world.team.app.v1("DELETE", f"/records/{made['id']}"))
            try:
                if probe.check:
                    probe.check(found, shown)
            except AssertionError as error:
                error.add_note(where)
                raise

    # Corrections lead a context once, and the probes below expect none.
    news = Probe(None, {"query": "", "limit": 20}, withdraws=True, route=f"POST {V1}/context")
    check(news)
    for probe in probes(Scene(notes, list(world.sessions.values()), [TOPIC])):
        if not is_drawn():
            continue
        check(probe)
        if asker.requires_audience and named_session(probe) == asker.audience:
            check(probe, with_audience=False)
        elif asker.requires_audience and named_session(probe) is None:
            assert asker.send(probe, with_audience=False).status_code == 403, probe.route


def named_session(probe):
    return probe.path["session"] if "{session}" in probe.route else None


def seen(answer):
    return (
        answer.status_code,
        answer.content,
        {**answer.headers, "date": None, "x-request-id": None},
    )


def check_reasons(server, world, asker, reasons):
    """The policy's own reasons, since no route tells a caller why a record is hidden from it."""
    client, notes = asker.client, world.notes
    audiences = (asker.audience,) if asker.audience else ()
    with server.database.read() as db:
        caller = identify(db, Credentials(client.key, client.peer, audiences), client.workspace)
        viewer = viewer_of(db, caller)
        stored = [
            each.record
            for batch in UnfilteredRecords(db, caller.workspace_id).stored()
            for each in batch
        ]
        decided = {(each.public_id, each.text): each.access(viewer) for each in stored}
    assert {n.label: decided.get((n.id, n.text), "erased") for n in notes.values()} == reasons
    if client.peer is None or asker.audience:
        return
    for label, reason in reasons.items():
        if reason != "erased" and notes[label].state != "overridden":
            path = f"/records/{notes[label].id}/access"
            told = ok(world.team.app.v1("GET", path, params={"peer": client.peer}))
            assert told == {"allowed": reason in ALLOWING, "reason": reason}
