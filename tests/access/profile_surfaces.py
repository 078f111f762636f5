"""The surfaces of the profile routes."""

from tests.access.surfaces import V1, Probe, surface

PROFILE = f"{V1}/peers/{{peer}}/profile"
ITEM = f"{PROFILE}/{{item}}"


@surface(f"GET {PROFILE}")
def profile(scene):
    def check(found, notes):
        # A clone's text is given once.
        assert sorted(item["text"] for item in found["items"]) == sorted({n.text for n in notes})
        assert {item["source"]["id"] for item in found["items"]} <= {note.id for note in notes}

    for peer in sorted({*scene.owners[:1], *scene.subjects}):
        yield Probe(check, path={"peer": peer}, scope=lambda n, p=peer: n.holds and n.subject == p)


def _change(scene, body=None):
    for note in scene.records:
        if note.subject:
            path = {"peer": note.subject, "item": note.id + ":0" * note.is_message}
            yield Probe(None, body, path, scope=note.__eq__, about=note, changes=True)


surface(f"PUT {ITEM}")(lambda scene: _change(scene, {"text": "All is well"}))
surface(f"DELETE {ITEM}")(_change)
