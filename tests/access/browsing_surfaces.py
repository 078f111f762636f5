"""The surfaces of the routes for looking through a workspace."""

from collections import Counter

from tests.access.memory_surfaces import among, current, same
from tests.access.surfaces import V1, Probe, by_id, surface
from tests.access.world import TOPIC


@surface(f"GET {V1}/records")
def record_list(scene):
    def check(found, notes):
        same(found["items"], notes)
        assert found["total"] == len(notes)

    params = {"size": scene.limit}
    yield Probe(check, params=params, scope=lambda note: note.holds and not note.is_document)
    if scene.memories:
        listed = [note for note in scene.records if not note.is_document]
        yield Probe(check, params=params | {"include_past": True}, scope=listed.__contains__)
    if scene.documents:
        yield Probe(check, params=params | {"type": "document"}, scope=lambda n: n.is_document)


@surface(f"GET {V1}/records/{{record}}/chain")
def chain(scene):
    def check(found, notes):
        same([each for each in found["items"] if each["id"] == notes[0].id], notes)
        successors = {each["successor"] for each in found["items"]} - {None}
        assert successors <= {each["id"] for each in found["items"]}

    for note in scene.memories:
        yield by_id(note, check, scope=lambda other, id_=note.id: other.id == id_)


@surface(f"GET {V1}/knowledge")
def knowledge(scene):
    def check(found, notes):
        topic = found["items"][0] if notes else {"peers": [], "sessions": []}
        said_in = [note.session for note in notes if note.is_message]
        authors = [note.author or note.owner for note in notes]
        for holders, places in (("sessions", said_in), ("peers", authors)):
            assert {each["id"]: each["records"] for each in topic[holders]} == Counter(places)

    yield Probe(check, params={"size": scene.limit})


@surface(f"GET {V1}/knowledge/{{name:path}}")
def whole_knowledge(scene):
    def check(found, notes):
        authors = Counter(note.author or note.owner for note in notes)
        assert {each["id"]: each["records"] for each in found["peers"]} == authors
        assert found["count"] == len(notes)

    yield Probe(check, path={"name": TOPIC})


@surface(f"GET {V1}/questions")
def open_questions(scene):
    def check(found, notes):
        among([m for each in found["items"] for m in (each["later"], *each["earlier"])], notes)
        assert found["examined"] == len(notes)

    if scene.memories:
        yield Probe(check, scope=current)


@surface(f"GET {V1}/disputes")
def disputes(scene):
    def check(found, notes):
        among([memory for pair in found["items"] for memory in pair.values()], notes)
        assert found["examined"] == len(notes)

    if scene.memories:
        yield Probe(check, scope=current)
