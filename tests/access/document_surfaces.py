"""The surfaces of the document routes."""

from tests.access.surfaces import V1, Probe, surface

ONE = f"{V1}/documents/{{name:path}}"


def by_name(scene, check, **rest):
    """A name leads to whichever document has it now."""
    for note in scene.documents:
        scope = lambda other, name=note.name: other.name == name  # noqa: E731
        yield Probe(check, path={"name": note.name}, about=note, scope=scope, **rest)


@surface(f"GET {V1}/documents")
def document_list(scene):
    def check(found, notes):
        listed = [(each["name"], each["id"]) for each in found["items"]]
        assert listed == sorted((note.name, note.id) for note in notes)
        assert found["total"] == len(notes)

    yield Probe(check, scope=lambda note: note.is_document)


@surface(f"GET {ONE}")
def one_document(scene):
    def check(found, notes):
        (note,) = notes
        assert (found["id"], found["text"], found["owner_peer"]) == (note.id, note.text, note.owner)

    return by_name(scene, check)


surface(f"DELETE {ONE}")(lambda scene: by_name(scene, None, changes=True))
